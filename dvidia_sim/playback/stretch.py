"""One unbroken stretch of a replay. The twin gets the commands and the robot's first sample."""

import math
import sys
from collections import deque
from dataclasses import replace

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.targets import (
    IN_FLIGHT_S,
    SETPOINTS,
    STENCIL_S,
    TARGETS,
    TargetCurve,
    check_continuous,
    command_level,
)
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace
from dvidia_hw.robotiq.registers import request_bytes
from dvidia_sim.model.initial_state import start_from_current
from dvidia_sim.model.objects import object_address, object_pose, place_object
from dvidia_sim.playback.signals import effort_per_ampere, effort_signal, signals_of
from dvidia_sim.playback.stepper import Stepper, commands_for, gripper_byte
from dvidia_sim.twin import Twin

SEED_WINDOW_S = 0.01  # The robot's sample counts as the first if it is this near the first target.
SEED_PATIENCE_S = 1.0  # Live, wait this long for it.
SEEDS = (
    Signal.POSITION,
    Signal.VELOCITY,
    Signal.CURRENT,
    Signal.TORQUE,
    Signal.GRIPPER_POSITION,
    Signal.OBJECT_POSE,
)
_STEPS_PER_POSE = 10

Channels = dict[Signal, Channel]


class StretchReplay:
    """Replays commands from one start. How they are cut into chunks does not change the result.

    With `fill_period_s`, the response to slower commands is sampled at about that period as well.
    """

    def __init__(self, twin: Twin, fill_period_s: float | None) -> None:
        self._twin, self._fill_period_s = twin, fill_period_s
        self._stepper = Stepper(twin)
        self._pending = Trace("", {})
        self._requests: deque[tuple[float, Floats]] = deque()
        self._wanted: tuple[Signal, ...] = (*TARGETS, *SETPOINTS, *SEEDS)
        self._start_s: float | None = None
        self._answered_s = -np.inf
        self._tracks_object = False

    def feed(self, chunk: Trace, *, last: bool = False) -> Channels:
        """Return the response up to the newest command whose rates are known."""
        if Signal.GRIPPER_REQUEST in chunk and self._twin.profile.gripper.enabled:
            requests = chunk[Signal.GRIPPER_REQUEST]
            self._requests.extend(zip(requests.time_s, requests.values, strict=True))
        self._pending = Trace.join(
            [self._pending, Trace(chunk.name, chunk.only(*self._wanted).channels)]
        )
        if command_level(self._pending) is None and not last:
            self._pending = self._pending.where(self._pending.span_s[1] - SEED_PATIENCE_S)
            return {}
        curve = TargetCurve.of(self._pending)
        check_continuous(self._pending.name, curve.time_s)
        if self._start_s is None and not self._start(curve, last):
            return {}

        stamps_s = self._due_s(curve, last)
        if not len(stamps_s):
            return {}
        time_s = stamps_s
        if self._fill_period_s:
            time_s = _filled(self._answered_s, stamps_s, self._fill_period_s)
        channels = self._advance(curve, time_s, self._pending[curve.level].clock)

        # Keep the newest knot that was answered, and the one behind it that its rates rest on.
        self._answered_s = stamps_s[-1]
        behind = np.searchsorted(curve.time_s, self._answered_s - 2 * STENCIL_S) - 1
        commands = self._pending.without(Signal.POSITION).where(curve.time_s[max(behind, 0)])
        ticks = self._pending.only(Signal.POSITION).where(self._answered_s)
        self._pending = Trace.join([commands, ticks]).only(*self._wanted)
        return channels

    def _due_s(self, curve: TargetCurve, last: bool) -> Floats:
        """Return the stamps that can now be answered."""
        stamps_s, settled_s = self._pending[curve.level].time_s, curve.settled_s
        if curve.level.is_held and Signal.POSITION in self._pending:
            # Time passes while a command is held. Only the robot's stamps tell how much.
            ticks_s = self._pending[Signal.POSITION].time_s
            stamps_s = np.union1d(stamps_s, ticks_s[ticks_s > stamps_s[0]])
            check_continuous(self._pending.name, stamps_s)
            settled_s = max(settled_s, ticks_s[-1] - IN_FLIGHT_S)
        return stamps_s[(stamps_s > self._answered_s) & (last | (stamps_s <= settled_s))]

    def _start(self, curve: TargetCurve, last: bool) -> bool:
        """Reset the twin to the robot's state at the first command, once that can be known."""
        start_s, is_target = curve.time_s[0], curve.level is Signal.TARGET_POSITION
        measured = self._pending.channels.get(Signal.POSITION)
        heard = measured is not None and measured.time_s[-1] >= start_s
        may_wait = not heard and curve.time_s[-1] < start_s + SEED_PATIENCE_S
        if not last and (may_wait or curve.settled_s < start_s):
            return False

        qd, qdd, profile = curve.qd_rad_s[0], curve.qdd_rad_s2[0], self._twin.profile
        q = curve.q_rad[0] - qd * profile.servo.delay_s
        # A setpoint may lie far from the arm, so then any sample close in time is a better start.
        window_s = SEED_WINDOW_S if is_target else SEED_PATIENCE_S
        if not is_target and (speed := self._sample(Signal.VELOCITY, start_s, window_s)):
            qd, qdd = profile.velocity_sensor.true_value(speed[1]), 0 * qdd
        if position := self._sample(Signal.POSITION, start_s, window_s):
            q = profile.position_sensor.true_value(position[1])
            q = q + qd * np.clip(position[0], -SEED_WINDOW_S, SEED_WINDOW_S)
        knuckle = self._sample(Signal.GRIPPER_POSITION, start_s, SEED_PATIENCE_S)
        count = gripper_byte(knuckle[1][0]) if knuckle else 0
        self._twin.reset(q, qd, qdd, gripper_position=count)
        if effort := self._sample(effort_signal(self._twin.profile.arm), start_s, SEED_WINDOW_S):
            start_from_current(self._twin, effort[1] / effort_per_ampere(self._twin.profile))
        pose = self._sample(Signal.OBJECT_POSE, start_s, SEED_PATIENCE_S)
        if pose and object_address(self._twin) is not None:
            place_object(self._twin, pose[1])
            self._tracks_object = True

        self._start_s = start_s
        self._wanted = TARGETS if is_target else SETPOINTS
        if curve.level.is_held:
            self._wanted += (Signal.POSITION,)
        self._pending = self._pending.only(*self._wanted)
        return True

    def _sample(self, signal: Signal, at_s: float, window_s: float) -> tuple[float, Floats] | None:
        """Return the robot's nearest sample, and how long before `at_s` it was taken."""
        if signal not in self._pending:
            return None
        early_s = at_s - self._pending[signal].time_s
        nearest = np.argmin(abs(early_s))
        if abs(early_s[nearest]) > window_s:
            return None
        return early_s[nearest], self._pending[signal].values[nearest]

    def _advance(self, curve: TargetCurve, time_s: Floats, clock: str) -> Channels:
        """Step to the last of `time_s`, and return the twin's signals at those times."""
        assert self._start_s is not None
        twin, start_s, step_s = self._twin, self._start_s, self._twin.profile.step_s
        curve = replace(curve, time_s=curve.time_s - start_s)
        object_poses: dict[float, Floats] = {}

        def pause(step: int) -> int:
            next_step = self._send_gripper_requests(step, start_s)
            if not self._tracks_object:
                return next_step
            if step % _STEPS_PER_POSE == 0:
                object_poses[start_s + step_s * step] = object_pose(twin)
            return min(next_step, step - step % _STEPS_PER_POSE + _STEPS_PER_POSE)

        samples = self._stepper.advance(
            time_s - start_s,
            lambda steps: commands_for(curve, step_s * steps.astype(float), twin.profile),
            pause,
        )
        given = TARGETS if curve.level is Signal.TARGET_POSITION else ()
        channels = {
            signal: Channel(time_s, values, clock)
            for signal, values in signals_of(*samples, twin).items()
            if signal not in given
        }
        if object_poses:
            pose_s, poses = np.array([*object_poses]), np.array([*object_poses.values()])
            channels[Signal.OBJECT_POSE] = Channel(pose_s, poses, clock)
        return channels

    def _send_gripper_requests(self, step: int, start_s: float) -> int:
        """Pass on the requests that are due at `step`, and return the step of the next one."""
        while self._requests:
            time_s, request = self._requests[0]
            due = math.ceil((time_s - start_s - SAME_INSTANT_S) / self._twin.profile.step_s)
            if due > step:
                return due
            self._twin.gripper.move(*request_bytes(*request))
            self._requests.popleft()
        return sys.maxsize


def _filled(previous_s: float, stamps_s: Floats, period_s: float) -> Floats:
    """Return `stamps_s`, with the interval before each cut into pieces of about `period_s`."""
    spans_s = np.diff(stamps_s, prepend=previous_s if np.isfinite(previous_s) else stamps_s[0])
    pieces = np.maximum(np.floor(spans_s / period_s + 0.25).astype(int), 1)
    pieces_left = np.repeat(np.cumsum(pieces), pieces) - 1 - np.arange(pieces.sum())
    return np.asarray(
        np.repeat(stamps_s, pieces) - pieces_left * np.repeat(spans_s / pieces, pieces)
    )
