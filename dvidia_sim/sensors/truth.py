"""The solver's own values, kept apart from what the sensors report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_sim.model.robotiq import PREFIX
from dvidia_sim.model.specs import pose_of

if TYPE_CHECKING:
    from dvidia_sim.robot import Robot

_PADS = (f"{PREFIX}right_pad1", f"{PREFIX}left_pad1")


@dataclass(frozen=True)
class Truth:
    """The solver's values. Angles and poses are current, and forces are those of the last step."""

    link_rad: Floats
    link_rad_s: Floats
    rotor_rad: Floats
    rotor_rad_s: Floats
    gear_nm: Floats
    friction_nm: Floats
    winding_c: Floats
    housing_c: Floats
    base_T_tcp: Floats
    contact_n: float  # the largest outside force on a link, or on all that the flange carries
    touched_s: float  # for how long since the reset there has been any
    gap_m: float | None  # between the pads' inner faces, at the fingertips
    grip_n: float | None  # on each pad


def truth_of(robot: "Robot") -> Truth:
    model, data = robot.model, robot.data
    mujoco.mj_kinematics(model, data)
    joints, state, has_gripper = robot._states.copy(), robot._state, robot.profile.gripper.enabled
    world_T_tcp = pose_of(data.site(f"{robot.prefix}tcp"))
    return Truth(
        link_rad=data.qpos[robot.qpos].copy(),
        link_rad_s=data.qvel[robot.dofs].copy(),
        rotor_rad=joints["rotor_rad"],
        rotor_rad_s=joints["rotor_rad_s"],
        gear_nm=joints["gear_nm"],
        friction_nm=joints["friction_nm"] + joints["bristle_nm"],
        winding_c=joints["heat"]["winding_c"],
        housing_c=joints["heat"]["housing_c"],
        base_T_tcp=poses.compose(poses.invert(robot.world_T_base), world_T_tcp),
        contact_n=float(state["contact_n"]),
        touched_s=robot.touched_s,
        gap_m=pad_gap_m(model, data, robot.prefix) if has_gripper else None,
        grip_n=float(state["gripper"]["fingers"]["force_n"]) if has_gripper else None,
    )


def pad_gap_m(model: mujoco.MjModel, data: mujoco.MjData, prefix: str = "") -> float:
    """Return the distance between the middles of the pads' faces. It is negative in overlap."""
    right, left = (data.geom(prefix + name) for name in _PADS)
    outward = [pad.xmat.reshape(3, 3)[:, 1] for pad in (right, left)]
    across = outward[0] - outward[1]
    between_m = right.xpos - left.xpos - model.geom(right.id).size[1] * across
    return float(between_m @ across / np.linalg.norm(across))
