"""A policy's actions, and how they become joint setpoints, on the twin and on a robot alike."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import dposv
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_core.config import Positive, Section
from dvidia_core.inverse_kinematics import joint_limits_rad
from dvidia_sim.tasks.arms import ArmSample, TaskArm

TICK_HZ = 100  # of the setpoints and the guards, whatever the policy's own rate
TICK_S = 1 / TICK_HZ
MAX_M_S, MAX_RAD_S = 0.5, 1.0  # on each axis
DELTA_M, DELTA_RAD = 0.05, 0.1
ActionKind = Literal["twist", "delta_pose", "joint"]
Axis = Literal["x", "y", "z", "rx", "ry", "rz"]
# What a bundle calls the adapter, by whether its task has claims.
ADAPTERS = {True: "dvidia.twist-to-setpoints/v1", False: "dvidia.actions-to-setpoints/v1"}
MAX_TWIST, MAX_DELTA = np.repeat([MAX_M_S, MAX_RAD_S], 3), np.repeat([DELTA_M, DELTA_RAD], 3)
MAX_JOINT_RAD_S = 2.0
# A learner's first actions are random. Any faster change would end them in a protective stop.
_MAX_RAD_S2 = 12.0
_DAMPING = 1e-6 * np.eye(6)  # It only matters within millimetres of a singularity.


class Control(Section):
    """How a policy acts."""

    action: ActionKind
    rate_hz: Annotated[int, Field(strict=True, ge=1, le=TICK_HZ)]
    axes: Annotated[tuple[Axis, ...], Field(min_length=1, max_length=6)] = get_args(Axis)
    action_scale: Annotated[Positive, Field(le=1)] = 1.0


class Channel(NamedTuple):
    """One number of an action."""

    name: str
    meaning: str
    low: float = -1.0
    high: float = 1.0


class ActionLayout:
    """The numbers of an action: each arm's and then its end effector's, and last any claim."""

    def __init__(self, control: Control, arms: Sequence[TaskArm], frame: str, claims: bool) -> None:
        self.control, self.arms = control, arms
        self.max_rad_s2 = math.inf if claims else _MAX_RAD_S2
        channels: list[Channel] = []
        self.parts: list[tuple[slice, slice]] = []
        for arm in arms:
            start, moving = len(channels), [*_arm_channels(control, arm, frame)]
            own = [*moving, *_finger_channels(arm)]
            channels += [each._replace(name=arm.prefix + each.name) for each in own]
            middle = start + len(moving)
            self.parts.append((slice(start, middle), slice(middle, len(channels))))
        if claims:
            channels.append(Channel("claim", "above 0 says that the task is done"))
        self.meanings = {channel.name: channel.meaning for channel in channels}
        self.low, self.high = np.array([(each.low, each.high) for each in channels]).T

    def checked(self, action: object) -> Floats:
        """Return an action within its limits. Raises `ValueError` if it is not an action."""
        values = np.asarray(action, float)
        if values.shape != self.low.shape or not math.isfinite(sum(values.tolist())):
            given = " ".join(str(action).split())[:80]
            raise ValueError(f"an action is {len(self.low)} finite numbers, not {given}")
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))


def _arm_channels(control: Control, arm: TaskArm, frame: str) -> Iterator[Channel]:
    if control.action == "joint":
        limits_rad = joint_limits_rad(arm.arm).clip(-2 * np.pi, 2 * np.pi)
        for name, ends, slides in zip(
            arm.arm.joint_names, limits_rad.T, arm.arm.is_slide, strict=True
        ):
            yield Channel(f"{name}.pos", "m" if slides else "rad", *ends)
        return
    scale = control.action_scale
    for axis in control.axes:
        turns, letter = len(axis) > 1, axis[-1]
        about = f"of the TCP, {'about' if turns else 'along'} {frame} {letter}"
        if control.action == "twist":
            name, size, unit = ("w", MAX_RAD_S, "rad/s") if turns else ("v", MAX_M_S, "m/s")
            yield Channel(name + letter, f"{round(scale * size, 9)} {unit} {about}")
        else:
            size, unit = (DELTA_RAD, "rad") if turns else (DELTA_M, "m")
            about += ", from where it is measured"
            yield Channel(f"d{axis}", f"{round(scale * size, 9)} {unit} {about}")


def _finger_channels(arm: TaskArm) -> Iterator[Channel]:
    meaning = "-1 is open, and 1 closed" if arm.end_effector == "gripper" else "a hand's control"
    for name, ends in zip(arm.actuators, arm.control_range.tolist(), strict=True):
        yield Channel(name, meaning, *ends)


def grip_count(grip: float) -> int:
    return round(127.5 * (grip + 1))


class ArmCommand:
    """One arm's setpoint, which moves on every tick, and its end effector's command."""

    def __init__(self, arm: TaskArm, start_rad: Floats) -> None:
        self.max_rad_s = MAX_JOINT_RAD_S
        self.arm, self.setpoint_rad = arm, np.array(start_rad)
        self.fingers: Floats = arm.control_range[:, 0]
        if arm.end_effector == "hand":
            self.fingers = np.clip(0.0, *arm.control_range.T)
        self._step_rad = np.zeros_like(self.setpoint_rad)
        self._twist_base: Floats | None = np.zeros(6)
        self._wanted_rad, self._max_rad_s2 = self._step_rad, math.inf

    def move(self, twist_base: Floats, max_rad_s2: float = math.inf) -> None:
        self._twist_base, self._max_rad_s2 = twist_base, max_rad_s2

    def ramp(self, goal_rad: Floats, ticks: int, max_rad_s: float, max_rad_s2: float) -> None:
        self._twist_base, self._max_rad_s2 = None, max_rad_s2
        way_rad = goal_rad - self.setpoint_rad
        stoppable_rad_s = math.sqrt(2 * max_rad_s2 * abs(way_rad).max()) or max_rad_s
        self._wanted_rad = _step_rad(way_rad / (ticks * TICK_S), min(max_rad_s, stoppable_rad_s))

    def advance(self) -> None:
        if self._twist_base is not None:
            # The Jacobian midway through a step like the last keeps the TCP from drifting sideways.
            jacobian = self.arm.in_base(self.setpoint_rad + 0.5 * self._step_rad).jacobian
            # NumPy's own solve takes ten times as long to check its arguments.
            _, pull, _ = dposv(jacobian.dot(jacobian.T) + _DAMPING, self._twist_base)
            self._wanted_rad = _step_rad(pull.dot(jacobian), self.max_rad_s)
        if self._max_rad_s2 == math.inf:
            self._step_rad = self._wanted_rad
        else:
            change_rad_s = (self._wanted_rad - self._step_rad) / TICK_S
            self._step_rad = self._step_rad + _step_rad(change_rad_s, self._max_rad_s2 * TICK_S)
        self.setpoint_rad = self.setpoint_rad + self._step_rad


def _step_rad(qd_rad_s: Floats, max_rad_s: float) -> Floats:
    """Return one tick's step, with all joints slowed alike if one is too fast."""
    excess: float = max(*map(abs, qd_rad_s.tolist()), max_rad_s) / max_rad_s
    return TICK_S / excess * qd_rad_s


class ActionAdapter:
    """Spreads each action over its ticks. With a `slowdown`, all takes so many times as long."""

    def __init__(
        self, layout: ActionLayout, starts_rad: Sequence[Floats], slowdown: int = 1
    ) -> None:
        self.layout, self.slowdown = layout, slowdown
        self.commands = [*map(ArmCommand, layout.arms, starts_rad)]
        self._axes = np.array([get_args(Axis).index(axis) for axis in layout.control.axes])
        self.actions = self.ticks_left = 0
        self.speed = 1.0

    def limit_speed(self, speed: float) -> None:
        """Keep the TCP and the joints within a share of their full speed, with no slower clock."""
        self.speed = speed
        for command in self.commands:
            command.max_rad_s = speed * MAX_JOINT_RAD_S

    def take(self, action: Floats, samples: Sequence[ArmSample]) -> None:
        """Begin an action that has been checked."""
        control, max_rad_s2 = self.layout.control, self.layout.max_rad_s2 / self.slowdown**2
        # Each action ends on the tick that is nearest to its time.
        start, end = (
            round(n * TICK_HZ / control.rate_hz) for n in (self.actions, self.actions + 1)
        )
        self.actions, self.ticks_left = self.actions + 1, (end - start) * self.slowdown
        for command, sample, (own, fingers) in zip(
            self.commands, samples, self.layout.parts, strict=True
        ):
            command.fingers = action[fingers]
            if control.action == "joint":
                max_rad_s = command.max_rad_s / self.slowdown
                command.ramp(action[own], self.ticks_left, max_rad_s, max_rad_s2)
                continue
            axes, twist, asked = self._axes, np.zeros(6), control.action_scale * action[own]
            if control.action == "twist":
                twist[axes] = asked
            else:
                way = MAX_DELTA[axes] * asked - _lead(command, sample)[axes]
                twist[axes] = (way / (TICK_S * (end - start)) / MAX_TWIST[axes]).clip(-1, 1)
            if self.speed < 1:
                twist = twist.clip(-self.speed, self.speed)
            twist = MAX_TWIST * (twist / self.slowdown)
            command.move(twist.reshape(2, 3).dot(command.arm.frame_R_base).ravel(), max_rad_s2)

    def advance(self) -> list[ArmCommand]:
        """Return the commands of the next tick."""
        self.ticks_left -= 1
        for command in self.commands:
            command.advance()
        return self.commands


def _lead(command: ArmCommand, sample: ArmSample) -> Floats:
    """Return how far the commanded TCP is ahead of the measured one, in the task's frame."""
    (commanded_m, commanded), (measured_m, measured) = map(
        command.arm.tcp_pose, (command.setpoint_rad, sample.q_rad)
    )
    turn_rad = Rotation.from_matrix(commanded @ measured.T).as_rotvec()
    return np.concatenate([commanded_m - measured_m, turn_rad])
