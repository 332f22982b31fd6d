"""The page of a fit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_fidelity.identification.fit import Identification
from dvidia_fidelity.identification.review import reported_signals
from dvidia_fidelity.report.document import Page
from dvidia_fidelity.report.panels import (
    REAL,
    SIM,
    Envelope,
    Figure,
    Line,
    Panel,
    curves,
    over_time,
    side_by_side,
)
from dvidia_fidelity.report.plots import joint_panels
from dvidia_fidelity.report.schema import FittedValue, IdentificationData
from dvidia_fidelity.report.tables import Cell, Column, Row, Table
from dvidia_fidelity.scoring.joints import pools, unit_of
from dvidia_sim.kernel.friction_curve import friction_curve_nm
from dvidia_sim.profile.schema import Profile


def fit_page(data: IdentificationData, found: Identification) -> Page:
    robot = f"a synthetic {data['arm']}" if data["synthetic"] else f"a {data['arm']}"
    sources = ", ".join(source["name"] for source in data["sources"])
    tables = [_ablation(data), *_values(data), _unidentified(data)]
    figures = [*_residuals(found), *_curves(found)]
    heading = f"Profile {data['profile']}, fitted to {robot}"
    return Page(heading, f"From {sources}.", _headline(data), figures, tables)


def _headline(data: IdentificationData) -> Table | None:
    if not data["held_out"]:
        return None
    columns = [Column(signal.capitalize(), unit) for signal, unit in data["units"].items()]
    rows = [
        Row("Before", [data["before"][signal] for signal in data["units"]]),
        Row("After", [data["after"][signal] for signal in data["units"]], is_main=True),
    ]
    note = f"Held out: {data['held_out']}."
    return Table("headline", "On held-out data", "RMS error", columns, rows, note)


def _ablation(data: IdentificationData) -> Table:
    def ratios(errors: Mapping[str, float | None]) -> list[Cell]:
        pairs = ((errors[signal], data["after"][signal]) for signal in data["units"])
        return [f"{own / after:.2f}×" if own and after else None for own, after in pairs]

    rows = [Row(effect.capitalize(), ratios(errors)) for effect, errors in data["without"].items()]
    group = "Held-out error, relative to the full fit"
    columns = [Column(signal.capitalize(), group=group) for signal in data["units"]]
    note = "Nothing is refitted when an effect is taken out."
    return Table("ablation", "What each effect is worth", "Without", columns, rows, note)


def _values(data: IdentificationData) -> Iterator[Table]:
    """Yield a table for each kind of value: one for each joint, a vector, or a single number."""
    by_path = defaultdict[str, list[FittedValue]](list)
    for value in data["values"]:
        by_path[value["path"]].append(value)
    by_parts = defaultdict[tuple[str, ...], list[Row]](list)
    for path, values in sorted(by_path.items()):
        if any(value["interval"] or value.get("is_changed") for value in values):
            parts = tuple(value["part"].replace("_joint", "") or "Value" for value in values)
            by_parts[parts].append(Row(path, [*map(_with_interval, values)]))
    note = (
        "A key ends in its unit, and each value has its 95 % interval. An interval allows for "
        "noise and for the values that were not identified, but not for what the model lacks."
    )
    for number, (parts, rows) in enumerate(by_parts.items()):
        sections = ", ".join(dict.fromkeys(row.name.partition(".")[0] for row in rows))
        columns = [*map(Column, parts)]
        yield Table(f"values_{number}", f"Values of {sections}", "Key", columns, rows, note)


def _with_interval(value: FittedValue) -> str:
    if value["interval"]:
        low, high = value["interval"]
        return f"{value['value']:z.4g}\n{low:z.3g} to {high:z.3g}"
    return (
        f"{value['value']:z.4g}\n{'changed, but ' if value.get('is_changed') else ''}not identified"
    )


def _unidentified(data: IdentificationData) -> Table:
    rows = [
        Row(
            row["path"], [", ".join(row["parts"]).replace("_joint", "") or "all", row["experiment"]]
        )
        for row in data["unidentified"]
    ]
    columns = [Column("For"), Column("The experiment that would find it")]
    return Table("assumed", "Not identified", "Key", columns, rows)


def _residuals(found: Identification) -> Iterator[Figure]:
    """Yield an overview of each signal's worst joint, and then each signal's every joint."""
    (segment, *residuals), arm = found.review.shown, found.profile.arm
    source, overview, figures = Path(segment.recording.name).name, [], []
    for signal, reported, per_unit in reported_signals(found.profile):
        if signal not in segment.signals:
            continue
        before, after = (residual[:, segment.columns(signal)] * per_unit for residual in residuals)
        factor, unit, panels = joint_panels(arm, 10 * float(np.abs(before).mean()), reported.unit)
        lines = [Line("before", REAL, before / factor), Line("after", SIM, after / factor)]
        title = f"{reported.capitalize()} residual in {source}, {unit}"
        figures.append(Figure("Before and after", title, over_time(segment.time_s, lines, panels)))
        worst = max(pools(arm)[""], key=np.square(before).sum(axis=0).__getitem__)
        envelopes = {line[:2]: Envelope().add(segment.time_s, line.values) for line in lines}
        title = f"{arm.joint_names[worst].removesuffix('_joint')}: {reported.value}, {unit}"
        overview.append(Panel(title, envelopes, worst, 1.0))
    if overview:
        yield Figure("", "The residual, where it was largest", side_by_side(overview))
    yield from figures


def _curves(found: Identification) -> Iterator[Figure]:
    arm = found.profile.arm
    sides = [("before", REAL, found.prior), ("after", SIM, found.profile)]
    _, torque_unit, panels = joint_panels(arm, 1.0, "N·m")
    speed = np.tile(np.geomspace(1e-4, 2, 120)[:, None], arm.joint_count)
    lines = [
        Line(name, colour, friction_curve_nm(side.friction, speed, enabled=True))
        for name, colour, side in sides
    ]
    title = f"Friction at 25 °C with no load, {torque_unit}"
    yield Figure("Curves", title, curves(speed, lines, panels, f"speed, {_units(arm, 'rad/s')}"))

    factor, unit, panels = joint_panels(arm, 1e-3, "rad")
    torque_nm = np.outer(np.linspace(-1, 1, 200), arm.max_effort_nm)
    lines = [
        Line(name, colour, _windup_rad(side, torque_nm) / factor) for name, colour, side in sides
    ]
    assumed = "" if found.profile.origins["stiffness.k1_nm_rad"].interval else " (assumed)"
    title = f"The gear's wind-up, backlash included, {unit}{assumed}"
    yield Figure("Curves", title, curves(torque_nm, lines, panels, f"torque, {_units(arm, 'N·m')}"))


def _units(arm: Arm, hinge_unit: str) -> str:
    return " or ".join(unit_of(arm, joints[0], hinge_unit) for joints in pools(arm).values())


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
