"""MuJoCo's viewer."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing
from itertools import chain

import mujoco.viewer

from dvidia_sim.twin import Twin
from dvidia_sim.viewer.frames import Frame
from dvidia_sim.viewer.stage import Stage


class ViewerWindow:
    """Shows a twin that someone else steps. A drag on a body pushes the twin."""

    def __init__(self, twin: Twin, angles_deg: tuple[float, float] = (135, -20)) -> None:
        self._twin, self._stage = twin, Stage(twin)
        self._dragged = False
        self._stage.pose()
        self._threads = set(threading.enumerate())
        self._viewer = mujoco.viewer.launch_passive(
            self._stage.model, self._stage.data, show_left_ui=False, show_right_ui=False
        )
        self._threads = set(threading.enumerate()) - self._threads
        self._stage.aim(self._viewer.cam, *angles_deg)

    def show(self, frame: Frame) -> bool:
        """Returns whether the window is still open."""
        with self._viewer.lock():
            self._stage.pose()
            self._viewer.user_scn.ngeom = 0
            self._stage.add_ghost(self._viewer.user_scn, frame)
        self._viewer.sync()
        dragged, self._dragged = self._dragged, bool(self._stage.data.xfrc_applied.any())
        if dragged or self._dragged:
            self._twin.data.xfrc_applied[:] = self._stage.data.xfrc_applied
        return bool(self._viewer.is_running())

    def close(self) -> None:
        self._viewer.close()
        for thread in self._threads:  # Exiting under its feet would crash it.
            thread.join(5)


def watch(twin: Twin, frames: Iterable[Frame], angles_deg: tuple[float, float]) -> None:
    """Show the frames in real time, until they end or the window is closed."""
    frames = iter(frames)
    first = next(frames)
    with closing(ViewerWindow(twin, angles_deg)) as window:
        start_s = time.monotonic() - first.time_s
        for frame in chain([first], frames):
            time.sleep(max(start_s + frame.time_s - time.monotonic(), 0))
            if not window.show(frame):
                return
