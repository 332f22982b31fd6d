"""The dashboard's page: a view of the cell between two panels."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import viser
from jinja2 import Environment, PackageLoader, StrictUndefined

from dvidia_core.arrays import Floats
from dvidia_fidelity.dashboard import statuses as tables
from dvidia_fidelity.dashboard.charts import JOINT_COLOURS, SPAN_S, Charts
from dvidia_fidelity.dashboard.moments import GuardEvent, Moment
from dvidia_fidelity.dashboard.scene_view import SceneView
from dvidia_hw.ros.wire import ERROR, WARN
from dvidia_sim.robot import Robot

DESCRIBE_S = 0.25  # how often the tables and plots are renewed while time runs
SILENCE_S = 5  # After this long with no update, the browser itself says that the page is stale.
MAX_EVENTS = 12
MAGNIFICATIONS = {"1×": 1.0, "10×": 10.0, "100×": 100.0, "1000×": 1000.0}
_LEGEND = (
    "The robot is solid, its twin is the orange ghost, and red arrows are the twin's contacts."
)
_PLOTS = "Each plot has the last {:g} s of peaks."
_THRESHOLDS = " A dashed line is the threshold for the RMS."


@cache
def macros() -> Any:
    """Return the panels' macros. They escape all text, since viser shows any HTML as it is."""
    loader = PackageLoader("dvidia_fidelity.dashboard", ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    levels = {WARN: "warning", ERROR: "error"}
    shared = {"levels": levels, "colours": JOINT_COLOURS, "silence_s": SILENCE_S}
    return templates.get_template("panels.html.jinja", globals=shared).module


class Page:
    """What every browser sees. It has no control that reaches ROS or a file.

    Attributes:
        charts: The plots.
        controls: The folder for a timeline's controls.
        side_panel: It has the plots and the statuses, and takes a tab for cameras.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        robot: Robot,
        *,
        is_live: bool,
        has_robot: bool = True,
        path_m: Floats | None = None,
    ) -> None:
        self.server, self._is_live, gui = server, is_live, server.gui
        # A comparison is of one arm, and knows nothing of where any others are.
        self._view = SceneView(server, robot, path_m, alone=has_robot)
        gui.main_panel.dock_right()
        gui.main_panel.set_width(400)
        gui.add_html(str(macros().style()))
        self._banner = gui.add_html("")
        self.controls = gui.add_folder("Time", visible=not is_live)
        with gui.add_folder("Residuals", visible=has_robot):
            self._residuals = gui.add_html("")
            self._magnify = gui.add_dropdown("Magnify the ghost", [*MAGNIFICATIONS])
            gui.add_html(str(macros().note(_LEGEND)))

        self.side_panel = gui.add_panel()
        with (plots := self.side_panel.add_tab("Plots")):
            note = _PLOTS.format(SPAN_S) + (_THRESHOLDS if has_robot else "")
            gui.add_html(str(macros().note(note)))
        self.charts = Charts(gui, plots, robot.profile.arm)
        with self.side_panel.add_tab("Status"):
            self._status = gui.add_html("")
        self.side_panel.dock_left()
        self.side_panel.set_width(360)

    @property
    def is_open(self) -> bool:
        """Whether any browser has the page."""
        return bool(self.server.get_clients())

    @property
    def magnify(self) -> float:
        return MAGNIFICATIONS[self._magnify.value]

    def draw(self, moment: Moment) -> None:
        with self.server.atomic():
            self._view.show(moment, self.magnify)

    def describe(
        self,
        title: str,
        notes: Sequence[str],
        recent: Sequence[Moment],
        events: Sequence[GuardEvent],
    ) -> None:
        """Renew the tables and plots. The last of `recent` is the present moment."""
        now = recent[-1]
        statuses, is_stale = now.statuses, now.stale is not None
        faults = tables.faults(statuses)
        self._banner.content = str(macros().banner(title, notes, now, faults, self._is_live))

        joints = tables.gauges(statuses)
        thresholds = {name: g.threshold for own in joints.values() for name, g in own.items()}
        tool = joints.pop("tool", {})
        if any(joints.values()):
            window_s = float(statuses["tool residuals"].values["window_s"])
            self._residuals.content = str(macros().residuals(joints, tool, window_s, is_stale))
        else:
            self._residuals.content = str(macros().note("No samples were paired lately."))
        self.charts.show(recent, thresholds)

        past = [event for event in events if event.time_s <= now.time_s][-MAX_EVENTS:]
        listed = [(self._when(event.time_s, now.time_s), event) for event in reversed(past)]
        offsets, counts = tables.offsets(statuses), tables.stream_counts(statuses)
        status = macros().status(statuses, faults, offsets, counts, listed, is_stale)
        self._status.content = str(status)

    def _when(self, time_s: float, now_s: float) -> str:
        return f"{now_s - time_s:.0f} s ago" if self._is_live else f"{time_s:.2f} s"
