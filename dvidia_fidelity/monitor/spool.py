"""Both sides' samples, kept on disk until the report needs them."""

import os
import pickle
import struct
from collections.abc import Iterator
from typing import IO

from dvidia_core.traces.trace import Sides, Trace

_LENGTH = struct.Struct("<Q")


def joined(chunks: list[Sides]) -> Sides:
    """Join consecutive chunks into one trace for each side."""
    real, sim = zip(*chunks, strict=True)
    return Trace.join(real), Trace.join(sim)


class Spool:
    """Pickled chunks in a file, which must be private.

    A forked process may read it while this one writes.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.size = file, 0

    def add(self, sides: Sides) -> None:
        self._file.write(_LENGTH.pack(len(record := pickle.dumps(sides))) + record)
        self._file.flush()
        self.size = self._file.tell()

    def read(self, start: int, end: int) -> Iterator[Sides]:
        """Yield the chunks between two offsets, each of which was once `size`."""
        while start < end:
            (length,) = _LENGTH.unpack(os.pread(self._file.fileno(), _LENGTH.size, start))
            yield pickle.loads(os.pread(self._file.fileno(), length, start + _LENGTH.size))
            start += _LENGTH.size + length
