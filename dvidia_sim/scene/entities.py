"""The robots and objects of a running world, by name, and the changes that a trial makes."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError, suggest
from dvidia_sim.model.edits import SceneEdits, Spawned, carry_over, compiled_with, scene_roots
from dvidia_sim.model.geoms import BASE
from dvidia_sim.model.scenes import PREFIX, adapt_to_robots
from dvidia_sim.model.specs import placed, pose_of
from dvidia_sim.scene.resources import archived
from dvidia_sim.world import World

Kind = Literal["robot", "free", "fixed"]
LONE_ROBOT, MAX_SPAWNED = "robot", 100
MAX_DISTANCE_M, MAX_SPEED = 50.0, 50.0  # The speed is in m/s or rad/s.
MAX_OVERLAP_M = 0.005  # with a robot. More could make the simulation diverge.


class NoSuchEntity(DvidiaError):
    """No entity has that name."""


class BadName(DvidiaError):
    """An entity cannot have that name."""


class BadPose(DvidiaError):
    """An entity cannot have that pose."""


class EntityState(NamedTuple):
    """The pose of an entity's origin. Its rates are linear, then angular, in the world's axes."""

    world_T_entity: Floats
    twist: Floats
    acceleration: Floats


class Entities:
    """Each robot, and each body that hangs from a scene's world. One thread at a time may edit.

    `lock` keeps the world from stepping. It is not held while a new model is compiled, and it is
    held for `on_edit`.
    """

    def __init__(
        self,
        world: World,
        lock: AbstractContextManager[object] | None = None,
        on_edit: Callable[[], None] = lambda: None,
    ) -> None:
        self._world, self._lock, self._on_edit = world, lock or nullcontext(), on_edit
        self._spec = world._source.spec()  # The scene's file may change while the world runs.

    @property
    def names(self) -> list[str]:
        return list(self._bodies())

    def kind(self, name: str) -> Kind:
        if self._body(name) not in scene_roots(self._world.model).values():
            return "robot"
        return "fixed" if self._free_joint(name) is None else "free"

    def state(self, name: str) -> EntityState:
        """Return its true state. A robot's is that of its mount."""
        body, model, data = self._body(name), self._world.model, self._world.data
        if self.kind(name) == "robot":
            mount = self._world.profiles["" if name not in self._world.robots else name].mount
            return EntityState(poses.from_rpy(mount.xyz_m, mount.rpy_rad), np.zeros(6), np.zeros(6))
        with self._lock:
            if (joint := self._free_joint(name)) is None:
                return EntityState(pose_of(data.body(body)), np.zeros(6), np.zeros(6))
            qpos, dofs = data.qpos[model.jnt_qposadr[joint] :][:7].copy(), model.jnt_dofadr[joint]
            rates = np.array([data.qvel[dofs:][:6], data.qacc[dofs:][:6]])
        world_T_entity = qpos[[0, 1, 2, 4, 5, 6, 3]]
        rates[:, 3:] = poses.rotation_of(world_T_entity).apply(rates[:, 3:])
        return EntityState(world_T_entity, *rates)

    def spheres(self, name: str) -> tuple[Floats, Floats]:
        """Return the centres and radii of spheres that enclose its shapes."""
        model, data = self._world.model, self._world.data
        is_own = model.body_rootid[model.geom_bodyid] == self._body(name)
        with self._lock:
            return data.geom_xpos[is_own], model.geom_rbound[is_own]

    def place(self, name: str, world_T_entity: Floats, twist: Floats) -> None:
        """Move an object at once.

        Raises:
            DvidiaError: It cannot be put there, or cannot move like that.
        """
        model, data, kind = self._world.model, self._world.data, self.kind(name)
        xyz_m, wxyz = placed(pose := checked_pose(world_T_entity)).values()
        if kind == "robot":
            raise DvidiaError("a robot stays where its profile or description mounts it")
        if not (abs(twist) <= (MAX_SPEED if kind == "free" else 0)).all():
            raise DvidiaError(
                f"only a free object has a twist, of up to {MAX_SPEED:g} m/s and rad/s"
            )
        joint, mocap = self._free_joint(name), model.body_mocapid[self._body(name)]
        if joint is not None:
            qpos, qvel = data.qpos[model.jnt_qposadr[joint] :], data.qvel[model.jnt_dofadr[joint] :]
            turning_rad_s = poses.rotation_of(pose).inv().apply(twist[3:])
            places = qpos[:3], qpos[3:7], qvel[:3], qvel[3:6]
            self._write(name, places, (xyz_m, wxyz, twist[:3], turning_rad_s))
        elif mocap >= 0:
            self._write(name, (data.mocap_pos[mocap], data.mocap_quat[mocap]), (xyz_m, wxyz))
        else:
            edits = self._world._edits
            self._edit(replace(edits, moved={**edits.moved, name: pose}), arriving=name)

    def spawn(self, name: str, model: mujoco.MjSpec, world_T_entity: Floats) -> None:
        """Add a model from `read_object`. A reset of the world puts it back at this pose."""
        edits, own = self._world._edits, model.copy()
        if not re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII) or name in self.names:
            raise BadName(
                "a name must be new, start with a letter, and have up to 60 letters, digits and _"
            )
        if len(edits.spawned) >= MAX_SPAWNED:
            raise DvidiaError(f"{MAX_SPAWNED} objects have been spawned already")
        adapt_to_robots(own, next(iter(self._world.profiles.values())).collision)
        spawned = Spawned(archived(own), checked_pose(world_T_entity))
        self._edit(replace(edits, spawned={**edits.spawned, name: spawned}), arriving=name)

    def delete(self, name: str) -> None:
        if self.kind(name) == "robot":
            raise DvidiaError("a robot cannot be deleted")
        edits = self._world._edits
        spawned = {key: each for key, each in edits.spawned.items() if key != name}
        deleted = edits.deleted if name in edits.spawned else edits.deleted | {name}
        moved = {key: each for key, each in edits.moved.items() if key != name}
        self._edit(SceneEdits(spawned, deleted, moved))

    def restore(self, *, state: bool, spawned: bool) -> None:
        """With `state`, bring back what was deleted or moved. With `spawned`, remove that."""
        edits = self._world._edits
        deleted = frozenset() if state else edits.deleted
        # One that has the name of an object which comes back must go too.
        gone = edits.spawned.keys() if spawned else edits.spawned.keys() & edits.deleted - deleted
        kept = {name: each for name, each in edits.spawned.items() if name not in gone}
        moved = {name: each for name, each in edits.moved.items() if not (state or name in gone)}
        if gone or deleted != edits.deleted or len(moved) != len(edits.moved):
            self._edit(SceneEdits(kept, deleted, moved))

    def _bodies(self) -> dict[str, int]:
        model, robots = self._world.model, self._world.robots
        own = {name or LONE_ROBOT: model.body(r.prefix + BASE).id for name, r in robots.items()}
        return own | scene_roots(model)

    def _body(self, name: str) -> int:
        if name not in (bodies := self._bodies()):
            raise NoSuchEntity(f"there is no entity {name[:60]!r}; {suggest(name[:60], bodies)}")
        return bodies[name]

    def _free_joint(self, name: str) -> int | None:
        model = self._world.model
        joint = int(model.body_jntadr[self._body(name)])
        return joint if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE else None

    def _write(self, name: str, places: Sequence[Floats], values: Sequence[Floats]) -> None:
        """Write to views of the world's data, unless that puts the entity into a robot."""
        with self._lock:
            before = [place.copy() for place in places]
            for attempt in (values, before):
                for place, value in zip(places, attempt, strict=True):
                    place[:] = value
                mujoco.mj_fwdPosition(self._world.model, self._world.data)
                if attempt is values and not _is_in_a_robot(self._world.data, name):
                    return
        raise BadPose(f"{name} would be inside a robot")

    def _edit(self, edits: SceneEdits, arriving: str | None = None) -> None:
        try:
            data = mujoco.MjData(compiled_with(self._spec.copy(), edits))
        except ValueError as error:
            raise DvidiaError(f"MuJoCo refuses the changed scene ({str(error)[:240]})") from None
        with self._lock:
            carry_over(self._world.data, data)
            if arriving and _is_in_a_robot(data, arriving):
                raise BadPose(f"{arriving} would be inside a robot")
            self._world._use(data, edits)
            self._on_edit()


def _is_in_a_robot(data: mujoco.MjData, name: str) -> bool:
    model, own = data.model, data.model.body(PREFIX + name).id
    deep = data.contact.geom[data.contact.dist < -MAX_OVERLAP_M]
    pairs = model.body_rootid[model.geom_bodyid[deep]].tolist()
    return any(own in pair and model.body(min(pair)).name.endswith(BASE) for pair in pairs)


def checked_pose(pose: Floats) -> Floats:
    """Return the pose with a unit quaternion, or raise `BadPose`."""
    norm = np.linalg.norm(pose[3:])
    if not (abs(norm - 1) < 0.01 and (abs(pose[:3]) <= MAX_DISTANCE_M).all()):
        raise BadPose(f"a pose needs a unit quaternion, and a place within {MAX_DISTANCE_M:g} m")
    return np.concatenate([pose[:3], pose[3:] / norm])
