"""The weight of each residual, allowing for its correlation with its neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.segments import JOINT_SIGNALS, Segment
from dvidia_fidelity.identification.stages import BENCH

OUTLIER = 2.5  # Beyond this many scales, a residual's cost grows only linearly.
_MEMORY_S, _LOCAL_S, _MIN_SAMPLES = 4.0, 1.0, 15
# No model is trusted further than this, however clean the data.
_FLOORS = {
    Signal.POSITION: 5e-6,
    Signal.CURRENT: 3e-3,
    Signal.VELOCITY: 5e-4,
    Signal.GYRO: 5e-4,
    Signal.WRENCH: 0.02,
}


@dataclass(frozen=True)
class Noise:
    """The noise model of one segment.

    A joint at rest has a separate one, since friction then holds any torque.
    """

    scale: Floats
    share: Floats  # how much of an independent sample each one is worth
    used: Flags
    period_s: float

    @staticmethod
    def of(segment: Segment, residual: Floats, used: Flags) -> "Noise":
        """Estimate the noise from the `used` samples of a residual."""
        period_s = float(np.median(np.diff(segment.time_s)))
        scale, share = np.ones((2, *residual.shape))
        sampled = used if used.sum() >= _MIN_SAMPLES else np.ones_like(used)
        for c, (signal, j) in enumerate(segment.channels):
            moving = segment.moving[:, j] if signal in JOINT_SIGNALS else segment.moving.any(axis=1)
            regimes = [moving, ~moving]
            if min(np.sum(sampled & rows) for rows in regimes) < _MIN_SAMPLES:
                regimes = [np.ones_like(moving)]
            for rows in regimes:
                limit = np.percentile(abs(residual[rows & sampled, c]), 98)
                clipped = residual[rows & sampled, c].clip(-limit, limit)
                scale[rows, c] = size = np.hypot(np.sqrt(np.mean(clipped**2)), _FLOORS[signal])
                run = 2 * _autocorrelation(clipped[:, None] / size, period_s).sum() - 1
                share[rows, c] = 1 / max(run, 1)
            if len(regimes) > 1:  # A small residual at rest does not show a better model.
                scale[~moving, c] = np.maximum(scale[~moving, c], scale[moving, c][0])
                share[~moving, c] = np.minimum(share[~moving, c], share[moving, c][0])
            is_motion = signal in (Signal.POSITION, Signal.VELOCITY)
            if is_motion and not moving.any() and not segment.excitation & BENCH:
                share[:, c] = 0.0  # A still joint's encoder shows one count, and no noise.
        return Noise(scale, share, used, period_s)

    def weighted(self, residual: Floats) -> tuple[Floats, Floats]:
        """Return residuals whose squares sum to the robust cost, and their derivatives."""
        z, weight = residual / self.scale, self.used[:, None] * np.sqrt(self.share)
        root = np.sqrt(1 + np.square(z / OUTLIER))
        gain = np.sqrt(2 / (1 + root))
        return weight * z * gain, weight / (self.scale * root * gain)

    def scatter(self, jacobian: Floats, weighted_residual: Floats) -> Floats:
        """Return the covariance of one channel's Jᵀ r, for r's local size and autocorrelation."""
        size = max(round(_LOCAL_S / self.period_s), 5)
        squares = np.square(weighted_residual)
        # Where a residual is next to nothing, the running mean's rounding would be magnified.
        local_rms = np.sqrt(uniform_filter1d(squares, size).clip(min=1e-9 * squares.max() + 1e-300))
        lags = _autocorrelation((weighted_residual / local_rms)[:, None], self.period_s)[:, 0]
        length = next_fast_len(len(weighted_residual) + len(lags))
        spectrum = (2 * rfft(lags, length).real - lags[0]).clip(min=0)
        weighted = jacobian * local_rms[:, None]
        smeared = irfft(rfft(weighted, length, axis=0) * spectrum[:, None], length, axis=0)
        return np.asarray(weighted.T @ smeared[: len(weighted_residual)])


def _autocorrelation(columns: Floats, period_s: float) -> Floats:
    """Return the autocorrelation from lag zero on.

    Bartlett's window keeps its spectrum positive.
    """
    count = max(min(round(_MEMORY_S / period_s), len(columns) // 4), 1)
    length = next_fast_len(len(columns) + count)
    products = irfft(np.square(abs(rfft(columns, length, axis=0))), length, axis=0)[:count]
    return np.asarray(products / len(columns) * (1 - np.arange(count) / count)[:, None])
