"""Many messages of one layout, decoded at once into one whose every number is an array."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from dvidia_core.arrays import Indices
from dvidia_core.errors import DamagedDataError
from dvidia_hw.ros.wire import PADDING, deserialize, fields_of

_ENCAPSULATION = 4  # bytes, of which the second says the encoding and the byte order
_XCDR1, _XCDR2, _XCDR2_DELIMITED = 0, 6, 8
_DTYPES = {"bool": "u1", "byte": "u1", "char": "u1"}


def decode(raw: bytes, type_name: str) -> Any:
    """Return one message."""
    if _encoding(raw) != _XCDR1:  # rosbags reads no other.
        data = np.frombuffer(bytes(raw) + PADDING.get(type_name, b""), np.uint8)
        return _SingleWalk(data[None]).message(type_name)
    try:
        return deserialize(raw, type_name)
    except Exception as error:  # Its generated code raises whatever the bad bytes lead to.
        raise DamagedDataError(f"a {type_name} message cannot be decoded") from error


def batches(raws: Sequence[bytes], type_name: str) -> Iterator[tuple[Indices, Any]]:
    """Group messages that share their strings and lengths, and decode each group at once.

    Yields the rows of each group, and one message whose numbers have time as their last axis.
    """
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


def _encoding(raw: bytes) -> int:
    if len(raw) < _ENCAPSULATION:
        raise DamagedDataError("a message is shorter than its header")
    if (encoding := raw[1] & ~1) not in (_XCDR1, _XCDR2, _XCDR2_DELIMITED):
        raise DamagedDataError(f"a message has the encoding {raw[1]}, which is not plain CDR")
    return encoding


class _Walk:
    """Decodes CDR rows by the first row's lengths. `layout` lists the bytes that are no values."""

    def __init__(self, data: np.ndarray) -> None:
        self._data, self._at, self.layout = data, _ENCAPSULATION, [0, 1]
        self._encoding = _encoding(data[0, :_ENCAPSULATION].tobytes())
        self._order = "<" if data[0, 1] & 1 else ">"

    def message(self, type_name: str) -> SimpleNamespace:
        if self._encoding == _XCDR2_DELIMITED:
            self._length()
        return SimpleNamespace(**{name: self._field(kind) for name, kind in fields_of(type_name)})

    def _field(self, kind: Any) -> Any:
        node, detail = kind
        if node is Nodetype.NAME:
            return self.message(detail)
        if node is Nodetype.BASE:
            return self._string() if detail[0] == "string" else self._numbers(detail[0], 1)[0]
        item, count = detail[0], detail[1] if node is Nodetype.ARRAY else None
        if item[0] is Nodetype.BASE and item[1][0] != "string":
            return self._numbers(item[1][0], count or self._length())
        if self._encoding != _XCDR1:
            # XCDR2 puts the size in bytes before these, but ROS's own serialisers may leave it out.
            start, known = self._at, len(self.layout)
            with suppress(DamagedDataError):
                end = self._length() + self._at
                items = self._items(item, count)
                if self._at == end:
                    return items
            self._at, self.layout = start, self.layout[:known]
        return self._items(item, count)

    def _items(self, item: Any, count: int | None) -> list[Any]:
        return [self._field(item) for _ in range(count or self._length())]

    def _length(self) -> int:
        length = int(self._numbers("uint32", 1).flat[0])
        self.layout += range(self._at - 4, self._at)
        return length

    def _string(self) -> str:
        text = self._take(self._length())
        self.layout += range(self._at - text.shape[1], self._at)
        return text[0, :-1].tobytes().decode(errors="replace")

    def _numbers(self, name: str, count: int) -> np.ndarray:
        dtype = np.dtype(self._order + np.dtype(_DTYPES.get(name, name)).str[1:])
        if count:
            alignment = dtype.itemsize if self._encoding == _XCDR1 else min(dtype.itemsize, 4)
            self._at += (_ENCAPSULATION - self._at) % alignment
        return self._take(count * dtype.itemsize).copy().view(dtype).T

    def _take(self, size: int) -> np.ndarray:
        self._at += size
        if self._at > self._data.shape[1]:
            raise DamagedDataError("a message is shorter than its fields")
        return self._data[:, self._at - size : self._at]


class _SingleWalk(_Walk):
    """Decodes a single message, whose numbers then have no time axis."""

    def _numbers(self, name: str, count: int) -> np.ndarray:
        return super()._numbers(name, count)[:, 0]
