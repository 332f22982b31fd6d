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
    """With no `holdout`, a fifth of the data validation the fit, and is then added to it."""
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

        def searching(profile: Profile, x: Floats | None = None) -> list[Search]:
            unknowns, rollouts = Unknowns(profile, excitation), Rollouts(profile, scene)
            x = rigid.first_guess(unknowns, rollouts.in_free_space, segments) if x is None else x
            if np.linalg.norm((x * unknowns.sigma)[unknowns.of(GRAVITY)]) < 3 * LEVEL_M_S2:
                unknowns.narrow_gravity_prior()
            stages = stages_of(segments, unknowns)
            return [
                Search(FiniteDifferenceJacobian(rollouts, unknowns, stage, pool, tick), x)
                for stage in stages
            ]

        searches = searching(prior)
        if not start.ripple.enabled:
            main = _whole(searches)
            cycles = harmonics.motor_cycles(prior, main.model.segments, main.residuals)
            searches = searching(prior := changed(prior, ripple={"motor_cycles": cycles}), main.x)
        main = _whole(searches)
        turns = _turns(searches)
        total, x = sum(search.model.work(wide=wide) for search, wide in turns), main.x
        for search, wide in turns:
            search.move_to(x)
            if search.model.stage.excitation is Excitation.RINGING and not search.jacobians:
                _scan_stiffness(search)
            if search.model.stage.excitation is Excitation.LOCKED and not search.jacobians:
                _try_backlash(search)
            if not search.jacobians:
                _guess_delays(search, prior.step_s)
                _scan_contact(search)
            search.slope(wide=wide)
            _settle(search)
            x = search.x

        identified = Posterior(searches).identified()
        x = x * identified
        for search in searches:
            search.free = search.free & identified
            search.move_to(x)
            _settle(search)
            x = search.x
        main.move_to(x)
        review = reviewed(main, Rollouts(prior, scene), validation, pool)
        for search in (s for s in searches if not s.model.stage.excitation & BENCH):
            search.move_to(x)
            _settle(search, with_held_out=True)
            x = search.x
        covariance = Posterior(searches).covariance(identified)
    progress(1.0)
    profile = fitted_profile(main.unknowns, x, identified, covariance, recordings)
    profile, use = corrected(profile, segments, validation) if residual else (profile, None)
    review = replace(review, warnings=[*warnings, *review.warnings])
    return Identification(profile, prior, review, use)


def _whole(searches: list[Search]) -> Search:
    """The stage whose residuals are of free motion, and not smoothed."""
    return next((s for s in searches if s.model.stage.excitation is Excitation.SERVO), searches[0])


def _turns(searches: list[Search]) -> list[tuple[Search, bool]]:
    """A Jacobian each, and whether it is a wide one. Each stage gains from the others' progress."""
    counts = [(search, ROUNDS[search.model.stage.excitation]) for search in searches]
    first = [(search, False) for search, (count, _) in counts for _ in range(count)]
    return first + [(search, i >= n - 2) for search, (_, n) in counts for i in range(n)]


def _settle(search: Search, *, with_held_out: bool = False) -> None:
    """A better fit leaves less noise, and that lets the data weigh more."""
    for _ in range(2):
        search.weigh(with_held_out=with_held_out)
        search.descend(evaluations=4)
    _order_gains(search)
    search.weigh(with_held_out=with_held_out)


def _order_gains(search: Search) -> None:
    """The servo's law is the same with these two swapped. The larger is the position's."""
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
    """A hole in a chirp could hide the very resonance, so those stay whole."""
    if segment.excitation & (Excitation.RINGING | Excitation.LOCKED | Excitation.CREEP):
        return segment
    return replace(segment, held_out=segment.time_s // HELD_OUT_S % HELD_OUT_EVERY == 2)


def _try_backlash(search: Search) -> None:
    """A gear with any gap behaves unlike one with none, so no slope leads from one to the other.

    Both are fitted, and each joint keeps the better.
    """
    unknowns, start, free = search.unknowns, search.x, search.free
    gaps = unknowns.of("backlash.width_rad")
    opened, shut = start.copy(), free.copy()
    opened[gaps] = np.maximum(start[gaps], unknowns.lower[gaps] + _GAP_RAD / unknowns.sigma[gaps])
    shut[gaps], tries = False, []
    for x, search.free in ((start, shut), (opened, free)):
        search.move_to(x)
        for _ in range(3):
            search.slope(wide=False)
            _settle(search)
        tries.append(
            (search.x, sum(np.square(residual).sum(axis=0) for residual in search.residuals))
        )
    (without, worse), (within, better) = tries
    has_gap = np.asarray(better < 0.9 * worse)
    chosen = [each.parameter.is_per_joint and has_gap[each.column] for each in unknowns.all]
    search.move_to(np.where(chosen, within, without))


def _guess_delays(search: Search, step_s: float) -> None:
    """A wrong delay leaves a slow residual, which would count for too little to be put right."""
    unknowns, delays = search.unknowns, search.unknowns.of("servo.delay_s")
    pairs = zip(search.model.segments, search.residuals, strict=True)
    if not (search.free[delays].all() and (own := [p for p in pairs if p[0].commands.ndim == 3])):
        return
    qd = np.vstack([s.commands[(s.time_s / step_s).astype(int), 1] for s, _ in own])
    error_rad = np.vstack([residual[:, s.columns(Signal.POSITION)] for s, residual in own])
    x, later_s = search.x.copy(), -np.sum(error_rad * qd, axis=0) / (np.sum(qd**2, axis=0) + 1)
    x[delays] += later_s / unknowns.sigma[delays]
    search.move_to(x.clip(unknowns.lower, unknowns.upper))


def _scan_stiffness(search: Search) -> None:
    """A resonance that starts far off has no slope towards the right one."""
    _scan(search, [i for zone in "123" for i in search.unknowns.of(f"stiffness.k{zone}_nm_rad")])


def _scan_contact(search: Search) -> None:
    """From far off, the arm's own values would take up the error first, and keep it."""
    friction, time = (search.unknowns.of(f"collision.scene_{n}") for n in ("friction", "time_s"))
    _scan(search, friction, time, friction, time)


def _scan(search: Search, *groups: list[int]) -> None:
    """Scale each group in turn by the best of a wide range of factors."""
    unknowns, best = search.unknowns, search.x
    if not (free := [group for group in groups if search.free[group].any()]):
        return
    search.weigh()
    for group in free:
        tries = np.tile(best, (len(_SCALES), 1))
        tries[:, group] += np.log(_SCALES)[:, None] / unknowns.sigma[group]
        best = min(
            tries.clip(unknowns.lower, unknowns.upper),
            key=lambda x: (
                search.cost(search.model.residuals(x)) + np.square(search.prior(x)[0]).sum()
            ),
        )
    search.move_to(best)
