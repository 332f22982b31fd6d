"""The recent size of a residual, and whether it has been rising slowly."""

from collections import deque

import numpy as np
from scipy.stats import kendalltau

from dvidia_core.arrays import Floats

STRETCH_S = 10.0
_MIN_STRETCHES, _MAX_STRETCHES = 9, 64
_CHANCE = 0.001  # that a steady residual seems to rise, at each look


class RecentRms:
    """The RMS of a residual over a sliding window."""

    def __init__(self) -> None:
        self._parts: deque[tuple[float, int, Floats]] = deque()

    def add(self, now_s: float, residual: Floats) -> None:
        self._parts.append((now_s, len(residual), np.square(residual).sum(axis=0)))

    def rms(self, since_s: float) -> Floats | None:
        """Return each column's RMS since `since_s`, and forget the older samples."""
        while self._parts and self._parts[0][0] < since_s:
            self._parts.popleft()
        if not self._parts:
            return None
        _, counts, squares = zip(*self._parts, strict=True)
        return np.asarray(np.sqrt(np.sum(squares, axis=0) / sum(counts)))


class Trend:
    """Mean squares over equal times of motion. Stretches double in length as the run goes on."""

    def __init__(self) -> None:
        self._stretch_s, self._filled_s = STRETCH_S, 0.0
        self._sum: Floats | float = 0.0
        self._means: list[Floats] = []
        self.growth: Floats | None = None  # of each column that has risen steadily; else 1

    def add(self, duration_s: float, residual: Floats) -> None:
        self._sum = self._sum + duration_s * np.square(residual).mean(axis=0)
        self._filled_s += duration_s
        if self._filled_s < self._stretch_s:
            return
        self._means.append(np.asarray(self._sum) / self._filled_s)
        self._sum = self._filled_s = 0.0
        if len(self._means) == _MAX_STRETCHES:
            self._means = list(np.reshape(self._means, (_MAX_STRETCHES // 2, 2, -1)).mean(axis=1))
            self._stretch_s *= 2
        if len(self._means) >= _MIN_STRETCHES:
            self.growth = np.array([_growth(column) for column in np.transpose(self._means)])


def _growth(squares: Floats) -> float:
    """Return the last third's RMS over the first's, or 1 if the rise could be chance."""
    third = len(squares) // 3
    first, last = np.median(squares[:third]), np.median(squares[-third:])
    if not 0 < first < last:
        return 1.0
    chance = kendalltau(np.arange(len(squares)), squares, alternative="greater").pvalue
    return float(np.sqrt(last / first)) if chance < _CHANCE else 1.0
