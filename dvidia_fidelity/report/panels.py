"""Panels of lines, as the data that plotly.js draws."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats, Indices
from dvidia_core.traces.interpolation import longest_step_s
from dvidia_core.traces.trace import Channel
from dvidia_fidelity.report.units import scale_for

BUCKETS = 700  # about twice a panel's width in pixels
REAL, SIM, RESIDUAL = "#0072b2", "#e69f00", "#3b3f46"  # told apart with any colour vision
MAX_GAPS, _PER_ROW = 100, 3


class Figure(NamedTuple):
    """One plot of a report, under the heading `section`."""

    section: str
    title: str
    spec: dict[str, Any]


class Line(NamedTuple):
    name: str
    colour: str
    values: Floats  # a column per panel


def extremes(values: Floats) -> Indices:
    """Return the rows to draw: each bucket's lowest and highest, so that no spike is lost."""
    if len(values) <= 2 * BUCKETS:
        return np.arange(len(values))
    size = -(-len(values) // BUCKETS)
    buckets = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts = size * np.arange(len(buckets))
    rows = [[0, len(values) - 1], starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1)]
    return np.unique(np.concatenate(rows))


class Envelope:
    """The points to draw of some columns over time, in bounded memory. No spike is lost."""

    def __init__(self) -> None:
        self._points: list[Floats] = []  # for each column, rows of time and value
        self._gaps, self._newest_s = np.empty((0, 2)), list[float]()  # rows of start and length

    def add(self, time_s: Floats, values: Floats) -> "Envelope":
        steps_s = np.diff(stamps_s := np.r_[self._newest_s, time_s])
        is_gap = steps_s > longest_step_s(Channel(time_s, time_s))
        gaps = np.vstack([self._gaps, np.c_[stamps_s[:-1], steps_s][is_gap]])
        # With more, the points between two would have no line, and so not show.
        self._gaps, self._newest_s = gaps[np.argsort(-gaps[:, 1])[:MAX_GAPS]], [time_s[-1]]
        picked = (extremes(column) for column in values.T)
        new = [np.c_[time_s[rows], own[rows]] for own, rows in zip(values.T, picked, strict=True)]
        if self._points:
            new = [_thinned(np.vstack(both)) for both in zip(self._points, new, strict=True)]
        self._points = new
        return self

    @property
    def values(self) -> Floats:
        return np.vstack(self._points)[:, 1]

    def column(self, index: int) -> Floats:
        """Return one column's times and values, with NaN at each gap."""
        points = self._points[index]
        breaks = np.unique(np.searchsorted(points[:, 0], self._gaps[:, 0], side="right"))
        return np.insert(points, breaks, np.nan, axis=0).T


class Panel(NamedTuple):
    """One column of some envelopes, which are keyed by name and colour, divided by `unit`."""

    title: str
    lines: dict[tuple[str, str], Envelope]
    column: int
    unit: float


def _thinned(points: Floats) -> Floats:
    """Keep each bucket's extremes.

    Buckets only ever double in width, so a merged one's extremes are among those kept.
    """
    since_s = points[:, 0] - points[0, 0]
    bucket = since_s // 2 ** np.ceil(np.log2(max(since_s[-1], 1e-9) / BUCKETS))
    order = np.lexsort((points[:, 1], bucket))
    lowest = np.diff(bucket[order], prepend=-1) > 0
    kept = np.union1d(order[lowest | np.roll(lowest, -1)], [0, len(points) - 1])
    return np.asarray(points[kept])


def over_time(time_s: Floats, lines: list[Line], panels: Sequence[str]) -> dict[str, Any]:
    """Return a figure of lines against time, with a panel for each column."""
    envelopes = {(line.name, line.colour): Envelope().add(time_s, line.values) for line in lines}
    return enveloped(envelopes, panels)


def enveloped(
    lines: dict[tuple[str, str], Envelope],
    panels: Sequence[str],
    start_s: float = 0,
    unit: float = 1,
) -> dict[str, Any]:
    """Return a figure of envelopes against time. `lines` is keyed by name and colour."""
    shown = [Panel(title, lines, column, unit) for column, title in enumerate(panels)]
    return side_by_side(shown, start_s)


def side_by_side(panels: Sequence[Panel], start_s: float = 0) -> dict[str, Any]:
    """Return a figure against time, whose panels may each show another signal."""
    traces = []
    for index, (_, lines, column, unit) in enumerate(panels):
        for style, envelope in lines.items():
            time_s, values = envelope.column(column)
            x, line = (time_s - start_s).round(4), Line(*style, values / unit)
            traces.append(
                _trace(index, line, x, line.values, in_legend=len(lines) > 1 and not index)
            )
    titles = [panel.title for panel in panels]
    return {"data": traces, "layout": _layout(titles, "time, s", "linear")}


def over_frequency(frequency_hz: Floats, density: Floats, panels: Sequence[str]) -> dict[str, Any]:
    """Return a figure of spectra on logarithmic axes."""
    line = Line("residual", RESIDUAL, density)
    traces = []
    for panel, column in enumerate(density.T):
        rows = extremes(column)
        traces.append(_trace(panel, line, frequency_hz[rows], column[rows], in_legend=False))
    return {"data": traces, "layout": _layout(panels, "frequency, Hz", "log")}


def curves(x: Floats, lines: list[Line], panels: Sequence[str], x_title: str) -> dict[str, Any]:
    """Return a figure of lines against `x`, which also has a column for each panel."""
    traces = [
        _trace(panel, line, x[:, panel], line.values[:, panel], in_legend=panel == 0)
        for panel in range(len(panels))
        for line in lines
    ]
    return {"data": traces, "layout": _layout(panels, x_title, "linear")}


def points(x: Floats, lines: list[Line], panels: Sequence[str]) -> dict[str, Any]:
    """Return a scatter figure, in which each panel has its own x axis."""
    spec = curves(x, lines, panels, "")
    for trace in spec["data"]:
        trace |= {"mode": "markers", "marker": {"color": trace["line"]["color"], "size": 6}}
    for panel in range(len(panels)):
        spec["layout"][f"xaxis{_axis(panel)}"]["matches"] = None
    return spec


def bars(
    names: Sequence[str],
    values: Mapping[tuple[str, str], Floats],
    panels: Sequence[tuple[str, str]],
) -> dict[str, Any]:
    """Return a bar chart, with a panel for each title and SI unit.

    `values` is keyed by name and colour. Each has a row for each name and a column for each panel.
    """
    sizes = np.nan_to_num(np.vstack([*values.values()])).max(axis=0)
    factors, units = zip(*map(scale_for, sizes, (unit for _, unit in panels)), strict=True)
    lines = [Line(*style, own / factors) for style, own in values.items()]
    rows = np.tile(np.arange(len(names), dtype=float)[:, None], len(panels))
    titles = [f"{title}, {unit}" for (title, _), unit in zip(panels, units, strict=True)]
    spec = curves(rows, lines, titles, "")
    for trace in spec["data"]:
        del trace["mode"]
        trace |= {"type": "bar", "marker": {"color": trace.pop("line")["color"]}}
        trace["showlegend"] &= len(lines) > 1
    ticks = {"tickvals": [*range(len(names))], "ticktext": [*map(_plain, names)]}
    for panel in range(len(panels)):
        spec["layout"][f"xaxis{_axis(panel)}"] |= {**ticks, "tickangle": -35, "automargin": True}
    return spec


def _plain(text: str) -> str:
    """plotly.js reads tags in its texts, and would make a link of one."""
    return html.escape(text, quote=False)


def _trace(panel: int, line: Line, x: Floats, y: Floats, *, in_legend: bool) -> dict[str, Any]:
    def short(values: Floats, digits: int) -> list[float | None]:
        return [float(f"{v:.{digits}g}") if v == v else None for v in values.tolist()]

    return {
        "x": short(x, 9),
        "y": short(y, 7),
        "xaxis": f"x{_axis(panel)}",
        "yaxis": f"y{_axis(panel)}",
        "mode": "lines",
        "name": _plain(line.name),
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
        "legend": {
            "orientation": "h",
            "x": 0.5,
            "xanchor": "center",
            "y": 1.07,
            "yanchor": "bottom",
        },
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
            {**place, "text": _plain(name), "yanchor": "bottom", "showarrow": False}
        )
    return layout
