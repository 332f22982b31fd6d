"""Building the world of one episode, from what its task and its ensemble draw."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_sim.model.scenes import PREFIX, move_fixture, scene_bodies
from dvidia_sim.model.specs import placed
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import Draw, Member
from dvidia_sim.tasks.actions import TICK_S
from dvidia_sim.tasks.task import Task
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
        poses = {name: np.array(pose, float) for name, pose in (object_poses or {}).items()}
        for name, pose in poses.items():
            if name not in (objects := cell.task.objects):
                raise ValueError(f"the task has no object {name}; {suggest(name, objects)}")
            if pose.shape != (7,) or not (np.isfinite(pose).all() and pose[3:].any()):
                raise ValueError(f"the pose of {name} must be x, y, z and a quaternion x, y, z, w")
        return cls(q_rad, poses)


def world_for(
    cell: TaskCell, task: Task, draw: Draw, group: Group | None, measured: Measured | None
) -> tuple[World, dict[str, float]]:
    """Return the world, and what the task drew. With no group, the scene is not varied."""
    drawn: dict[str, float] = {}

    def edit(scene: mujoco.MjSpec) -> None:
        top = [body.name for body in scene.worldbody.bodies]
        for name in task.objects:
            if name not in top:
                cause = f"has no body {name} in its <worldbody>"
                raise InputError(cell.robots.scene, cause, suggest(name, filter(None, top)))
        if group:
            random = np.random.default_rng([draw.seed, GROUPS.index(group)])
            values = cell.call(lambda: dict(task.vary_scene(scene, random, group) or {}))
            drawn.update(cell.call(lambda: {str(k): float(v) for k, v in values.items()}))
        for name, pose in measured.world_T_objects.items() if measured else ():
            body = scene.body(name)
            body.pos, body.quat = placed(pose).values()
            body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT

    late_s = TICK_S * draw.causes.get("delay_steps", 0)
    world = World(
        {name: _delayed(member, late_s) for name, member in draw.members.items()},
        cell.robots.scene,
        draw.seed,
        nominal={name: m.nominal for name, m in draw.members.items() if m.nominal},
        tf_prefixes=cell.robots.tf_prefixes,
        cameras=cell.robots.cameras,
        edit_scene=edit,
    )
    return world, drawn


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
    delay_s = np.add(member.profile.servoj.delay_s, late_s).clip(max=_MAX_DELAY_S)
    return changed(member.profile, servoj={"delay_s": delay_s.tolist()})
