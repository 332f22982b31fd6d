"""Plots of the last seconds, each on a logarithmic axis with its threshold."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import viser
from viser import uplot

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_fidelity.dashboard.moments import Curve, Moment, curves_of
from dvidia_fidelity.monitor.diagnostics import STALE_S
from dvidia_fidelity.scoring.joints import unit_of

SPAN_S = 10.0
# Okabe and Ito's, which are told apart with any colour vision.
JOINT_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3b3f46")
THRESHOLD_COLOUR = "#d51e1e"


def shown_unit(unit: str) -> tuple[float, str]:
    """Return the factor to divide by, and the unit that the page gives such sizes in."""
    return (1e-3, f"m{unit}") if unit in ("rad", "m") else (1.0, unit)


class Charts:
    """The plots in one tab."""

    def __init__(self, gui: viser.GuiApi, container: viser.GuiTabHandle, arm: Arm) -> None:
        self._gui, self._container, self._arm = gui, container, arm
        self._plots: dict[Curve, viser.GuiUplotHandle] = {}

    def add_plots(self, moments: Sequence[Moment]) -> None:
        """Add a plot for each of these moments' curves that has none yet."""
        for curve in curves_of(moments):
            if curve not in self._plots:
                line_count = next(len(m.peaks[curve]) for m in moments if curve in m.peaks)
                with self._container:
                    self._plots[curve] = self._add_plot(curve, line_count)

    def show(self, recent: Sequence[Moment], thresholds: Mapping[str, float]) -> None:
        """Plot the moments, whose last is the present one. Thresholds go by `gauge_name`."""
        self.add_plots(recent)
        for curve, plot in self._plots.items():
            own = [moment for moment in recent if curve in moment.peaks]
            ago_s = np.array([moment.time_s for moment in own]) - recent[-1].time_s
            sizes = np.reshape([moment.peaks[curve] for moment in own], (-1, len(plot.series) - 2))
            time_s, sizes = _with_gaps(ago_s, sizes.clip(curve.smallest))
            threshold = np.full(len(time_s), thresholds.get(curve.gauge_name or "", np.nan))
            factor, _ = shown_unit(curve.unit)
            plot.data = (time_s, *(sizes.T / factor), threshold / factor)

    def _add_plot(self, curve: Curve, line_count: int) -> viser.GuiUplotHandle:
        colours = cycle(JOINT_COLOURS if curve.is_per_joint else JOINT_COLOURS[-1:])
        lines = [
            uplot.Series(stroke=next(colours), points={"show": False}) for _ in range(line_count)
        ]
        threshold = uplot.Series(stroke=THRESHOLD_COLOUR, dash=(6, 4), points={"show": False})
        series = (uplot.Series(), *lines, threshold)
        own = [unit_of(self._arm, j, curve.unit) for j in range(line_count)]
        own = own if curve.is_per_joint else [curve.unit]
        units = " or ".join(dict.fromkeys(shown_unit(unit)[1] for unit in own))
        return self._gui.add_uplot(
            tuple(np.array([0.0]) for _ in series),
            series,
            title=f"{curve.title[0].upper()}{curve.title[1:]}, in {units}",
            scales={"x": {"time": False, "range": (-SPAN_S, 0.0)}, "y": {"distr": 3}},
            axes=tuple(
                {"size": px, "ticks": {"show": False}, "grid": {"width": 1}} for px in (20, 42)
            ),
            padding=(8, 10, 0, 0),
            legend={"show": False},
            cursor={"show": False},
            height=130,
        )


def _with_gaps(ago_s: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Put NaN at both ends of each gap. uPlot draws it just below a logarithmic axis."""
    gaps = np.flatnonzero(np.diff(ago_s) > STALE_S) + 1
    ends_s, rows = np.column_stack([ago_s[gaps - 1], ago_s[gaps]]).ravel(), gaps.repeat(2)
    return np.insert(ago_s, rows, ends_s), np.insert(sizes, rows, np.nan, axis=0)
