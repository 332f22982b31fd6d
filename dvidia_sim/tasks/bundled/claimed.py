"""The tasks `reach`, `press_fit` and `place`, in which the policy says when it is done.

Their objects always start in the same place, and the policy is told where by the scene's drawing.
"""

import math
from pathlib import Path

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.model.scenes import PREFIX
from dvidia_sim.robot import Robot
from dvidia_sim.tasks.state import TaskState
from dvidia_sim.tasks.task import Observation, Task

_TASKS = Path(__file__).parents[1]


class _Claimed(Task):
    rate_hz, frame, claims, duration_s = 100, "base", True, 20.0
    guards, playbook = _TASKS / "guards.yaml", _TASKS / "playbook.yaml"
    part: str | None = None  # the free body that it moves
    sites: tuple[str, ...] = ()
    object_m: Floats  # where the TCP should grasp, in `base`
    goal_m: Floats  # where it should end

    @property
    def names(self) -> tuple[str, ...]:
        """What its scene must have."""
        return *filter(None, [self.part]), *self.sites

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        robot, kinds = _robot(state), mujoco.mjtObj
        if self.part and not robot.profile.gripper.enabled:
            cause = f"has no gripper, which {self.name} needs"
            raise InputError(robot.profile.name, cause, "set gripper.enabled, as ur5e_2f85 does")
        parts = [("body", kinds.mjOBJ_BODY, self.part)] if self.part else []
        for word, kind, name in [*parts, *(("site", kinds.mjOBJ_SITE, s) for s in self.sites)]:
            if mujoco.mj_name2id(robot.model, kind, PREFIX + name) < 0:
                remedy = f"name it as the bundled scene {self.scene} does, or write your own task"
                raise InputError(robot.scene, f"has no {word} {name}", remedy)

    def observe(self, sensed: Observation) -> Observation:
        return sensed | {"object_m": self.object_m.copy(), "goal_m": self.goal_m.copy()}


class Reach(_Claimed):
    name, scene, duration_s = "reach", "table", 6.0
    goal = "The TCP is within 2 mm of a point up to 0.15 m from where it starts."

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        profile = _robot(state).profile
        home_m = profile.base_T_tcp(np.array([profile.arm.home_rad]))[0, :3]
        self.object_m = self.goal_m = home_m + random.uniform(-0.085, 0.085, 3)

    def remaining_m(self, state: TaskState) -> float:
        return _length(_robot(state).in_base(state.tcp_m()) - self.goal_m)

    def is_success(self, state: TaskState) -> bool:
        return self.remaining_m(state) < 0.002


class PressFit(_Claimed):
    name, scene, part, sites, fixture = "press_fit", "press_fit", "peg", ("peg_tip", "seat"), "seat"
    goal = "The peg's tip is within 1.5 mm of its seat."
    drills = ("bundled",)
    _GRASP_M = (0, 0, 0.065)  # above the tip

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        super().reset(state, random)
        self.object_m, self.goal_m = (_in_base(state, name) + self._GRASP_M for name in self.sites)

    def remaining_m(self, state: TaskState) -> float:
        return _length(state.position_m("peg_tip") - state.position_m("seat"))

    def is_success(self, state: TaskState) -> bool:
        return self.remaining_m(state) < 0.0015


class Place(_Claimed):
    name, scene, part, sites, fixture = "place", "shoe", "shoe", ("shoe_grasp", "slot"), "slot"
    goal = "The shoe stands free, within 10 mm and 0.1 rad of its slot."

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        super().reset(state, random)
        self.object_m = _in_base(state, "shoe_grasp")
        self.goal_m = self.object_m + (_in_base(state, "slot") - _in_base(state, "shoe"))

    def remaining_m(self, state: TaskState) -> float:
        return _length(state.position_m("slot") - state.position_m("shoe"))

    def is_success(self, state: TaskState) -> bool:
        is_straight = np.vdot(state.rotation("shoe"), state.rotation("slot")) > 1 + 2 * np.cos(0.1)
        is_free = (_robot(state).truth().grip_n or 0.0) < 1.0
        return bool(self.remaining_m(state) < 0.01 and is_straight and is_free)


def _length(vector: Floats) -> float:
    return math.sqrt(vector.dot(vector))


def _robot(state: TaskState) -> Robot:
    return next(iter(state.world.robots.values()))


def _in_base(state: TaskState, name: str) -> Floats:
    return _robot(state).in_base(state.position_m(name))
