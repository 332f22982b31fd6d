"""The cameras' tab: what the twin's cameras see and the robot's own pictures."""

import time
from collections.abc import Iterable

import numpy as np
import viser
from numpy.typing import NDArray

from dvidia_core.errors import DvidiaError
from dvidia_fidelity.dashboard.moments import Moment
from dvidia_fidelity.dashboard.page import Page, macros
from dvidia_sim.world import World

CORE_SHARE, MIN_PERIOD_S = 0.15, 0.2  # Drawing with no graphics card is slow.
_BLANK = np.zeros((1, 1, 3), np.uint8)


class CameraViews:
    """Shows each camera of `world`, and any pictures from `topics`."""

    def __init__(self, page: Page, world: World, topics: Iterable[str] = ()) -> None:
        self._world, gui, topics = world, page.server.gui, [*topics]
        self._views: dict[str, _View] = {}
        self._topics: dict[str, _View] = {}
        self._due_s, self._drawn = 0.0, np.empty(0)
        if topics or world.cameras:
            with page.side_panel.add_tab("Cameras"):
                self._topics = {topic: _View(gui, f"Waiting for {topic}.") for topic in topics}
                self._views = {name: _View(gui, f"Drawing {name}.") for name in world.cameras}

    def show_picture(self, topic: str, colour: NDArray[np.uint8] | None, caption: str) -> None:
        """Show a topic's newest picture, or with None only say why there is none."""
        self._topics[topic].show(colour, caption)

    def draw(self, moment: Moment) -> None:
        """Draw the twin's cameras, unless that was done too recently, or for the same pose."""
        started_s, qpos = time.monotonic(), moment.configuration.qpos
        if started_s < self._due_s or np.array_equal(qpos, self._drawn) or not self._views:
            return
        moment.configuration.apply(self._world.data)
        try:
            for name, view in self._views.items():
                colour = self._world.cameras[name].capture().colour
                view.show(colour, f"{name}, as the twin sees it. This picture is synthetic.")
        except DvidiaError as error:
            for view in self._views.values():
                view.show(None, f"{error}.")
            self._views.clear()
        cost_s = time.monotonic() - started_s
        is_first = not len(self._drawn)  # That one also loads the meshes.
        self._drawn = qpos
        self._due_s = started_s + max(MIN_PERIOD_S, 0.0 if is_first else cost_s / CORE_SHARE)


class _View:
    def __init__(self, gui: viser.GuiApi, caption: str) -> None:
        self._image = gui.add_image(_BLANK, format="jpeg", visible=False)
        self._caption = gui.add_html(str(macros().note(caption)))

    def show(self, colour: NDArray[np.uint8] | None, caption: str) -> None:
        if colour is not None:
            self._image.image = colour
        self._image.visible = colour is not None
        self._caption.content = str(macros().note(caption))
