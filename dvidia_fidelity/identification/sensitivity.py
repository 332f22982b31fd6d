"""How the residuals change with each unknown, by finite differences on rollouts."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dvidia_fidelity.identification.catalogue import COUPLED, Shows
from dvidia_fidelity.identification.rollouts import Bench
from dvidia_fidelity.identification.segments import OF_JOINTS, Segment
from dvidia_fidelity.identification.unknowns import Unknowns
from dvidia_hw.arrays import Floats, Indices
from dvidia_sim.twin import DivergenceError


class Slopes(NamedTuple):
    """One channel's Jacobian, for those unknowns that bear on it."""

    unknowns: Indices
    matrix: Floats


Jacobian = list[list[Slopes]]  # by segment and channel


class Prober:
    """The servo keeps a joint's values from showing in the others, so one run varies all six."""

    def __init__(
        self,
        bench: Bench,
        unknowns: Unknowns,
        segments: Sequence[Segment],
        pool: Executor,
        tick: Callable[[], None],
    ) -> None:
        self._bench, self.unknowns, self.segments = bench, unknowns, segments
        self._pool, self._tick = pool, tick
        self._probes = [[*self._probes_of(segment)] for segment in segments]
        self._steps = np.array([each.kind.step for each in unknowns.all])

    @property
    def rollouts(self) -> int:
        """For one Jacobian."""
        return sum(map(len, self._probes))

    def residuals(self, x: Floats) -> list[Floats]:
        changes = self.unknowns.changes(x)
        return [*self._pool.map(lambda s: self._bench.residual(s, changes), self.segments)]

    def jacobian(self, x: Floats, residuals: list[Floats], sign: int) -> Jacobian:
        steps = sign * self._steps
        steps = np.where(
            (x + steps > self.unknowns.upper) | (x + steps < self.unknowns.lower), -steps, steps
        )

        def change(s: int, probe: list[int]) -> Floats:
            moved, found = x.copy(), 0 * residuals[s]
            moved[probe] += steps[probe]
            with suppress(DivergenceError):  # No slope then leads the search that way.
                found = (
                    self._bench.residual(self.segments[s], self.unknowns.changes(moved))
                    - residuals[s]
                )
            self._tick()
            return found

        jobs = [
            [self._pool.submit(change, s, p) for p in own] for s, own in enumerate(self._probes)
        ]
        return [
            [*self._slopes(segment, probes, [job.result() for job in own], steps)]
            for segment, probes, own in zip(self.segments, self._probes, jobs, strict=True)
        ]

    def _probes_of(self, segment: Segment) -> Iterator[list[int]]:
        for kind in self.unknowns.kinds:
            coupled = kind.path.startswith(COUPLED)
            shown_by = Shows.MOTION if coupled or kind.shown_by is Shows.CREEP else kind.shown_by
            if not shown_by & segment.shows or not any(
                kind.shown_by & s.shows for s in self.segments
            ):
                continue
            own = self.unknowns.of(kind.path)
            alone = kind.parts != 6 or (coupled and segment.shows & Shows.RINGING)
            yield from ([i] for i in own) if alone else [own]

    @staticmethod
    def _slopes(
        segment: Segment, probes: list[list[int]], changes: list[Floats], steps: Floats
    ) -> Iterator[Slopes]:
        for c, (signal, j) in enumerate(segment.channels):
            columns = {
                probe[j if len(probe) > 1 else 0]: change[:, c]
                for probe, change in zip(probes, changes, strict=True)
                if len(probe) == 1 or signal in OF_JOINTS
            }
            unknowns = np.array([*columns])
            yield Slopes(unknowns, np.column_stack([*columns.values()]) / steps[unknowns])
