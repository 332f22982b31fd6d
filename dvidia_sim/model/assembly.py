"""The MuJoCo model of a world. It holds the links; the kernel holds the rotors."""

from collections.abc import Mapping
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.config import inertia_matrix
from dvidia_sim.model import robotiq
from dvidia_sim.model.end_effector import add_end_effector
from dvidia_sim.model.scenes import SceneEdit, add_scene
from dvidia_sim.model.shapes import BASE, add_shapes, with_fixtures_once
from dvidia_sim.model.specs import adopt_solver_options, attach, placed, principal_axes, subtree_end
from dvidia_sim.profile.schema import Load, Profile

_WATER_KG_M3 = 1000.0
_JOINT_TYPES = {"hinge": mujoco.mjtJoint.mjJNT_HINGE, "slide": mujoco.mjtJoint.mjJNT_SLIDE}


def plant_spec(
    profile: Profile,
    scene: str | Path | None = None,
    *,
    visual: bool = False,
    own_jaws: bool = False,
) -> mujoco.MjSpec:
    """Return one robot and its scene. With `own_jaws`, the 2F-85 keeps Menagerie's actuator."""
    return world_spec({"": profile}, scene, visual=visual, own_jaws=own_jaws)


def world_spec(
    profiles: Mapping[str, Profile],
    scene: str | Path | None = None,
    *,
    visual: bool = False,
    own_jaws: bool = False,
    world_T_scene: Floats | None = None,
    edit_scene: SceneEdit | None = None,
) -> mujoco.MjSpec:
    """Return the robots and their scene. The first robot's profile sets the step and gravity."""
    profiles = with_fixtures_once(profiles)
    robots = {name: _robot_spec(each, visual, own_jaws) for name, each in profiles.items()}
    first = next(iter(profiles.values()))
    spec = robots.get("") or _attached(robots, first)
    if scene is not None:
        add_scene(spec, scene, first.collision, world_T_scene, edit_scene)
    return spec


def prefix_of(name: str) -> str:
    """Return what stands before a robot's names in MuJoCo."""
    return f"{name}/" if name else ""


def gravity_world_m_s2(profile: Profile) -> Floats:
    return np.asarray(
        poses.rotation_of(profile.world_T_base).apply(profile.mount.gravity_base_m_s2)
    )


def stiffen_joint_limits(model: mujoco.MjModel, dofs: slice, profile: Profile) -> None:
    """Size each limit for the rotor as well as the link.

    MuJoCo makes a limit as stiff as the inertia that it knows of, and it does not know the rotors.
    A last wrist's limit would then yield to a few N·m.
    """
    inertia_kgm2 = 1 / model.dof_invweight0[dofs] + profile.motor.inertia_kgm2
    model.dof_invweight0[dofs] = 1 / inertia_kgm2


def inertia_of(load: Load) -> Floats:
    if load.inertia_kgm2 is not None:
        return inertia_matrix(load.inertia_kgm2)
    radius_m = np.cbrt(3 * load.mass_kg / (4 * np.pi * _WATER_KG_M3))
    return np.asarray(0.4 * load.mass_kg * radius_m**2 * np.eye(3))


def carried(
    model: mujoco.MjModel, data: mujoco.MjData, prefix: str = ""
) -> tuple[float, Floats, Floats]:
    """Return the mass, centre and inertia of all that is on the flange, in `tool0`."""
    tool0 = data.body(f"{prefix}tool0")
    bodies = np.arange(tool0.id + 1, subtree_end(model, tool0.id))
    if not model.body_mass[bodies].any():
        return 0.0, np.zeros(3), np.zeros((3, 3))
    world_R_tool0, mass_kg = tool0.xmat.reshape(3, 3), model.body_mass[bodies]
    centres_m = (data.xipos[bodies] - tool0.xpos) @ world_R_tool0
    com_m = np.average(centres_m, axis=0, weights=mass_kg)
    axes = world_R_tool0.T @ data.ximat[bodies].reshape(-1, 3, 3)
    own_kgm2 = np.einsum("bij,bj,bkj->ik", axes, model.body_inertia[bodies], axes)
    spread_kgm2 = (mass_kg * (centres_m - com_m).T) @ (centres_m - com_m)
    return mass_kg.sum(), com_m, own_kgm2 + np.trace(spread_kgm2) * np.eye(3) - spread_kgm2


def _empty_spec(profile: Profile) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname = profile.name
    spec.compiler.degree = False
    spec.compiler.usethread = False  # Each of its threads would keep the memory that it used.
    spec.option.timestep = profile.step_s
    spec.option.gravity = gravity_world_m_s2(profile)
    # A silent reset would turn a diverging run into plausible numbers.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    return spec


def _attached(robots: Mapping[str, mujoco.MjSpec], first: Profile) -> mujoco.MjSpec:
    spec = _empty_spec(first)
    spec.modelname = " and ".join(robots)
    for robot in robots.values():
        adopt_solver_options(spec, robot)
    for name, robot in robots.items():
        attach(spec, robot, prefix_of(name), frame=spec.worldbody.add_frame())
    robotiq.let_grippers_meet(spec, [*map(prefix_of, robots)])
    return spec


def _robot_spec(profile: Profile, visual: bool, own_jaws: bool) -> mujoco.MjSpec:
    """Return a robot at its place in the world, with sites `base`, `tool0` and `tcp`."""
    spec, arm = _empty_spec(profile), profile.arm
    _add_links(spec, profile)
    tool0 = spec.body(arm.tool_link).add_body(name="tool0", **placed(arm.link_T_tool0))
    # A push acts at a body's centre of mass, which MuJoCo misplaces if the body has no mass.
    tool0.explicitinertial, tool0.ipos = True, np.zeros(3)
    add_shapes(spec, profile, visual)
    spec.body(BASE).add_site(name="base", group=4)
    tool0.add_site(name="tool0", group=4)
    tool0.add_site(name="tcp", group=4, **placed(profile.tool0_T_tcp))
    sensor = mujoco.mjtSensor
    for kind in (sensor.mjSENS_FORCE, sensor.mjSENS_TORQUE, sensor.mjSENS_GYRO):
        name = kind.name.replace("mjSENS", "wrist").lower()
        spec.add_sensor(name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="tool0")

    for name, load in (("tool", profile.tool), ("payload", profile.payload)):
        if load.mass_kg > 0:
            body = tool0.add_body(name=name)
            set_inertial(body, load.mass_kg, load.com_tool0_m, inertia_of(load))
    if profile.gripper.enabled:
        robotiq.add_gripper(spec, profile.gripper, actuated=own_jaws)
    if profile.end_effector:
        add_end_effector(spec, profile.end_effector)
    if not profile.collision.enabled:
        for geom in spec.geoms:
            if not (geom.name.startswith(robotiq.PREFIX) and "pad" in geom.name):
                geom.contype = geom.conaffinity = 0  # The pads must still stop each other.
    return spec


def _add_links(spec: mujoco.MjSpec, profile: Profile) -> None:
    arm, inertias_kgm2 = profile.arm, profile.arm.link_inertias_kgm2
    body = spec.worldbody.add_body(name=BASE, **placed(profile.world_T_base))
    for j, (link, joint) in enumerate(zip(arm.link_names, arm.joint_names, strict=True)):
        origin = poses.from_rpy(arm.origin_xyz_m[j], arm.origin_rpy_rad[j])
        body = body.add_body(name=link, **placed(origin))
        kind = _JOINT_TYPES[arm.joint_types[j]]
        body.add_joint(name=joint, type=kind, axis=(0, 0, 1), range=arm.range_rad[j] or (0, 0))
        set_inertial(body, arm.mass_kg[j], arm.com_m[j], inertias_kgm2[j])


def set_inertial(
    body: mujoco.MjsBody, mass_kg: float, com_m: ArrayLike, inertia_kgm2: Floats
) -> None:
    body.explicitinertial = True
    body.mass, body.ipos = mass_kg, com_m
    body.inertia, body.iquat = principal_axes(inertia_kgm2)
