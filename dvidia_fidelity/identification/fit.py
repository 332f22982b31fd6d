"""From recordings to a fitted profile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dvidia_core.arrays import Floats
from dvidia_core.progress import Progress, quietly
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.identification import rigid
from dvidia_fidelity.identification.admission import admitted, with_logged_tcp
from dvidia_fidelity.identification.harmonics import Harmonics, find_harmonics
from dvidia_fidelity.identification.holdout import with_held_out_moves
from dvidia_fidelity.identification.lineage import check_independent, source_of, with_sources
from dvidia_fidelity.identification.links import fitted_links
from dvidia_fidelity.identification.passes import (
    StepMeter,
    converge_all,
    first_pass,
    main_search,
    second_pass,
)
from dvidia_fidelity.identification.posterior import Posterior
from dvidia_fidelity.identification.profiles import fitted_profile, prior_of, source_text
from dvidia_fidelity.identification.residual_model import correctable, corrected
from dvidia_fidelity.identification.review import Review, reviewed
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.segments import Segment, segments_of
from dvidia_fidelity.identification.selection import drop_unhelpful_effects, needed_together
from dvidia_fidelity.identification.sensitivity import FiniteDifferenceJacobian
from dvidia_fidelity.identification.stages import BENCH, stages_of
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import GRAVITY, LEVEL_M_S2, Unknowns
from dvidia_sim.workers.pool import pool_of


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
    workers: int | None = None,
    scheduler: str | None = None,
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
    segments = with_held_out_moves(segments)
    if residual:
        correctable(segments)
    excitation = reduce(or_, (segment.excitation for segment in segments))
    prior = prior_of(start, segments, excitation)
    unfitted = prior
    prior, x = _first_guess(prior, excitation, segments, recordings)
    meter = StepMeter(progress)
    # One BLAS thread keeps the rounding the same with and without a cluster.
    with pool_of(workers, scheduler) as pool, threadpool_limits(1):

        def searches_for(profile: Profile, x: Floats) -> list[Search]:
            unknowns, rollouts = Unknowns(profile, excitation), Rollouts(profile, scene)
            if np.linalg.norm((x * unknowns.sigma)[unknowns.of(GRAVITY)]) < 3 * LEVEL_M_S2:
                unknowns.narrow_gravity_prior()
            return [
                Search(FiniteDifferenceJacobian(rollouts, unknowns, stage, pool, meter.tick), x)
                for stage in stages_of(segments, unknowns)
            ]

        searches = searches_for(prior, x)
        x = first_pass(searches, meter)
        main = main_search(searches)
        main.move_to(x)
        harmonics = find_harmonics(prior, main.differences.segments, main.residuals)
        searches = searches_for(prior := _with_orders(prior, harmonics), x)
        main = main_search(searches)
        x = second_pass(searches, harmonics, meter)

        main.move_to(x)
        if has_servo := main.differences.stage.excitation is Excitation.SERVO:
            drop_unhelpful_effects(main)
        identified = Posterior(searches).identified()
        if has_servo:
            identified |= needed_together(main, ~identified)
        x = main.x * identified
        for search in searches:
            search.free = search.free & identified
        x = converge_all(searches, x, with_held_out=False)
        main.move_to(x)
        review = reviewed(main, Rollouts(unfitted, scene), Rollouts(prior, scene), validation, pool)
        ordinary = [s for s in searches if not s.differences.stage.excitation & BENCH]
        x = converge_all(ordinary, x, with_held_out=True)
        covariance = Posterior(searches).covariance(identified)
    progress(1.0)
    profile = fitted_profile(main.unknowns, x, identified, covariance, recordings)
    profile, residual_model = (
        corrected(profile, segments, validation) if residual else (profile, None)
    )
    review = replace(review, warnings=[*warnings, *review.warnings])
    return Identification(profile, unfitted, review, residual_model)


def _first_guess(
    prior: Profile, excitation: Excitation, segments: Sequence[Segment], recordings: Sequence[Trace]
) -> tuple[Profile, Floats]:
    """Return the prior with any links that the data corrects, and a start for the searches."""

    def data_for(profile: Profile) -> rigid.RigidData | None:
        in_free_space = Rollouts(profile, None).in_free_space
        return rigid.rigid_data(Unknowns(profile, excitation), in_free_space, segments)

    if (data := data_for(prior)) is None:
        return prior, np.zeros(len(Unknowns(prior, excitation).all))
    own = rigid.first_guess(data)
    source = source_text(with_sources(prior, [*map(source_of, recordings)]))
    if links := fitted_links(data, own, source):
        prior = changed(prior, arm=links)
        data = data_for(prior) or data
        own = rigid.first_guess(data)
    return prior, data.model.whole(own)


def _with_orders(profile: Profile, harmonics: Harmonics) -> Profile:
    orders = {
        key: {"value": cycles, "source": "the strongest order in the residuals"}
        for key, cycles in harmonics.cycles.items()
        if tuple(cycles) != getattr(profile.ripple, key)
    }
    return changed(profile, ripple=orders)
