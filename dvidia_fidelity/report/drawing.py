"""Panels of lines, as the data that plotly.js draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dvidia_hw.arrays import Floats, Indices
from dvidia_hw.traces.interpolation import longest_step_s
from dvidia_hw.traces.trace import Channel

BUCKETS = 700  # about twice a panel's width in pixels
REAL, SIM, RESIDUAL = "#0072b2", "#e69f00", "#3b3f46"  # told apart with any colour vision
_PER_ROW = 3


class Figure(NamedTuple):
    section: str
    title: str
    spec: dict[str, Any]


class Line(NamedTuple):
    name: str
    colour: str
    values: Floats  # a column per panel


def extremes(values: Floats) -> Indices:
    """The rows to draw: each bucket's lowest and highest, so that no spike is lost."""
    if len(values) <= 2 * BUCKETS:
        return np.arange(len(values))
    size = -(-len(values) // BUCKETS)
    buckets = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(buckets))
    rows = [[0, len(values) - 1], starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1)]
    return np.unique(np.concatenate(rows))


def over_time(time_s: Floats, lines: list[Line], panels: Sequence[str]) -> dict[str, Any]:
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


def over_frequency(frequency_hz: Floats, density: Floats, panels: Sequence[str]) -> dict[str, Any]:
    line = Line("residual", RESIDUAL, density)
    traces = []
    for panel, column in enumerate(density.T):
        rows = extremes(column)
        traces.append(_trace(panel, line, frequency_hz[rows], column[rows], in_legend=False))
    return {"data": traces, "layout": _layout(panels, "frequency, Hz", "log")}


def curves(x: Floats, lines: list[Line], panels: Sequence[str], x_title: str) -> dict[str, Any]:
    """`x` has a column for each panel too."""
    traces = [
        _trace(panel, line, x[:, panel], line.values[:, panel], in_legend=panel == 0)
        for panel in range(len(panels))
        for line in lines
    ]
    return {"data": traces, "layout": _layout(panels, x_title, "linear")}


def points(x: Floats, lines: list[Line], panels: Sequence[str]) -> dict[str, Any]:
    """Like `curves`, but unjoined, and each panel's x is its own quantity."""
    spec = curves(x, lines, panels, "")
    for trace in spec["data"]:
        trace |= {"mode": "markers", "marker": {"color": trace["line"]["color"], "size": 6}}
    for panel in range(len(panels)):
        spec["layout"][f"xaxis{_axis(panel)}"]["matches"] = None
    return spec


def _trace(panel: int, line: Line, x: Floats, y: Floats, *, in_legend: bool) -> dict[str, Any]:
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
