"""What a profile holds. Torques, angles and speeds are on the link side unless named `motor`."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import poses
from dvidia_hw.robot.arm import (
    Arm,
    Fraction,
    Inertia,
    NonNegative,
    Number,
    PerJoint,
    Positive,
    Section,
    Vector,
)
from dvidia_hw.robot.kinematics import base_T_tool0

SCHEMA = "dvidia.profile/v1"
LONGEST_DELAY_S = 0.1

Delay = Annotated[NonNegative, Field(le=LONGEST_DELAY_S)]
# Bounded to catch millimetres, and to keep a fit from hanging a gram on a long pole.
Reach = Annotated[Number, Field(ge=-2, le=2)]
Offset = tuple[Reach, Reach, Reach]


class Origin(Section):
    """Where a value came from."""

    origin: Literal["datasheet", "fitted", "assumed"] = "assumed"
    source: str | None = None


class Mount(Section):
    gravity_base_m_s2: Vector


class Load(Section):
    """A rigid body fixed to the flange."""

    mass_kg: NonNegative
    com_tool0_m: Offset
    inertia_kgm2: Inertia | None  # None for a solid ball as dense as water


class Tool(Load):
    tcp_xyz_m: Offset
    tcp_rpy_rad: Vector


class Motor(Section):
    gear_ratio: PerJoint[Positive]
    motor_inertia_kgm2: PerJoint[Positive]
    motor_torque_nm_a: PerJoint[Positive]
    max_current_a: PerJoint[Positive]

    @property
    def inertia_kgm2(self) -> Floats:
        return np.multiply(self.motor_inertia_kgm2, np.square(self.gear_ratio))

    @property
    def torque_nm_a(self) -> Floats:
        return np.multiply(self.motor_torque_nm_a, self.gear_ratio)


class Effect(Section):
    """A part of the plant that can be switched off alone."""

    enabled: bool = True


class Stiffness(Effect):
    """The gear's slope is k1 up to torque t1, k2 up to t2, and k3 beyond."""

    k1_nm_rad: PerJoint[Positive]
    k2_nm_rad: PerJoint[Positive]
    k3_nm_rad: PerJoint[Positive]
    t1_nm: PerJoint[Positive]
    t2_nm: PerJoint[Positive]
    damping_nms_rad: PerJoint[NonNegative]

    @model_validator(mode="after")
    def _zones_in_order(self) -> Self:
        if np.any(np.greater(self.t1_nm, self.t2_nm)):
            raise ValueError("t1_nm must not exceed t2_nm")
        if np.any(np.diff([self.k1_nm_rad, self.k2_nm_rad, self.k3_nm_rad], axis=0) < 0):
            raise ValueError("a gear stiffens under load, so k1 <= k2 <= k3")
        return self


class Friction(Effect):
    coulomb_nm: PerJoint[NonNegative]
    breakaway_ratio: PerJoint[Annotated[Number, Field(ge=1, le=10)]]
    stribeck_rad_s: PerJoint[Positive]
    stribeck_exponent: PerJoint[Annotated[Positive, Field(le=4)]]
    viscous_nms_rad: PerJoint[NonNegative]


class Servo(Section):
    delay_s: PerJoint[Delay]
    position_gain_1_s: PerJoint[NonNegative]
    velocity_gain_1_s: PerJoint[NonNegative]  # times the rotor's inertia gives N·m·s/rad
    integral_gain_1_s: PerJoint[NonNegative]
    current_lag_s: PerJoint[Delay]
    deadband_rad: PerJoint[NonNegative]
    standstill_share: PerJoint[Fraction]
    standstill_fade_s: PerJoint[Positive]


class Profile(Section):
    """Everything that defines one twin."""

    name: str
    step_s: Annotated[Positive, Field(ge=1e-5, le=0.004)]
    arm: Arm
    mount: Mount
    tool: Tool
    payload: Load
    motor: Motor
    stiffness: Stiffness
    friction: Friction
    servo: Servo
    origins: dict[str, Origin]  # by `section.key`

    @model_validator(mode="after")
    def _servo_fits_the_step(self) -> Self:
        if max(self.servo.velocity_gain_1_s) * self.step_s > 1:
            raise ValueError("servo.velocity_gain_1_s must not exceed 1 / step_s")
        return self

    @property
    def tool0_T_tcp(self) -> Floats:
        return poses.from_rpy(self.tool.tcp_xyz_m, self.tool.tcp_rpy_rad)

    def base_T_tcp(self, q_rad: Floats) -> Floats:
        """The pose that the controller would report for each row of joint angles."""
        return poses.compose(base_T_tool0(self.arm, q_rad), self.tool0_T_tcp)
