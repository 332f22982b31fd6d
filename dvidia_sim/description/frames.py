"""Poses and inertias, as a description's reader needs them."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arrays import Floats

IDENTITY = np.array([0.0, 0, 0, 0, 0, 0, 1])
Triple = tuple[float, float, float]


def rounded(vector: ArrayLike) -> Triple:
    """Return a vector without the rounding noise that composing poses leaves in it."""
    x, y, z = (np.asarray(vector, float).round(12) + 0.0).tolist()
    return x, y, z


def xyz_rpy(a_T_b: Floats) -> tuple[Triple, Triple]:
    """Return a pose as URDF writes it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # In gimbal lock, any of the equivalent angles will do.
        return rounded(a_T_b[:3]), rounded(poses.rotation_of(a_T_b).as_euler("xyz"))


def relative(root_T_a: Floats, root_T_b: Floats) -> Floats:
    """Return `a_T_b`."""
    return poses.compose(poses.invert(root_T_a), root_T_b)


def z_along(axis: Floats) -> Floats:
    """Return the smallest rotation, as a pose, that turns +z to a unit vector."""
    normal = np.cross((0, 0, 1), axis)
    sine = np.linalg.norm(normal)
    direction = normal / sine if sine > 1e-12 else np.array([1.0, 0, 0])
    return poses.pose((0, 0, 0), Rotation.from_rotvec(np.arctan2(sine, axis[2]) * direction))


class Inertial(NamedTuple):
    """A body's mass, its centre of mass, and its inertia matrix about that centre."""

    mass_kg: float
    com_m: Floats
    inertia_kgm2: Floats

    def moved(self, new_T_old: Floats) -> "Inertial":
        """Return the same body, expressed in another frame."""
        R = poses.rotation_of(new_T_old).as_matrix()
        return Inertial(self.mass_kg, new_T_old[:3] + R @ self.com_m, R @ self.inertia_kgm2 @ R.T)

    @property
    def entries_kgm2(self) -> list[float]:
        """The inertia as ixx, iyy, izz, ixy, ixz and iyz."""
        entries = self.inertia_kgm2[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        return [float(f"{entry:.12g}") + 0.0 for entry in entries.round(18)]


NO_MASS = Inertial(0.0, np.zeros(3), np.zeros((3, 3)))


def lumped(bodies: Iterable[Inertial]) -> Inertial:
    """Return the one rigid body that several make, by the parallel axis theorem."""
    if not (bodies := [body for body in bodies if body.mass_kg > 0]):
        return NO_MASS
    mass_kg = sum(body.mass_kg for body in bodies)
    com_m = np.sum([body.mass_kg * body.com_m for body in bodies], axis=0) / mass_kg
    inertia_kgm2 = np.zeros((3, 3))
    for body in bodies:
        offset_m = body.com_m - com_m
        spread_m2 = offset_m @ offset_m * np.eye(3) - np.outer(offset_m, offset_m)
        inertia_kgm2 += body.inertia_kgm2 + body.mass_kg * spread_m2
    return Inertial(mass_kg, com_m, inertia_kgm2)
