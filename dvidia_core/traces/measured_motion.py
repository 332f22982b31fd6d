"""Targets made from the measured motion, so that a recording with no commands can be replayed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil, floor, inf

import numpy as np
import scipy  # It loads each part on first use, and most runs need none of these.

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.interpolation import GAP_PERIODS, resample
from dvidia_core.traces.targets import SETPOINTS, SPARSE_S, TARGETS
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Notice, Signal, Trace
from dvidia_core.traces.windows import with_last

# The standard deviations of Gaussian kernels. These have no phase lag, and they never overshoot,
# which would reverse a joint's friction.
VELOCITY_SMOOTHING_S = 0.025
POSITION_SMOOTHING_S = 0.03  # where no velocity was logged
DRIFT_SMOOTHING_S = 0.15  # of the position minus the integral of the velocity
REST_RAD, REST_S = 1e-4, 0.12  # A joint rests if it stays within this angle for this long.
_FADE_S = 0.04  # from motion to rest
_GRID_S = 0.002
_KERNEL_SIGMAS = 6.0  # A shorter kernel ends in a step that shows in the acceleration.
_LEAP_RAD, _LEAP_RAD_S = 0.1, 20.0  # A larger step is a reset or a wrap, and no motion.
_PERIOD_SAMPLES = 50
FOLLOWED = Notice(
    "follows_measured",
    "The twin followed the measured motion, and not the robot's commands. This tests current, "
    "torque and wrench, and says nothing about tracking.",
)


def with_measured_targets(trace: Trace) -> Trace:
    """Return the trace with targets that are its measured motion, smoothed.

    The targets replace any motion commands, and have the stamps of the positions. A joint at rest
    has a constant target. The result has `about["follows_measured"]` set. Screen the trace first,
    since its velocity is trusted.

    Raises:
        InputError: The trace has no measured positions, or no current, torque or wrench.
    """
    return Trace.join([*chunks_with_measured_targets([trace])])


def chunks_with_measured_targets(chunks: Iterable[Trace]) -> Iterator[Trace]:
    """Yield what `with_measured_targets` returns, a chunk at a time and about a second behind."""
    pending = motion = Trace("", {})  # `motion` also keeps the samples that the next ones rest on.
    done_s = -inf
    smoother: _Smoother | None = None
    signals: set[Signal] = set()
    for chunk, is_last in with_last(chunks):
        pending = Trace.join([pending, chunk.without(*TARGETS, *SETPOINTS)])
        motion = Trace.join([motion, chunk.only(Signal.POSITION, Signal.VELOCITY)])
        signals |= chunk.channels.keys()
        if is_last:
            _check_signals(chunk.name, signals)
        position = motion.channels.get(Signal.POSITION)
        if not position or (not smoother and len(position) < _PERIOD_SAMPLES and not is_last):
            continue
        smoother = smoother or _Smoother(position[:_PERIOD_SAMPLES])
        end_s = inf if is_last else max(position.time_s[-1] - smoother.reach_s, done_s)
        ready = pending.where(end_s=end_s)
        yield replace(
            ready,
            channels={**ready.channels, **smoother.targets(motion, done_s, end_s)},
            about={**ready.about, "follows_measured": True},
            warnings=(*ready.warnings, FOLLOWED),
        )
        pending, done_s = replace(pending.where(end_s), flaws={}), end_s
        motion = motion.since(end_s - smoother.reach_s)


def _check_signals(name: str, signals: set[Signal]) -> None:
    if Signal.POSITION not in signals:
        raise InputError(name, "has no measured motion to follow", "leave out --follow-measured")
    if signals.isdisjoint((Signal.CURRENT, Signal.TORQUE, Signal.WRENCH, Signal.RTDE_WRENCH)):
        cause = "has no usable current, torque or wrench, and --follow-measured compares only those"
        raise InputError(name, cause, "record one of them, or replay the commands")


class _Smoother:
    """Smooths one recording. A target depends only on the samples within `reach_s` of it."""

    def __init__(self, first: Channel) -> None:
        self._origin_s, self._period_s = first.time_s[0], min(first.period_s or 0.0, SPARSE_S)
        self._gap_s = max(SPARSE_S, GAP_PERIODS * (first.period_s or 0.0))
        self._previous_rad = first.values[0]
        self.reach_s = _KERNEL_SIGMAS * max(DRIFT_SMOOTHING_S, self._period_s) + REST_S + _FADE_S

    def targets(self, trace: Trace, start_s: float, end_s: float) -> dict[Signal, Channel]:
        """Return the targets from `start_s` to `end_s`, which must follow on from the last call."""
        position = trace[Signal.POSITION]
        position = position[np.diff(position.time_s, prepend=-inf) > SAME_INSTANT_S]
        step_s, step_rad = np.diff(position.time_s), abs(np.diff(position.values, axis=0))
        breaks = (step_s > self._gap_s) | (step_rad.max(axis=1) > _LEAP_RAD + _LEAP_RAD_S * step_s)
        parts = [
            self._motion(position[first:last], trace.channels.get(Signal.VELOCITY))
            for first, last in pairwise([0, *(np.flatnonzero(breaks) + 1), len(position)])
        ]
        if not (wanted := (position.time_s >= start_s) & (position.time_s < end_s)).any():
            return {}
        q_rad, qd_rad_s, qdd_rad_s2, rest = np.concatenate(parts, axis=1)[:, wanted]
        values = self._held(q_rad, REST_RAD * rest), qd_rad_s * (1 - rest), qdd_rad_s2 * (1 - rest)
        return {
            signal: replace(position[wanted], values=own)
            for signal, own in zip(TARGETS, values, strict=True)
        }

    def _motion(self, position: Channel, velocity: Channel | None) -> Floats:
        """Return q, qd, qdd and the weight of rest at each sample of an unbroken stretch."""
        time_s = position.time_s - self._origin_s
        first, last = ceil(time_s[0] / _GRID_S - 0.01), floor(time_s[-1] / _GRID_S + 0.01)
        grid_s = _GRID_S * np.arange(first, max(last, first + 2) + 1)

        def on_grid(channel: Channel) -> Floats:
            shifted = replace(channel, time_s=channel.time_s - self._origin_s)
            return resample(shifted, grid_s, Signal.POSITION)

        q_rad = on_grid(position)
        if velocity and np.isin(position.time_s, velocity.time_s).mean() > 0.9:
            # A stamp's jitter spoils a moving joint's position far more than its velocity. So the
            # velocity gives the quick part of the motion, and the position only the slow part.
            travel_rad = scipy.integrate.cumulative_trapezoid(
                on_grid(velocity), dx=_GRID_S, axis=0, initial=0
            )
            terms = [(travel_rad, VELOCITY_SMOOTHING_S), (q_rad - travel_rad, DRIFT_SMOOTHING_S)]
        else:
            terms = [(q_rad, POSITION_SMOOTHING_S)]
        q_rad = np.sum([_smoothed(own, max(s, self._period_s)) for own, s in terms], axis=0)
        qd_rad_s = np.gradient(q_rad, _GRID_S, axis=0)
        motion = q_rad, qd_rad_s, np.gradient(qd_rad_s, _GRID_S, axis=0), _rest_weight(q_rad)
        return np.array([resample(Channel(grid_s, own), time_s, Signal.POSITION) for own in motion])

    def _held(self, q_rad: Floats, slack_rad: Floats) -> Floats:
        """Return positions that change only when they must, to stay within `slack_rad` of these."""
        held_rad, low_rad, high_rad = q_rad.copy(), q_rad - slack_rad, q_rad + slack_rad
        for i in np.flatnonzero(slack_rad.any(axis=1)):
            before_rad = held_rad[i - 1] if i else self._previous_rad
            held_rad[i] = np.minimum(np.maximum(before_rad, low_rad[i]), high_rad[i])
        self._previous_rad = held_rad[-1]
        return held_rad


def _smoothed(values: Floats, sigma_s: float) -> Floats:
    """Filter with a Gaussian. Beyond each end, the motion is taken to go on at the same speed."""
    radius = int(_KERNEL_SIGMAS * sigma_s / _GRID_S)
    padded = np.pad(values, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
    smooth = scipy.ndimage.gaussian_filter1d(padded, sigma_s / _GRID_S, axis=0, radius=radius)
    return np.asarray(smooth[radius:-radius])


def _rest_weight(q_rad: Floats) -> Floats:
    """Return exactly 1 where a joint rests and 0 where it moves, with a short ramp between."""
    window, fade = (2 * round(span_s / _GRID_S / 2) + 1 for span_s in (REST_S, _FADE_S))
    highest_rad = scipy.ndimage.maximum_filter1d(q_rad, window, axis=0)
    is_still = highest_rad - scipy.ndimage.minimum_filter1d(q_rad, window, axis=0) < REST_RAD
    return np.asarray(
        scipy.ndimage.convolve1d(is_still.astype(float), np.ones(fade), axis=0) / fade
    )
