"""How the residuals change with each unknown, by finite differences on rollouts."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats, Indices
from dvidia_fidelity.identification.rollouts import Changes, Rollouts
from dvidia_fidelity.identification.segments import JOINT_SIGNALS, Segment
from dvidia_fidelity.identification.stages import Stage
from dvidia_sim.randomization.catalogue import CARRIED_OVER, COUPLED, Excitation
from dvidia_sim.randomization.unknowns import Unknowns
from dvidia_sim.workers.pool import Pool
from dvidia_sim.world import DivergenceError

_SPIKES = 99.5  # percentile


class ChannelJacobian(NamedTuple):
    """One channel's Jacobian, for those unknowns that bear on it."""

    unknowns: Indices
    matrix: Floats


Jacobian = list[list[ChannelJacobian]]  # by segment and channel


class FiniteDifferenceJacobian:
    """Evaluates a stage's residuals, and their Jacobian by finite differences.

    The servo decouples the joints, so one rollout varies a parameter on all joints at once. Only
    the gears are varied one at a time, and only while the arm rings.
    """

    def __init__(
        self,
        rollouts: Rollouts,
        unknowns: Unknowns,
        stage: Stage,
        pool: Pool,
        tick: Callable[[int], None],
    ) -> None:
        self._rollouts, self.unknowns = rollouts, unknowns
        self.stage, self.segments = stage, stage.segments
        self._pool, self._tick = pool, tick
        pool.share(rollouts, *self.segments)
        self._steps = np.array([each.parameter.step for each in unknowns.all])

    def step_count(self, *, wide: bool) -> int:
        """Return the number of simulation steps that one Jacobian takes."""
        return sum(len(s.commands) * len([*self._probes_of(s, wide)]) for s in self.segments)

    def residuals(self, x: Floats) -> list[Floats]:
        """Return each segment's residuals at `x`."""
        return self.start(x)()

    def start(self, x: Floats) -> Callable[[], list[Floats]]:
        """Begin `residuals`, so that several can run at once. The result waits for them."""
        changes = self._changes(x)
        running = [self._submit(segment, changes) for segment in self.segments]
        return lambda: [each.result() for each in running]

    def jacobian(self, x: Floats, residuals: list[Floats], sign: int, *, wide: bool) -> Jacobian:
        """Return the Jacobian at `x`, stepping in the direction of `sign`.

        A `wide` one also covers the unknowns of other stages whose errors carry over.
        """
        steps, unknowns = sign * self._steps, self.unknowns
        steps = np.where((x + steps > unknowns.upper) | (x + steps < unknowns.lower), -steps, steps)

        def begin(s: int, probe: list[int]) -> Future[Floats]:
            moved = x.copy()
            moved[probe] += steps[probe]
            return self._submit(self.segments[s], self._changes(moved))

        def change(s: int, rollout: Future[Floats]) -> Floats:
            found = 0 * residuals[s]
            with suppress(DivergenceError):  # The derivative then stays zero.
                found = rollout.result() - residuals[s]
            self._tick(len(self.segments[s].commands))
            # A slip that comes a moment sooner gives a spike, which is not a derivative.
            limit = np.percentile(abs(found), _SPIKES, axis=0)
            return np.asarray(found.clip(-limit, limit))

        probes = [[*self._probes_of(segment, wide)] for segment in self.segments]
        running = [[begin(s, probe) for probe in own] for s, own in enumerate(probes)]
        return [
            [*self._by_channel(segment, probes[s], [change(s, r) for r in running[s]], steps)]
            for s, segment in enumerate(self.segments)
        ]

    def _submit(self, segment: Segment, changes: Changes) -> Future[Floats]:
        return self._pool.submit(Rollouts.residual, self._rollouts, segment, changes)

    def _changes(self, x: Floats) -> Changes:
        """Return the profile's changes at `x`.

        The rigid stage runs with no backlash, in which a free link would rattle unpredictably.
        """
        if self.stage.excitation is Excitation.MOTION:
            x = x.copy()
            x[self.unknowns.of("backlash.width_rad")] = 0.0
        return self.unknowns.changes(x)

    def _probes_of(self, segment: Segment, wide: bool) -> Iterator[list[int]]:
        """Yield the unknowns that each rollout varies."""
        unknowns, fitted = self.unknowns, self.stage.fitted_unknowns
        has_error = fitted[unknowns.starting_with("ripple.transmission")].any()
        rings = has_error or segment.excitation & Excitation.RINGING
        for parameter in unknowns.parameters:
            own = unknowns.of(parameter.path)
            if not fitted[own].any():
                if wide and parameter.path.startswith(CARRIED_OVER.get(self.stage.excitation, ())):
                    yield from [own] if parameter.is_per_joint else ([i] for i in own)
            elif parameter.excited_by & segment.excitation:
                own = [i for i in own if fitted[i]]
                is_coupled = rings and parameter.path.startswith(COUPLED)
                yield from (
                    [own] if parameter.is_per_joint and not is_coupled else ([i] for i in own)
                )

    def _by_channel(
        self, segment: Segment, probes: list[list[int]], changes: list[Floats], steps: Floats
    ) -> Iterator[ChannelJacobian]:
        """A rollout that varied several joints tells each only of its own unknown."""
        for c, (signal, j) in enumerate(segment.channels):
            columns = {
                i: change[:, c]
                for probe, change in zip(probes, changes, strict=True)
                for i in probe
                if len(probe) == 1 or (signal in JOINT_SIGNALS and self.unknowns.all[i].column == j)
            }
            unknowns = np.array([*columns], np.intp)
            matrix = np.reshape([*columns.values()], (-1, len(segment.time_s))).T
            yield ChannelJacobian(unknowns, matrix / steps[unknowns])
