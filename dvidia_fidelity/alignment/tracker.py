"""Clock and lag over a long recording, from those of its windows."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dvidia_core.traces.trace import Signal, Trace
from dvidia_core.traces.windows import MARGIN_S
from dvidia_fidelity.alignment.shift import Shift, Unobservable
from dvidia_fidelity.alignment.timing import Timing, timing_of

UNTIMED = "the stamps are only frame numbers divided by a frame rate"
_MIN_SIGMA_S = 1e-7


class Tracker:
    """Combines the windows' timings.

    `clock` is an earlier estimate, for two sides that have no recorder in common.
    """

    def __init__(self, clock: Shift | None, *, replayed: bool) -> None:
        self._clock, self._replayed, self._is_surveyed = clock, replayed, clock is not None
        self._windows: list[tuple[float, Timing]] = []  # by their middles
        self._is_timed = True

    def ahead_s(self, real: Trace, sim: Trace) -> float:
        """Return real stamp minus simulated stamp, to well within a window's margin."""
        sides = [side.channels.get(Signal.POSITION) for side in (real, sim)]
        if self._is_surveyed and self._clock and sides[0]:
            return float(self._clock.at(sides[0].time_s[0]))
        aheads_s = [
            np.median(s.time_s - s.arrival_s) for s in sides if s and s.arrival_s is not None
        ]
        if self._replayed or len(aheads_s) < 2:
            return 0.0
        return float(aheads_s[0] - aheads_s[1])

    def add(self, real: Trace, sim: Trace) -> Timing:
        """Add a window, and return its timing.

        If it shows no clock offset, or only a false match, the previous offset is kept.
        """
        timing, time_s = timing_of(real, sim, replayed=self._replayed), real[Signal.POSITION].time_s
        if self._clock and timing.source in (None, "motion"):
            apart_s = abs(timing.clock.at(time_s[0]) - self._clock.at(time_s[0]))
            if timing.source is None or apart_s > MARGIN_S / 2:
                reason_unobservable = timing.reason_unobservable or "the motion repeats"
                timing = replace(
                    timing, clock=self._clock, source=None, reason_unobservable=reason_unobservable
                )
        self._clock = timing.clock
        self._windows.append((float(time_s[0] + time_s[-1]) / 2, timing))
        self._is_timed &= real.is_timed and sim.is_timed
        return timing

    def overall(self) -> Timing:
        """Return the timing of the whole recording."""
        first = self._windows[0][1]
        if not self._is_timed:
            return Timing(first.clock, None, Unobservable(UNTIMED), UNTIMED)
        sources = Counter(timing.source for _, timing in self._windows if timing.source)
        if not sources or len(self._windows) == 1:
            return first
        ((source, _),) = sources.most_common(1)
        own = [(at_s, timing) for at_s, timing in self._windows if timing.source == source]
        lags = [timing.lag for _, timing in own if isinstance(timing.lag, Shift)]
        clock = own[0][1].clock if len(own) == 1 or source == "shared" else _line(own)
        return Timing(
            clock.restated_at(first.clock.start_s), source, _mean(lags) if lags else own[0][1].lag
        )


def _mean(lags: list[Shift]) -> Shift:
    """Return the weighted mean, with a sigma that covers the windows' scatter."""
    lags_s, sigmas_s = np.array([(lag.offset_s, lag.sigma_s) for lag in lags]).T
    weights = sigmas_s.clip(min=_MIN_SIGMA_S) ** -2
    lag_s = np.average(lags_s, weights=weights)
    misfit = np.sum(weights * (lags_s - lag_s) ** 2) / max(len(lags) - 1, 1)
    # The windows share their biases, so together they are no more precise than the best one.
    sigma_s = max(np.sqrt(max(misfit, 1) / weights.sum()), sigmas_s.min())
    return Shift(lags[0].start_s, float(lag_s), float(sigma_s))


def _line(windows: list[tuple[float, Timing]]) -> Shift:
    """Fit a line through the windows' offsets.

    The windows share their biases, so the sigma is no less than a typical window's.
    """
    start_s = windows[0][1].clock.start_s
    since_s, offsets_s, sigmas_s = np.array(
        [(at_s - start_s, t.clock.at(np.array(at_s)), t.clock.sigma_s) for at_s, t in windows]
    ).T
    level_s, weights = offsets_s[0], 1 / sigmas_s.clip(min=_MIN_SIGMA_S)
    line, covariance = np.polyfit(since_s, offsets_s - level_s, 1, w=weights, cov="unscaled")
    misfit = np.square(weights * (offsets_s - level_s - np.polyval(line, since_s))).mean()
    drift_sigma, sigma_s = np.sqrt(np.diag(covariance) * max(misfit, 1))
    found = (level_s + line[1], max(sigma_s, np.median(sigmas_s)), line[0], drift_sigma)
    return Shift(start_s, *map(float, found))
