"""The profile that a fit starts from, and the one that it ends with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.identification import thermal
from dvidia_fidelity.identification.lineage import source_of, with_sources
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.profile.fit import line_of
from dvidia_sim.profile.loader import bundled_profiles, changed, load_profile
from dvidia_sim.profile.schema import Origin, Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.priors import value_of
from dvidia_sim.randomization.unknowns import Unknowns

SIGMAS = 1.96
_CONTACT = {"scene_friction": 0.6, "scene_time_s": 0.008}


def prior_of(start: Profile, segments: Sequence[Segment], excitation: Excitation) -> Profile:
    """Return `start` with each effect that is to be fitted switched on.

    An effect that was off starts at zero strength.
    """
    changes: dict[str, dict[str, Any]] = {}
    if not start.harness.enabled:
        middle_rad = np.mean([segment.start[0] for segment in segments], axis=0).round(3)
        changes["harness"] = dict.fromkeys(
            ("bias_nm", "spring_nm_rad", "hysteresis_nm", "stop_margin_rad"), 0
        )
        changes["harness"] |= {"enabled": True, "table": None, "rest_rad": middle_rad.tolist()}
    if not start.ripple.enabled:
        changes["ripple"] = {key: 0 for key, _ in start.ripple if key.endswith(("_rad", "_nm"))}
        changes["ripple"]["enabled"] = True
    if starts_c := [segment.start_c for segment in segments if segment.start_c is not None]:
        logged_c = np.mean(starts_c, axis=0).round(1).tolist()
        changes["heat"] = {"start_c": {"value": logged_c, "source": "as logged"}}
    if excitation & Excitation.CONTACT:
        changes["collision"] = {
            k: v for k, v in _CONTACT.items() if getattr(start.collision, k) is None
        }
    prior = changed(start, **changes)
    # What a bundled profile has from another arm is, for this one, an assumption.
    bundled = load_profile(start.arm.model).origins if start.arm.model in bundled_profiles() else {}
    borrowed = {
        path: Origin(source=f"another arm: {origin.source}")
        for path, origin in prior.origins.items()
        if origin.origin == "fitted" and origin == bundled.get(path)
    }
    return prior.model_copy(update={"origins": prior.origins | borrowed, "residual": None})


def fitted_profile(
    unknowns: Unknowns,
    x: Floats,
    identified: Flags,
    covariance: Floats,
    recordings: Sequence[Trace],
) -> Profile:
    """Return the profile at `x`, with its intervals, sources and covariance."""
    prior = with_sources(unknowns.prior, [source_of(recording) for recording in recordings])
    assert prior.fit is not None
    source = source_text(prior)
    half_width = SIGMAS * np.sqrt(np.diag(covariance))
    ends = [
        unknowns.values((x + sign * half_width).clip(unknowns.lower, unknowns.upper))
        for sign in (-1, 1)
    ]
    intervals = [
        _rounded(pair) if free else None
        for pair, free in zip(np.transpose(ends).tolist(), identified, strict=True)
    ]

    changes: dict[str, Any] = {}
    for section, entries in unknowns.changes(x).items():
        for key, value in entries.items():
            path = f"{section}.{key}"
            own = [intervals[i] for i in unknowns.of(path)]
            if any(own):
                changes.setdefault(section, {})[key] = fitted(value, own, source)
            elif not np.allclose(value, value_of(prior, path), rtol=1e-12, atol=0):
                # A gear's later slope was raised to keep above a fitted one.
                changes.setdefault(section, {})[key] = _rounded(value)
    profile = changed(prior, **changes)
    warming = thermal.warming(profile, recordings)
    heat = {
        k: fitted(warming.values[k], own, source)
        for k, own in warming.intervals.items()
        if any(own)
    }
    factor = np.linalg.cholesky(covariance + 1e-14 * np.eye(len(x))) * unknowns.sigma[:, None]
    stored = {
        "unknowns": [each.name for each in unknowns.all],
        "factor": [line_of(row[: i + 1], ".4g") for i, row in enumerate(factor)],
    }
    return changed(profile, heat=heat, fit=prior.fit.model_dump() | stored)


def source_text(profile: Profile) -> str:
    """Return the `source` of a value that was fitted to the profile's recordings."""
    names = [source.name for source in (profile.fit.sources if profile.fit else ())]
    listed = ", ".join(names if len(names) <= 3 else [*names[:2], f"and {len(names) - 2} more"])
    return ("synthetic data: " if profile.fit and profile.fit.synthetic else "") + listed


def fitted(value: Any, intervals: Any, source: str) -> dict[str, Any]:
    """Return a fitted value with its origin, as an entry for `changed`."""
    return {
        "value": _rounded(value),
        "origin": "fitted",
        "source": source,
        "interval": _rounded(intervals),
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_rounded(entry) for entry in value]
    return None if value is None else float(f"{value:.6g}")
