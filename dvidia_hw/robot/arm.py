"""An arm's geometry, inertia and limits, in the frames of ur_description."""

from functools import lru_cache
from typing import Annotated, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from scipy.spatial.transform import Rotation

from dvidia_hw.arrays import Floats
from dvidia_hw.robot.joints import JOINTS


class Section(BaseModel):
    """A validated, immutable part of a settings file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _one_per_joint(value: object) -> object:
    if not isinstance(value, list | tuple):
        return (value,) * len(JOINTS)
    if len(value) != len(JOINTS):
        raise ValueError(f"has {len(value)} values, but needs one per joint, or one for all six")
    return value


def inertia_matrix(entries: tuple[float, ...]) -> Floats:
    xx, yy, zz, xy, xz, yz = entries
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def _physical_inertia(entries: tuple[float, ...]) -> tuple[float, ...]:
    small, middle, large = np.linalg.eigvalsh(inertia_matrix(entries))
    if small <= 0 or small + middle < large * (1 - 1e-9):
        raise ValueError(
            "is no body's inertia: the principal moments must be positive, "
            "and any two must add up to the third or more"
        )
    return entries


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("must be [lower, upper]")
    return bounds


T = TypeVar("T")
PerJoint = Annotated[tuple[T, ...], BeforeValidator(_one_per_joint)]
# Strict, so that `true` and "1,5" are refused, not read as numbers.
Number = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]
Positive = Annotated[float, Field(strict=True, gt=0, le=1e9)]
NonNegative = Annotated[float, Field(strict=True, ge=0, le=1e9)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Text = Annotated[str, Field(min_length=1, max_length=2000)]
Vector = tuple[Number, Number, Number]
Inertia = Annotated[  # ixx, iyy, izz, ixy, ixz, iyz about the centre of mass
    tuple[Number, ...], Field(min_length=6, max_length=6), AfterValidator(_physical_inertia)
]
Range = Annotated[tuple[Number, Number], AfterValidator(_ordered)]


@lru_cache(maxsize=8)
def _matrices(rpy_rad: tuple[tuple[float, float, float], ...]) -> Floats:
    return np.asarray(Rotation.from_euler("xyz", rpy_rad).as_matrix())


class Arm(Section):
    """Each origin is relative to the link before, the first to `base`. Every axis is +z."""

    model: str
    has_wrench_sensor: bool
    origin_xyz_m: PerJoint[Vector]
    origin_rpy_rad: PerJoint[Vector]
    calibration_hash: Text | None = None  # UR's name for those origins
    mass_kg: PerJoint[Annotated[Positive, Field(ge=1e-3)]]
    com_m: PerJoint[Vector]
    inertia_rpy_rad: PerJoint[Vector]
    inertia_kgm2: PerJoint[Inertia]
    max_effort_nm: PerJoint[Positive]
    max_velocity_rad_s: PerJoint[Positive]
    range_rad: PerJoint[Range | None]  # None for a continuous joint
    home_rad: PerJoint[Number]

    @property
    def control_period_s(self) -> float:
        """How often its controller takes a command. Only a CB3 has no wrench sensor."""
        return 0.002 if self.has_wrench_sensor else 0.008

    @property
    def parent_R_joints(self) -> Floats:
        return _matrices(self.origin_rpy_rad).copy()

    @property
    def link_inertias_kgm2(self) -> Floats:
        """Each about its centre of mass, in its link's axes."""
        link_R_inertia = Rotation.from_euler("xyz", self.inertia_rpy_rad).as_matrix()
        inertias = [inertia_matrix(entries) for entries in self.inertia_kgm2]
        return np.asarray(link_R_inertia @ inertias @ link_R_inertia.transpose(0, 2, 1))
