"""From recordings to a fitted profile."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from dvidia_fidelity.identification import harmonics, rigid
from dvidia_fidelity.identification.catalogue import Shows
from dvidia_fidelity.identification.posterior import Posterior
from dvidia_fidelity.identification.profiles import fitted_profile, prior_of
from dvidia_fidelity.identification.review import Review, reviewed
from dvidia_fidelity.identification.rollouts import Bench
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.segments import Segment, segments_of
from dvidia_fidelity.identification.sensitivity import Prober
from dvidia_fidelity.identification.unknowns import GRAVITY, LEVEL_M_S2, Unknowns
from dvidia_fidelity.lineage import check_independent
from dvidia_hw.arrays import Floats
from dvidia_hw.traces.trace import Trace
from dvidia_hw.traces.wrenches import with_both_wrenches
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile

HELD_OUT_EVERY, HELD_OUT_S = 5, 0.7
ROUNDS, BENCH_ROUNDS = 5, 7  # of a Jacobian each
_STIFFNESS_SCALES = np.geomspace(0.4, 2.5, 11)

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Identification:
    profile: Profile
    prior: Profile
    review: Review


def identify(
    recordings: Sequence[Trace],
    start: Profile,
    *,
    holdout: Sequence[Trace] = (),
    scene: str | Path | None = None,
    progress: Progress = lambda _: None,
) -> Identification:
    """With no `holdout`, a fifth of the data judges the fit, and is then added to it."""
    recordings, holdout = (
        [with_both_wrenches(r, start.arm, start.tool0_T_tcp) for r in own]
        for own in (recordings, holdout)
    )
    segments = segments_of(recordings, start.step_s, contact=scene is not None)
    judges = segments_of(holdout, start.step_s, contact=scene is not None) if holdout else []
    check_independent(recordings, holdout, start)
    segments = segments if holdout else [*map(_partly_held_out, segments)]
    shows = reduce(or_, (segment.shows for segment in segments))
    prior = prior_of(start, segments, shows)
    rounds = BENCH_ROUNDS if shows & (Shows.LOCKED | Shows.RINGING | Shows.CONTACT) else ROUNDS
    done = [0]

    def tick() -> None:
        done[0] += 1
        progress(min(done[0] / (rounds * search.prober.rollouts), 1.0))

    # Each thread has a core of its own, so BLAS must not ask for more.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool, threadpool_limits(1):

        def searching(profile: Profile, x: Floats | None = None) -> Search:
            unknowns, bench = Unknowns(profile, shows), Bench(profile, scene)
            x = rigid.first_guess(unknowns, bench.in_free_space, segments) if x is None else x
            gravity = unknowns.of(GRAVITY)
            if np.linalg.norm((x * unknowns.sigma)[gravity]) < 3 * LEVEL_M_S2:
                unknowns.trust_the_mount()
            return Search(Prober(bench, unknowns, segments, pool, tick), x)

        search = searching(prior)
        if not start.ripple.enabled:
            cycles = harmonics.motor_cycles(prior, segments, search.residuals)
            search = searching(prior := changed(prior, ripple={"motor_cycles": cycles}), search.x)
        if shows & Shows.RINGING:
            _scan_stiffness(search)
        for _ in range(rounds):
            search.slope()
            _settle(search)
        search.free = Posterior(search).identified()
        search.move_to(search.x * search.free)
        _settle(search)
        review = reviewed(search, Bench(prior, scene), judges, pool)
        _settle(search, with_held_out=True)
        covariance = Posterior(search).covariance(search.free)
    progress(1.0)
    return Identification(fitted_profile(search, covariance, recordings), prior, review)


def _settle(search: Search, *, with_held_out: bool = False) -> None:
    """A better fit leaves less noise, and that lets the data weigh more."""
    for _ in range(2):
        search.weigh(with_held_out=with_held_out)
        search.descend(evaluations=4)
    search.weigh(with_held_out=with_held_out)


def _partly_held_out(segment: Segment) -> Segment:
    """A hole in a chirp could hide the very resonance, so those stay whole."""
    if segment.shows & (Shows.RINGING | Shows.LOCKED):
        return segment
    return replace(segment, held_out=segment.time_s // HELD_OUT_S % HELD_OUT_EVERY == 2)


def _scan_stiffness(search: Search) -> None:
    """A resonance that starts far off has no slope towards the right one."""
    unknowns = search.unknowns
    gear = [i for zone in "123" for i in unknowns.of(f"stiffness.k{zone}_nm_rad")]
    search.weigh()
    tries = []
    for scale in _STIFFNESS_SCALES:
        x = search.x.copy()
        x[gear] += np.log(scale) / unknowns.sigma[gear]
        tries.append(
            (search.cost(search.prober.residuals(x)) + np.square(search.prior(x)[0]).sum(), x)
        )
    search.move_to(min(tries, key=lambda each: each[0])[1])
