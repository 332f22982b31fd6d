"""A policy's actions, and how they become joint setpoints, on the twin and on a robot alike."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_core.compiler import quick_entry_point
from dvidia_core.config import Positive, Section
from dvidia_core.inverse_kinematics import joint_limits_rad
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_sim.tasks.arms import ArmSample, TaskArm
from dvidia_sim.tasks.setpoints import MAX_JOINT_RAD_S, TICK_HZ, TICK_S, ArmCommand

MAX_M_S, MAX_RAD_S = 0.5, 1.0  # on each axis
DELTA_M, DELTA_RAD = 0.05, 0.1
ActionKind = Literal["twist", "delta_pose", "joint"]
Axis = Literal["x", "y", "z", "rx", "ry", "rz"]
# What a bundle calls the adapter, by whether its task has claims.
ADAPTERS = {True: "dvidia.twist-to-setpoints/v1", False: "dvidia.actions-to-setpoints/v1"}
MAX_TWIST, MAX_DELTA = np.repeat([MAX_M_S, MAX_RAD_S], 3), np.repeat([DELTA_M, DELTA_RAD], 3)
# A learner's first actions are random. Any faster change would end them in a protective stop.
_MAX_RAD_S2 = 12.0


class Control(Section):
    """How a policy acts."""

    action: ActionKind
    rate_hz: Annotated[int, Field(strict=True, ge=1, le=TICK_HZ)]
    axes: Annotated[tuple[Axis, ...], Field(min_length=1, max_length=6)] = get_args(Axis)
    action_scale: Annotated[Positive, Field(le=1)] = 1.0

    @property
    def axis_indices(self) -> list[int]:
        """Where each of its axes stands in a twist of six numbers."""
        return [get_args(Axis).index(axis) for axis in self.axes]


class ActionEntry(NamedTuple):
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
        entries: list[ActionEntry] = []
        self.parts: list[tuple[slice, slice]] = []
        for arm in arms:
            start, moving = len(entries), [*_arm_entries(control, arm, frame)]
            own = [*moving, *_finger_entries(arm)]
            entries += [each._replace(name=arm.prefix + each.name) for each in own]
            middle = start + len(moving)
            self.parts.append((slice(start, middle), slice(middle, len(entries))))
        if claims:
            entries.append(ActionEntry("claim", "above 0 says that the task is done"))
        self.meanings = {entry.name: entry.meaning for entry in entries}
        self.low, self.high = np.array([(each.low, each.high) for each in entries]).T.copy()

    def checked(self, action: object) -> Floats:
        """Return an action within its limits. Raises `ValueError` if it is not an action."""
        values = np.array(action, float)
        if values.shape != self.low.shape or not _clip(values, self.low, self.high):
            given = " ".join(str(action).split())[:80]
            raise ValueError(f"an action is {len(self.low)} finite numbers, not {given}")
        return values


@quick_entry_point
def _clip(values: Floats, low: Floats, high: Floats) -> bool:
    """Clip the values in place, and return whether all were finite."""
    for i in range(len(values)):
        if not math.isfinite(values[i]):
            return False
        values[i] = min(max(values[i], low[i]), high[i])
    return True


def _arm_entries(control: Control, arm: TaskArm, frame: str) -> Iterator[ActionEntry]:
    if control.action == "joint":
        limits_rad = joint_limits_rad(arm.arm).clip(-2 * np.pi, 2 * np.pi)
        for name, ends, slides in zip(
            arm.arm.joint_names, limits_rad.T, arm.arm.is_slide, strict=True
        ):
            yield ActionEntry(f"{name}.pos", "m" if slides else "rad", *ends)
        return
    scale = control.action_scale
    for axis in control.axes:
        turns, letter = len(axis) > 1, axis[-1]
        about = f"of the TCP, {'about' if turns else 'along'} {frame} {letter}"
        if control.action == "twist":
            name, size, unit = ("w", MAX_RAD_S, "rad/s") if turns else ("v", MAX_M_S, "m/s")
            yield ActionEntry(name + letter, f"{round(scale * size, 9)} {unit} {about}")
        else:
            size, unit = (DELTA_RAD, "rad") if turns else (DELTA_M, "m")
            about += ", from where it is measured"
            yield ActionEntry(f"d{axis}", f"{round(scale * size, 9)} {unit} {about}")


def _finger_entries(arm: TaskArm) -> Iterator[ActionEntry]:
    meaning = "-1 is open, and 1 closed" if arm.end_effector == "gripper" else "a hand's control"
    for name, ends in zip(arm.actuators, arm.control_range.tolist(), strict=True):
        yield ActionEntry(name, meaning, *ends)


def grip_count(grip: float) -> int:
    """Return the 2F-85's position byte for a grip from -1 to 1."""
    return round(127.5 * (grip + 1))


def grip_at(angle_rad: Floats) -> Floats:
    """Return the grip, from -1 to 1, that asks for this angle of the 2F-85's knuckle."""
    return np.asarray(np.interp(angle_rad, knuckle_rad([0, 255]), (-1, 1)))


class ActionAdapter:
    """Spreads each action over its ticks. With a `slowdown`, all takes so many times as long."""

    def __init__(
        self, layout: ActionLayout, starts_rad: Sequence[Floats], slowdown: int = 1
    ) -> None:
        self.layout, self.slowdown = layout, slowdown
        self.commands = [*map(ArmCommand, layout.arms, starts_rad)]
        # For each arm, a column with the twist that each of the action's axes gives at full speed.
        self._full_twists_base = [
            (np.kron(np.eye(2), arm.frame_R_base.T) * MAX_TWIST / slowdown).take(
                layout.control.axis_indices, axis=1
            )
            for arm in layout.arms
        ]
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
        start = round(self.actions * TICK_HZ / control.rate_hz)
        end = round((self.actions + 1) * TICK_HZ / control.rate_hz)
        self.actions, self.ticks_left = self.actions + 1, (end - start) * self.slowdown
        for index, (own, fingers) in enumerate(self.layout.parts):
            command = self.commands[index]
            command.fingers = action[fingers]
            if control.action == "joint":
                max_rad_s = command.max_rad_s / self.slowdown
                command.ramp(action[own], self.ticks_left, max_rad_s, max_rad_s2)
                continue
            shares = action[own]  # of each axis's highest speed
            if control.action_scale < 1:
                shares = control.action_scale * shares
            if control.action == "delta_pose":
                axes = control.axis_indices
                way = MAX_DELTA[axes] * shares - _lead(command, samples[index])[axes]
                shares = (way / (TICK_S * (end - start)) / MAX_TWIST[axes]).clip(-1, 1)
            if self.speed < 1:
                shares = shares.clip(-self.speed, self.speed)
            command.move(self._full_twists_base[index].dot(shares), max_rad_s2)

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
