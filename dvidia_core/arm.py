"""An arm's layout: its joints, geometry, inertia and limits."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ModelWrapValidatorHandler, model_validator

from dvidia_core import poses
from dvidia_core.arrays import Flags, Floats
from dvidia_core.config import (
    Inertia,
    Number,
    PerJoint,
    Positive,
    Range,
    Section,
    Text,
    Vector,
    inertia_matrix,
    joint_count,
)

MAX_JOINTS = 64
Name = Annotated[str, Field(min_length=1, max_length=100)]


class Arm(Section):
    """A chain of hinge and slide joints. Its joint names size everything else.

    Each joint's origin is in the link before it, and the first in `base`. Every axis is +z.
    For a slide joint, a value that is named in rad or N·m is in m or N.
    """

    model: str
    joint_names: Annotated[tuple[Name, ...], Field(min_length=1, max_length=MAX_JOINTS)]
    joint_types: PerJoint[Literal["hinge", "slide"]]
    link_names: PerJoint[Name]  # The link that each joint moves.
    base_rpy_rad: Vector  # The orientation of `base` on its mount.
    tool_link: Name  # It carries `tool0`. Any later joint, such as a jaw, does not move the tool.
    tool0_xyz_m: Vector
    tool0_rpy_rad: Vector
    control_period_s: Annotated[Positive, Field(ge=0.002, le=0.1)]  # between commands
    effort: Literal["current", "torque"]  # Which of the two its driver reports.
    has_wrench_sensor: bool
    origin_xyz_m: PerJoint[Vector]
    origin_rpy_rad: PerJoint[Vector]
    calibration_hash: Text | None = None  # The driver's name for those origins.
    mass_kg: PerJoint[Annotated[Positive, Field(ge=1e-3)]]
    com_m: PerJoint[Vector]
    inertia_rpy_rad: PerJoint[Vector]
    inertia_kgm2: PerJoint[Inertia]
    max_effort_nm: PerJoint[Positive]
    max_velocity_rad_s: PerJoint[Positive]
    range_rad: PerJoint[Range | None]  # None for a continuous joint
    home_rad: PerJoint[Number]

    @model_validator(mode="wrap")
    @classmethod
    def _sized_by_its_joints(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        names = values.get("joint_names") if isinstance(values, dict) else None
        if not isinstance(names, list | tuple):
            return validate(values)
        with joint_count(len(names)):
            return validate(values)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for key in ("joint_names", "link_names"):
            if len(set(getattr(self, key))) < self.joint_count:
                raise ValueError(f"{key} holds a name twice")
        if self.tool_link not in self.link_names:
            raise ValueError(f"tool_link must be one of {', '.join(self.link_names)}")
        return self

    @property
    def joint_count(self) -> int:
        return len(self.joint_names)

    @property
    def is_slide(self) -> Flags:
        return np.array([kind == "slide" for kind in self.joint_types])

    @property
    def tool_link_index(self) -> int:
        return self.link_names.index(self.tool_link)

    @property
    def link_T_tool0(self) -> Floats:
        return poses.from_rpy(self.tool0_xyz_m, self.tool0_rpy_rad)

    @property
    def parent_R_joints(self) -> Floats:
        return poses.matrices_from_rpy(self.origin_rpy_rad).copy()

    @property
    def link_inertias_kgm2(self) -> Floats:
        """Each link's inertia about its centre of mass, in the link's axes."""
        link_R_inertia = poses.matrices_from_rpy(self.inertia_rpy_rad)
        inertias = [inertia_matrix(entries) for entries in self.inertia_kgm2]
        return np.asarray(link_R_inertia @ inertias @ link_R_inertia.transpose(0, 2, 1))
