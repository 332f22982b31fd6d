"""A lab's recordings as demonstrations, with joint setpoints for actions."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.arrays import WRENCH_WIDTH, Floats
from dvidia_core.errors import InputError
from dvidia_core.io.bag_storage import Bag, is_bag, opened_bag
from dvidia_core.io.video import Frame
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.targets import required_level
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.recordings.bag_images import decoded, require_images
from dvidia_hw.ros import images, wire
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.actions import ActionLayout, Control, grip_at
from dvidia_sim.tasks.arms import ArmSample, TaskArm
from dvidia_sim.tasks.observations import sensed_by_arms
from dvidia_sim.tasks.task_cell import Group
from dvidia_sim.twin import Twin
from dvidia_skills.datasets.collector import sent_names, state_names
from dvidia_skills.datasets.sidecar import DatasetCamera, EpisodeOrigin, Interface
from dvidia_skills.datasets.writer import Demonstration

MAX_GAP_S = 0.5  # in the joint states or the images. A longer one would be made up.


class BagCamera:
    """One image topic of a bag. It is read twice, so that its images need not be kept."""

    def __init__(self, path: Path, topic: str) -> None:
        self._path, self._topic = path, "/" + topic.lstrip("/")
        if not is_bag(path):
            raise InputError(path, "is not a bag, so it has no images", "leave out --camera")
        with opened_bag(path) as bag:
            require_images(path, bag, self._topic)
            self.stamps_s = np.array([wire.seconds(m.header.stamp) for m in self._read(bag)])
            height, width, _ = images.colour_of(next(self._read(bag)), self._topic).shape
            info = self._topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
            lens = images.intrinsics_of(next(self._read(bag, info))) if info in bag.types else None
        if (np.diff(self.stamps_s) < 0).any() or not self.stamps_s.any():
            cause = f"has images on {self._topic} whose stamps are missing or go back"
            raise InputError(path, cause, "correct their publisher")
        self.calibration = DatasetCamera(width=width, height=height, intrinsics=lens)

    def frames(self, rows: Any) -> Iterator[Frame]:
        """Yield the images with these rising numbers, which may repeat."""
        counts = np.bincount(rows, minlength=len(self.stamps_s))
        size = self.calibration.height, self.calibration.width, 3
        with opened_bag(self._path) as bag:
            for message, count in zip(self._read(bag), counts, strict=True):
                if count and (frame := images.colour_of(message, self._topic)).shape != size:
                    raise InputError(self._topic, "changes its images' size", "cut the bag there")
                yield from (frame for _ in range(count))

    def _read(self, bag: Bag, topic: str | None = None) -> Iterator[Any]:
        return (decoded(bag, name, raw) for _, name, raw in bag.messages([topic or self._topic]))


def demonstration_of(
    recording: Trace,
    profile: Profile,
    cameras: Mapping[str, BagCamera],
    *,
    goal: str,
    rate_hz: int,
    group: Group,
    has_failed: bool,
) -> tuple[Interface, Demonstration]:
    """Sample a recording as a policy would have: each frame has only what had come by then."""
    if profile.end_effector:
        raise InputError(
            profile.name, "has a hand, which recordings do not hold", "export without it"
        )
    recording = with_both_wrenches(recording, profile.arm, profile.tool0_T_tcp)
    twin, level = Twin(profile), required_level(recording)
    arm = TaskArm(twin, twin.world_T_base, claims=False)
    if profile.gripper.enabled and Signal.GRIPPER_POSITION not in recording:
        remedy = "record it, or give a profile without a gripper"
        raise InputError(recording.name, "has no position of the gripper", remedy)
    streams_s = {"joint states": recording[Signal.POSITION].time_s}
    streams_s |= {f"images of {name}": camera.stamps_s for name, camera in cameras.items()}
    time_s = _frame_times_s(recording.name, streams_s, rate_hz)

    states = recording[Signal.POSITION][latest(recording[Signal.POSITION].time_s, time_s)]
    columns = [states.values, np.zeros_like(states.values), np.zeros((len(time_s), WRENCH_WIDTH))]
    columns.append(np.zeros((len(time_s), len(arm.finger_joints))))
    wanted = {1: Signal.VELOCITY, 2: Signal.WRENCH, 3: Signal.GRIPPER_POSITION}
    for index, signal in wanted.items():
        if signal in recording and columns[index].size:
            columns[index] = _held(recording[signal], time_s)
    sensed = [
        sensed_by_arms(at_s - time_s[0], [arm], [ArmSample(*sample)])
        for at_s, *sample in zip(time_s, *columns, strict=True)
    ]
    absent = {"joint_velocity_rad_s": Signal.VELOCITY, "wrench": Signal.WRENCH}
    keys = [key for key in sensed[0] if absent.get(key, Signal.POSITION) in recording]
    observations = {key: np.array([each[key].ravel() for each in sensed]) for key in keys}

    next_s = time_s + 1 / rate_hz
    sent = actions = _commands(recording, level, next_s)
    if arm.end_effector:
        requests = recording.channels.get(Signal.GRIPPER_REQUEST)
        asked_rad = _held(requests or recording[Signal.GRIPPER_POSITION], next_s)[:, :1]
        if requests:  # Before the first request, it is to stay as it is.
            asked_rad = np.where(next_s[:, None] < requests.time_s[0], columns[3], asked_rad)
        sent, actions = np.hstack([sent, asked_rad]), np.hstack([sent, grip_at(asked_rad)])

    times = {"stamp_s": states.time_s, "action_stamp_s": next_s}
    if states.arrival_s is not None:
        times["arrival_s"] = states.arrival_s
    shown = {name: latest(camera.stamps_s, time_s) for name, camera in cameras.items()}
    times |= {f"{name}_stamp_s": cameras[name].stamps_s[rows] for name, rows in shown.items()}
    control = Control(action="joint", rate_hz=rate_hz)
    interface = Interface(
        task="recorded",
        goal=goal,
        embodiment=twin.world.embodiment,
        control=control,
        frame="world",
        observations={key: rows.shape[1] for key, rows in observations.items()},
        actions=ActionLayout(control, [arm], "world", claims=False).meanings,
        states=state_names([arm]),
        sent=sent_names([arm]),
        cameras={name: camera.calibration for name, camera in cameras.items()},
    )
    digest = hashlib.sha256(recording[Signal.POSITION].values.tobytes()).hexdigest()
    origin = EpisodeOrigin(
        source=recording.name,
        source_group=str(recording.about.get("source_group") or digest[:16]),
        recording_sha256=digest,
        group=group,
        synthetic=recording.synthetic,
        ending="failed" if has_failed else "recorded",
        profile_sha256=profile.sha256,
    )
    frames = {name: cameras[name].frames(rows) for name, rows in shown.items()}
    state_rows = np.hstack([columns[0], columns[3]])
    return interface, Demonstration(origin, observations, state_rows, actions, sent, times, frames)


def _frame_times_s(name: str, streams_s: Mapping[str, Floats], rate_hz: int) -> Floats:
    start_s, end_s = max(t[0] for t in streams_s.values()), min(t[-1] for t in streams_s.values())
    if (count := int((end_s - start_s) * rate_hz)) < 2:
        cause = f"has no two frames in which all of its {' and '.join(streams_s)} run"
        raise InputError(name, cause, "check that their stamps are on one clock")
    time_s = start_s + np.arange(count) / rate_hz
    for what, stamps_s in streams_s.items():
        ages_s = time_s - stamps_s[latest(stamps_s, time_s)]
        if ages_s.max() > MAX_GAP_S:
            cause = f"has a gap in its {what}, {time_s[ages_s.argmax()] - start_s:.1f} s in"
            raise InputError(name, cause, "cut the recording there")
    return np.asarray(time_s)


def _held(channel: Channel, time_s: Floats) -> Floats:
    return np.asarray(channel.values[latest(channel.time_s, time_s)])


def _commands(recording: Trace, level: Signal, time_s: Floats) -> Floats:
    """Return what was commanded at each time. Before the first command, that is the position."""
    commands = recording[level]
    measured = _held(recording[Signal.POSITION], time_s)
    return np.where(time_s[:, None] < commands.time_s[0], measured, _held(commands, time_s))
