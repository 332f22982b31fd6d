"""An even selection from a stream's rows, in bounded memory."""

import numpy as np

from dvidia_core.arrays import Floats

MAX_ROWS = 1 << 16


class Sample:
    """Keeps all rows while they fit, then every second one, then every fourth, and so on."""

    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self._max_rows, self._stride, self._seen = max_rows, 1, 0
        self.rows: Floats = np.empty(0)

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, rows: Floats) -> None:
        picked = rows[-self._seen % self._stride :: self._stride]
        self.rows = np.concatenate([self.rows, picked]) if self._seen else picked.copy()
        self._seen += len(rows)
        while len(self.rows) > self._max_rows:
            self.rows, self._stride = self.rows[::2].copy(), 2 * self._stride
