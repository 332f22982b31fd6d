"""The MuJoCo model of a profile. It holds the links; the kernel holds the rotors.

The world frame is ur_description's `base_link`, and each body is the link of the same name.
"""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import poses
from dvidia_hw.robot.arm import Arm, inertia_matrix
from dvidia_hw.robot.joints import JOINTS, LINKS
from dvidia_sim.profile.schema import Load, Profile

WORLD_T_BASE = poses.from_rpy((0, 0, 0), (0, 0, np.pi))
_WATER_KG_M3 = 1000.0


def arm_spec(profile: Profile) -> mujoco.MjSpec:
    """The links, the tool and the payload, with sites `base`, `tool0` and `tcp`."""
    spec = mujoco.MjSpec()
    spec.modelname = profile.name
    spec.compiler.degree = False
    spec.option.timestep = profile.step_s
    spec.option.gravity = poses.rotation_of(WORLD_T_BASE).apply(profile.mount.gravity_base_m_s2)
    # A silent reset would turn a diverging run into plausible numbers.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET

    base = spec.worldbody.add_body(name="base_link_inertia", **placed(WORLD_T_BASE))
    base.add_site(name="base")
    tool0 = _add_links(base, profile.arm).add_body(name="tool0")
    tool0.add_site(name="tool0")
    tool0.add_site(name="tcp", **placed(profile.tool0_T_tcp))
    _add_load(tool0, "tool", profile.tool)
    _add_load(tool0, "payload", profile.payload)
    return spec


def placed(parent_T_child: Floats) -> dict[str, Floats]:
    """A pose as MjSpec's `pos` and scalar-first `quat`."""
    return {"pos": parent_T_child[:3], "quat": np.roll(parent_T_child[3:], 1)}


def _add_links(body: mujoco.MjsBody, arm: Arm) -> mujoco.MjsBody:
    for j, (link, joint) in enumerate(zip(LINKS, JOINTS, strict=True)):
        origin = poses.from_rpy(arm.origin_xyz_m[j], arm.origin_rpy_rad[j])
        body = body.add_body(name=link, **placed(origin))
        body.add_joint(name=joint, axis=(0, 0, 1), range=arm.range_rad[j] or (0, 0))
        link_R_inertia = Rotation.from_euler("xyz", arm.inertia_rpy_rad[j]).as_matrix()
        inertia = link_R_inertia @ inertia_matrix(arm.inertia_kgm2[j]) @ link_R_inertia.T
        _set_inertial(body, arm.mass_kg[j], arm.com_m[j], inertia)
    return body


def _add_load(tool0: mujoco.MjsBody, name: str, load: Load) -> None:
    if load.mass_kg == 0:
        return
    if load.inertia_kgm2 is None:
        radius_m = np.cbrt(3 * load.mass_kg / (4 * np.pi * _WATER_KG_M3))
        inertia = 0.4 * load.mass_kg * radius_m**2 * np.eye(3)
    else:
        inertia = inertia_matrix(load.inertia_kgm2)
    _set_inertial(tool0.add_body(name=name), load.mass_kg, load.com_tool0_m, inertia)


def _set_inertial(
    body: mujoco.MjsBody, mass_kg: float, com_m: tuple[float, ...], inertia_kgm2: Floats
) -> None:
    moments, axes = np.linalg.eigh(inertia_kgm2)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    # A flat plate lies on the triangle inequality, which rounding must not break.
    moments[2] = min(moments[2], moments[0] + moments[1])
    body.explicitinertial = True
    body.mass, body.ipos, body.inertia = mass_kg, com_m, moments
    body.iquat = Rotation.from_matrix(axes).as_quat(scalar_first=True)
