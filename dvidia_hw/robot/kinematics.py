"""Forward kinematics."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import poses
from dvidia_hw.robot.arm import Arm


def base_T_tool0(arm: Arm, q_rad: Floats) -> Floats:
    """The flange's pose in the controller's `base` frame, for each row of joint angles."""
    return base_T_tool(arm, q_rad, np.array([0.0, 0, 0, 0, 0, 0, 1]))


def base_T_tool(arm: Arm, q_rad: Floats, tool0_T_tool: Floats) -> Floats:
    """The pose of something that is fixed to the flange."""
    origin_m = np.zeros((len(q_rad), 3))
    base_R_link = np.eye(3)
    for xyz_m, parent_R_joint, q in zip(
        arm.origin_xyz_m, arm.parent_R_joints, q_rad.T, strict=True
    ):
        origin_m += base_R_link @ xyz_m
        base_R_link = base_R_link @ parent_R_joint @ _about_z(q)
    base_R_tool = base_R_link @ poses.rotation_of(tool0_T_tool).as_matrix()
    return poses.pose(origin_m + base_R_link @ tool0_T_tool[:3], Rotation.from_matrix(base_R_tool))


def _about_z(angle_rad: Floats) -> Floats:
    matrix = np.zeros((len(angle_rad), 3, 3))
    matrix[:, 0, 0] = matrix[:, 1, 1] = np.cos(angle_rad)
    matrix[:, 1, 0] = np.sin(angle_rad)
    matrix[:, 0, 1] = -matrix[:, 1, 0]
    matrix[:, 2, 2] = 1.0
    return matrix
