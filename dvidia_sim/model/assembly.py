"""The MuJoCo model of a profile. It holds the links; the kernel holds the rotors.

The world frame is ur_description's `base_link`, and each body is the link of the same name.
"""

from pathlib import Path

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.config import inertia_matrix
from dvidia_hw.ur.joints import JOINTS, LINKS
from dvidia_sim.model.robotiq import add_gripper
from dvidia_sim.model.scenes import add_scene
from dvidia_sim.model.shapes import BASE, add_shapes
from dvidia_sim.model.specs import WORLD_T_BASE, placed, principal_axes
from dvidia_sim.profile.schema import Load, Profile

_WATER_KG_M3 = 1000.0


def plant_spec(
    profile: Profile,
    scene: str | Path | None = None,
    *,
    visual: bool = False,
    own_jaws: bool = False,
) -> mujoco.MjSpec:
    """The robot and its scene, with sites `base`, `tool0` and `tcp`.

    With `own_jaws`, the gripper keeps Menagerie's actuator.
    """
    spec = _links(profile)
    add_shapes(spec, profile, visual)
    spec.body(BASE).add_site(name="base", group=4)
    tool0 = spec.body(LINKS[-1]).add_body(name="tool0")
    tool0.add_site(name="tool0", group=4)
    tool0.add_site(name="tcp", group=4, **placed(profile.tool0_T_tcp))
    sensor = mujoco.mjtSensor
    for kind in (sensor.mjSENS_FORCE, sensor.mjSENS_TORQUE, sensor.mjSENS_GYRO):
        name = kind.name.replace("mjSENS", "wrist").lower()
        spec.add_sensor(name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="tool0")
    for name, load in (("tool", profile.tool), ("payload", profile.payload)):
        if load.mass_kg > 0:
            _set_inertial(
                tool0.add_body(name=name), load.mass_kg, load.com_tool0_m, inertia_of(load)
            )
    if profile.gripper.enabled:
        add_gripper(spec, profile.gripper, actuated=own_jaws)
    if not profile.collision.enabled:
        for geom in spec.geoms:
            if "pad" not in geom.name:  # Or the fingers would close through each other.
                geom.contype = geom.conaffinity = 0
    if scene is not None:
        add_scene(spec, scene, profile.collision)
    return spec


def stiffen_joint_limits(model: mujoco.MjModel, profile: Profile) -> None:
    """Size each limit for the rotor as well as the link.

    MuJoCo makes a limit as stiff as the inertia that it knows of, and it does not know the rotors.
    A last wrist's limit would then yield to a few N·m.
    """
    joints = slice(len(JOINTS))
    inertia_kgm2 = 1 / model.dof_invweight0[joints] + profile.motor.inertia_kgm2
    model.dof_invweight0[joints] = 1 / inertia_kgm2


def inertia_of(load: Load) -> Floats:
    if load.inertia_kgm2 is not None:
        return inertia_matrix(load.inertia_kgm2)
    radius_m = np.cbrt(3 * load.mass_kg / (4 * np.pi * _WATER_KG_M3))
    return np.asarray(0.4 * load.mass_kg * radius_m**2 * np.eye(3))


def carried(model: mujoco.MjModel, data: mujoco.MjData) -> tuple[float, Floats, Floats]:
    """The mass, centre and inertia of all that is on the flange, in `tool0`, as `data` poses it."""
    tool0 = data.body("tool0")
    bodies = np.flatnonzero(model.body_rootid == model.body_rootid[tool0.id])
    bodies = bodies[bodies > tool0.id]
    if not len(bodies):
        return 0.0, np.zeros(3), np.zeros((3, 3))
    world_R_tool0, mass_kg = tool0.xmat.reshape(3, 3), model.body_mass[bodies]
    centres_m = (data.xipos[bodies] - tool0.xpos) @ world_R_tool0
    com_m = np.average(centres_m, axis=0, weights=mass_kg)
    axes = world_R_tool0.T @ data.ximat[bodies].reshape(-1, 3, 3)
    own_kgm2 = np.einsum("bij,bj,bkj->ik", axes, model.body_inertia[bodies], axes)
    spread_kgm2 = (mass_kg * (centres_m - com_m).T) @ (centres_m - com_m)
    return mass_kg.sum(), com_m, own_kgm2 + np.trace(spread_kgm2) * np.eye(3) - spread_kgm2


def _links(profile: Profile) -> mujoco.MjSpec:
    spec, arm = mujoco.MjSpec(), profile.arm
    spec.modelname = profile.name
    spec.compiler.degree = False
    spec.compiler.usethread = False  # Each of its threads would keep the memory that it used.
    spec.option.timestep = profile.step_s
    spec.option.gravity = poses.rotation_of(WORLD_T_BASE).apply(profile.mount.gravity_base_m_s2)
    # A silent reset would turn a diverging run into plausible numbers.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET

    body = spec.worldbody.add_body(name=BASE, **placed(WORLD_T_BASE))
    for j, (link, joint) in enumerate(zip(LINKS, JOINTS, strict=True)):
        origin = poses.from_rpy(arm.origin_xyz_m[j], arm.origin_rpy_rad[j])
        body = body.add_body(name=link, **placed(origin))
        body.add_joint(name=joint, axis=(0, 0, 1), range=arm.range_rad[j] or (0, 0))
        _set_inertial(body, arm.mass_kg[j], arm.com_m[j], arm.link_inertias_kgm2[j])
    return spec


def _set_inertial(
    body: mujoco.MjsBody, mass_kg: float, com_m: tuple[float, ...], inertia_kgm2: Floats
) -> None:
    body.explicitinertial = True
    body.mass, body.ipos = mass_kg, com_m
    body.inertia, body.iquat = principal_axes(inertia_kgm2)
