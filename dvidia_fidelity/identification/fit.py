"""From recordings to a fitted profile."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dvidia_core.arrays import Floats
from dvidia_core.machine import cores
from dvidia_core.progress import Progress, quietly
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.identification import harmonics, rigid
from dvidia_fidelity.identification.admission import admitted, with_logged_tcp
from dvidia_fidelity.identification.lineage import check_independent
from dvidia_fidelity.identification.posterior import Posterior
from dvidia_fidelity.identification.profiles import fitted_profile, prior_of
from dvidia_fidelity.identification.residual_model import correctable, corrected
from dvidia_fidelity.identification.review import Review, reviewed
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.segments import Segment, segments_of
from dvidia_fidelity.identification.sensitivity import FiniteDifferenceJacobian
from dvidia_fidelity.identification.stages import BENCH, stages_of
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import GRAVITY, LEVEL_M_S2, Unknowns

HELD_OUT_EVERY, HELD_OUT_S = 5, 0.7
# Jacobians in a first pass over the stages, and in a second.
ROUNDS = {
    Excitation.MOTION: (2, 2),
    Excitation.SERVO: (2, 2),
    Excitation.LOCKED: (1, 4),
    Excitation.RINGING: (2, 2),
    Excitation.CREEP: (0, 2),
}
_GAP_RAD = 1e-3
_SCALES = np.geomspace(0.4, 2.5, 11)


@dataclass(frozen=True)
class Identification:
    """The outcome of a fit, before it is turned into a report."""

    profile: Profile
    prior: Profile
    review: Review
    residual_model: dict[str, Any] | None = None


def identify(
    recordings: Sequence[Trace],
    start: Profile,
    *,
    holdout: Sequence[Trace] = (),
    scene: str | Path | None = None,
    residual: bool = False,
    force: bool = False,
    progress: Progress = quietly,
) -> Identification:
    """Fit `start` to the recordings. `dvidia_fidelity.identify` describes the arguments."""
    recordings, holdout = (
        [admitted(r, start, force=force) for r in own] for own in (recordings, holdout)
    )
    start, warnings = with_logged_tcp(start, recordings)
    warnings += dict.fromkeys(n for r in (*recordings, *holdout) for n in r.warnings)
    recordings, holdout = (
        [with_both_wrenches(r, start.arm, start.tool0_T_tcp) for r in own]
        for own in (recordings, holdout)
    )
    segments = segments_of(recordings, start, contact=scene is not None)
    validation = segments_of(holdout, start, contact=scene is not None) if holdout else []
    check_independent(recordings, holdout, start)
    segments = segments if holdout else [*map(_partly_held_out, segments)]
    if residual:
        correctable(segments)
    excitation = reduce(or_, (segment.excitation for segment in segments))
    prior = prior_of(start, segments, excitation)
    done, total = 0, 1

    def tick(steps: int) -> None:
        nonlocal done
        done += steps
        progress(min(done / total, 1.0))

    # Each thread has a core of its own, so BLAS must not ask for more.
    with ThreadPoolExecutor(cores()) as pool, threadpool_limits(1):

        def searches_for(profile: Profile, x: Floats | None = None) -> list[Search]:
            unknowns, rollouts = Unknowns(profile, excitation), Rollouts(profile, scene)
            x = rigid.first_guess(unknowns, rollouts.in_free_space, segments) if x is None else x
            if np.linalg.norm((x * unknowns.sigma)[unknowns.of(GRAVITY)]) < 3 * LEVEL_M_S2:
                unknowns.narrow_gravity_prior()
            stages = stages_of(segments, unknowns)
            return [
                Search(FiniteDifferenceJacobian(rollouts, unknowns, stage, pool, tick), x)
                for stage in stages
            ]

        searches = searches_for(prior)
        if not start.ripple.enabled:
            main = _main_search(searches)
            cycles = harmonics.motor_cycles(prior, main.differences.segments, main.residuals)
            searches = searches_for(
                prior := changed(prior, ripple={"motor_cycles": cycles}), main.x
            )
        main = _main_search(searches)
        schedule = _schedule(searches)
        total, x = (
            sum(search.differences.step_count(wide=wide) for search, wide in schedule),
            main.x,
        )
        for search, wide in schedule:
            search.move_to(x)
            if search.differences.stage.excitation is Excitation.RINGING and not search.jacobians:
                _scan_stiffness(search)
            if search.differences.stage.excitation is Excitation.LOCKED and not search.jacobians:
                _try_backlash(search)
            if not search.jacobians:
                _guess_delays(search, prior.step_s)
                _scan_contact(search)
            search.update_jacobian(wide=wide)
            _converge(search)
            x = search.x

        identified = Posterior(searches).identified()
        x = x * identified
        for search in searches:
            search.free = search.free & identified
            search.move_to(x)
            _converge(search)
            x = search.x
        main.move_to(x)
        review = reviewed(main, Rollouts(prior, scene), validation, pool)
        for search in (s for s in searches if not s.differences.stage.excitation & BENCH):
            search.move_to(x)
            _converge(search, with_held_out=True)
            x = search.x
        covariance = Posterior(searches).covariance(identified)
    progress(1.0)
    profile = fitted_profile(main.unknowns, x, identified, covariance, recordings)
    profile, residual_model = (
        corrected(profile, segments, validation) if residual else (profile, None)
    )
    review = replace(review, warnings=[*warnings, *review.warnings])
    return Identification(profile, prior, review, residual_model)


def _main_search(searches: list[Search]) -> Search:
    """Return the search whose residuals are of free motion, and are not smoothed."""
    return next(
        (s for s in searches if s.differences.stage.excitation is Excitation.SERVO), searches[0]
    )


def _schedule(searches: list[Search]) -> list[tuple[Search, bool]]:
    """Return the search of each iteration, and whether its Jacobian is to be a wide one.

    There are two passes, so that each stage gains from the progress of the others.
    """
    counts = [(search, ROUNDS[search.differences.stage.excitation]) for search in searches]
    first = [(search, False) for search, (count, _) in counts for _ in range(count)]
    return first + [(search, i >= n - 2) for search, (_, n) in counts for i in range(n)]


def _converge(search: Search, *, with_held_out: bool = False) -> None:
    """Alternate between estimating the noise and descending.

    A better fit leaves smaller residuals, which lets the data weigh more against the prior.
    """
    for _ in range(2):
        search.estimate_noise(with_held_out=with_held_out)
        search.descend(evaluations=4)
    _order_gains(search)
    search.estimate_noise(with_held_out=with_held_out)


def _order_gains(search: Search) -> None:
    """Make the position gain the larger of it and the integral gain.

    The servo's law is the same with the two swapped, so a fit may find either order.
    """
    unknowns, values = search.unknowns, search.unknowns.values(search.x)
    if not (integral := unknowns.of("servo.integral_gain_1_s")):
        return
    both = np.array([integral, unknowns.of("servo.position_gain_1_s")])
    both = both[:, search.free[both].all(axis=0) & (values[both[0]] > values[both[1]])]
    if both.size:
        values[both], x = values[both[::-1]], search.x.copy()
        x[both] = unknowns.vector(values).clip(unknowns.lower, unknowns.upper)[both]
        search.move_to(x)


def _partly_held_out(segment: Segment) -> Segment:
    """Hold out every fifth window of an ordinary segment.

    Bench experiments stay whole, since a hole in a chirp could hide the resonance.
    """
    if segment.excitation & (Excitation.RINGING | Excitation.LOCKED | Excitation.CREEP):
        return segment
    return replace(segment, held_out=segment.time_s // HELD_OUT_S % HELD_OUT_EVERY == 2)


def _try_backlash(search: Search) -> None:
    """Fit the gears with backlash and without, and keep the better fit for each joint.

    A gear with any gap behaves unlike one with none, so no gradient leads from one to the other.
    """
    unknowns, start, free = search.unknowns, search.x, search.free
    gaps = unknowns.of("backlash.width_rad")
    opened, without_gaps = start.copy(), free.copy()
    opened[gaps] = np.maximum(start[gaps], unknowns.lower[gaps] + _GAP_RAD / unknowns.sigma[gaps])
    without_gaps[gaps], tries = False, []
    for x, search.free in ((start, without_gaps), (opened, free)):
        search.move_to(x)
        for _ in range(3):
            search.update_jacobian(wide=False)
            _converge(search)
        tries.append(
            (search.x, sum(np.square(residual).sum(axis=0) for residual in search.residuals))
        )
    (without, worse), (within, better) = tries
    has_gap = np.asarray(better < 0.9 * worse)
    chosen = [each.parameter.is_per_joint and has_gap[each.column] for each in unknowns.all]
    search.move_to(np.where(chosen, within, without))


def _guess_delays(search: Search, step_s: float) -> None:
    """Estimate each servo's delay by regressing the position error on the speed.

    A wrong delay leaves a slow residual, which the noise model would weight too little.
    """
    unknowns, delays = search.unknowns, search.unknowns.of("servo.delay_s")
    pairs = zip(search.differences.segments, search.residuals, strict=True)
    if not (search.free[delays].all() and (own := [p for p in pairs if p[0].commands.ndim == 3])):
        return
    qd = np.vstack([s.commands[(s.time_s / step_s).astype(int), 1] for s, _ in own])
    error_rad = np.vstack([residual[:, s.columns(Signal.POSITION)] for s, residual in own])
    x, later_s = search.x.copy(), -np.sum(error_rad * qd, axis=0) / (np.sum(qd**2, axis=0) + 1)
    x[delays] += later_s / unknowns.sigma[delays]
    search.move_to(x.clip(unknowns.lower, unknowns.upper))


def _scan_stiffness(search: Search) -> None:
    """Scan the gears' stiffness, since a resonance that starts far off has no useful gradient."""
    _scan(search, [i for zone in "123" for i in search.unknowns.of(f"stiffness.k{zone}_nm_rad")])


def _scan_contact(search: Search) -> None:
    """Scan the contact values first, or the arm's own would absorb their error."""
    friction, time = (search.unknowns.of(f"collision.scene_{n}") for n in ("friction", "time_s"))
    _scan(search, friction, time, friction, time)


def _scan(search: Search, *groups: list[int]) -> None:
    """Scale each group in turn by the best of a wide range of factors."""
    unknowns, best = search.unknowns, search.x
    if not (free := [group for group in groups if search.free[group].any()]):
        return
    search.estimate_noise()
    for group in free:
        tries = np.tile(best, (len(_SCALES), 1))
        tries[:, group] += np.log(_SCALES)[:, None] / unknowns.sigma[group]
        best = min(
            tries.clip(unknowns.lower, unknowns.upper),
            key=lambda x: (
                search.cost(search.differences.residuals(x)) + np.square(search.prior(x)[0]).sum()
            ),
        )
    search.move_to(best)
