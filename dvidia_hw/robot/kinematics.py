"""Forward kinematics."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dvidia_hw.arrays import Floats
from dvidia_hw.robot.arm import Arm


def base_T_tool0(arm: Arm, q_rad: Floats) -> Floats:
    """The flange's pose in the controller's `base` frame, for each row of joint angles."""
    return base_T_tool(arm, q_rad, np.array([0.0, 0, 0, 0, 0, 0, 1]))


def base_T_tool(arm: Arm, q_rad: Floats, tool0_T_tool: Floats) -> Floats:
    """The pose of something that is fixed to the flange."""
    # Time is the last axis, which NumPy is quickest along. The turn is kept in both forms.
    origin_m, base_R_link = np.zeros((3, len(q_rad))), np.eye(3)[..., None]
    xyzw = np.array([[0.0], [0], [0], [1]])
    halves = 0.5 * np.ascontiguousarray(q_rad.T)
    turns = _quaternions(arm.origin_rpy_rad)
    for xyz_m, parent_R_joint, turn, c, s in zip(
        arm.origin_xyz_m, arm.parent_R_joints, turns, np.cos(halves), np.sin(halves), strict=True
    ):
        origin_m += xyz_m @ base_R_link
        a, b, axis = (parent_R_joint.T @ base_R_link).swapaxes(0, 1)
        cos, sin = c * c - s * s, 2 * c * s
        base_R_link = np.stack(np.broadcast_arrays(cos * a + sin * b, cos * b - sin * a, axis), 1)
        xyzw = _times(turn) @ xyzw
        xyzw = c * xyzw + s * (_times((0, 0, 1, 0)) @ xyzw)
    xyzw = (_times(tool0_T_tool[3:]) @ xyzw).T
    largest = np.take_along_axis(xyzw, abs(xyzw).argmax(axis=1)[:, None], axis=1)
    return np.hstack([(origin_m + tool0_T_tool[:3] @ base_R_link).T, xyzw * np.sign(largest)])


@lru_cache(maxsize=64)
def _quaternions(rpy_rad: tuple[tuple[float, ...], ...]) -> Floats:
    return np.asarray(Rotation.from_euler("xyz", rpy_rad).as_quat())


def _times(xyzw: ArrayLike) -> Floats:
    """The matrix that multiplies a quaternion by this one, from the right."""
    x, y, z, w = np.asarray(xyzw, float)
    return np.array([[w, z, -y, x], [-z, w, x, y], [y, -x, w, z], [-x, -y, -z, w]])
