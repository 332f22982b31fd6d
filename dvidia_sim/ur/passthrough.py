"""The handshake by which the passthrough controller hands over a trajectory, a point a cycle."""

import numpy as np

from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.controller.trajectory import Result, Trajectory
from dvidia_sim.ros2_control.system import System

IDLE, READY, POINT_WRITTEN, ALL_WRITTEN, MOVING, DONE, NEW = range(7)


class Passthrough:
    def __init__(self, system: System, box: ControlBox) -> None:
        self._system, self._box = system, box
        self._trajectory: Trajectory | None = None
        self._last_s = 0.0

    def exchange(self) -> None:
        system, trajectory = self._system, self._trajectory
        state, aborted = system.commands["transfer"][0], system.commands["abort"][0] == 1
        if state in (IDLE, DONE) or (aborted and state != NEW):
            self.cancel()
            if state not in (IDLE, DONE):
                self._finish(failed=False)
        elif state == NEW:
            self._begin()
        elif trajectory is None:
            self._finish(failed=True)
        elif state == POINT_WRITTEN:
            self._add_point(trajectory)
        elif state == ALL_WRITTEN:
            system.write_back("transfer", MOVING)
        elif state == MOVING and trajectory.is_reportable() and trajectory.result != Result.TOUCHED:
            if trajectory.problem:
                self._box.warn(f"The trajectory failed: {trajectory.problem}.")
            self._finish(failed=trajectory.result != Result.DONE)

    def cancel(self) -> None:
        if self._trajectory and not self._trajectory.result:
            self._trajectory.result = Result.CANCELLED
        self._trajectory = None

    def _begin(self) -> None:
        self._last_s = 0.0
        try:
            self._trajectory = self._box.begin_trajectory(int(self._system.commands["points"][0]))
        except Refusal as refusal:  # The controller hears of a failure only after its first point.
            self._box.warn(f"Refused a trajectory: {refusal}.")
            self._trajectory = Trajectory(np.zeros((2, 6)), 0, ())
            self._trajectory.fail("")
        self._system.write_back("abort", 0)
        self._system.write_back("transfer", READY)

    def _add_point(self, trajectory: Trajectory) -> None:
        commands = self._system.commands
        qd, qdd = (commands[f"point_{rate}"] for rate in ("velocity", "acceleration"))
        rates = (None if np.isnan(rate[0]) else rate for rate in (qd, qdd))
        time_s = commands["point_time"][0]
        trajectory.add(time_s - self._last_s, commands["point"], *rates)
        self._last_s = time_s
        self._system.write_back("transfer", READY)

    def _finish(self, *, failed: bool) -> None:
        self._trajectory = None
        self._system.write_back("abort", failed)
        self._system.write_back("transfer", DONE)
