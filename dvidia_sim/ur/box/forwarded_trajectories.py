"""Trajectories that the driver forwards, for the robot to interpolate."""

from collections.abc import Callable

import numpy as np

from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.controller.trajectory import Result, Trajectory
from dvidia_sim.ur.box.scripts import ExternalControl

MAX_POINTS = 100_000
POINT_TIMEOUT_S = 0.5
_SPLINE, _CUBIC, _QUINTIC = 51, 1, 2
_REPLIES = {Result.DONE: 0, Result.CANCELLED: 1, Result.FAILED: 2}


class Forwarding:
    def __init__(
        self, box: ControlBox, script: ExternalControl, reply: Callable[[int], None]
    ) -> None:
        self._box, self._script, self._reply = box, script, reply
        self._trajectory: Trajectory | None = None
        self._result: Result | None = None  # It is sent once no points are left to discard.
        self._to_discard, self._waited_s = 0, 0.0

    @property
    def awaits_points(self) -> bool:
        """Whether points are expected. Any that overtake their announcement must wait."""
        return self._to_discard > 0 or bool(self._trajectory and self._trajectory.awaited > 0)

    def begin(self, points: int) -> None:
        self._end(None)
        try:
            if not 0 <= points <= MAX_POINTS:
                raise Refusal(f"it has {points} points, and the limit is {MAX_POINTS}")
            self._trajectory = self._box.begin_trajectory(points)
        except Refusal as refusal:
            self._box.warn(f"Refused a trajectory: {refusal}.")
            self._to_discard, self._result = self._to_discard + max(points, 0), Result.FAILED

    def cancel(self) -> None:
        self._end(Result.CANCELLED)

    def leave(self) -> None:
        """Cancel any trajectory, because the driver has changed to another mode."""
        if self._trajectory:
            self.cancel()

    def add(self, point: list[int]) -> None:
        self._waited_s = 0.0
        if self._to_discard or not self._trajectory:
            self._to_discard = max(self._to_discard - 1, 0)
            return
        q, qd, qdd = np.reshape(point[:18], (3, 6)) / self._script.per_unit
        duration, order, kind = point[18:]
        if kind == _SPLINE and order in (_CUBIC, _QUINTIC):
            duration_s = duration / self._script.per_second
            self._trajectory.add(duration_s, q, qd, qdd if order == _QUINTIC else None)
        else:
            self._trajectory.awaited -= 1
            self._trajectory.fail("the twin takes only splines, and no movej, movel or the like")

    def after_cycle(self, elapsed_s: float, patience_s: float) -> None:
        self._waited_s = self._waited_s + elapsed_s if self.awaits_points else 0.0
        if self._waited_s > POINT_TIMEOUT_S + (0.0 if self._to_discard else patience_s):
            if self._trajectory and not self._to_discard:
                self._trajectory.fail(f"{self._trajectory.awaited} of its points never came")
                self._trajectory.awaited = 0
            self._to_discard, self._waited_s = 0, 0.0
        if (trajectory := self._trajectory) and trajectory.is_reportable():
            if trajectory.problem:
                self._box.warn(f"The trajectory failed: {trajectory.problem}.")
            self._end(trajectory.result)
        if self._result and not self._to_discard:
            if self._result in _REPLIES:  # Tool contact reports for itself.
                self._reply(_REPLIES[self._result])
            self._result = None

    def _end(self, result: Result | None) -> None:
        if self._trajectory:
            self._trajectory.result = self._trajectory.result or Result.CANCELLED
            self._to_discard += max(self._trajectory.awaited, 0)
        self._trajectory, self._result = None, result
