"""Rigid poses, as rows of x, y, z in metres and a unit quaternion x, y, z, w.

`a_T_b` is the pose of frame b in frame a, so `compose(a_T_b, b_T_c)` is `a_T_c`.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats


def pose(xyz_m: ArrayLike, rotation: Rotation) -> Floats:
    """Return the pose with this position and orientation."""
    return np.concatenate([np.asarray(xyz_m, dtype=float), rotation.as_quat()], axis=-1)


def from_rpy(xyz_m: ArrayLike, rpy_rad: ArrayLike) -> Floats:
    """Return a pose from the form that URDF uses: roll, pitch and yaw about fixed axes."""
    return pose(xyz_m, Rotation.from_euler("xyz", rpy_rad))


@lru_cache(maxsize=64)
def matrices_from_rpy(rpy_rad: tuple[tuple[float, float, float], ...]) -> Floats:
    """Return a rotation matrix for each row. The result is shared, so do not write to it."""
    return np.asarray(Rotation.from_euler("xyz", rpy_rad).as_matrix())


def from_rotvec(xyz_rotvec: Floats) -> Floats:
    """Return a pose from a position followed by a rotation vector."""
    return pose(xyz_rotvec[..., :3], Rotation.from_rotvec(xyz_rotvec[..., 3:]))


def to_rotvec(a_T_b: Floats) -> Floats:
    """Return a pose's position followed by its rotation vector."""
    return np.concatenate([a_T_b[..., :3], rotation_of(a_T_b).as_rotvec()], axis=-1)


def rotation_of(a_T_b: Floats) -> Rotation:
    return Rotation.from_quat(a_T_b[..., 3:])


def compose(a_T_b: Floats, b_T_c: Floats) -> Floats:
    """Return `a_T_c`."""
    a_R_b = rotation_of(a_T_b)
    return pose(a_T_b[..., :3] + a_R_b.apply(b_T_c[..., :3]), a_R_b * rotation_of(b_T_c))


def invert(a_T_b: Floats) -> Floats:
    """Return `b_T_a`."""
    b_R_a = rotation_of(a_T_b).inv()
    return pose(-b_R_a.apply(a_T_b[..., :3]), b_R_a)


def distance_m(a_T_b: Floats, a_T_c: Floats) -> Floats:
    """Return the distance between the origins of b and c."""
    return np.asarray(np.linalg.norm(a_T_b[..., :3] - a_T_c[..., :3], axis=-1))


def geodesic_rad(a_T_b: Floats, a_T_c: Floats) -> Floats:
    """Return the angle of the shortest rotation from b to c, in [0, pi]."""
    return np.asarray((rotation_of(a_T_b).inv() * rotation_of(a_T_c)).magnitude())
