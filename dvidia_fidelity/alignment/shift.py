"""The time shift between two sides' motion, which is the sum of clock offset and lag."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import correlate, find_peaks

from dvidia_core.arrays import Floats
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.interpolation import covers, longest_step_s, resample
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace
from dvidia_fidelity.alignment.uncertainty import block_covariance

STILL_RAD = 5e-4  # RMS about the mean: some twenty times an encoder's noise
MIN_OVERLAP = 0.2  # of the shorter side, or of the motion of the side that moves less
MATCH = 0.05  # A fit that leaves more of the motion's variance is of another motion.
RIVAL_RATIO, RIVAL_RAD = 2.0, 2e-5  # A second fit within these of the best makes it ambiguous.
DRIFT_PRIOR = 500e-6  # ten times a poor crystal's
SMOOTHING_S = 0.02
STAMP_RESOLUTION_S = 2.4e-7  # of a float at epoch time. Even a perfect fit knows no more.
_MIN_MOTION_S = 1.0
_GRID_POINTS, _FITTED_SAMPLES, _CANDIDATES = 1 << 16, 20_000, 6


@dataclass(frozen=True)
class Shift:
    """Real stamp minus simulated stamp. It is `offset_s` at real stamp `start_s`, and drifts."""

    start_s: float
    offset_s: float = 0.0
    sigma_s: float = 0.0
    drift: float = 0.0
    drift_sigma: float = 0.0

    @property
    def is_significant(self) -> bool:
        return abs(self.offset_s) > 2 * self.sigma_s

    def at(self, real_s: Floats) -> Floats:
        """Return the offset at the given real stamps."""
        return self.offset_s + self.drift * (real_s - self.start_s)

    def real_s(self, sim_s: Floats) -> Floats:
        """Convert simulated stamps to the real side's clock."""
        return self.start_s + (sim_s - (self.start_s - self.offset_s)) / (1 - self.drift)

    def restated_at(self, start_s: float) -> "Shift":
        """Return the same shift, with its offset given at another real stamp."""
        return replace(self, start_s=start_s, offset_s=float(self.at(np.array(start_s))))

    def applied(self, sim: Trace) -> Trace:
        """Return `sim` on the real side's clock."""
        if not (self.offset_s or self.drift):
            return sim
        moved = {s: replace(c, time_s=self.real_s(c.time_s)) for s, c in sim.channels.items()}
        return replace(sim, channels=moved)


class Unobservable(NamedTuple):
    """A shift that the data cannot show, and why."""

    reason: str


def motion_shift(
    real: Channel, sim: Channel, *, within_s: float | None = None
) -> Shift | Unobservable:
    """Estimate the shift from joint positions.

    With `within_s`, the sides share a clock: the shift is at most that, and has no drift.
    """
    real, sim = _without_stale_samples(real), _without_stale_samples(sim)
    if min(len(real), len(sim)) < 20:
        return Unobservable("there are too few samples")
    if min(np.linalg.norm(side.values.std(axis=0)) for side in (real, sim)) < STILL_RAD:
        return Unobservable("the arm stands still")
    start_s, apart_s = real.time_s[0], real.time_s[0] - sim.time_s[0]
    real, sim = (replace(side, time_s=side.time_s - side.time_s[0]) for side in (real, sim))

    guesses_s = _coarse(real, sim, None if within_s is None else (-apart_s, within_s))
    fitter = _Fitter(real, sim, drifts=within_s is None)
    fits = sorted(filter(None, map(fitter.fit, guesses_s)), key=lambda fit: fit[0])
    if not fits:
        return Unobservable(
            "the two sides have no move in common, or under a fifth of their motion"
        )
    (best_rad, best), *rivals = fits
    for rms_rad, rival in rivals:
        distinct = abs(rival.offset_s - best.offset_s) > 2 * SMOOTHING_S + 3 * best.sigma_s
        if distinct and rms_rad < RIVAL_RATIO * best_rad + RIVAL_RAD:
            apart = abs(rival.offset_s - best.offset_s)
            return Unobservable(f"the motion repeats, and fits as well {apart:.2f} s away")
    return replace(
        best,
        start_s=float(start_s),
        offset_s=float(best.offset_s + apart_s),
        sigma_s=max(best.sigma_s, STAMP_RESOLUTION_S),
        drift_sigma=max(best.drift_sigma, STAMP_RESOLUTION_S / float(real.time_s[-1])),
    )


def _without_stale_samples(channel: Channel) -> Channel:
    """Drop repeated stamps, and old values that were sent again while the arm moved."""
    channel = channel[np.diff(channel.time_s, prepend=-np.inf) > SAME_INSTANT_S]
    step_rad = abs(np.diff(channel.values, axis=0)).max(axis=1, initial=0.0)
    changes = np.flatnonzero(step_rad)
    if len(changes) < 3:
        return channel
    # A freeze ends in a leap, and a standstill in a slow start.
    frozen_steps = np.diff(changes) - 1
    leaps = step_rad[changes[1:]] > 0.5 * (frozen_steps + 1) * np.maximum(
        step_rad[changes[:-1]], 1e-4
    )
    kept = np.ones(len(channel), bool)
    for before, after in zip(changes[:-1][leaps], changes[1:][leaps], strict=True):
        kept[before + 2 : after + 1] = False
    return channel[kept]


def _coarse(real: Channel, sim: Channel, near: tuple[float, float] | None) -> list[float]:
    """Return candidate shifts, best first, by cross-correlation of the positions."""
    spans_s = real.time_s[-1], sim.time_s[-1]
    step_s = max(
        min(real.period_s or 1, sim.period_s or 1, SMOOTHING_S), max(spans_s) / _GRID_POINTS
    )
    centre_rad, sides = real.values.mean(axis=0), []
    for side in (real, sim):
        time_s = np.arange(0, side.time_s[-1], step_s)
        known = covers(side, time_s).astype(float)
        sides.append((known, (resample(side, time_s, Signal.POSITION) - centre_rad).T * known))
    (m, x), (n, y) = sides

    def summed(a: Floats, b: Floats) -> Floats:  # over the overlap, at every shift
        return np.asarray(correlate(a, b, method="fft"))

    count = np.maximum(summed(m, n).round(), 1)
    squares = summed(np.square(x).sum(axis=0), n) + summed(m, np.square(y).sum(axis=0))
    difference = squares - 2 * sum(map(summed, x, y))
    means = sum(summed(a, n) ** 2 + summed(m, b) ** 2 for a, b in zip(x, y, strict=True))
    variance = squares - means / count
    shifts_s = step_s * np.arange(1 - len(n), len(m))
    moving = [_is_moving(q, known, step_s) for known, q in sides]
    usable = count >= MIN_OVERLAP * min(m.sum(), n.sum())
    usable |= summed(*moving) >= max(MIN_OVERLAP * min(map(np.sum, moving)), _MIN_MOTION_S / step_s)
    usable &= variance > 2 * STILL_RAD**2 * count
    if near:
        usable &= abs(shifts_s - near[0]) <= near[1]
    cost = np.where(usable, difference / np.maximum(variance, 1e-30), np.inf)
    dips, _ = find_peaks(-np.minimum(cost, 1.0), height=-MATCH, distance=max(0.1 / step_s, 1))
    return [
        float(shift_s) for shift_s in shifts_s[sorted(dips, key=cost.__getitem__)[:_CANDIDATES]]
    ]


def _is_moving(q_rad: Floats, known: Floats, step_s: float) -> Floats:
    """Return 1 for each point of the grid at which a joint moves, and otherwise 0."""
    stride = max(round(0.1 / step_s), 1)
    travel_rad = abs(np.roll(q_rad, -stride, axis=1) - q_rad).max(axis=0)
    moving = (travel_rad > MOVING_RAD_S * stride * step_s) * known * np.roll(known, -stride)
    moving[-stride:] = 0.0
    return np.asarray(moving)


class _Fitter:
    """Refines a shift by robust least squares. Each joint may also have a constant offset."""

    def __init__(self, real: Channel, sim: Channel, *, drifts: bool) -> None:
        self._real, self._sim = real[:: len(real) // _FITTED_SAMPLES + 1], sim
        self._spline, self._unknowns = CubicSpline(sim.time_s, sim.values), 1 + drifts
        self._reach_s = max(SMOOTHING_S, 0.3 * longest_step_s(sim))

    def fit(self, guess_s: float) -> tuple[float, Shift] | None:
        """Return the remaining error and the shift, or None if the fit fails."""
        shifted_s, reach_s = self._real.time_s - guess_s, self._reach_s
        inside = [covers(self._sim, shifted_s + side * reach_s) for side in (-1, 0, 1)]
        real = self._real[np.all(inside, axis=0)]
        if len(real) < 16:
            return None
        span_s = np.ptp(real.time_s)
        basis = np.column_stack([np.ones(len(real)), real.time_s / span_s])[:, : self._unknowns]
        x = np.array([guess_s, 0.0])[: self._unknowns]
        for _ in range(30):
            at_s = real.time_s - basis @ x
            # The spline's own slope would carry the very noise that is in the residual.
            speed = (self._spline(at_s + reach_s) - self._spline(at_s - reach_s)) / (2 * reach_s)
            residual = self._spline(at_s) - real.values
            weight = _weights(residual - np.median(residual, axis=0), speed)
            jacobian = _centred(speed[:, :, None] * basis[:, None, :], weight)
            scaled = _centred(residual[:, :, None], weight)[:, :, 0]
            step, *_ = np.linalg.lstsq(jacobian.reshape(-1, len(x)), scaled.ravel(), rcond=1e-9)
            x += step
            if abs(step).max() < 1e-8:
                break
        if not np.isfinite(x).all() or abs(x[0] - guess_s) > 1 + DRIFT_PRIOR * real.time_s[-1]:
            return None
        rms_rad = float(np.linalg.norm(np.mean(abs(residual), axis=0)))
        return rms_rad, _with_prior(x, block_covariance(jacobian, scaled), span_s)


def _weights(residual: Floats, speed: Floats) -> Floats:
    """Return each sample's Huber weight, scaled by the residual while the arm moves."""
    size, pace = np.linalg.norm(residual, axis=1), np.linalg.norm(speed, axis=1)
    usual = np.median(size[pace >= 0.1 * np.percentile(pace, 99)])
    return np.asarray(np.minimum(1.0, (2 * usual + 1e-12) / (size + 1e-15)))


def _centred(values: Floats, weight: Floats) -> Floats:
    return np.asarray(
        (values - np.average(values, axis=0, weights=weight)) * np.sqrt(weight)[:, None, None]
    )


def _with_prior(x: Floats, covariance: Floats, span_s: float) -> Shift:
    """Apply the prior on drift.

    One short move says little about drift, and a wild estimate would spoil the offset.
    """
    if len(x) == 1:
        return Shift(0.0, float(x[0]), float(np.sqrt(covariance[0, 0])))
    gain = covariance[1] / (covariance[1, 1] + (DRIFT_PRIOR * span_s) ** 2)
    offset_s, change_s = (x - gain * x[1]).tolist()
    sigmas = np.sqrt(np.maximum(np.diag(covariance) - gain * covariance[1], 0.0)).tolist()
    return Shift(0.0, offset_s, sigmas[0], change_s / span_s, sigmas[1] / span_s)
