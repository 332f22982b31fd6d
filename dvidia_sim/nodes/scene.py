"""The scene node: a world's cameras, markers, objects' frames and planning scene.

`SceneFeed` starts it, with the number of the socket that it is to read.
"""

import os
import sys
from contextlib import closing, suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

import mujoco

from dvidia_hw.nodes.session import Session, ros_session
from dvidia_sim.cameras.renderer import CameraRenderer
from dvidia_sim.model.display import camera_spec
from dvidia_sim.model.edits import SceneEdits, compiled_with
from dvidia_sim.nodes.camera_topics import CameraTopics, publish_mounts
from dvidia_sim.nodes.markers import SceneMarkers
from dvidia_sim.nodes.object_frames import ObjectFrames
from dvidia_sim.nodes.planning_scene import PlanningScene
from dvidia_sim.scene.protocol import Release, Start, State, Status

NODE, POLL_S = "dvidia_scene", 0.05
NICENESS = 10  # Drawing must not take a core from a control loop.


class SceneNode:
    """Each of its parts is there only if its messages are installed."""

    def __init__(self, node: Any, start: Start) -> None:
        setup, self._mounts = start.setup, start.cameras
        self._cameras = {each.name: CameraTopics(node, each, start.seed) for each in start.cameras}
        self._parts: list[SceneMarkers | ObjectFrames | PlanningScene] = []
        if find_spec("tf2_msgs"):
            publish_mounts(node, start.cameras, setup.root_frame)
            if setup.ground_truth:
                self._parts.append(ObjectFrames(node, setup.root_frame))
        if find_spec("visualization_msgs"):
            self._parts.append(SceneMarkers(node, setup.root_frame))
        if find_spec("moveit_msgs"):
            self._parts.append(PlanningScene(node, setup.root_frame, setup.fixed_links))
        plain = all(camera.settings.plain for camera in start.cameras)
        self._spec = (
            camera_spec(start.source, plain=plain) if start.cameras else start.source.spec()
        )
        self._data = mujoco.MjData(mujoco.MjSpec().compile())
        self._renderer: CameraRenderer | None = None

    def take(self, message: SceneEdits | State | Release) -> None:
        if isinstance(message, SceneEdits):
            self.close()
            self._data = mujoco.MjData(compiled_with(self._spec.copy(), message))
            mujoco.mj_kinematics(self._data.model, self._data)
            for part in self._parts:
                part.set_scene(self._data)
        elif isinstance(message, State):
            message.configuration.apply(self._data)
            for part in self._parts:
                part.update(self._data, message.stamp_ns)
            for name in message.exposed:
                self._expose(self._cameras[name], message.stamp_ns)
        else:
            self._cameras[message.camera].publish_oldest()

    def status(self, handled: int) -> Status:
        heard = frozenset(name for name, camera in self._cameras.items() if camera.is_heard)
        return Status(handled, heard, any(part.wants_states for part in self._parts))

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def _expose(self, topics: CameraTopics, stamp_ns: int) -> None:
        if self._renderer is None:
            self._renderer = CameraRenderer(self._data.model, self._mounts)
        topics.add_exposure(self._renderer.render(topics.camera, self._data), stamp_ns)


def serve_scene(session: Session, start: Start, feed: Connection) -> None:
    handled, told = 0, None
    with closing(SceneNode(session.node, start)) as scene:
        os.nice(NICENESS)
        session.answer_s = POLL_S
        for _ in session.ticks(period_s=0.0):
            if (status := scene.status(handled)) != told:
                feed.send(told := status)
            if feed.poll(POLL_S):
                if (message := feed.recv()) is None:
                    return
                scene.take(message)
                handled += 1


def main(descriptor: int) -> None:
    with Connection(descriptor) as feed, suppress(EOFError, ConnectionError):
        start: Start = feed.recv()
        with ros_session(NODE, namespace=start.setup.namespace) as session:
            serve_scene(session, start, feed)


if __name__ == "__main__":
    main(int(sys.argv[1]))
