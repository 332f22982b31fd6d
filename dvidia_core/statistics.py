"""Summary statistics of residuals, in bounded memory."""

from typing import TypedDict

import numpy as np

from dvidia_core.arrays import Floats, Indices

# Up to this many rows the 95th percentile is exact. Beyond, it is read from a histogram.
EXACT_ROWS = 1 << 17
_BIN_RATIO = 1.002
_SMALLEST, _LARGEST = 1e-12, 1e7
_BINS = int(np.log(_LARGEST / _SMALLEST) / np.log(_BIN_RATIO)) + 2


class Block(TypedDict):
    """The statistics of one residual, as a report has them."""

    count: int
    rmse: float
    mae: float
    max_abs: float
    p95: float


class Blocks:
    """Running statistics of each column of a residual."""

    def __init__(self, columns: int, exact_rows: int = EXACT_ROWS) -> None:
        self.rows, self._exact_rows = 0, exact_rows
        self._squares, self._sums, self.max_abs = np.zeros((3, columns))
        self._kept: list[Floats] = []
        self._histogram: Indices | None = None

    @property
    def rmse(self) -> Floats:
        return np.asarray(np.sqrt(self._squares / self.rows))

    def add(self, residual: Floats) -> None:
        size = abs(residual)
        self.rows += len(size)
        self._squares += np.square(size).sum(axis=0)
        self._sums += size.sum(axis=0)
        self.max_abs = np.maximum(self.max_abs, size.max(axis=0, initial=0.0))
        self._kept.append(size)
        if self.rows > self._exact_rows:
            self._bin(np.concatenate(self._kept))
            self._kept.clear()

    def block(self, column: int | list[int] | None = None) -> Block:
        """Return one column's statistics, or with None those of all columns pooled."""
        chosen = np.arange(len(self._sums)) if column is None else np.atleast_1d(column)
        count = self.rows * len(self._sums[chosen])
        max_abs = float(self.max_abs[chosen].max())
        return Block(
            count=count,
            rmse=float(np.sqrt(self._squares[chosen].sum() / count)),
            mae=float(self._sums[chosen].sum() / count),
            max_abs=max_abs,
            p95=min(self._p95(chosen, count), max_abs),
        )

    def _bin(self, size: Floats) -> None:
        if self._histogram is None:
            self._histogram = np.zeros((size.shape[1], _BINS), dtype=np.intp)
        bins = np.ceil(np.log(size.clip(_SMALLEST, _LARGEST) / _SMALLEST) / np.log(_BIN_RATIO))
        flat = bins.astype(np.intp) + _BINS * np.arange(size.shape[1])
        np.add.at(self._histogram.reshape(-1), flat.ravel(), 1)

    def _p95(self, chosen: Indices, count: int) -> float:
        if self._histogram is None:
            return float(np.percentile(np.concatenate(self._kept)[:, chosen], 95))
        index = np.searchsorted(self._histogram[chosen].sum(axis=0).cumsum(), 0.95 * count)
        return float(_SMALLEST * _BIN_RATIO ** (index - 0.5)) if index else 0.0
