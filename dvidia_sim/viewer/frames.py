"""The frames of a video: a world that holds still, or the replay of a recording."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import frame_origins_m
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import Signal, Trace
from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.replayer import Replayer
from dvidia_sim.robot import Robot
from dvidia_sim.twin import Twin
from dvidia_sim.viewer.posing import twin_addresses
from dvidia_sim.world import World

FRAMES_1_S = 25
_PATH_SAMPLES = 200


class Ghost(NamedTuple):
    """Where the real robot was, for drawing beside its twin."""

    robot: str
    q_rad: Floats
    gap_m: float | None = None


class VideoFrame(NamedTuple):
    """One instant of a video. The world's `data` holds its pose until the next frame is taken."""

    time_s: float
    ghost: Ghost | None = None


def holding_frames(world: World) -> Iterator[VideoFrame]:
    """Hold every robot at home, and yield frames without end."""
    steps = max(round(1 / FRAMES_1_S / world.step_s), 1)
    home = {name: np.tile(each.arm.home_rad, (steps, 1)) for name, each in world.profiles.items()}
    for frame in count():
        yield VideoFrame(frame / FRAMES_1_S)
        world.step(home, Mode.SETPOINT)


def frames_at(times_s: Iterable[float]) -> Iterator[VideoFrame]:
    """Yield a frame whenever one is due, given the times of a world that someone else steps."""
    frame = 0
    for time_s in times_s:
        if time_s * FRAMES_1_S >= frame - 1e-9:
            frame += 1
            yield VideoFrame(time_s)


def replay_frames(robot: Robot, recording: Trace, magnify: float) -> Iterator[VideoFrame]:
    """Replay a recording's commands, with a ghost that is off by `magnify` times the residual.

    As in `score`, the robot is simulated alone with the scene. Any others are only drawn.
    """
    twin = Twin(robot.profile, robot.scene)
    start_s, end_s = TargetCurve.of(recording).time_s[0], recording.span_s[1]
    replayer, fed_s = Replayer(twin), -np.inf
    ends_s = np.arange(start_s + 0.5 / FRAMES_1_S, end_s, 1 / FRAMES_1_S)
    has_started, ghost, addresses = False, None, twin_addresses(robot)
    for until_s in (*ends_s, np.inf):
        response = replayer.feed(recording.where(fed_s, until_s), last=until_s == np.inf)
        fed_s = until_s
        if Signal.POSITION in response:
            robot.data.qpos[addresses] = twin.data.qpos
            has_started, ghost = True, _ghost(robot, recording, response, magnify)
        if has_started:
            yield VideoFrame(min(until_s, end_s) - start_s, ghost)


def recorded_path_m(robot: Robot, recording: Trace) -> Floats:
    """Return points of the world that the robot's links and TCP pass through in a recording."""
    if Signal.POSITION not in recording:
        return np.empty((0, 3))
    return path_of_m(robot, recording[Signal.POSITION].values)


def path_of_m(robot: Robot, q_rad: Floats) -> Floats:
    """Return points of the world that the robot's links and TCP pass through at these angles."""
    q_rad, profile = q_rad[:: len(q_rad) // _PATH_SAMPLES + 1], robot.profile
    base_m = frame_origins_m(profile.arm, q_rad, profile.tool0_T_tcp).reshape(-1, 3)
    return np.asarray(poses.rotation_of(robot.world_T_base).apply(base_m) + robot.world_T_base[:3])


def _ghost(robot: Robot, recording: Trace, response: Trace, magnify: float) -> Ghost | None:
    newest = response[Signal.POSITION][-1:]
    real = {
        signal: resample(recording[signal], newest.time_s, signal)[0]
        for signal in (Signal.POSITION, Signal.GRIPPER_POSITION)
        if signal in recording and len(recording[signal]) > 1
    }
    if Signal.POSITION not in real:
        return None
    # Start from the links' angles, since neither side's encoders show how far the links sag.
    q_rad = robot.data.qpos[robot.qpos] + magnify * (real[Signal.POSITION] - newest.values[0])
    gap_m = None
    if Signal.GRIPPER_POSITION in real:
        gap_m = float(robot.profile.gripper.gap_m(real[Signal.GRIPPER_POSITION])[0])
    return Ghost(robot.name, q_rad, gap_m)
