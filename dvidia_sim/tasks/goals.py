"""The tasks: what each needs of its scene, and when it is truly done."""

from typing import ClassVar, NamedTuple

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_sim.model.scenes import PREFIX
from dvidia_sim.twin import Twin


class NominalPoses(NamedTuple):
    """Where things should be, as TCP positions in `base`. The cell may differ."""

    object_m: Floats
    goal_m: Floats


class Task:
    name: ClassVar[str]
    goal: ClassVar[str]
    scene: ClassVar[str]
    duration_s: ClassVar[float] = 20.0
    part: ClassVar[str | None] = None  # the free body that it moves
    sites: ClassVar[tuple[str, ...]] = ()  # The last marks the fixture.

    def check(self, twin: Twin) -> None:
        if self.part and not twin.profile.gripper.enabled:
            cause = f"has no gripper, which {self.name} needs"
            raise InputError(twin.profile.name, cause, "set gripper.enabled, as ur5e_2f85 does")
        kinds = mujoco.mjtObj
        parts = [("body", kinds.mjOBJ_BODY, self.part)] if self.part else []
        for word, kind, name in [*parts, *(("site", kinds.mjOBJ_SITE, s) for s in self.sites)]:
            if mujoco.mj_name2id(twin.model, kind, PREFIX + name) < 0:
                remedy = f"name it as the bundled scene {self.scene} does"
                raise InputError(twin.scene, f"has no {word} {name}", remedy)

    def nominal_poses(self, twin: Twin, random: np.random.Generator) -> NominalPoses:
        raise NotImplementedError

    def miss_m(self, twin: Twin, nominal_poses: NominalPoses) -> float:
        """Return how far the task is from done, by the solver's own values."""
        raise NotImplementedError

    def is_done(self, twin: Twin, nominal_poses: NominalPoses) -> bool:
        raise NotImplementedError


class Reach(Task):
    name, scene, duration_s = "reach", "table", 6.0
    goal = "The TCP is within 2 mm of a point up to 0.15 m from where it starts."

    def nominal_poses(self, twin: Twin, random: np.random.Generator) -> NominalPoses:
        home_m = twin.profile.base_T_tcp(np.array([twin.profile.arm.home_rad]))[0, :3]
        goal_m = home_m + random.uniform(-0.085, 0.085, 3)
        return NominalPoses(goal_m, goal_m)

    def miss_m(self, twin: Twin, nominal_poses: NominalPoses) -> float:
        return float(
            np.linalg.norm(twin.in_base(twin.data.site("tcp").xpos) - nominal_poses.goal_m)
        )

    def is_done(self, twin: Twin, nominal_poses: NominalPoses) -> bool:
        return self.miss_m(twin, nominal_poses) < 0.002


class PressFit(Task):
    name, scene, part, sites = "press_fit", "press_fit", "peg", ("peg_tip", "seat")
    goal = "The peg's tip is within 1.5 mm of its seat."
    _GRASP_M = (0, 0, 0.065)  # above the tip

    def nominal_poses(self, twin: Twin, random: np.random.Generator) -> NominalPoses:
        return NominalPoses(*(_site_m(twin, name) + self._GRASP_M for name in self.sites))

    def miss_m(self, twin: Twin, nominal_poses: NominalPoses) -> float:
        return float(np.linalg.norm(_site_m(twin, "peg_tip") - _site_m(twin, "seat")))

    def is_done(self, twin: Twin, nominal_poses: NominalPoses) -> bool:
        return self.miss_m(twin, nominal_poses) < 0.0015


class Place(Task):
    name, scene, part, sites = "place", "shoe", "shoe", ("shoe_grasp", "slot")
    goal = "The shoe stands free, within 10 mm and 0.1 rad of its slot."

    def nominal_poses(self, twin: Twin, random: np.random.Generator) -> NominalPoses:
        grasp_m = _site_m(twin, "shoe_grasp")
        return NominalPoses(grasp_m, grasp_m + self._to_go_m(twin))

    def miss_m(self, twin: Twin, nominal_poses: NominalPoses) -> float:
        return float(np.linalg.norm(self._to_go_m(twin)))

    def is_done(self, twin: Twin, nominal_poses: NominalPoses) -> bool:
        shoe, slot = twin.data.body(f"{PREFIX}shoe"), twin.data.site(f"{PREFIX}slot")
        is_straight = shoe.xmat @ slot.xmat > 1 + 2 * np.cos(0.1)
        is_free = (twin.truth().grip_n or 0.0) < 1.0
        return bool(self.miss_m(twin, nominal_poses) < 0.01 and is_straight and is_free)

    @staticmethod
    def _to_go_m(twin: Twin) -> Floats:
        shoe_m = twin.in_base(twin.data.body(f"{PREFIX}shoe").xpos)
        return np.asarray(_site_m(twin, "slot") - shoe_m)


TASKS = {task.name: task for task in (Reach(), PressFit(), Place())}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(name, "is not a task", suggest(name, TASKS))
    return TASKS[name]


def _site_m(twin: Twin, name: str) -> Floats:
    return twin.in_base(twin.data.site(PREFIX + name).xpos)
