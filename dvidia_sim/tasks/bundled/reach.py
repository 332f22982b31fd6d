"""Bring the TCP to a point."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dvidia_sim import Task, TaskState

Floats = NDArray[np.float64]
TOLERANCE_M, RANGE_M = 0.005, 0.085
NEAR_M = 0.04  # Networks learn best from numbers near 1, so the way is also given in this unit.


class Reach(Task):
    name, scene = "reach-v1", "table"
    goal = "Bring the TCP within 5 mm of a point."
    duration_s, axes = 3.0, ("x", "y", "z")
    action_scale = 0.2  # A learner's steps must be no larger than the tolerance.

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        self.goal_m = state.tcp_m() + random.uniform(-RANGE_M, RANGE_M, 3)

    def observe(self, sensed: dict[str, Floats]) -> dict[str, Floats]:
        kept = ("time_s", "joint_position_rad", "joint_velocity_rad_s", "tcp_position_m")
        way_m = self.goal_m - sensed["tcp_position_m"]
        way = {"tcp_to_goal_m": way_m, "tcp_to_goal_scaled": way_m / NEAR_M}
        return {name: sensed[name] for name in kept} | way

    def remaining_m(self, state: TaskState) -> float:
        return float(np.linalg.norm(self.goal_m - state.tcp_m()))

    def reward(self, state: TaskState, progress_m: float) -> float:
        return progress_m / 0.01

    def is_success(self, state: TaskState) -> bool:
        return self.remaining_m(state) < TOLERANCE_M

    def looks_done(self, observation: dict[str, Floats]) -> bool:
        return bool(np.linalg.norm(observation["tcp_to_goal_m"]) < TOLERANCE_M / 2)

    def teacher(self) -> Callable[[dict[str, Floats]], Floats]:
        return lambda observation: np.append((40 * observation["tcp_to_goal_m"]).clip(-1, 1), -1)
