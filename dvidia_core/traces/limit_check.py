"""Checking each signal against the arm's limits and against its neighbours.

`inspect`, `score`, `simulate` and `identify` all pass their data through here. A signal that cannot
be true is left out with a warning, so that it is neither replayed, scored nor fitted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.traces.interpolation import longest_step_s, resample
from dvidia_core.traces.trace import Channel, Notice, Signal, Trace
from dvidia_core.traces.whole_turns import Unwinder

OVER_LIMIT = 1.2  # The profile's limits are partly assumed, so only this many times one is refused.
MILLIAMPERES = 30.0  # times the limit. A torque in N·m is at most about ten times the current.
MODEL_RATIO = 4.0  # A current and the robot's own prediction of it are never this far apart.
TEMPERATURE_C = (-40.0, 150.0)
MIN_SAMPLES = 10
# A rate is compared with the change of its signal over intervals of this length.
_INTERVAL_S, _MIN_INTERVALS, _MAX_WRONG_SHARE = 0.2, 3, 0.8
_MOVED_RAD = 0.1
_LEAP = 1.0  # rad or rad/s between two samples: a reset or a wrap, and no motion


class Rate(NamedTuple):
    """What a signal is the derivative of."""

    of: Signal
    min_change: float  # in an interval, to stand out from noise


_RATES = {
    Signal.VELOCITY: Rate(Signal.POSITION, 0.005),
    Signal.TARGET_VELOCITY: Rate(Signal.TARGET_POSITION, 0.005),
    Signal.TARGET_ACCELERATION: Rate(Signal.TARGET_VELOCITY, 0.05),
}
_CURRENTS = (Signal.CURRENT, Signal.TARGET_CURRENT)
_NEVER_ZERO = (*_CURRENTS, Signal.TORQUE, Signal.TEMPERATURE)
# With one of these warnings, the recording may not be of this arm or in these units.
CONTRADICTIONS = ("impossible_current", "impossible_speed", "frozen_position")


class Fault(NamedTuple):
    """A check that failed, and the signals that are left out because of it."""

    code: str
    left_out: tuple[Signal, ...]
    message: str


class Screen:
    """Checks the chunks of one recording, each of which should be a second or more long."""

    def __init__(self, arm: Arm, max_current_a: Sequence[float]) -> None:
        self._arm, self._max_current_a = arm, np.array(max_current_a)
        self._unwinder = Unwinder(arm.is_slide)
        self._faults: dict[tuple[str, tuple[Signal, ...]], Fault] = {}  # the first of each kind

    def apply(self, chunk: Trace) -> Trace:
        """Return the chunk in the arm's joint order, without its impossible signals."""
        chunk = self._unwinder.apply(chunk.with_joint_order(self._arm.joint_names))
        for check in (_zeros, _frozen_current, self._limits, _currents_agree, _rates_agree):
            for fault in [*check(chunk)]:
                self._faults.setdefault((fault.code, fault.left_out), fault)
                chunk = chunk.without(*fault.left_out)
        about = dict(chunk.about)
        for fault in self._faults.values():
            # A unit holds for the whole recording, also where the values happen to be small.
            if fault.code == "impossible_current":
                chunk = chunk.without(*fault.left_out)
                if Signal.CURRENT in fault.left_out:
                    about["impossible_current"] = True
        notices = [Notice(fault.code, fault.message) for fault in self._faults.values()]
        warnings = tuple(dict.fromkeys((*chunk.warnings, *notices)))
        return replace(chunk, about=about, warnings=warnings)

    def _limits(self, chunk: Trace) -> Iterator[Fault]:
        names = chunk.joint_names
        for signal in (signal for signal in _CURRENTS if signal in chunk):
            j, peak, ratio = _furthest_over(chunk[signal], self._max_current_a)
            if ratio > OVER_LIMIT:
                unit = "milliamperes" if ratio > MILLIAMPERES else "N·m"
                message = (
                    f"The {signal} of {names[j]} reaches {peak:.4g}, and a {self._arm.model} "
                    f"draws at most {self._max_current_a[j]:g} A there. It is probably in {unit}, "
                    "and was left out. Convert it to amperes, or correct motor.max_current_a."
                )
                yield Fault("impossible_current", (signal,), message)
        if velocity := chunk.channels.get(Signal.VELOCITY):
            limits_rad_s = np.array(self._arm.max_velocity_rad_s)
            j, peak, ratio = _furthest_over(velocity, limits_rad_s)
            if ratio > OVER_LIMIT:
                message = (
                    f"The velocity of {names[j]} reaches {peak:.3g}, and a {self._arm.model} "
                    f"turns at most {limits_rad_s[j]:.3g} rad/s there. Check its unit and the arm."
                )
                yield Fault("impossible_speed", (), message)
        heat = chunk.channels.get(Signal.TEMPERATURE)
        if heat and not np.all((heat.values > TEMPERATURE_C[0]) & (heat.values < TEMPERATURE_C[1])):
            message = "The temperature is not plausible for a joint in °C, and was left out."
            yield Fault("impossible_temperature", (Signal.TEMPERATURE,), message)


def _furthest_over(channel: Channel, limits: np.ndarray) -> tuple[int, float, float]:
    """Return the joint that is furthest over its limit, its peak, and the ratio of the two."""
    peaks = np.percentile(abs(channel.values), 99, axis=0)  # One stray sample proves nothing.
    j = int(np.argmax(peaks / limits))
    return j, float(peaks[j]), float(peaks[j] / limits[j])


def _zeros(chunk: Trace) -> Iterator[Fault]:
    """Find signals that are all zero, which mock hardware publishes for what it lacks."""
    for signal in (signal for signal in _NEVER_ZERO if signal in chunk):
        if len(chunk[signal]) >= MIN_SAMPLES and not chunk[signal].values.any():
            name = "effort" if signal in (Signal.CURRENT, Signal.TORQUE) else signal
            message = f"The {name} in {chunk.name} is always zero, so it is taken as not measured."
            yield Fault("always_zero", (signal,), message)


def _frozen_current(chunk: Trace) -> Iterator[Fault]:
    """Find a current that never changes although its joint moves."""
    current, position = (chunk.channels.get(s) for s in (Signal.CURRENT, Signal.POSITION))
    if not current or not position or len(current) < max(MIN_SAMPLES, len(position) / 2):
        return
    frozen = (np.ptp(current.values, axis=0) == 0) & (np.ptp(position.values, axis=0) > _MOVED_RAD)
    if frozen.any():
        names = chunk.joint_names
        message = (
            f"The current of {names[frozen.argmax()]} never changes while that joint moves, so "
            "the current is taken as not measured."
        )
        yield Fault("frozen_current", (Signal.CURRENT,), message)


def _currents_agree(chunk: Trace) -> Iterator[Fault]:
    """Compare the measured current with the robot's own prediction of it."""
    if not all(signal in chunk and len(chunk[signal]) >= MIN_SAMPLES for signal in _CURRENTS):
        return
    sizes = {s: float(np.linalg.norm(chunk[s].values, axis=1).mean()) for s in _CURRENTS}
    small, large = sorted(sizes, key=sizes.__getitem__)
    if sizes[large] > MODEL_RATIO * sizes[small] + 1 and sizes[small] > 0.1:
        message = (
            f"The {large} is {sizes[large] / sizes[small]:.0f} times the {small}, so it is "
            "probably in N·m, and was left out."
        )
        yield Fault("impossible_current", (large,), message)
    elif sizes[large] > 1:
        actual_a, model_a = (chunk[signal].values.mean(axis=0) for signal in _CURRENTS)
        if actual_a @ model_a < 0.05 * (model_a @ model_a) and model_a @ model_a > 4:
            message = (
                "The current is far too small for the target_current, or has the opposite sign, "
                "and was left out."
            )
            yield Fault("impossible_current", (Signal.CURRENT,), message)


def _rates_agree(chunk: Trace) -> Iterator[Fault]:
    """Compare each velocity and acceleration with the change of its signal."""
    names = chunk.joint_names
    for signal, rate in _RATES.items():
        if signal not in chunk or rate.of not in chunk or not chunk.is_timed:
            continue
        if (j := _contradicting_joint(chunk[rate.of], chunk[signal], signal, rate)) is None:
            continue
        if np.ptp(chunk[rate.of].values[:, j]) == 0 and signal is not Signal.TARGET_ACCELERATION:
            message = f"The {rate.of} of {names[j]} never changes, but its {signal} is not 0."
            yield Fault("frozen_position", (), f"{message} Check how it was recorded.")
            continue
        if chunk[signal].values.any():
            finding = f"of {names[j]} does not match the change of its {rate.of}"
        else:
            finding = f"is zero while the {rate.of} changes"
        left_out: tuple[Signal, ...] = (signal,)
        if signal is Signal.TARGET_VELOCITY:
            left_out += (Signal.TARGET_ACCELERATION,)
        outcome = "left out" if signal is Signal.VELOCITY else f"estimated from the {rate.of}"
        yield Fault("wrong_rate", left_out, f"The {signal} {finding}, so it was {outcome}.")
        chunk = chunk.without(*left_out)


def _contradicting_joint(values: Channel, rates: Channel, signal: Signal, rate: Rate) -> int | None:
    """Return a joint whose rate, summed over short intervals, mostly misses its value's change."""
    step_s, change = np.diff(values.time_s), np.diff(values.values, axis=0)
    usable = step_s <= min(longest_step_s(values), _INTERVAL_S / 4)
    usable &= abs(change).max(axis=1, initial=0.0) < _LEAP
    if usable.sum() < MIN_SAMPLES:
        return None
    at_samples = resample(rates, values.time_s, signal)
    integral = 0.5 * (at_samples[1:] + at_samples[:-1]) * step_s[:, None]
    starts = np.flatnonzero(np.diff(values.time_s[1:][usable] // _INTERVAL_S, prepend=-np.inf))
    change, integral = (np.add.reduceat(each[usable], starts) for each in (change, integral))
    size = np.maximum(abs(change), abs(integral))
    significant = size > rate.min_change
    wrong = significant & (abs(change - integral) > 0.45 * size)
    counts = significant.sum(axis=0)
    contradicting = (counts >= _MIN_INTERVALS) & (wrong.sum(axis=0) > _MAX_WRONG_SHARE * counts)
    return int(contradicting.argmax()) if contradicting.any() else None
