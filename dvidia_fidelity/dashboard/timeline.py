"""Playing a recording or a trial: a slider, and buttons that jump to its worst moments."""

import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import viser

from dvidia_fidelity.dashboard.camera_views import CameraViews
from dvidia_fidelity.dashboard.charts import SPAN_S
from dvidia_fidelity.dashboard.moments import MOMENT_S, GuardEvent, Moment, Playback, curves_of
from dvidia_fidelity.dashboard.page import DESCRIBE_S, Page
from dvidia_fidelity.dashboard.recorded_cameras import RecordedCamera
from dvidia_fidelity.monitor.diagnostics import STALE_S
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.joints import unit_of
from dvidia_sim.viewer.frames import path_of_m

MAX_GUARD_JUMPS = 4
_STEP_S = 0.001
_TIME_S = attrgetter("time_s")
_GAP = "The recording has no joint states here."


class Highlight(NamedTuple):
    time_s: float
    text: str


def worst_moments(playback: Playback) -> Iterator[Highlight]:
    """Yield the moment of each curve's peak, and of each guard's first activation.

    Guards that stop the arm come before the others.
    """
    arm, moments = playback.robot.profile.arm, playback.moments
    for curve in curves_of(moments):
        worst = max((m for m in moments if curve in m.peaks), key=lambda m: m.peaks[curve].max())
        line = int(worst.peaks[curve].argmax())
        unit = unit_of(arm, line, curve.unit) if curve.is_per_joint else curve.unit
        if (peak := worst.peaks[curve][line]) >= curve.smallest:
            name = curve.gauge_name or curve.title
            yield Highlight(worst.time_s, f"{name}, {quantity(peak, unit)}")
    firsts: dict[tuple[str, str], GuardEvent] = {}
    for event in sorted(playback.events, key=lambda event: not event.stops):
        firsts.setdefault((event.side, event.guard), event)
    for event in [*firsts.values()][:MAX_GUARD_JUMPS]:
        after = next((m for m in moments if m.time_s >= event.time_s), moments[-1])
        yield Highlight(after.time_s, f"{event.side}: {event.guard} is active")


def moment_at(moments: Sequence[Moment], time_s: float) -> Moment:
    """Return the last moment up to `time_s`. In a gap, that is a stale one with no residuals."""
    moment = moments[max(bisect_right(moments, time_s + _STEP_S, key=_TIME_S) - 1, 0)]
    if time_s <= moment.time_s + STALE_S:
        return moment
    real = moment.real and moment.real._replace(residual_rad=None)
    return moment._replace(time_s=time_s, peaks={}, real=real, stale=_GAP)


def show_playback(
    server: viser.ViserServer,
    playback: Playback,
    recorded: Sequence[RecordedCamera],
    is_ended: Callable[[], bool],
) -> None:
    """Fill the page, and follow its controls until `is_ended`."""
    timeline = _Timeline(server, playback, recorded)
    ticked_s = time.monotonic()
    while not is_ended():
        time.sleep(max(ticked_s + MOMENT_S - time.monotonic(), 0.0))
        elapsed_s, ticked_s = time.monotonic() - ticked_s, time.monotonic()
        timeline.tick(elapsed_s)


class _Timeline:
    def __init__(
        self,
        server: viser.ViserServer,
        playback: Playback,
        recorded: Sequence[RecordedCamera],
    ) -> None:
        robot, moments, gui = playback.robot, playback.moments, server.gui
        self._playback, self._recorded, self._jumps_s = playback, recorded, deque[float]()
        q_rad = [m.real.q_rad if m.real else m.configuration.qpos[robot.qpos] for m in moments]
        moments[0].configuration.apply(robot.world.data)
        self._page = Page(
            server,
            robot,
            is_live=False,
            has_robot=moments[0].real is not None,
            path_m=path_of_m(robot, np.array(q_rad)),
        )
        self._page.charts.add_plots(moments)
        self._cameras = CameraViews(self._page, robot.world, [each.topic for each in recorded])
        for camera in recorded:
            camera.synchronise(playback)
        self._end_s = round(moments[-1].time_s, 3)
        with self._page.controls:
            # mypy does not see the setter of a handle's `value`.
            self._slider: Any = gui.add_slider("Seconds", 0.0, self._end_s, _STEP_S, 0.0, marks=())
            self._playing: Any = gui.add_checkbox("Play", True)
            with gui.add_folder("Jump to the worst moments"):
                for highlight in worst_moments(playback):
                    self._add_jump(gui, highlight)
        self._drawn: object = None
        self._described: object = None
        self._described_s = 0.0

    def tick(self, elapsed_s: float) -> None:
        """Show the moment that the slider is at, after moving that on if the timeline plays."""
        page, playback = self._page, self._playback
        if self._jumps_s:
            self._playing.value, self._slider.value = False, self._jumps_s.popleft()
        elif self._playing.value and page.is_open:
            is_over = self._slider.value >= self._end_s
            later_s = min(round(self._slider.value + elapsed_s, 3), self._end_s)
            self._slider.value = 0.0 if is_over else later_s
        moment = moment_at(playback.moments, self._slider.value)
        if (wanted := (moment.time_s, page.magnify)) != self._drawn:
            self._drawn = wanted
            page.draw(moment)
        if wanted != self._described and time.monotonic() > self._described_s + DESCRIBE_S:
            self._described, self._described_s = wanted, time.monotonic()
            span_s = moment.time_s - SPAN_S, moment.time_s
            first, end = (bisect_left(playback.moments, t, key=_TIME_S) for t in span_s)
            recent = [*playback.moments[first:end], moment]
            page.describe(playback.title, playback.notes, recent, playback.events)
            for camera in self._recorded:
                self._cameras.show_picture(camera.topic, *camera.picture_at(moment.time_s))
        if page.is_open:
            self._cameras.draw(moment)

    def _add_jump(self, gui: viser.GuiApi, highlight: Highlight) -> None:
        def jump(_: object) -> None:  # It runs in another thread than `tick` does.
            self._jumps_s.append(round(highlight.time_s, 3))

        gui.add_button(f"{highlight.time_s:.2f} s: {highlight.text}", color="gray").on_click(jump)
