"""The report's figures, as the data that plotly.js draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dvidia_fidelity.report.findings import side_names
from dvidia_fidelity.report.units import scale_for
from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS, Comparison, pose_residual
from dvidia_fidelity.residuals.pairing import Paired
from dvidia_fidelity.residuals.spectrum import amplitude_spectrum
from dvidia_hw.arrays import Floats, Indices
from dvidia_hw.traces.interpolation import longest_step_s
from dvidia_hw.traces.targets import TargetCurve, command_level
from dvidia_hw.traces.trace import Channel, Signal, Trace

BUCKETS = 700  # about twice a panel's width in pixels
REAL, SIM, RESIDUAL = "#0072b2", "#e69f00", "#3b3f46"  # told apart with any colour vision
_PER_ROW = 3


class Figure(NamedTuple):
    section: str
    title: str
    spec: dict[str, Any]


class _Line(NamedTuple):
    name: str
    colour: str
    values: Floats  # a column per panel


def figures(
    real: Trace, paired: dict[Signal, Paired], comparison: Comparison, data: dict[str, Any]
) -> list[Figure]:
    """Overlays, then residuals over time, then their spectra."""
    robot, twin = side_names(data)
    start_s = data["start_s"]
    shown = {signal: paired[signal] for signal in JOINT_SIGNALS if signal in paired}

    def overlay_of(title: str, pair: Paired, panels: Sequence[str]) -> Figure:
        lines = [_Line(robot, REAL, pair.real), _Line(twin, SIM, pair.sim)]
        return Figure("Overlays", title, _over_time(pair.time_s - start_s, lines, panels))

    def overlay(title: str, pair: Paired, signal: Signal) -> Figure:
        factor, unit = scale_for(10 * np.percentile(abs(pair.real), 99), signal.unit)
        scaled = Paired(pair.time_s, pair.real / factor, pair.sim / factor)
        return overlay_of(f"{title}, {unit}", scaled, signal.columns)

    made = [overlay(signal.capitalize(), pair, signal) for signal, pair in shown.items()]
    if level := command_level(real):
        time_s, real_rad, sim_rad = paired[Signal.POSITION]
        target_rad = TargetCurve.of(real).at(time_s)[:, 0]
        tracking = Paired(time_s, real_rad - target_rad, sim_rad - target_rad)
        command = "target" if level is Signal.TARGET_POSITION else "setpoint"
        made.insert(1, overlay(f"Position minus {command}", tracking, Signal.POSITION))
    if knuckle := paired.get(Signal.GRIPPER_POSITION):
        _, real_m, sim_m = comparison.gaps(knuckle)
        gap = Paired(knuckle.time_s, 1e3 * real_m, 1e3 * sim_m)
        made.append(overlay_of("Gripper", gap, ["gap between the pads, mm"]))
    if wrench := paired.get(Signal.WRENCH):
        panels = [f"{name}, {'N' if name[0] == 'f' else 'N·m'}" for name in Signal.WRENCH.columns]
        made.append(overlay_of("Wrench at the TCP", wrench, panels))

    spectra = []
    for signal, pair in shown.items():
        factor, unit = scale_for(10 * data["pooled"][signal]["rmse"], signal.unit)
        residual = Channel(pair.time_s - start_s, pair.residual / factor)
        lines = [_Line("residual", RESIDUAL, residual.values)]
        spec = _over_time(residual.time_s, lines, signal.columns)
        made.append(Figure("Residuals over time", f"{signal.capitalize()}, {unit}", spec))
        if spectrum := amplitude_spectrum(residual, signal):
            spec = _over_frequency(*spectrum, signal.columns)
            spectra.append(Figure("Residual spectra", f"{signal.capitalize()}, {unit}/√Hz", spec))

    tool = paired.get(Signal.TCP_POSE) or comparison.tool_poses(paired[Signal.POSITION])
    lines = [_Line("residual", RESIDUAL, 1e3 * pose_residual(tool))]
    spec = _over_time(tool.time_s - start_s, lines, ("translation, mm", "rotation, mrad"))
    source = data["tcp"]["source"].replace("_", " ")
    return [*made, Figure("Residuals over time", f"TCP, from {source}", spec), *spectra]


def extremes(values: Floats) -> Indices:
    """The rows to draw: each bucket's lowest and highest, so that no spike is lost."""
    if len(values) <= 2 * BUCKETS:
        return np.arange(len(values))
    size = -(-len(values) // BUCKETS)
    buckets = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(buckets))
    rows = [[0, len(values) - 1], starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1)]
    return np.unique(np.concatenate(rows))


def _over_time(time_s: Floats, lines: list[_Line], panels: Sequence[str]) -> dict[str, Any]:
    longest_s = longest_step_s(Channel(time_s, time_s))
    run_of = np.cumsum(np.diff(time_s, prepend=time_s[0]) > longest_s)
    traces = []
    for panel in range(len(panels)):
        for line in lines:
            rows = extremes(line.values[:, panel])
            breaks = 1 + np.flatnonzero(np.diff(run_of[rows]))  # A gap is left open.
            x = np.insert(time_s[rows].round(4), breaks, np.nan)
            y = np.insert(line.values[rows, panel], breaks, np.nan)
            traces.append(_trace(panel, line, x, y, in_legend=len(lines) > 1 and panel == 0))
    return {"data": traces, "layout": _layout(panels, "time, s", "linear")}


def _over_frequency(frequency_hz: Floats, density: Floats, panels: Sequence[str]) -> dict[str, Any]:
    line = _Line("residual", RESIDUAL, density)
    traces = []
    for panel, column in enumerate(density.T):
        rows = extremes(column)
        traces.append(_trace(panel, line, frequency_hz[rows], column[rows], in_legend=False))
    return {"data": traces, "layout": _layout(panels, "frequency, Hz", "log")}


def _trace(panel: int, line: _Line, x: Floats, y: Floats, *, in_legend: bool) -> dict[str, Any]:
    def short(values: Floats, digits: int) -> list[float | None]:
        return [float(f"{v:.{digits}g}") if v == v else None for v in values.tolist()]

    return {
        "x": short(x, 9),
        "y": short(y, 7),
        "xaxis": f"x{_axis(panel)}",
        "yaxis": f"y{_axis(panel)}",
        "mode": "lines",
        "name": line.name,
        "legendgroup": line.name,
        "showlegend": in_legend,
        "line": {"color": line.colour, "width": 2.2 if line.colour == REAL else 1.1},
    }


def _axis(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _layout(panels: Sequence[str], x_title: str, scale: str) -> dict[str, Any]:
    rows, columns = -(-len(panels) // _PER_ROW), min(len(panels), _PER_ROW)
    layout: dict[str, Any] = {
        "grid": {"rows": rows, "columns": columns, "pattern": "independent", "ygap": 0.3},
        "height": 80 + 170 * rows,
        "margin": {"l": 50, "r": 10, "t": 44, "b": 44},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.07, "yanchor": "bottom"},
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "annotations": [],
    }
    for panel, name in enumerate(panels):
        axis = _axis(panel)
        style = {"type": scale, "zeroline": False, "exponentformat": "none"}
        if scale == "log":
            style["dtick"] = "D2"
        title = x_title if panel >= len(panels) - columns else ""
        layout[f"xaxis{axis}"] = {
            **style,
            "title": {"text": title},
            "matches": "x" if axis else None,
        }
        layout[f"yaxis{axis}"] = style
        place = {"xref": f"x{axis} domain", "yref": f"y{axis} domain", "x": 0, "y": 1}
        layout["annotations"].append(
            {**place, "text": name, "yanchor": "bottom", "showarrow": False}
        )
    return layout
