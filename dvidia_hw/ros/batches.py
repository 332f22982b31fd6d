"""Many messages of one layout, decoded at once into one whose every number is an array."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from dvidia_core.arrays import Flags, Indices
from dvidia_core.errors import DamagedDataError
from dvidia_hw.ros.wire import PADDING, deserialize, fields_of

_ENCAPSULATION = 4  # bytes, of which the second says the encoding and the byte order
_XCDR1, _XCDR2, _XCDR2_DELIMITED = 0, 6, 8
_DTYPES = {"bool": "u1", "byte": "u1", "char": "u1"}
_MAX_ALIKE = 8  # layouts of one type and length that are kept
# Takes one field out of a message's bytes, or out of rows of them.
_Getter = Callable[[np.ndarray], Any]


def decode(raw: bytes, type_name: str) -> Any:
    """Return one message."""
    if _encoding(raw) != _XCDR1:  # rosbags reads no other.
        padded = bytes(raw) + PADDING.get(type_name, b"")
        return _Layout(padded, type_name).read(np.frombuffer(padded, np.uint8))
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
    lengths = [*map(len, raws)]
    for length in sorted(distinct := set(lengths)):
        rows, own = np.arange(len(raws)), raws
        if len(distinct) > 1:
            rows = np.flatnonzero(np.equal(lengths, length))
            own = [raws[row] for row in rows.tolist()]
        data = np.frombuffer(b"".join(own), np.uint8).reshape(len(rows), length)
        while len(rows):
            layout, alike = _first_group(data, type_name)
            if alike.all():
                yield rows, layout.read(data)
                break
            yield rows[alike], layout.read(data[alike])
            rows, data = rows[~alike], data[~alike]


def _first_group(data: np.ndarray, type_name: str) -> tuple["_Layout", Flags]:
    """Return the first row's layout, and which rows have it.

    Layouts are kept, since finding one costs more than reading a live stream's few messages.
    """
    for layout in (known := _known_layouts(type_name, data.shape[1])):
        if (alike := layout.fits(data))[0]:
            return layout, alike
    layout = _Layout(data[0].tobytes(), type_name)
    known[:] = layout, *known[: _MAX_ALIKE - 1]
    return layout, layout.fits(data)


@lru_cache(maxsize=256)
def _known_layouts(type_name: str, length: int) -> list["_Layout"]:
    return []


def _encoding(raw: bytes) -> int:
    if len(raw) < _ENCAPSULATION:
        raise DamagedDataError("a message is shorter than its header")
    if (encoding := raw[1] & ~1) not in (_XCDR1, _XCDR2, _XCDR2_DELIMITED):
        raise DamagedDataError(f"a message has the encoding {raw[1]}, which is not plain CDR")
    return encoding


class _Layout:
    """Where a CDR message has its numbers. `read` takes them from any bytes that `fits` passes."""

    def __init__(self, raw: bytes, type_name: str) -> None:
        self._raw, self._at, self._encoding = raw, _ENCAPSULATION, _encoding(raw)
        self._order = "<" if raw[1] & 1 else ">"
        self._fixed = [0, 1]  # the bytes that are no values
        self.read = self._message(type_name)
        self._places = np.array(self._fixed)
        self._expected = np.frombuffer(raw, np.uint8)[self._places]

    def fits(self, data: np.ndarray) -> Flags:
        """Return which rows have this layout. They must be as long as its message."""
        return np.asarray((data.take(self._places, axis=1) == self._expected).all(axis=1))

    def _message(self, type_name: str) -> _Getter:
        if self._encoding == _XCDR2_DELIMITED:
            self._length()
        getters = [(name, self._field(kind)) for name, kind in fields_of(type_name)]
        return lambda data: SimpleNamespace(**{name: get(data) for name, get in getters})

    def _field(self, kind: Any) -> _Getter:
        node, detail = kind
        if node is Nodetype.NAME:
            return self._message(detail)
        if node is Nodetype.BASE and detail[0] == "string":
            text = self._string()
            return lambda _: text
        if node is Nodetype.BASE:
            numbers = self._numbers(detail[0], 1)
            return lambda data: numbers(data)[0]
        item, count = detail[0], detail[1] if node is Nodetype.ARRAY else None
        if item[0] is Nodetype.BASE and item[1][0] != "string":
            return self._numbers(item[1][0], count or self._length())
        if self._encoding != _XCDR1:
            # XCDR2 puts the size in bytes before these, but ROS's own serialisers may leave it out.
            start, known = self._at, len(self._fixed)
            with suppress(DamagedDataError):
                end = self._length() + self._at
                items = self._items(item, count)
                if self._at == end:
                    return items
            self._at, self._fixed = start, self._fixed[:known]
        return self._items(item, count)

    def _items(self, item: Any, count: int | None) -> _Getter:
        getters = [self._field(item) for _ in range(count or self._length())]
        return lambda data: [get(data) for get in getters]

    def _length(self) -> int:
        (length,) = self._numbers("uint32", 1)(np.frombuffer(self._raw, np.uint8))
        self._fixed += range(self._at - 4, self._at)
        return int(length)

    def _string(self) -> str:
        place = self._take(self._length())
        self._fixed += range(place.start, place.stop)
        return self._raw[place][:-1].decode(errors="replace")

    def _numbers(self, name: str, count: int) -> _Getter:
        dtype = np.dtype(self._order + np.dtype(_DTYPES.get(name, name)).str[1:])
        if count:
            alignment = dtype.itemsize if self._encoding == _XCDR1 else min(dtype.itemsize, 4)
            self._at += (_ENCAPSULATION - self._at) % alignment
        place = self._take(count * dtype.itemsize)
        return lambda data: data[..., place].copy().view(dtype).T

    def _take(self, size: int) -> slice:
        self._at += size
        if self._at > len(self._raw):
            raise DamagedDataError("a message is shorter than its fields")
        return slice(self._at - size, self._at)
