"""Open-loop replay: the twin gets the commands and the robot's first sample, and nothing else."""

import math
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.targets import (
    COMMANDS,
    IN_FLIGHT_S,
    SETPOINTS,
    STENCIL_S,
    TARGETS,
    TargetCurve,
    check_continuous,
    command_level,
)
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Notice, Signal, Trace
from dvidia_hw.robotiq.registers import knuckle_count, knuckle_rad, request_bytes
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.objects import object_address, object_pose, place_object
from dvidia_sim.profile.schema import Profile, screen_for
from dvidia_sim.twin import Twin

DRIVER_PERIOD_S = 0.002
SEED_WINDOW_S = 0.01  # The robot's sample counts as the first if it is this near the first target.
SEED_PATIENCE_S = 1.0  # Live, wait this long for it.
SEEDS = (Signal.POSITION, Signal.VELOCITY, Signal.GRIPPER_POSITION, Signal.OBJECT_POSE)
_STEPS_PER_BLOCK, _STEPS_PER_LOOK = 2048, 10
TOUCHED = Notice(
    "contact",
    "The twin touched itself or its scene. If the robot did not, check the profile's gripper and "
    "the scene, or set collision.enabled to false.",
)


def replay(
    recording: Trace, profile: Profile, *, scene: str | Path | None = None, seed: int | None = None
) -> Trace:
    """The twin's response to a recording's commands, with a sample for each of them."""
    screened = screen_for(profile).apply(replace(recording, warnings=()))
    response = Replayer(Twin(profile, scene, seed), fill=False).feed(screened, last=True)
    channels = {
        **response.without(Signal.TEMPERATURE).channels,
        **screened.only(*COMMANDS).channels,
    }
    response = replace(response, channels=channels, warnings=screened.warnings + response.warnings)
    return with_both_wrenches(response, profile.arm, profile.tool0_T_tcp)


class Replayer:
    """Replays commands as they come. How they are cut into chunks does not change the result.

    With `fill`, the response to slow commands is sampled at the driver's rate as well.
    """

    def __init__(self, twin: Twin, *, fill: bool = True) -> None:
        self.twin, self._fill = twin, fill
        self._about: dict[str, Any] = {
            "effort_unit": "A",
            "profile": twin.profile.model_dump(mode="json"),
        }
        self._about["has_scene"] = twin.scene is not None
        self._pending, self._is_tracking = Trace("", {}), False
        self._requests: deque[tuple[float, Floats]] = deque()
        self._wanted: tuple[Signal, ...] = (*TARGETS, *SETPOINTS, *SEEDS)
        self._start_s: float | None = None
        self._answered_s = -np.inf
        self._steps = 0
        self._last_reading = twin.step(np.empty((0, 3, 6)))

    def feed(self, chunk: Trace, *, last: bool = False) -> Trace:
        """The response up to the newest command, or nearly so while its rates are still unknown."""
        if Signal.GRIPPER_REQUEST in chunk and self.twin.profile.gripper.enabled:
            requests = chunk[Signal.GRIPPER_REQUEST]
            self._requests.extend(zip(requests.time_s, requests.values, strict=True))
        self._pending = Trace.join(
            [self._pending, Trace(chunk.name, chunk.only(*self._wanted).channels)]
        )
        if command_level(self._pending) is None and not last:
            self._pending = self._pending.where(self._pending.span_s[1] - SEED_PATIENCE_S)
            return self._response({})
        curve = TargetCurve.of(self._pending)
        check_continuous(self._pending.name, curve.time_s)
        if self._start_s is None and not self._start(curve, last):
            return self._response({})

        stamps_s = self._due_s(curve, last)
        if not len(stamps_s):
            return self._response({})
        time_s = _filled(self._answered_s, stamps_s) if self._fill else stamps_s
        channels = self._advance(curve, time_s, self._pending[curve.level].clock)

        # Keep the newest knot that was answered, and the one behind it that its rates rest on.
        self._answered_s = stamps_s[-1]
        behind = np.searchsorted(curve.time_s, self._answered_s - 2 * STENCIL_S) - 1
        commands = self._pending.without(Signal.POSITION).where(curve.time_s[max(behind, 0)])
        ticks = self._pending.only(Signal.POSITION).where(self._answered_s)
        self._pending = Trace.join([commands, ticks]).only(*self._wanted)
        return self._response(channels)

    def _due_s(self, curve: TargetCurve, last: bool) -> Floats:
        """The stamps that can now be answered."""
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
        patient = not heard and curve.time_s[-1] < start_s + SEED_PATIENCE_S
        if not last and (patient or curve.settled_s < start_s):
            return False

        qd, qdd, profile = curve.qd_rad_s[0], curve.qdd_rad_s2[0], self.twin.profile
        q = curve.q_rad[0] - qd * profile.servo.delay_s
        # A setpoint may lie far from the arm, so then any sample close in time is a better start.
        window_s = SEED_WINDOW_S if is_target else SEED_PATIENCE_S
        if not is_target and (speed := self._sample(Signal.VELOCITY, start_s, window_s)):
            qd, qdd = profile.velocity_sensor.true_value(speed[1]), 0 * qdd
        if position := self._sample(Signal.POSITION, start_s, window_s):
            q = profile.position_sensor.true_value(position[1])
            q = q + qd * np.clip(position[0], -SEED_WINDOW_S, SEED_WINDOW_S)
        knuckle = self._sample(Signal.GRIPPER_POSITION, start_s, SEED_PATIENCE_S)
        count = round(float(knuckle_count(knuckle[1][0]).clip(0, 255))) if knuckle else 0
        self.twin.reset(q, qd, qdd, gripper_position=count)
        pose = self._sample(Signal.OBJECT_POSE, start_s, SEED_PATIENCE_S)
        if pose and object_address(self.twin) is not None:
            place_object(self.twin, pose[1])
            self._is_tracking = True

        self._start_s = start_s
        self._wanted = (
            TARGETS if is_target else SETPOINTS + (Signal.POSITION,) * curve.level.is_held
        )
        self._pending = self._pending.only(*self._wanted)
        return True

    def _sample(self, signal: Signal, at_s: float, window_s: float) -> tuple[float, Floats] | None:
        """The robot's nearest sample, and how long before `at_s` it was taken."""
        if signal not in self._pending:
            return None
        early_s = at_s - self._pending[signal].time_s
        nearest = np.argmin(abs(early_s))
        if abs(early_s[nearest]) > window_s:
            return None
        return early_s[nearest], self._pending[signal].values[nearest]

    def _advance(self, curve: TargetCurve, time_s: Floats, clock: str) -> dict[Signal, Channel]:
        """Step to the last of `time_s`, and read each from the step that it falls in."""
        assert self._start_s is not None
        h, elapsed_s = self.twin.profile.step_s, time_s - self._start_s
        step_of = np.floor((elapsed_s + SAME_INSTANT_S) / h).astype(np.intp)
        curve = replace(curve, time_s=curve.time_s - self._start_s)
        picked = [self._last_reading.repeat(np.sum(step_of < self._steps))]
        size, looks = _STEPS_PER_LOOK if self._is_tracking else _STEPS_PER_BLOCK, {}
        while self._steps <= step_of[-1]:
            if self._is_tracking and self._steps % size == 0:
                looks[self._start_s + h * self._steps] = object_pose(self.twin)
            end = self._steps - self._steps % size + size
            end = min(end, step_of[-1] + 1, self._work_gripper(self._start_s))
            steps = np.arange(self._steps, end)
            readings = self.twin.step(*commands_for(curve, h * steps, self.twin.profile))
            rows = slice(*np.searchsorted(step_of, [steps[0], end]))
            picked.append(readings[step_of[rows] - steps[0]])
            self._steps, self._last_reading = end, readings[-1:]
        values = signals_of(np.concatenate(picked), elapsed_s - h * step_of, self.twin)
        given = TARGETS if curve.level is Signal.TARGET_POSITION else ()
        channels = {s: Channel(time_s, rows, clock) for s, rows in values.items() if s not in given}
        if looks:
            seen = np.array([*looks]), np.array([*looks.values()])
            channels[Signal.OBJECT_POSE] = Channel(*seen, clock)
        return channels

    def _work_gripper(self, start_s: float) -> int:
        """Pass on the requests that are due. Returns the step of the next."""
        while self._requests:
            time_s, request = self._requests[0]
            step = math.ceil((time_s - start_s - SAME_INSTANT_S) / self.twin.profile.step_s)
            if step > self._steps:
                return step
            self.twin.gripper.move(*request_bytes(*request))
            self._requests.popleft()
        return sys.maxsize

    def _response(self, channels: dict[Signal, Channel]) -> Trace:
        touched = bool(channels and self.twin._state["touched_steps"][0])
        name = f"twin ({self.twin.profile.name})"
        used = {"residual_model": model.summary()} if (model := self.twin._correction) else {}
        return Trace(name, channels, True, self._about | used, (TOUCHED,) * touched)


def commands_for(curve: TargetCurve, start_s: Floats, profile: Profile) -> tuple[Floats, Mode]:
    """Return what `Twin.step` takes for the steps that begin at `start_s`."""
    if curve.level is Signal.TARGET_POSITION:
        return curve.at(start_s), Mode.TARGET
    period_s = profile.arm.control_period_s
    return curve.setpoints_rad(start_s, profile.step_s, period_s), Mode.SETPOINT


def position_of(readings: Any, into_s: Floats, twin: Twin) -> Floats:
    """What the encoders would report `into_s` after the start of each reading's step."""
    profile = twin.profile
    qd = readings["velocity_rad_s"] + 0.5 * profile.step_s * readings["acceleration_rad_s2"]
    smooth = profile.position_sensor.is_smooth(twin.seed is not None)
    return np.asarray(readings["position_rad"] + qd * into_s[:, None] * smooth)


def signals_of(readings: Any, into_s: Floats, twin: Twin) -> dict[Signal, Floats]:
    """All that the robot would report then."""
    profile, seeded, t = twin.profile, twin.seed is not None, into_s[:, None]
    qd, qdd = readings["velocity_rad_s"], readings["acceleration_rad_s2"]
    q = position_of(readings, into_s, twin)
    target_q, target_qd, target_qdd = readings["target"].swapaxes(0, 1)
    values = {
        Signal.POSITION: q,
        Signal.VELOCITY: qd + qdd * t * profile.velocity_sensor.is_smooth(seeded),
        Signal.CURRENT: readings["current_a"].copy(),
        Signal.TEMPERATURE: readings["temperature_c"].copy(),
        Signal.TCP_POSE: profile.base_T_tcp(q),
        Signal.TARGET_POSITION: target_q + (target_qd + 0.5 * target_qdd * t) * t,
        Signal.TARGET_VELOCITY: target_qd + target_qdd * t,
        Signal.TARGET_ACCELERATION: target_qdd.copy(),
    }
    if profile.arm.has_wrench_sensor:
        values[Signal.WRENCH] = readings["wrench"].copy()
    if profile.gripper.enabled:
        values[Signal.GRIPPER_POSITION] = knuckle_rad(readings["gripper"]["position"])[:, None]
    return values


def _filled(previous_s: float, stamps_s: Floats) -> Floats:
    """`stamps_s`, with each interval before one cut into pieces of about the driver's period."""
    spans_s = np.diff(stamps_s, prepend=previous_s if np.isfinite(previous_s) else stamps_s[0])
    pieces = np.maximum(np.floor(spans_s / DRIVER_PERIOD_S + 0.25).astype(int), 1)
    pieces_left = np.repeat(np.cumsum(pieces), pieces) - 1 - np.arange(pieces.sum())
    return np.asarray(
        np.repeat(stamps_s, pieces) - pieces_left * np.repeat(spans_s / pieces, pieces)
    )
