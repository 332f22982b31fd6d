"""An arm's kinematics as a UR controller states them, and the driver's hash of those."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats

_PARALLEL_RAD = 1e-8  # ur_description's right angles have nine decimals.
_NOISE = 1e-11
_MULTIPLIER, _SEED, _WORD = 0xC6A4A7935BD1E995, 0xC70F6907, (1 << 64) - 1


class Parameters(NamedTuple):
    theta_rad: Floats
    d_m: Floats
    a_m: Floats
    alpha_rad: Floats

    @property
    def hash(self) -> str:
        """The hash that ur_calibration writes, and that the driver compares with the robot's."""
        text = "".join(f"{value:g}" for joint in zip(*self, strict=True) for value in joint)
        return f"calib_{_string_hash(text.encode())}"


def parameters_of(arm: Arm) -> Parameters:
    """Return the arm's parameters, if possible in the form that has its `calibration_hash`.

    A controller's angles may be whole turns from ours. And ur_calibration writes angles about
    moving axes where a URDF means fixed ones, which costs microradians and every digit of the hash.
    """
    plain = _from_axes(arm, arm.parent_R_joints)
    if arm.calibration_hash:
        moving = _from_axes(arm, Rotation.from_euler("XYZ", arm.origin_rpy_rad).as_matrix())
        for each, turns in product((plain, moving), product((0, 1, -1), repeat=3)):
            theta_rad = each.theta_rad + 2 * np.pi * np.array([0, *turns, 0, 0])
            if (stated := each._replace(theta_rad=theta_rad)).hash == arm.calibration_hash:
                return stated
    return plain


def _from_axes(arm: Arm, parent_R_joints: Floats) -> Parameters:
    """Derive the parameters from the common normals of the axes. The first is `base`'s z."""
    at_m, base_R_link, axes = np.zeros(3), np.eye(3), []
    for xyz_m, parent_R_joint in zip(arm.origin_xyz_m, parent_R_joints, strict=True):
        at_m, base_R_link = at_m + base_R_link @ xyz_m, base_R_link @ parent_R_joint
        axes.append((at_m, base_R_link[:, 2]))

    origin_m, x, z, rows, is_nominal = np.zeros(3), np.eye(3)[0], np.eye(3)[2], [], False
    for point_m, next_z in axes[1:]:
        normal, apart_m = np.cross(z, next_z), point_m - origin_m
        if np.linalg.norm(normal) < _PARALLEL_RAD:
            d_m, normal, is_nominal = 0.0, apart_m - (apart_m @ z) * z, True
        else:
            d_m = np.cross(apart_m, next_z) @ normal / (normal @ normal)
        next_x = np.copysign(1.0, normal @ x) * normal / np.linalg.norm(normal)
        rows.append((_turn(x, next_x, z), d_m, apart_m @ next_x, _turn(z, next_z, next_x)))
        origin_m, x, z = origin_m + d_m * z + rows[-1][2] * next_x, next_x, next_z
    rows.append((_turn(x, base_R_link[:, 0], z), (at_m - origin_m) @ z, 0.0, 0.0))
    values = np.transpose(rows)
    return Parameters(*np.where(abs(values) < (_PARALLEL_RAD if is_nominal else _NOISE), 0, values))


def _turn(start: Floats, end: Floats, about: Floats) -> float:
    return float(np.arctan2(np.cross(start, end) @ about, start @ end))


def _string_hash(text: bytes) -> int:
    """Return libstdc++'s hash of a string, which is the 64-bit MurmurHash2."""

    def mixed(word: int) -> int:
        word = word * _MULTIPLIER & _WORD
        return word ^ word >> 47

    value = _SEED ^ (len(text) * _MULTIPLIER & _WORD)
    for start in range(0, len(text), 8):
        word = int.from_bytes(part := text[start : start + 8], "little")
        value = (value ^ (mixed(word) * _MULTIPLIER if len(part) == 8 else word)) * _MULTIPLIER
        value &= _WORD
    return mixed(value ^ value >> 47)
