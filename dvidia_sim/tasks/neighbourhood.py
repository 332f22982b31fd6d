"""Giving each arm's guards the joint positions of the other arms."""

from collections.abc import Sequence
from dataclasses import replace

from dvidia_core.guards.loader import Guards
from dvidia_core.neighbours import NeighbourMerger
from dvidia_core.traces.trace import Signal, Trace


class Neighbourhood:
    def __init__(self, names: Sequence[str], guards: Sequence[Guards]) -> None:
        self._watched = [[names.index(each.name) for each in own.neighbours] for own in guards]
        self._mergers = [NeighbourMerger(len(others)) for others in self._watched]

    def joined(self, chunks: Sequence[Trace]) -> list[Trace]:
        """Return each arm's chunk, with `NEIGHBOUR_POSITION` if a guard of its needs that."""
        joined = []
        for chunk, others, merger in zip(chunks, self._watched, self._mergers, strict=True):
            merged = merger.feed([chunks[other].channels.get(Signal.POSITION) for other in others])
            if merged:
                chunk = replace(
                    chunk, channels={**chunk.channels, Signal.NEIGHBOUR_POSITION: merged}
                )
            joined.append(chunk)
        return joined
