"""The report of a fit."""

from collections.abc import Iterator

import numpy as np

from dvidia_core import poses
from dvidia_core.traces.trace import Notice, Signal
from dvidia_fidelity.identification import links, thermal
from dvidia_fidelity.identification.fit import Identification
from dvidia_fidelity.identification.page import fit_page
from dvidia_fidelity.identification.plausibility import implausible_values
from dvidia_fidelity.identification.review import Review
from dvidia_fidelity.identification.rigid import gravity_nm
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_fidelity.identification.selection import MAX_HARM
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.findings import residual_model_sentence
from dvidia_fidelity.report.schema import FittedValue, IdentificationData, Unidentified, message_of
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.joints import (
    unit_of,
    units_of,
)
from dvidia_fidelity.verdicts.fit_verdict import fit_verdict
from dvidia_fidelity.verdicts.next_steps import Invocation
from dvidia_sim.profile.schema import Origin, Profile, notices_of
from dvidia_sim.randomization.priors import parameters_for, value_of
from dvidia_sim.randomization.unknowns import GRAVITY

SCHEMA = "dvidia.identification/v1"
HOLDING_SHARE = 0.05
_INERTIA_PARTS = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
_LOADED_SHARE = 0.03  # of a joint's largest torque, below which gravity is no yardstick


def report_of(
    found: Identification, name: str, invocation: Invocation
) -> Report[IdentificationData]:
    """Return the report of a fit, whose profile is called `name`."""
    profile, review = found.profile, found.review
    assert profile.fit is not None
    warnings = [
        *review.warnings,
        *_harm(review),
        *implausible_values(profile),
        *_holding(found),
        *notices_of(profile),
    ]
    if profile.fit.synthetic:
        message = "The data is synthetic, and so is this profile: it shows nothing of a real arm."
        warnings.insert(0, Notice("synthetic", message))
    values, units = [*_values(profile, found.prior)], units_of(profile.arm)["pooled"]
    data: IdentificationData = {
        "schema": SCHEMA,
        "profile": name,
        "arm": profile.arm.model,
        "synthetic": profile.fit.synthetic,
        "sources": [source.model_dump(exclude={"landmarks"}) for source in profile.fit.sources],
        "held_out": review.held_out or None,
        "units": {signal: units[signal] for signal in review.after},
        "before": review.before,
        "after": review.after,
        "without": review.without,
        "residual_model": found.residual_model,
        "values": values,
        "unidentified": [*_unidentified(values)],
        "warnings": [*map(message_of, warnings)],
        "findings": [],
    }
    data["findings"] = [*_findings(data, profile)]
    data["verdict"] = fit_verdict(data, invocation, f"{name}.yaml")
    return Report(data, fit_page(data, found))


def _values(profile: Profile, start: Profile) -> Iterator[FittedValue]:
    arm = profile.arm
    listed = [(p.path, p.parts(arm), p.experiment) for p in parameters_for(profile)]
    listed += [(f"heat.{key}", arm.joint_names, thermal.EXPERIMENT) for key in thermal.KEYS]
    for key, axes in zip(links.KEYS, ([""], "xyz", _INERTIA_PARTS), strict=True):
        if profile.origins[f"arm.{key}"].interval:
            parts = tuple(f"{joint} {axis}".strip() for joint in arm.joint_names for axis in axes)
            listed.append((f"arm.{key}", parts, links.EXPERIMENT))
    for path, parts, experiment in listed:
        if (value := value_of(profile, path)) is None:
            continue
        intervals = profile.origins.get(path, Origin()).interval or [None] * len(parts)
        numbers, before = np.ravel(value).tolist(), value_of(start, path)
        changes = np.ravel(before is None or ~np.isclose(value, before, 1e-4, 0)).tolist()
        for part, number, interval, is_changed in zip(
            parts, numbers, intervals, changes, strict=False
        ):
            yield FittedValue(
                path=path,
                part=part,
                value=number,
                interval=interval,
                experiment=experiment,
                is_changed=is_changed,
            )


def _unidentified(values: list[FittedValue]) -> Iterator[Unidentified]:
    for path in dict.fromkeys(row["path"] for row in values):
        rows = [row for row in values if row["path"] == path]
        if parts := [row["part"] for row in rows if not row["interval"]]:
            some = parts if len(parts) < len(rows) else []
            yield Unidentified(path=path, parts=some, experiment=rows[0]["experiment"])


def _findings(data: IdentificationData, profile: Profile) -> Iterator[str]:
    for signal, unit in data["units"].items():
        before, after = data["before"][signal], data["after"][signal]
        if before and after:
            yield (
                f"On held-out data the {signal} residual went from {quantity(before, unit)} "
                f"to {quantity(after, unit)} RMS."
            )
    if model := data["residual_model"]:
        yield residual_model_sentence(model)
        if model["current_with_a"] is not None:
            without, with_it = (quantity(model[f"current_{k}_a"], "A") for k in ("without", "with"))
            yield f"On held-out data it takes the residual from {without} to {with_it}."
    if not data["held_out"]:
        yield "No data was held out, so this report cannot say how well the fit generalises."
    if profile.origins[GRAVITY].interval:
        (mount_R_base,) = poses.matrices_from_rpy((profile.arm.base_rpy_rad,))
        g = mount_R_base @ profile.mount.gravity_base_m_s2
        yield f"The mount is {np.degrees(np.arccos(-g[2] / np.linalg.norm(g))):.1f}° from upright."
    if interval := (profile.origins["payload.mass_kg"].interval or [None])[0]:
        low, high = interval
        yield f"The payload is {profile.payload.mass_kg:.2f} kg ({low:.2f} to {high:.2f})."
    elif profile.origins["payload.mass_kg"].interval:
        mass_kg = profile.payload.mass_kg
        yield f"The payload was set to {mass_kg:.2f} kg, but the data cannot tell that from none."
    known = sum(bool(row["interval"]) for row in data["values"])
    yield f"{known} values were identified, and {len(data['values']) - known} were not."


def _harm(review: Review) -> Iterator[Notice]:
    """Yield a warning if the fit does worse on held-out data than the profile it started from."""
    worse = [
        signal
        for signal, after in review.after.items()
        if after and (before := review.before[signal]) and after > (1 + MAX_HARM) * before
    ]
    if worse:
        message = (
            f"On held-out data the fit is worse in {' and '.join(worse)} than the profile that it "
            "started from. Record more moves, and more varied ones, before you use it."
        )
        yield Notice("fit_is_worse", message)


def _holding(found: Identification) -> Iterator[Notice]:
    """Yield a warning for each joint whose holding torque clearly differs from gravity's."""
    profile, harness = found.profile, found.profile.harness
    positions = [
        s.signals[Signal.POSITION] for s in found.review.segments if Signal.POSITION in s.signals
    ]
    if not positions:
        return
    q_rad = np.vstack([q[:: len(q) // 20 + 1] for q in positions])
    held_nm = abs(gravity_nm(Rollouts(profile, None).in_free_space, q_rad)).mean(axis=0)
    harness_nm = harness.bias_nm + (q_rad - harness.rest_rad) * harness.spring_nm_rad
    extra_nm = abs(harness_nm).mean(axis=0)
    intervals = [profile.origins[f"harness.{key}"].interval for key in ("bias_nm", "spring_nm_rad")]
    for j, joint in enumerate(profile.arm.joint_names):
        ends = [own[j] for own in intervals if own]
        is_sure = any(pair and pair[0] * pair[1] > 0 for pair in ends)
        is_loaded = held_nm[j] > _LOADED_SHARE * profile.arm.max_effort_nm[j]
        if is_sure and is_loaded and extra_nm[j] > HOLDING_SHARE * held_nm[j]:
            held = f"{held_nm[j]:.1f} {unit_of(profile.arm, j, 'N·m')}"
            message = (
                f"The holding torque of {joint} is {extra_nm[j] / held_nm[j]:.0%} off gravity's "
                f"{held}. Look for a cable that pulls, or an offset in its current."
            )
            yield Notice("holding_torque", message)
