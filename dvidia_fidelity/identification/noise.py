"""How much each residual counts, given that its neighbours say much the same."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.segments import OF_JOINTS, Segment

OUTLIER = 2.5  # scales, beyond which a residual counts only linearly
_MEMORY_S, _LOCAL_S, _FEWEST = 4.0, 1.0, 15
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
    """One segment's. A joint at rest has its own, since friction then holds any torque."""

    scale: Floats
    share: Floats  # of an independent sample that each is worth
    used: Flags
    period_s: float

    @staticmethod
    def of(segment: Segment, residual: Floats, used: Flags) -> "Noise":
        period_s = float(np.median(np.diff(segment.time_s)))
        scale, share = np.ones((2, *residual.shape))
        for c, (signal, j) in enumerate(segment.channels):
            moving = segment.moving[:, j] if signal in OF_JOINTS else segment.moving.any(axis=1)
            regimes = [moving, ~moving]
            if min(np.sum(used & rows) for rows in regimes) < _FEWEST:
                regimes = [moving | True]
            for rows in regimes:
                most = np.percentile(abs(residual[rows & used, c]), 98)
                clipped = residual[rows & used, c].clip(-most, most)
                scale[rows, c] = size = np.hypot(np.sqrt(np.mean(clipped**2)), _FLOORS[signal])
                run = 2 * _autocorrelation(clipped[:, None] / size, period_s).sum() - 1
                share[rows, c] = 1 / max(run, 1)
            if len(regimes) > 1:  # Quiet at rest is no sign that the model is better there.
                scale[~moving, c] = np.maximum(scale[~moving, c], scale[moving, c][0])
                share[~moving, c] = np.minimum(share[~moving, c], share[moving, c][0])
        return Noise(scale, share, used, period_s)

    def softened(self, residual: Floats) -> tuple[Floats, Floats]:
        """Residuals whose squares are the robust cost, and their slope against the given ones."""
        z, weight = residual / self.scale, self.used[:, None] * np.sqrt(self.share)
        root = np.sqrt(1 + np.square(z / OUTLIER))
        gain = np.sqrt(2 / (1 + root))
        return weight * z * gain, weight / (self.scale * root * gain)

    def scatter(self, jacobian: Floats, softened: Floats) -> Floats:
        """The covariance of one channel's Jᵀ r, with r as loud and as slow as it was found."""
        size = max(round(_LOCAL_S / self.period_s), 5)
        loudness = np.sqrt(uniform_filter1d(np.square(softened), size).clip(min=1e-300))
        lags = _autocorrelation((softened / loudness)[:, None], self.period_s)[:, 0]
        length = next_fast_len(len(softened) + len(lags))
        spectrum = (2 * rfft(lags, length).real - lags[0]).clip(min=0)
        weighted = jacobian * loudness[:, None]
        smeared = irfft(rfft(weighted, length, axis=0) * spectrum[:, None], length, axis=0)
        return np.asarray(weighted.T @ smeared[: len(softened)])


def _autocorrelation(columns: Floats, period_s: float) -> Floats:
    """From lag zero on, under Bartlett's window, which keeps its spectrum positive."""
    count = max(min(round(_MEMORY_S / period_s), len(columns) // 4), 1)
    length = next_fast_len(len(columns) + count)
    products = irfft(np.square(abs(rfft(columns, length, axis=0))), length, axis=0)[:count]
    return np.asarray(products / len(columns) * (1 - np.arange(count) / count)[:, None])
