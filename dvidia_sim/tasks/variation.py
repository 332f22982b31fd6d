"""Building the world of one episode, from what its task and its ensemble draw."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.config import joint_count
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import validated
from dvidia_sim.model.membership import fitted_together
from dvidia_sim.model.pristine import Pristine, has_same_model
from dvidia_sim.model.scenes import PREFIX, move_fixture, scene_bodies
from dvidia_sim.model.specs import placed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import Draw, Member
from dvidia_sim.tasks.setpoints import TICK_S
from dvidia_sim.tasks.task import Task, defines
from dvidia_sim.tasks.task_cell import GROUPS, Group, TaskCell
from dvidia_sim.world import World

_MAX_DELAY_S = 0.1


class Measured(NamedTuple):
    """Where robots and objects are to start, such as where a live cell has them."""

    q_rad: Mapping[str, Floats]
    world_T_objects: Mapping[str, Floats]

    @classmethod
    def given(cls, cell: TaskCell, q_rad: Any, object_poses: Any) -> "Measured | None":
        """Return what a user gives. Raises `ValueError` for a pose that cannot be used."""
        if q_rad is None and not object_poses:
            return None
        if not isinstance(q_rad, Mapping):
            q_rad = {} if q_rad is None else {next(iter(cell.profiles)): q_rad}
        for name, angles in q_rad.items():  # Refuse them before the running episode is lost.
            if name not in cell.profiles:
                raise ValueError(f"there is no robot {name}; {suggest(name, cell.profiles)}")
            count = cell.profiles[name].arm.joint_count
            if np.shape(angles) != (count,) or not np.isfinite(angles).all():
                raise ValueError(f"q_rad must be {count} finite numbers")
        poses = {name: np.array(pose, float) for name, pose in (object_poses or {}).items()}
        for name, pose in poses.items():
            if name not in (objects := cell.task.objects):
                raise ValueError(f"the task has no object {name}; {suggest(name, objects)}")
            if pose.shape != (7,) or not (np.isfinite(pose).all() and pose[3:].any()):
                raise ValueError(f"the pose of {name} must be x, y, z and a quaternion x, y, z, w")
        return cls(q_rad, poses)


class Worlds:
    """Gives the episodes of one cell their worlds, one after the other.

    If neither the scene nor a robot's links differ from the last episode's, its world is renewed.
    """

    def __init__(self) -> None:
        self._world: World | None = None
        self._pristine: Pristine | None = None

    def world_for(
        self, cell: TaskCell, task: Task, draw: Draw, group: Group | None, measured: Measured | None
    ) -> tuple[World, dict[str, float]]:
        """Return the world, and what the task drew. With no group, the scene is not varied."""
        late_s = TICK_S * draw.causes.get("delay_steps", 0)
        profiles = {name: _delayed(member, late_s) for name, member in draw.members.items()}
        nominal = {name: m.nominal for name, m in draw.members.items() if m.nominal}
        world_T_objects = measured.world_T_objects if measured else {}
        is_as_in_file = not (world_T_objects or (group and defines(task, "vary_scene")))
        if is_as_in_file and self._renew(fitted_together(profiles), draw.seed, nominal):
            assert self._world
            return self._world, {}

        drawn: dict[str, float] = {}

        def edit(scene: mujoco.MjSpec) -> None:
            _check_objects(cell, task, scene)
            if group:
                random = np.random.default_rng([draw.seed, GROUPS.index(group)])
                values = cell.call(lambda: dict(task.vary_scene(scene, random, group) or {}))
                drawn.update(cell.call(lambda: {str(k): float(v) for k, v in values.items()}))
            for name, pose in world_T_objects.items():
                body = scene.body(name)
                body.pos, body.quat = placed(pose).values()
                body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT

        world = World(
            profiles,
            cell.robots.scene,
            draw.seed,
            nominal=nominal,
            tf_prefixes=cell.robots.tf_prefixes,
            cameras=cell.robots.cameras,
            edit_scene=edit,
        )
        self._world, self._pristine = world, Pristine(world.model) if is_as_in_file else None
        return world, drawn

    def _renew(self, profiles: dict[str, Profile], seed: int, nominal: dict[str, Profile]) -> bool:
        world, pristine = self._world, self._pristine
        if not (world and pristine and pristine.model is world.model):
            return False
        if not all(map(has_same_model, world.profiles.values(), profiles.values())):
            return False
        pristine.restore()
        world._renew(profiles, seed, nominal)
        return True


def _check_objects(cell: TaskCell, task: Task, scene: mujoco.MjSpec) -> None:
    top = [body.name for body in scene.worldbody.bodies]
    for name in task.objects:
        if name not in top:
            cause = f"has no body {name} in its <worldbody>"
            raise InputError(cell.robots.scene, cause, suggest(name, filter(None, top)))


def idle_causes(task: Task) -> tuple[str, ...]:
    """Return the causes of the cell that change nothing in this task."""
    if task.fixture:
        return ()
    return "fixture_x_m", "fixture_y_m", *(() if task.objects else ("friction_lot",))


def vary_cell(world: World, task: Task, causes: Mapping[str, float]) -> None:
    """Displace the fixture and scale the scene's friction, unknown to the task's drawing."""
    model, first = world.model, next(iter(world.robots.values()))
    if not (task.fixture or task.objects):
        return
    if task.fixture:
        site = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, PREFIX + task.fixture)
        if site < 0:
            raise InputError(
                world.scene, f"has no site {task.fixture}", "correct the task's fixture"
            )
        offset_base_m = np.array([causes.get(f"fixture_{axis}_m", 0.0) for axis in "xyz"])
        move_fixture(model, world.data, site, first._world_R_base @ offset_base_m)
    in_scene = scene_bodies(model, len(world.robots))[model.geom_bodyid]
    model.geom_friction[in_scene, 0] *= causes.get("friction_lot", 1.0)
    mujoco.mj_forward(model, world.data)


def _delayed(member: Member, late_s: float) -> Profile:
    if not late_s:
        return member.profile
    servoj = member.profile.servoj
    delay_s = tuple(min(each_s + late_s, _MAX_DELAY_S) for each_s in servoj.delay_s)
    with joint_count(len(delay_s)):
        later = validated(type(servoj), dict(servoj) | {"delay_s": delay_s}, "delay_steps")
    return member.profile.model_copy(update={"servoj": later})
