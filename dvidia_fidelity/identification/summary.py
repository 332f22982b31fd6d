"""The report of a fit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Notice, Signal
from dvidia_fidelity.identification import thermal
from dvidia_fidelity.identification.fit import Identification
from dvidia_fidelity.identification.plausibility import implausible_values
from dvidia_fidelity.identification.review import SIGNALS
from dvidia_fidelity.identification.rigid import gravity_nm
from dvidia_fidelity.identification.rollouts import Bench
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.findings import residual_model_sentence
from dvidia_fidelity.report.panels import REAL, SIM, Figure, Line, curves, over_time
from dvidia_fidelity.report.units import quantity, scale_for
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.kernel.friction_curve import friction_curve_nm
from dvidia_sim.profile.schema import Profile, notices_of
from dvidia_sim.randomization.catalogue import KINDS
from dvidia_sim.randomization.unknowns import GRAVITY, Unknown, value_of

SCHEMA = "dvidia.identification/v1"
HOLDING_SHARE = 0.05
_LOADED_SHARE = 0.03  # of a joint's largest torque, below which gravity is no yardstick


def report_of(found: Identification, name: str) -> Report:
    profile, review = found.profile, found.review
    assert profile.fit is not None
    warnings = [
        *review.warnings,
        *implausible_values(profile),
        *_holding(found),
        *notices_of(profile),
    ]
    if profile.fit.synthetic:
        message = "The data is synthetic, and so is this profile: it shows nothing of a real arm."
        warnings.insert(0, Notice("synthetic", message))
    values = [*_values(profile)]
    data: dict[str, Any] = {
        "schema": SCHEMA,
        "profile": name,
        "arm": profile.arm.model,
        "synthetic": profile.fit.synthetic,
        "sources": [source.model_dump(exclude={"landmarks"}) for source in profile.fit.sources],
        "held_out": review.held_out or None,
        "before": review.before,
        "after": review.after,
        "without": review.without,
        "residual_model": found.residual_model,
        "values": values,
        "unidentified": [*_unidentified(values)],
        "warnings": [vars(notice) for notice in warnings],
    }
    data["findings"] = [*_findings(data, profile)]
    return Report(data, [*_figures(found)], "identification.html.jinja")


def _values(profile: Profile) -> Iterator[dict[str, Any]]:
    heat = [
        KINDS[0]._replace(path=f"heat.{k}", experiment=thermal.EXPERIMENT, parts=6)
        for k in thermal.KEYS
    ]
    for kind in (*KINDS, *heat):
        if (value := value_of(profile, kind.path)) is None:
            continue
        intervals = profile.origins[kind.path].interval or [None] * kind.parts
        for i, number in enumerate(np.ravel(value)[: kind.parts].tolist()):
            row = {"path": kind.path, "part": Unknown(kind, i).part, "value": number}
            yield row | {"interval": intervals[i], "experiment": kind.experiment}


def _unidentified(values: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for path in dict.fromkeys(row["path"] for row in values):
        rows = [row for row in values if row["path"] == path]
        if parts := [row["part"] for row in rows if not row["interval"]]:
            some = parts if len(parts) < len(rows) else []
            yield {"path": path, "parts": some, "experiment": rows[0]["experiment"]}


def _findings(data: dict[str, Any], profile: Profile) -> Iterator[str]:
    for signal in SIGNALS:
        before, after = (data[when][signal] for when in ("before", "after"))
        if before and after:
            yield (
                f"On held-out data the {signal} residual went from {quantity(before, signal.unit)} "
                f"to {quantity(after, signal.unit)} RMS."
            )
    if model := data["residual_model"]:
        yield residual_model_sentence(model)
        if model["current_with_a"] is not None:
            without, with_it = (quantity(model[f"current_{k}_a"], "A") for k in ("without", "with"))
            yield f"On held-out data it takes the residual from {without} to {with_it}."
    if not data["held_out"]:
        yield "No data was held out, so nothing here says how well the fit carries over."
    if profile.origins[GRAVITY].interval:
        g = np.array(profile.mount.gravity_base_m_s2)
        yield f"The mount is {np.degrees(np.arccos(-g[2] / np.linalg.norm(g))):.1f}° from upright."
    if interval := (profile.origins["payload.mass_kg"].interval or [None])[0]:
        low, high = interval
        yield f"The payload is {profile.payload.mass_kg:.2f} kg ({low:.2f} to {high:.2f})."
    known = sum(bool(row["interval"]) for row in data["values"])
    yield f"{known} values were identified, and {len(data['values']) - known} keep their priors."


def _holding(found: Identification) -> Iterator[Notice]:
    """Friction holds either way, so the harness is what is left of the holding torque."""
    profile, harness = found.profile, found.profile.harness
    poses = [
        s.signals[Signal.POSITION] for s in found.review.segments if Signal.POSITION in s.signals
    ]
    if not poses:
        return
    q_rad = np.vstack([q[:: len(q) // 20 + 1] for q in poses])
    held_nm = abs(gravity_nm(Bench(profile, None).in_free_space, q_rad)).mean(axis=0)
    extra_nm = abs(harness.bias_nm + (q_rad - harness.rest_rad) * harness.spring_nm_rad).mean(
        axis=0
    )
    intervals = [profile.origins[f"harness.{key}"].interval for key in ("bias_nm", "spring_nm_rad")]
    for j, joint in enumerate(JOINTS):
        ends = [own[j] for own in intervals if own]
        is_sure = any(pair and pair[0] * pair[1] > 0 for pair in ends)
        is_loaded = held_nm[j] > _LOADED_SHARE * profile.arm.max_effort_nm[j]
        if is_sure and is_loaded and extra_nm[j] > HOLDING_SHARE * held_nm[j]:
            message = (
                f"The holding torque of {joint} is {extra_nm[j] / held_nm[j]:.0%} off gravity's "
                f"{held_nm[j]:.1f} N·m. Look for a cable that pulls, or an offset in its current."
            )
            yield Notice("holding_torque", message)


def _figures(found: Identification) -> Iterator[Figure]:
    segment, *residuals = found.review.shown
    for signal in (signal for signal in SIGNALS if signal in segment.signals):
        before, after = (residual[:, segment.columns(signal)] for residual in residuals)
        factor, unit = scale_for(10 * float(np.abs(before).mean()), signal.unit)
        lines = [Line("before", REAL, before / factor), Line("after", SIM, after / factor)]
        title = f"{signal.capitalize()} residual in {Path(segment.recording.name).name}, {unit}"
        yield Figure("Before and after", title, over_time(segment.time_s, lines, JOINTS))

    sides = [("before", REAL, found.prior), ("after", SIM, found.profile)]
    speed = np.tile(np.geomspace(1e-4, 2, 120)[:, None], 6)
    lines = [
        Line(name, colour, friction_curve_nm(side.friction, speed, enabled=True))
        for name, colour, side in sides
    ]
    yield Figure(
        "Curves",
        "Friction at 25 °C with no load, N·m",
        curves(speed, lines, JOINTS, "speed, rad/s"),
    )
    torque_nm = np.outer(np.linspace(-1, 1, 200), found.profile.arm.max_effort_nm)
    lines = [Line(name, colour, 1e3 * _windup_rad(side, torque_nm)) for name, colour, side in sides]
    assumed = "" if found.profile.origins["stiffness.k1_nm_rad"].interval else " (assumed)"
    title = f"The gear's wind-up, backlash included, mrad{assumed}"
    yield Figure("Curves", title, curves(torque_nm, lines, JOINTS, "torque, N·m"))


def _windup_rad(profile: Profile, torque_nm: Floats) -> Floats:
    gear, size_nm = profile.stiffness, abs(torque_nm)
    zones_nm = np.diff(
        [0 * size_nm, size_nm.clip(max=gear.t1_nm), size_nm.clip(max=gear.t2_nm), size_nm], axis=0
    )
    slopes = np.array([gear.k1_nm_rad, gear.k2_nm_rad, gear.k3_nm_rad])[:, None]
    return np.asarray(
        np.sign(torque_nm)
        * ((zones_nm / slopes).sum(axis=0) + np.divide(profile.backlash.width_rad, 2))
    )
