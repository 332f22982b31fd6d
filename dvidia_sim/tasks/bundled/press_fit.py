"""Pick up a square peg, and press it into a socket that is 0.2 mm narrower."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_sim import PoseSensor, Task, TaskState

Floats = NDArray[np.float64]
GRASP_M, TIP_M = np.array([0, 0, 0.025]), np.array([0, 0, -0.04])  # in the peg's frame
SEAT_M, RIM_M = np.array([0, 0, 0.02]), 0.035  # in the fixture's frame, and above the seat
MAX_M_S = 0.5  # what an action of 1 means
OPEN, CLOSED = -1.0, 1.0


class PressFit(Task):
    name, scene = "press_fit-v1", "press_fit"
    goal = "Press the peg into its socket, until its tip is within 1.5 mm of the seat."
    duration_s, rate_hz, axes = 12.0, 10, ("x", "y", "z")
    objects, fixture = ("peg", "fixture"), "seat"
    pose_sensor = PoseSensor(noise_m=0.0002, noise_rad=0.002, bias_m=0.0002, bias_rad=0.002)

    def vary_scene(
        self, scene: mujoco.MjSpec, random: np.random.Generator, group: str
    ) -> dict[str, float]:
        drawn: dict[str, float] = {}
        for name in self.objects:
            x_m, y_m = random.uniform(-0.04, 0.04, 2)
            scene.body(name).pos[:2] += x_m, y_m
            drawn |= {f"{name}_at_x_m": x_m, f"{name}_at_y_m": y_m}
        return drawn

    def observe(self, sensed: dict[str, Floats]) -> dict[str, Floats]:
        peg_m, peg = sensed["peg_position_m"], sensed["peg_rotation"]
        seat_m = sensed["fixture_position_m"] + sensed["fixture_rotation"] @ SEAT_M
        return sensed | {
            "tcp_to_grasp_m": peg_m + peg @ GRASP_M - sensed["tcp_position_m"],
            "tip_to_seat_m": seat_m - (peg_m + peg @ TIP_M),
        }

    def remaining_m(self, state: TaskState) -> float:
        grasp_m = state.position_m("peg") + state.rotation("peg") @ GRASP_M
        return float(np.linalg.norm(grasp_m - state.tcp_m())) + _depth_m(state)

    def is_success(self, state: TaskState) -> bool:
        return _depth_m(state) < 0.0015

    def looks_done(self, observation: dict[str, Floats]) -> bool:
        *aside_m, height_m = abs(observation["tip_to_seat_m"])
        return bool(np.hypot(*aside_m) < 0.003 and height_m < 0.0012)

    def teacher(self) -> "Teacher":
        return Teacher()


class Teacher:
    """Steers by the sensed poses, and presses slowly."""

    def __init__(self, pressing_m_s: float = 0.02, aligned_m: float = 0.001) -> None:
        self._pressing_m_s, self._aligned_m = pressing_m_s, aligned_m
        self._grasped_s: float | None = None

    def __call__(self, observation: dict[str, Floats]) -> Floats:
        time_s = observation["time_s"][0]
        if self._grasped_s is None:
            way_m = observation["tcp_to_grasp_m"].copy()
            if np.linalg.norm(way_m) < 0.005:
                self._grasped_s = time_s
                return _steer(way_m, CLOSED)
            way_m[2] += np.clip(2 * (np.hypot(*way_m[:2]) - 0.004), 0, 0.05)
            return _steer(way_m, OPEN)
        if time_s < self._grasped_s + 0.75:
            return np.array([0, 0, 0, CLOSED])
        way_m = observation["tip_to_seat_m"].copy()
        aside_m, height_m = np.hypot(*way_m[:2]), -way_m[2]
        if aside_m < 0.01 and height_m < RIM_M - 0.003:  # The socket guides it now.
            return np.append(np.r_[0.5 * way_m[:2], -self._pressing(height_m)] / MAX_M_S, CLOSED)
        way_m[2] += RIM_M - 0.006 + np.clip(3 * (aside_m - self._aligned_m), 0, 0.02)
        if height_m < RIM_M and aside_m > 0.01:  # Lift it over the rim first.
            way_m[:2] *= 0.1
        return _steer(way_m, CLOSED)

    def _pressing(self, height_m: float) -> float:
        return self._pressing_m_s * min(height_m / 0.015, 1)  # The poses come late, so it slows.


def _depth_m(state: TaskState) -> float:
    return float(np.linalg.norm(state.position_m("peg_tip") - state.position_m("seat")))


def _steer(way_m: Floats, grip: float) -> Floats:
    return np.append((3.5 * way_m).clip(-0.25, 0.25) / MAX_M_S, grip)
