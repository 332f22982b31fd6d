"""The page of a score."""

from collections.abc import Iterator, Mapping
from typing import Any

from dvidia_fidelity.report.document import Page
from dvidia_fidelity.report.event_tables import event_sentences, event_tables
from dvidia_fidelity.report.findings import error_name, side_names
from dvidia_fidelity.report.panels import Figure
from dvidia_fidelity.report.schema import FrameOffset, ScoreData
from dvidia_fidelity.report.tables import Cell, Column, Estimate, Row, Table
from dvidia_fidelity.report.units import quantity

_STATISTICS = {"rmse": "RMS", "p95": "95 %", "max_abs": "Largest"}
_POSE = {"translation": "m", "rotation": "rad"}
_PROVENANCE = {
    "physical": "looks physical",
    "simulated": "looks simulated",
    "unknown": "could be physical or simulated",
}
Result = Mapping[str, Any]  # the report, or a baseline or an alignment in it


def score_page(data: ScoreData, figures: list[Figure]) -> Page:
    robot, twin = side_names(data)
    live = ", live" if data["mode"] in ("live", "namespaces") else ""
    is_shifted = data["mode"] in ("recordings", "namespaces")
    subheading = (
        f"{data['real']} against {data['sim']}{live}. Every residual is {robot} minus {twin}, "
        f"{'on one clock' if is_shifted else 'with nothing shifted'}."
    )
    tables = [_whole_run(data), *_by_motion(data), *_joints(data), *_alignment(data)]
    tables += [*_camera(data), *_tool(data), *event_tables(data)]
    reasons = [f"{path}: {reason}." for path, reason in data["not_measured"].items()]
    lists = {
        "Guards and re-seeds": [*event_sentences(data)],
        "What this rests on": [*_evidence(data)],
        "Not measured": reasons,
    }
    heading = f"{twin.capitalize()} against {robot}"
    return Page(heading, subheading, _headline(data), figures, tables, lists)


def title_of(name: str) -> str:
    """Return the heading for a signal, or for `tcp`."""
    words = error_name(name)
    return words[0].upper() + words[1:]


def _headline(data: ScoreData) -> Table | None:
    if not (errors := data["verdict"]["errors"]):
        return None
    rows = [Row(side_names(data)[1].capitalize(), [e["rmse"] for e in errors], is_main=True)]
    notes = [
        f"The baseline for {error_name(error['name'])} is {error['baseline']}."
        for error in errors
        if error["baseline"]
    ]
    if notes:
        rows.append(Row("Baseline", [error["baseline_rmse"] for error in errors]))
    if any(error["limit"] for error in errors):
        rows.append(Row("Limit", [error["limit"] for error in errors]))
        notes.append("The limits are those of the bundled release gate.")
    if any(error["name"] == "tcp" for error in errors):
        notes.append("The TCP's error here is from the joints alone.")
    columns = [Column(title_of(error["name"]), error["unit"]) for error in errors]
    title = f"In {data['motion']['duration_s']:.1f} s of motion"
    return Table("headline", title, "RMS error", columns, rows, " ".join(notes))


def _rmse(blocks: Result | None, keys: Mapping[str, str]) -> list[Cell]:
    return [blocks[key]["rmse"] if blocks and blocks[key] else None for key in keys]


def _predictions(data: ScoreData) -> Iterator[tuple[str, Result]]:
    yield side_names(data)[1].capitalize(), data
    if not (baselines := data["baselines"]):
        return
    if not data["follows_measured"]:
        delay_s = baselines["delayed_mirror"]["delay_s"]
        delay = "" if delay_s is None else f", {quantity(delay_s, 's')}"
        yield "Mirror: actual = target", baselines["mirror"]
        yield f"Mirror with its best delay{delay}", baselines["delayed_mirror"]
    if baselines["menagerie_ur5e"]:
        yield "Rigid Menagerie UR5e", baselines["menagerie_ur5e"]
    if baselines["on_board"]:
        yield "The robot's own target_current", baselines["on_board"]


def _pooled_columns(data: ScoreData, tcp_source: str) -> list[Column]:
    units = data["units"]["pooled"]
    return [
        *(Column(title_of(signal), unit, "Joints") for signal, unit in units.items()),
        *(Column(title_of(key), unit, f"TCP, {tcp_source}") for key, unit in _POSE.items()),
    ]


def _whole_run(data: ScoreData) -> Table:
    rows = []
    for name, result in _predictions(data):
        tcp = result["tcp"] and result["tcp"]["from_joints"]
        cells = _rmse(result["pooled"], data["units"]["pooled"]) + _rmse(tcp, _POSE)
        rows.append(Row(name, cells, is_main=result is data))
    joints = "the hinge" if "pooled_slide" in data else "all"
    note = f"These are pooled over {joints} joints, on the same samples."
    if data["follows_measured"]:
        note += " The twin followed the measured motion, so no motion is compared."
    elif data["baselines"]:
        note += " The best delay is chosen on this same recording."
    if data["baselines"] and data["baselines"]["menagerie_ur5e"]:
        note += " Menagerie's arm is always a UR5e, with the profile's gravity and no tool."
    columns = _pooled_columns(data, "from the joints")
    return Table("baselines", "The whole run, rest included", "RMS residual", columns, rows, note)


def _pools(data: Result) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield each group of joints: the suffix of its keys, that of its titles, and its units."""
    yield "", "", data["units"]["pooled"]
    if "pooled_slide" in data:
        yield "_slide", ", slide joints", data["units"]["pooled_slide"]


def _by_motion(data: ScoreData) -> Iterator[Table]:
    speed = "measured" if data["follows_measured"] else "commanded"
    for suffix, joints, units in _pools(data):
        columns = [
            Column(title, unit, title_of(signal))
            for signal, unit in units.items()
            for title in ("Moving", "At rest")
        ]
        rows = []
        for name, result in _predictions(data):
            moving, rest = (_rmse(result.get(key + suffix), units) for key in ("moving", "rest"))
            cells = [cell for pair in zip(moving, rest, strict=True) for cell in pair]
            rows.append(Row(name, cells, is_main=result is data))
        note = f"A joint moves while its {speed} speed is above 0.01 {units['velocity']}."
        note += " Gates judge the figures in motion."
        title = f"In motion and at rest{joints}"
        yield Table(f"motion{suffix}", title, "RMS residual", columns, rows, note)


def _statistics(block: Result | None) -> list[Cell]:
    return [block[key] if block else None for key in _STATISTICS]


def _joints(data: Result) -> Iterator[Table]:
    for suffix, joints, units in _pools(data):
        named = [(n, b) for n, b in data["joints"].items() if data["units"]["joints"][n] == units]
        rows = [
            Row(name, [cell for s in units for cell in _statistics(blocks[s])], name == "All")
            for name, blocks in (*named, ("All", data[f"pooled{suffix}"]))
        ]
        columns = [
            Column(title, unit, title_of(signal))
            for signal, unit in units.items()
            for title in _STATISTICS.values()
        ]
        yield Table(f"joints{suffix}", f"Each joint, rest included{joints}", "Joint", columns, rows)


def _alignment(data: ScoreData) -> Iterator[Table]:
    if not (data["aligned"] and data["tcp"]):
        return
    results: dict[str, Result | None] = {
        "As stamped": data["as_stamped"],
        "As reported": data,
        "Without lag and frame offsets": data["aligned"],
    }
    rows = [
        Row(name, _rmse(own["pooled"], data["units"]["pooled"]) + _rmse(own["tcp"], _POSE))
        for name, own in results.items()
        if own
    ]
    source = "as logged" if data["tcp"]["source"] == "logged_pose" else "from the joints"
    note = "Lag and offsets are fitted on this same recording, so the last row is optimistic."
    columns = _pooled_columns(data, source)
    yield Table("alignment", "Before and after alignment", "RMS residual", columns, rows, note)
    if (base := data["frames"]["base"]) and (tool := data["frames"]["tool"]):
        note = "A controller's TCP pose comes from its encoders, so it is not independent of them."
        yield _offsets("frames", "Frame offsets", {"Base": base, "Tool": tool}, note)


def _offsets(name: str, title: str, offsets: dict[str, FrameOffset], note: str) -> Table:
    columns = [
        Column(axis, unit, group)
        for group, unit in (("Position", "m"), ("Rotation vector", "rad"))
        for axis in "xyz"
    ]
    rows = []
    for frame, offset in offsets.items():
        values = offset["xyz_m"] + offset["rotvec_rad"]
        sigmas = offset["xyz_sigma_m"] + offset["rotvec_sigma_rad"]
        rows.append(Row(frame, [*map(Estimate, values, sigmas)]))
    return Table(name, title, "Frame", columns, rows, note)


def _camera(data: ScoreData) -> Iterator[Table]:
    if not (camera := data.get("camera")):
        return
    misfit = quantity(camera["unexplained_m"], "m")
    note = f"This is from {camera['poses']} poses of a marker, which it explains to {misfit}."
    if camera["latency_s"] is not None:
        later = quantity(camera["latency_s"], "s")
        note += f" A pose arrives {later} later than the joint states of its exposure."
    frames = {f"Its optical frame in {camera['link']}": camera["pose"]}
    yield _offsets("camera", "The camera", frames, note)


def _tool(data: ScoreData) -> Iterator[Table]:
    wrench = data["wrench"]
    blocks = {
        Column("Gap between the pads", "m"): data["gripper"]["gap"],
        Column("Force", "N"): wrench["force"] if wrench else None,
        Column("Torque", "N·m"): wrench["torque"] if wrench else None,
    }
    if found := {column: _statistics(block) for column, block in blocks.items() if block}:
        rows = [*map(Row, _STATISTICS.values(), zip(*found.values(), strict=True))]
        yield Table("tool", "At the tool", "Residual", [*found], rows)


def _evidence(data: ScoreData) -> Iterator[str]:
    evidence = data["evidence"]
    kind = "is marked synthetic" if evidence["synthetic"] else _PROVENANCE[evidence["provenance"]]
    yield f"The recording {kind}."
    counts = "{datasheet} values from datasheets, {fitted} fitted and {assumed} assumed"
    yield f"Profile {evidence['profile']} has {counts.format(**evidence['origins'])}."
    for source in evidence["fitted_on"]:
        yield f"It was fitted to {source}. A score on that data is not evidence."
