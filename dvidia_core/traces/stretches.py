"""A recording of any length, which is kept on disk and read a stretch at a time."""

import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.io.spool import Spool
from dvidia_core.traces.trace import Channel, Signal, Trace

_ROWS_PER_BLOCK = 2500


class Stretch(NamedTuple):
    """The samples from `start_s` to before `end_s`, with more on each side to interpolate by."""

    trace: Trace
    start_s: float = -inf
    end_s: float = inf

    def owns(self, time_s: Floats) -> Flags:
        return (self.start_s <= time_s) & (time_s < self.end_s)


class _Block(NamedTuple):
    last_s: float
    start: int  # in the spool
    end: int


class Stretches:
    """The stretches of a recording, in order. Each has every signal of the whole.

    Attributes:
        outline: The whole recording, with only each signal's first and last sample.
        sample_counts: The number of samples of each signal.
    """

    def __init__(self, chunks: Iterable[Trace], spool: Spool[Channel]) -> None:
        self.outline, self._spool = Trace("", {}), spool
        self.sample_counts = defaultdict[Signal, int](int)
        self._blocks = defaultdict[Signal, list[_Block]](list)
        for chunk in chunks:
            for signal, channel in chunk.channels.items():
                self._add(signal, channel)
            whole = Trace.join([self.outline, chunk])
            ends = {s: c[np.array([0, -1])] for s, c in whole.channels.items() if c}
            self.outline = replace(whole, channels=ends)

    def __iter__(self) -> Iterator[Stretch]:
        """A stretch ends where a block of the signal with the most samples does."""
        start_s = -inf
        for block in max(self._blocks.values(), key=len, default=[])[:-1]:
            yield self._between(start_s, block.last_s)
            start_s = block.last_s
        yield self._between(start_s, inf)

    def _add(self, signal: Signal, channel: Channel) -> None:
        self.sample_counts[signal] += len(channel)
        for first in range(0, len(channel), _ROWS_PER_BLOCK):
            part, start = channel[first : first + _ROWS_PER_BLOCK], self._spool.size
            self._spool.add(part)
            self._blocks[signal].append(_Block(float(part.time_s[-1]), start, self._spool.size))

    def _between(self, start_s: float, end_s: float) -> Stretch:
        channels = {}
        for signal, blocks in self._blocks.items():
            first, last = (bisect_left(blocks, (time_s,)) for time_s in (start_s, end_s))
            near = blocks[max(first - 1, 0) : last + 1]
            channel = Channel.join([c for b in near for c in self._spool.read(b.start, b.end)])
            first, last = np.searchsorted(channel.time_s, (start_s, end_s))
            channels[signal] = channel[max(first - 1, 0) : last + 1]
        return Stretch(replace(self.outline, channels=channels), start_s, end_s)


@contextmanager
def on_disk(chunks: Iterable[Trace]) -> Iterator[Stretches]:
    """Read all the chunks into a temporary file, so that any fault shows before they are used."""
    with tempfile.TemporaryFile() as file:
        yield Stretches(chunks, Spool(file))
