"""Many messages of one layout, decoded at once into one whose every number is an array."""

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from dvidia_hw.arrays import Indices
from dvidia_hw.traces.wire import PADDING, fields_of

_ENCAPSULATION = 4  # bytes, which say the byte order
_DTYPES = {"bool": "u1", "byte": "u1", "char": "u1"}


def batches(raws: Sequence[bytes], type_name: str) -> Iterator[tuple[Indices, Any]]:
    """Which of `raws` share strings and lengths, and their message, whose last axis is time."""
    if padding := PADDING.get(type_name):
        raws = [bytes(raw) + padding for raw in raws]
    lengths = np.fromiter(map(len, raws), np.intp, len(raws))
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        joined = b"".join(raws if len(rows) == len(raws) else [raws[row] for row in rows.tolist()])
        data = np.frombuffer(joined, np.uint8).reshape(len(rows), length)
        while len(rows):
            first = _Walk(data[:1])
            first.message(type_name)
            alike = (data[:, first.layout] == data[0, first.layout]).all(axis=1)
            yield rows[alike], _Walk(data if alike.all() else data[alike]).message(type_name)
            rows, data = rows[~alike], data[~alike]


class _Walk:
    """Through CDR, by the first row's lengths. `layout` lists the bytes that held no values."""

    def __init__(self, data: np.ndarray) -> None:
        self._data, self._at, self.layout = data, _ENCAPSULATION, [0, 1]
        self._order = "<" if data[0, 1] & 1 else ">"

    def message(self, type_name: str) -> SimpleNamespace:
        return SimpleNamespace(**{name: self._field(kind) for name, kind in fields_of(type_name)})

    def _field(self, kind: Any) -> Any:
        node, detail = kind
        if node is Nodetype.NAME:
            return self.message(detail)
        if node is Nodetype.BASE:
            return self._string() if detail[0] == "string" else self._numbers(detail[0], 1)[0]
        item, count = detail[0], detail[1] if node is Nodetype.ARRAY else self._length()
        if item[0] is Nodetype.BASE and item[1][0] != "string":
            return self._numbers(item[1][0], count)
        return [self._field(item) for _ in range(count)]

    def _length(self) -> int:
        length = int(self._numbers("uint32", 1)[0, 0])
        self.layout += range(self._at - 4, self._at)
        return length

    def _string(self) -> str:
        text = self._take(self._length())
        self.layout += range(self._at - text.shape[1], self._at)
        return text[0, :-1].tobytes().decode()

    def _numbers(self, name: str, count: int) -> np.ndarray:
        dtype = np.dtype(self._order + np.dtype(_DTYPES.get(name, name)).str[1:])
        self._at += (_ENCAPSULATION - self._at) % dtype.itemsize * bool(count)
        return self._take(count * dtype.itemsize).copy().view(dtype).T

    def _take(self, size: int) -> np.ndarray:
        self._at += size
        if self._at > self._data.shape[1]:
            raise ValueError("a message is shorter than its fields")
        return self._data[:, self._at - size : self._at]
