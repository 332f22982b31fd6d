"""Cutting long recordings into stretches that fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from dvidia_core.traces.trace import Sides, Signal, Trace

WINDOW_S, MARGIN_S = 30.0, 2.0
WHOLE_S = 1.2 * WINDOW_S  # The last window, which may be the only one, can be this long.
PIECE_S = 5.0
T = TypeVar("T")


class Window(NamedTuple):
    """A stretch of both sides: the span from `start_s` to `end_s`, with a margin around it."""

    real: Trace
    sim: Trace
    start_s: float
    end_s: float

    @property
    def is_last(self) -> bool:
        return self.end_s == inf

    @property
    def is_whole(self) -> bool:
        return self.is_last and self.start_s == -inf

    def own(self, trace: Trace) -> Trace:
        """Return the part of a trace that is in this window, without the margins."""
        return trace.where(self.start_s, self.end_s)


def with_last(items: Iterable[T]) -> Iterator[tuple[T, bool]]:
    """Yield each item together with whether it is the last."""
    held: list[T] = []
    for item in items:
        if held:
            yield held.pop(), False
        held.append(item)
    if held:
        yield held.pop(), True


def pieces(chunks: Iterable[Trace], piece_s: float = PIECE_S) -> Iterator[Trace]:
    """Yield the same samples in chunks of at most `piece_s`."""
    for chunk in chunks:
        lead = chunk.channels.get(Signal.POSITION) or max(
            chunk.channels.values(), key=len, default=None
        )
        ticks = np.unique((lead.time_s - lead.time_s[0]) // piece_s) if lead else np.empty(0)
        edges_s = (lead.time_s[0] + piece_s * ticks[1:]).tolist() if lead else []
        for start_s, end_s in pairwise([-inf, *edges_s, inf]):
            yield chunk.where(start_s, end_s)
            chunk = replace(chunk, flaws={})


def windows(sides: Iterable[Sides], ahead_s: Callable[[Trace, Trace], float]) -> Iterator[Window]:
    """Yield overlapping windows of two sides whose chunks keep in step.

    `ahead_s` estimates how far the real side's stamps are ahead of the simulated side's.
    """
    real, sim, start_s = _Buffer(), _Buffer(), -inf
    for chunks in sides:
        real.add(chunks[0])
        sim.add(chunks[1])
        while real.duration_s > WHOLE_S or (sim.duration_s > 2 * WHOLE_S and real.first_s < inf):
            both, end_s = (
                (real.joined(), sim.joined()),
                min(real.first_s + WINDOW_S, np.nextafter(real.last_s, inf)),
            )
            sim_end_s = end_s - ahead_s(*both)
            cut = both[0].where(end_s=end_s + MARGIN_S), both[1].where(end_s=sim_end_s + MARGIN_S)
            del both
            real.forget(end_s)
            sim.forget(sim_end_s)
            yield Window(*cut, start_s, end_s)
            start_s = end_s
        if sim.duration_s > 2 * WHOLE_S:  # The real side has ended.
            sim.forget(sim.last_s - WINDOW_S)
    yield Window(real.joined(), sim.joined(), start_s, inf)


class _Buffer:
    """One side's buffered chunks, and the span of the joint states that no window has had."""

    def __init__(self) -> None:
        self._chunks, self.first_s, self.last_s = [Trace("", {})], inf, -inf

    @property
    def duration_s(self) -> float:
        return self.last_s - self.first_s

    def add(self, chunk: Trace) -> None:
        if chunk.name or chunk.channels:
            self._chunks.append(chunk)
            self._note(chunk)

    def joined(self) -> Trace:
        self._chunks = [Trace.join(self._chunks)]
        return self._chunks[0]

    def forget(self, until_s: float) -> None:
        self._chunks = [replace(self.joined().since(until_s - MARGIN_S), flaws={})]
        self.first_s = inf
        self._note(self._chunks[0].where(until_s))

    def _note(self, chunk: Trace) -> None:
        if states := chunk.channels.get(Signal.POSITION):
            self.first_s, self.last_s = min(self.first_s, states.time_s[0]), states.time_s[-1]
