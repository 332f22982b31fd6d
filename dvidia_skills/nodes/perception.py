"""What a live policy senses besides the arms: objects on tf, images, and the joints of hands."""

import time
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_fidelity.nodes.arm import LOOKING_S, SILENCE_S
from dvidia_fidelity.nodes.commander import Aborted
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.session import Session
from dvidia_hw.ros import graph
from dvidia_hw.ros.batches import decode
from dvidia_hw.ros.images import colour_of
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.cameras.mounts import MountedCamera
from dvidia_sim.nodes.geometry import numbers_of
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.observations import Capture


class LiveObjects:
    """The poses of a task's objects, from the tf frames that have their names after a prefix."""

    def __init__(
        self, session: Session, frames: Sequence[str], profile: Profile, tf_prefix: str
    ) -> None:
        self._session, self._frames = session, frames
        self._parent, self._world_T_parent = "world", np.eye(7)[6]
        if is_ur(profile.arm):  # Its `base` is on tf, whatever the lab calls its root.
            self._parent, self._world_T_parent = f"{tf_prefix}base", profile.world_T_base
        tf2 = import_module("tf2_ros")
        self._buffer, self._newest = tf2.Buffer(), import_module("rclpy.time").Time()
        self._listener = tf2.TransformListener(self._buffer, session.node)
        self._stamps: dict[str, tuple[Any, float]] = {}

    def wait(self, remedy: str) -> None:
        """Wait until every frame has been heard."""
        for _ in self._session.ticks(LOOKING_S):
            if not self._missing():
                return
        raise InputError("tf", f"has no transform from {self._parent} to {self._missing()}", remedy)

    def world_T_objects(self) -> Floats:
        """Return the newest poses. Raises `Aborted` if one has stopped coming."""
        found = []
        for frame in self._frames:
            stamped = self._buffer.lookup_transform(self._parent, frame, self._newest)
            stamp, now_s = stamped.header.stamp, time.monotonic()
            if frame not in self._stamps or self._stamps[frame][0] != stamp:
                self._stamps[frame] = stamp, now_s
            is_static = stamp.sec == stamp.nanosec == 0
            if not is_static and now_s > self._stamps[frame][1] + SILENCE_S:
                raise Aborted(f"the frame {frame} stopped coming")
            transform = stamped.transform
            found.append([*numbers_of(transform.translation), *numbers_of(transform.rotation)])
        return poses.compose(self._world_T_parent, np.array(found))

    def _missing(self) -> str | None:
        can = partial(self._buffer.can_transform, self._parent)
        return next((frame for frame in self._frames if not can(frame, self._newest)), None)


class NewestMessages:
    """The newest message of each of some topics, decoded only when it is asked for."""

    def __init__(self, session: Session, topics: Sequence[str]) -> None:
        self._listener = Listener(session.node, "/", [], others=topics)
        self._newest: dict[str, tuple[bytes, str, float]] = {}
        for _ in session.ticks(LOOKING_S):
            self.poll()
            if self._newest.keys() >= {*topics}:
                return
        silent = next((topic for topic in topics if topic not in self._newest), "the run")
        raise InputError(silent, "is silent, and the policy needs it", "start what publishes it")

    def poll(self) -> None:
        for name, topic, messages in self._listener.take():
            self._newest[name] = messages[-1][0], topic.type, time.monotonic()

    def message(self, topic: str) -> Any:
        raw, type_name, heard_s = self._newest[topic]
        if time.monotonic() > heard_s + SILENCE_S:
            raise Aborted(f"{topic} stopped coming")
        return decode(raw, type_name)

    def capture(self, topic: str, camera: MountedCamera) -> Capture:
        """Return a function that gives a camera's newest image, which must be of its size."""
        lens = camera.settings.intrinsics

        def newest() -> NDArray[np.uint8]:
            return colour_of(self.message(topic), topic)

        if (size := newest().shape[1::-1]) != (lens.width, lens.height):
            cause = "has images of {}×{}".format(*size)
            raise InputError(topic, cause, f"the policy needs {lens.width}×{lens.height}")
        return newest

    def positions_rad(self, namespace: str, joints: Sequence[str]) -> Floats:
        states = self.message(topic := graph.JOINT_STATES.under(namespace))
        by_name = dict(zip(states.name, states.position, strict=False))
        for joint in joints:
            if joint not in by_name:
                raise Aborted(f"{topic} has no {joint}")
        return np.array([by_name[joint] for joint in joints])
