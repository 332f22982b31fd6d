"""Cutting recordings into segments, each of which the twin can replay from its start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from scipy.signal import welch

from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.health import MOVING_RAD_S, unchanged
from dvidia_core.traces.interpolation import covers, latest, resample
from dvidia_core.traces.origin import is_copied
from dvidia_core.traces.targets import SETPOINTS, TARGETS, TargetCurve, required_level
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace
from dvidia_fidelity.scoring.motion import moving_at
from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.interruptions import Interruptions
from dvidia_sim.playback.stepper import commands_for
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation

JOINT_SIGNALS = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT)
MAX_SEGMENT_S, MAX_TOTAL_S = 30.0, 120.0  # for ordinary logs
MIN_SAMPLES = 20
STILL_RAD = 2e-3
_FAST_PERIOD_S = 0.025  # An arm's lowest modes are at 8 to 20 Hz.
_SPEED_STEP_RAD_S2, _AFTER_SPEED_STEP_S = 60.0, 0.4
_RINGING_HZ, _RINGING_SHARE = 8.0, 0.3
_CREEP_RAD_S, _CREEPING_S = (5e-4, 0.02), 2.0
# The experiments that are driven by torque, whose input is the current that was measured.
_TORQUE_DRIVEN = {"locked": Excitation.LOCKED, "torque_chirp": Excitation.RINGING}


@dataclass(frozen=True)
class Segment:
    """A stretch of a recording: the twin's commands, and what the robot measured."""

    recording: Trace
    mode: Mode
    commands: Floats  # a row for each step, from the first sample on
    time_s: Floats
    signals: dict[Signal, Floats]  # what was measured then
    start: tuple[Floats, Floats, Floats]  # position, velocity and acceleration
    start_c: Floats | None
    excitation: Excitation
    moving: Flags  # by sample and joint: whether it moves faster than a creep
    held_out: Flags
    smoothing_s: float = 0.0  # of its residuals

    @property
    def measured(self) -> Floats:
        return np.hstack([*self.signals.values()])

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.time_s)))

    @property
    def channels(self) -> list[tuple[Signal, int]]:
        """The signal and the column of each channel, in the order of a residual's columns."""
        return [(s, i) for s, values in self.signals.items() for i in range(values.shape[1])]

    def at(self, rows: Flags) -> "Segment":
        """Return the same run, compared at only some of its samples."""
        signals = {signal: values[rows] for signal, values in self.signals.items()}
        time_s, moving, held_out = self.time_s[rows], self.moving[rows], self.held_out[rows]
        return replace(self, signals=signals, time_s=time_s, moving=moving, held_out=held_out)

    def columns(self, signal: Signal) -> list[int]:
        """Return the columns of a residual that hold `signal`."""
        return [c for c, (own, _) in enumerate(self.channels) if own is signal]


def experiment_of(recording: Trace) -> str:
    """Return the name of the recording's bench experiment, or "" for an ordinary log."""
    return str(recording.about.get("experiment", ""))


def segments_of(recordings: Sequence[Trace], profile: Profile, *, contact: bool) -> list[Segment]:
    """Return the segments to fit.

    Long ordinary logs are thinned to evenly spread segments that have motion.
    """
    bench, ordinary = list[Segment](), list[Segment]()
    for recording in recordings:
        if experiment_of(recording) != "gripper":
            found = [*_cut(recording, profile, contact)]
            if not found:
                cause = "has no stretch in which the arm follows its commands and moves"
                raise InputError(recording.name, cause, "record it in motion, or leave it out")
            (bench if experiment_of(recording) else ordinary).extend(found)
    if not bench + ordinary:
        raise InputError(recordings[0].name, "has only the gripper's motion", "add the arm's")
    total_s = profile.step_s * sum(len(segment.commands) for segment in ordinary)
    count = max(round(len(ordinary) * min(MAX_TOTAL_S / max(total_s, 1.0), 1.0)), bool(ordinary))
    found = bench + [
        ordinary[i] for i in np.linspace(0, len(ordinary) - 1, count).round().astype(int)
    ]
    starts_c = [segment.start_c for segment in found if segment.start_c is not None]
    if starts_c and np.ptp(starts_c, axis=0).max() > 5:
        found = [
            replace(segment, excitation=segment.excitation | Excitation.WARMTH) for segment in found
        ]
    return found


def _cut(recording: Trace, profile: Profile, contact: bool) -> Iterator[Segment]:
    _check(recording)
    step_s = profile.step_s
    if experiment_of(recording) in _TORQUE_DRIVEN:
        segment = _torque_segment(recording, step_s)
        if segment.excitation & Excitation.LOCKED:
            # Until it is first wound up, a rotor may lie anywhere in its backlash.
            current_a = segment.commands[(segment.time_s / step_s).astype(int)]
            push_a = abs(current_a - np.median(current_a, axis=0)).max(axis=1)
            segment = segment.at(np.maximum.accumulate(push_a > 0.9 * push_a.max()))
        yield segment
        return
    # With targets the servoj stage is left out, unless it is what the experiment is for.
    has_both = Signal.TARGET_POSITION in recording and recording.only(*SETPOINTS).channels
    given = (
        recording.without(*TARGETS)
        if has_both and experiment_of(recording) == "steps"
        else recording
    )
    commands, breaks = Interruptions().feed(given)
    for start_s, end_s in pairwise([-inf, *(each.time_s for each in breaks), inf]):
        if not (stretch := commands.where(start_s, end_s)).channels:
            continue
        curve, states = TargetCurve.of(stretch), _states(recording)
        end_s = end_s if curve.level.is_held else curve.time_s[-1]
        states = states[(states.time_s >= curve.time_s[0]) & (states.time_s <= end_s)]
        states = states[~_after_a_speed_step(curve, states.time_s)]
        is_long = len(states) and not experiment_of(recording)
        pieces = int(np.ptp(states.time_s) // MAX_SEGMENT_S) + 1 if is_long else 1
        for rows in np.array_split(np.arange(len(states)), pieces):
            if len(rows) >= MIN_SAMPLES and np.ptp(states.values[rows], axis=0).max() > STILL_RAD:
                yield from _split_off_creep(
                    _servo_segment(recording, curve, states[rows], profile, contact)
                )


def _split_off_creep(segment: Segment) -> Iterator[Segment]:
    fast = np.asarray(segment.moving.any(axis=1))
    if (
        not segment.excitation & Excitation.CREEP
        or segment.excitation & Excitation.RINGING
        or fast.sum() < MIN_SAMPLES
    ):
        yield segment
        return
    for rows, excitation in (
        (fast, segment.excitation & ~Excitation.CREEP),
        (~fast, segment.excitation),
    ):
        if rows.sum() >= MIN_SAMPLES:
            yield replace(segment.at(rows), excitation=excitation)


def _check(recording: Trace) -> None:
    if Signal.POSITION not in recording or len(recording[Signal.POSITION]) < MIN_SAMPLES:
        cause = "has too few measured joint positions to fit to"
        raise InputError(recording.name, cause, "record actual_q or /joint_states")
    if experiment_of(recording) in _TORQUE_DRIVEN:
        if not recording.only(Signal.CURRENT).channels or Signal.VELOCITY not in recording:
            cause = "is a torque experiment with no motor current or no velocity"
            raise InputError(recording.name, cause, "record the joints' efforts and velocities")
        return
    required_level(recording)
    if not recording.is_timed:
        cause = "has frame numbers for stamps, so its delays would be fitted as dynamics"
        raise InputError(recording.name, cause, "add the timing file of docs/exchange.md")
    if is_copied(recording):
        cause = "has positions and targets that are copies, as in URSim, mock hardware or freedrive"
        raise InputError(recording.name, cause, "record a real arm that follows its commands")


def _states(recording: Trace) -> Channel:
    """Return the positions, without repeated stamps or frozen values."""
    states = recording[Signal.POSITION]
    kept = np.diff(states.time_s, prepend=-inf) > SAME_INSTANT_S
    if Signal.VELOCITY in recording:
        speed = abs(resample(recording[Signal.VELOCITY], states.time_s, Signal.VELOCITY))
        kept &= ~(unchanged(states) & (speed.max(axis=1) > MOVING_RAD_S))
    return states[kept]


def _after_a_speed_step(curve: TargetCurve, time_s: Floats) -> Flags:
    """Return which samples closely follow a step in the commanded speed.

    No joint can follow such a step, and how it fails says nothing about its normal work.
    """
    change = abs(np.diff(curve.qd_rad_s, axis=0)).max(axis=1) / np.diff(curve.time_s)
    leaps_s = np.r_[-inf, curve.time_s[:-1][change > _SPEED_STEP_RAD_S2]]
    since_s = time_s - leaps_s[latest(leaps_s, time_s)]
    return np.asarray(since_s < _AFTER_SPEED_STEP_S * (curve.level in TARGETS))


def _measured_fields(
    recording: Trace, states: Channel, signals: Sequence[Signal]
) -> dict[str, Any]:
    time_s, heat = states.time_s, recording.channels.get(Signal.TEMPERATURE)
    whole = [s for s in signals if s in recording and covers(recording[s], time_s).mean() > 0.9]
    return {
        "recording": recording,
        "time_s": time_s - time_s[0],
        "signals": {s: resample(recording[s], time_s, s) for s in whole},
        "start_c": heat and resample(heat, time_s[:1], Signal.TEMPERATURE)[0].clip(-40, 150),
        "held_out": np.zeros(len(time_s), bool),
    }


def _steps_s(states: Channel, step_s: float) -> Floats:
    return np.asarray(step_s * np.arange(np.ptp(states.time_s) // step_s + 2))


def _servo_segment(
    recording: Trace, curve: TargetCurve, states: Channel, profile: Profile, contact: bool
) -> Segment:
    step_s, curve = profile.step_s, replace(curve, time_s=curve.time_s - states.time_s[0])
    steps_s = _steps_s(states, step_s)
    commands, mode = commands_for(curve, steps_s, profile)
    _, qd, qdd = (commands if mode is Mode.TARGET else curve.at(steps_s)).swapaxes(0, 1)
    excitation, signals = Excitation.MOTION | Excitation.SERVO, [*JOINT_SIGNALS]
    if np.median(np.diff(states.time_s)) < _FAST_PERIOD_S:
        excitation |= Excitation.FAST
    if mode is Mode.SETPOINT:
        excitation |= Excitation.SERVOJ
    if experiment_of(recording) == "holding":
        excitation |= Excitation.HOLDING
    creeping = (abs(qd) > _CREEP_RAD_S[0]) & (abs(qd) < _CREEP_RAD_S[1]) & (abs(qdd) < 1e-3)
    if step_s * creeping.sum(axis=0).max() > _CREEPING_S:
        excitation |= Excitation.CREEP
    if experiment_of(recording) == "chirp" or (
        not experiment_of(recording) and _rings(curve, qd, step_s)
    ):
        excitation, signals = excitation | Excitation.RINGING, [*signals, Signal.GYRO]
    if contact and Signal.WRENCH in recording:
        excitation, signals = excitation | Excitation.CONTACT, [*signals, Signal.WRENCH]
    if recording.follows_measured:  # Its targets say nothing of servo or gear.
        excitation &= Excitation.MOTION | Excitation.HOLDING | Excitation.CONTACT
    start = (states.values[0], qd[0], qdd[0])
    if mode is Mode.SETPOINT and Signal.VELOCITY in recording:
        speed = resample(recording[Signal.VELOCITY], states.time_s[:1], Signal.VELOCITY)[0]
        start = (states.values[0], speed, 0 * speed)
    if curve.level.is_held:  # Such commands have no speed.
        moving = moving_at(states, states.time_s)
    else:
        steps = ((states.time_s - states.time_s[0]) / step_s).astype(int)
        moving = abs(qd[steps]) > _CREEP_RAD_S[1]
    return Segment(
        mode=mode,
        commands=commands,
        start=start,
        moving=moving,
        excitation=excitation,
        **_measured_fields(recording, states, signals),
    )


def _rings(curve: TargetCurve, qd_rad_s: Floats, step_s: float) -> bool:
    """Return whether much of the commanded motion is at frequencies at which a gear rings."""
    if np.median(np.diff(curve.time_s)) > 0.005:
        return False
    frequency_hz, power = welch(qd_rad_s, 1 / step_s, nperseg=min(len(qd_rad_s), 1024), axis=0)
    # By acceleration, a chirp's share is large however far it drifts.
    power *= np.square(frequency_hz[:, None])
    high = power[(frequency_hz > _RINGING_HZ) & (frequency_hz < 60)].sum(axis=0)
    return bool(high.sum() > _RINGING_SHARE * power.sum() > 0)


def _torque_segment(recording: Trace, step_s: float) -> Segment:
    states, excitation = _states(recording), _TORQUE_DRIVEN[experiment_of(recording)]
    at_s = states.time_s[0] + _steps_s(states, step_s)
    # A free joint's position drifts, while a locked one's shows the wind-up.
    signals = (
        [Signal.POSITION] if excitation is Excitation.LOCKED else [Signal.VELOCITY, Signal.GYRO]
    )
    at_rest = np.zeros(states.values.shape[1])
    return Segment(
        mode=Mode.CURRENT,
        commands=resample(recording[Signal.CURRENT], at_s, Signal.CURRENT),
        start=(np.median(states.values[:MIN_SAMPLES], axis=0), at_rest, at_rest),
        excitation=excitation | Excitation.MOTION,
        moving=np.ones(states.values.shape, bool),
        **_measured_fields(recording, states, signals),
    )
