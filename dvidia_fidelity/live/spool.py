"""Both sides' samples, kept on disk until the report needs them."""

import os
import pickle
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from dvidia_hw.traces.trace import Trace

Sides = tuple[Trace, Trace]


def joined(chunks: list[Sides]) -> Sides:
    real, sim = zip(*chunks, strict=True)
    return Trace.join(real), Trace.join(sim)


class Spool:
    """`file` must be private. A forked process may read it while this one writes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.size = file, 0

    def add(self, sides: Sides) -> None:
        pickle.dump(sides, self._file)
        self._file.flush()
        self.size = self._file.tell()

    def read(self, start: int, end: int) -> Iterator[Sides]:
        stream = BytesIO()
        while (at := start + stream.tell()) < end:
            stream.write(os.pread(self._file.fileno(), end - at, at))
        stream.seek(0)
        while stream.tell() < end - start:
            yield pickle.load(stream)
