"""Forward kinematics."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_hw.arrays import Floats
from dvidia_hw.robot.arm import Arm


def base_T_tool0(arm: Arm, q_rad: Floats) -> Floats:
    """The flange's pose in the controller's `base` frame, for each row of joint angles."""
    return base_T_tool(arm, q_rad, np.array([0.0, 0, 0, 0, 0, 0, 1]))


def base_T_tool(arm: Arm, q_rad: Floats, tool0_T_tool: Floats) -> Floats:
    """The pose of something that is fixed to the flange."""
    # Time is the last axis, which NumPy is quickest along. The turn is kept in both forms.
    origin_m, columns = np.zeros((3, len(q_rad))), list(np.eye(3)[..., None])
    xyzw = np.array([[0.0], [0], [0], [1]])
    halves = 0.5 * np.ascontiguousarray(q_rad.T)
    turns = _quaternions(arm.origin_rpy_rad)
    for xyz_m, parent_R_joint, turn, c, s in zip(
        arm.origin_xyz_m, arm.parent_R_joints, turns, np.cos(halves), np.sin(halves), strict=True
    ):
        origin_m += _mix(xyz_m, columns)
        a, b, axis = (_mix(weights, columns) for weights in parent_R_joint.T)
        cos, sin = c * c - s * s, 2 * c * s
        columns = [cos * a + sin * b, cos * b - sin * a, axis]
        xyzw = _times(xyzw, turn)
        xyzw = c * xyzw + s * _times(xyzw, (0, 0, 1, 0))
    xyzw = _times(xyzw, tool0_T_tool[3:]).T
    largest = np.take_along_axis(xyzw, abs(xyzw).argmax(axis=1)[:, None], axis=1)
    return np.hstack([(origin_m + _mix(tool0_T_tool[:3], columns)).T, xyzw * np.sign(largest)])


@lru_cache(maxsize=64)
def _quaternions(rpy_rad: tuple[tuple[float, ...], ...]) -> Floats:
    return np.asarray(Rotation.from_euler("xyz", rpy_rad).as_quat())


def _mix(weights: Iterable[float], parts: Iterable[Floats]) -> Floats:
    """A weighted sum. Unlike BLAS's product, it rounds alike however many samples come at once."""
    terms = [weight * part for weight, part in zip(weights, parts, strict=True) if weight]
    return sum(terms[1:], terms[0]) if terms else np.zeros(1)


def _times(many_xyzw: Floats, one_xyzw: Iterable[float]) -> Floats:
    """The product of each column's quaternion with one more, on its right."""
    x, y, z, w = one_xyzw
    rows = (w, z, -y, x), (-z, w, x, y), (y, -x, w, z), (-x, -y, -z, w)
    return np.array([_mix(row, many_xyzw) for row in rows])
