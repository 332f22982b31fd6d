"""Put a shoe into its slot. The shoes are rigid, and nothing about them deforms."""

from typing import Any, ClassVar, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_sim import Task, TaskState

Floats = NDArray[np.float64]
# No shoe is in two groups.
SHOES = {"training": range(60), "development": range(60, 80), "confirmation": range(80, 120)}
MARGIN_M = 0.012  # of the slot, on each side of the sole
GRASP_M = np.array([-0.01, 0.0, 0.072])  # in the shoe's frame
CORNERS = np.array([[1, 1, -1], [1, -1, -1], [-1, 1, -1], [-1, -1, -1]])
MAX_TWIST = np.array([0.5, 0.5, 0.5, 1.0])  # what an action of 1 means
OPEN, CLOSED, UP = -1.0, 1.0, np.array([0, 0, 1, 0])


class Shoe(NamedTuple):
    length_m: float
    width_m: float
    height_m: float
    mass_kg: float
    friction: float

    @classmethod
    def numbered(cls, number: int) -> "Shoe":
        lowest, highest = (0.22, 0.078, 0.09, 0.2, 0.5), (0.30, 0.102, 0.11, 0.55, 1.0)
        return cls(*np.random.default_rng([17, number]).uniform(lowest, highest))


DRAWN = Shoe(0.26, 0.09, 0.1, 0.35, 0.7)  # as the scene's file has it


class Place(Task):
    name, scene = "place-v1", "shoe_slot"
    goal = "Put the shoe into its slot, and let go of it."
    duration_s, hold_s, rate_hz = 10.0, 0.2, 10
    axes, objects = ("x", "y", "z", "rz"), ("shoe", "slot")
    cameras: ClassVar[dict[str, Any]] = {
        "front": {
            "link": "world",
            "xyz_m": (0.98, 0.0, 0.52),
            "rpy_rad": (-2.36, 0.0, 1.5708),
            "intrinsics": {"width": 96, "height": 96, "fx": 100, "fy": 100, "cx": 47.5, "cy": 47.5},
            "plain": True,
        }
    }

    def vary_scene(
        self, scene: mujoco.MjSpec, random: np.random.Generator, group: str
    ) -> dict[str, float]:
        number = int(random.choice(SHOES[group]))
        shoe, self.source_group = Shoe.numbered(number), f"shoe_{number}"
        scale = np.divide(shoe, DRAWN)
        for geom in scene.body("shoe").geoms:
            geom.size, geom.pos = scale[:3] * geom.size, scale[:3] * geom.pos
            geom.mass, geom.friction[0] = scale[3] * geom.mass, shoe.friction
        scene.geom("slot").size[:2] = scene.geom("sole").size[:2] + MARGIN_M
        drawn = {f"shoe_{key}": value for key, value in shoe._asdict().items()}
        for name in self.objects:
            x_m, y_m, yaw_rad = random.uniform(-1, 1, 3) * (0.06, 0.035, 0.4)
            scene.body(name).pos[:2] += x_m, y_m
            scene.body(name).quat = np.cos(yaw_rad / 2), 0, 0, np.sin(yaw_rad / 2)
            drawn |= {f"{name}_x_m": x_m, f"{name}_y_m": y_m, f"{name}_yaw_rad": yaw_rad}
        return drawn

    def observe(self, sensed: dict[str, Floats]) -> dict[str, Floats]:
        shoe_m, shoe = sensed["shoe_position_m"], sensed["shoe_rotation"]
        # The fingers close along the TCP's x, so its y is to lie along the shoe.
        tool, toe, slot = -sensed["tcp_rotation"][:, 1], shoe[:, 0], sensed["slot_rotation"][:, 0]
        return sensed | {
            "tcp_to_grasp_m": shoe_m + shoe @ GRASP_M - sensed["tcp_position_m"],
            "tcp_to_grasp_rad": _turn_rad(tool, toe),
            "shoe_to_slot_m": sensed["slot_position_m"] - shoe_m,
            "shoe_to_slot_rad": _turn_rad(toe, slot),
        }

    def remaining_m(self, state: TaskState) -> float:
        grasp_m = state.position_m("shoe") + state.rotation("shoe") @ GRASP_M
        to_slot_m = state.position_m("slot") - state.position_m("shoe")
        return float(np.linalg.norm(grasp_m - state.tcp_m()) + np.linalg.norm(to_slot_m))

    def is_success(self, state: TaskState) -> bool:
        """The shoe is released and at rest, with its whole sole on the table inside the slot."""
        sole, slot = (state.world.model.geom(f"scene/{name}") for name in ("sole", "slot"))
        corners_m = (sole.pos + CORNERS * sole.size) @ state.rotation("shoe").T
        corners_m += state.position_m("shoe") - state.position_m("slot")
        is_inside = (abs(corners_m @ state.rotation("slot")) <= (*slot.size[:2], 0.002)).all()
        return bool(is_inside and state.is_at_rest("shoe") and not state.is_touched("shoe"))

    def looks_done(self, observation: dict[str, Floats]) -> bool:
        *aside_m, height_m = observation["shoe_to_slot_m"] @ observation["slot_rotation"]
        swung_m = abs(observation["shoe_to_slot_rad"]) * (DRAWN.width_m, DRAWN.length_m) / 2
        is_inside = (np.abs(aside_m) + swung_m < MARGIN_M).all() and abs(height_m) < MARGIN_M
        return bool(is_inside and observation["gripper_position_rad"][0] < 0.1)

    def teacher(self) -> "Teacher":
        return Teacher()


class Teacher:
    """Steers by the sensed poses, so that it recovers when it is disturbed."""

    def __init__(self) -> None:
        self._grasped_s: float | None = None
        self._has_let_go = False

    def __call__(self, observation: dict[str, Floats]) -> Floats:
        time_s = observation["time_s"][0]
        if self._has_let_go:
            is_open = observation["gripper_position_rad"][0] < 0.05
            return np.array([0, 0, 0.1 * is_open, 0, OPEN])
        if self._grasped_s is None:
            way = np.r_[observation["tcp_to_grasp_m"], observation["tcp_to_grasp_rad"]]
            if _aside_m(way) < 0.008 and way[2] > -0.008:
                self._grasped_s = time_s
                return _steer(way, CLOSED)
            return _steer(_from_above(way, 0.09), OPEN)
        if time_s < self._grasped_s + 0.45:
            return np.array([0, 0, 0, 0, CLOSED])
        way = np.r_[observation["shoe_to_slot_m"], observation["shoe_to_slot_rad"]]
        if _aside_m(way) < 0.006 and way[2] > -0.008:
            self._has_let_go = True
            return np.array([0, 0, 0, 0, OPEN])
        if way[2] > -0.01 and _aside_m(way) > 0.03:  # Lift it before carrying it.
            way[[0, 1, 3]] *= 0.1
        way = _from_above(way, 0.05)
        way[2] = max(way[2] + 0.003, way[2] / 3)  # The poses come late, so it comes down slowly.
        return _steer(way, CLOSED)


def _turn_rad(start: Floats, end: Floats) -> Floats:
    """Return the angle about z from one direction to another."""
    return np.array([np.angle(complex(*end[:2]) * complex(*start[:2]).conjugate())])


def _aside_m(way: Floats) -> float:
    return float(np.hypot(*way[:2]) + 0.1 * abs(way[3]))


def _from_above(way: Floats, clearance_m: float) -> Floats:
    """Raise the goal for as long as the way to it leads sideways."""
    return np.asarray(way + UP * np.clip(4 * (_aside_m(way) - 0.005), 0, clearance_m))


def _steer(way: Floats, grip: float) -> Floats:
    twist = (3.5 * way).clip((-0.25, -0.25, -0.25, -0.8), (0.25, 0.25, 0.25, 0.8))
    return np.append(twist / MAX_TWIST, grip)
