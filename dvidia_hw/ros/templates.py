"""Many messages of one layout, serialised at once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_hw.ros import wire

# CDR aligns numbers from the end of its four bytes of header. After four more, they lie in words.
_PAD, _STAMP_WORD = 4, 1
_MARK = -1.234567e-291  # Its multiples are values that no other bytes of a message spell.


def serialize_rows(
    build: Callable[..., Any], fixed: tuple[Any, ...], stamps_s: Floats, columns: Sequence[Floats]
) -> list[bytes]:
    """Return the bytes of `build(stamp_s, *fixed, *row)` for each stamp and its row of `columns`.

    The message must start with its stamp, and hold each value as it is given, as a float64.
    """
    template, size, places, used = _template(build, fixed, tuple(c.shape[1] for c in columns))
    words = np.empty((len(stamps_s), len(template)))
    words[:] = template
    words[:, places] = np.concatenate(columns, axis=1)[:, used]
    stamps = words.view("<i4")[:, 2 * _STAMP_WORD :]
    stamps[:, 0], stamps[:, 1] = wire.stamps(stamps_s)
    joined, stride = words.tobytes(), template.nbytes
    return [joined[start : start + size] for start in range(_PAD, len(joined), stride)]


@lru_cache(maxsize=256)
def _template(
    build: Callable[..., Any], fixed: tuple[Any, ...], widths: tuple[int, ...]
) -> tuple[Floats, int, Any, Any]:
    """Return one message as words, its size in bytes, and which words hold which values."""
    marks = _MARK * np.arange(1, 1 + sum(widths))
    raw = wire.serialize(build(0.0, *fixed, *np.split(marks, np.cumsum(widths)[:-1])))
    words = np.frombuffer(bytes(_PAD) + raw + bytes(-(_PAD + len(raw)) % 8), np.uint64)
    places, used = np.nonzero(words[:, None] == marks.view(np.uint64))
    return words.view(float), len(raw), places, used
