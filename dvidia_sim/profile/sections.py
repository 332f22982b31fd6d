"""The sections of a profile that describe the mount, the tool, the sensors and safety."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from dvidia_core.arrays import Flags, Floats
from dvidia_core.config import (
    Fraction,
    Inertia,
    NonNegative,
    Number,
    PerJoint,
    Positive,
    Section,
    Text,
    Vector,
)
from dvidia_hw.robotiq.registers import knuckle_count
from dvidia_sim.description.shape import Shape
from dvidia_sim.profile.drive import (
    Curve,
    Delay,
    Effect,
)

WIDEST_GAP_M = 0.0854  # The widest that the 2F-85's linkage opens.

# The bounds catch values in millimetres, and keep a fit from putting a tiny mass far away.
Reach = Annotated[Number, Field(ge=-2, le=2)]
Offset = tuple[Reach, Reach, Reach]
Place = Annotated[Number, Field(ge=-50, le=50)]


def _as_xacro_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Path) else value


class Origin(Section):
    """Where a value came from.

    Attributes:
        origin: Whether it is from a datasheet or description, fitted to logs, or assumed.
        source: The document, the logs or the reasoning behind it.
        interval: A fit's 95 % interval for each number of the value. It is None for a number
            that the fit did not identify.
    """

    origin: Literal["datasheet", "fitted", "assumed"] = "assumed"
    source: str | None = None
    interval: tuple[tuple[Number, Number] | None, ...] | None = None


class Mount(Section):
    """Where the arm stands in the world.

    Attributes:
        gravity_base_m_s2: Gravity in `base`. A file that states `rpy_rad` need not state it.
        xyz_m, rpy_rad: The pose of the mount in the world. For a UR, the mount is `base_link`.
    """

    gravity_base_m_s2: Vector
    xyz_m: tuple[Place, Place, Place] = (0.0, 0.0, 0.0)
    rpy_rad: Vector = (0.0, 0.0, 0.0)


class Load(Section):
    """A rigid body that is fixed to the flange.

    Attributes:
        mass_kg, com_tool0_m: Its mass, and its centre of mass in `tool0`.
        inertia_kgm2: ixx, iyy, izz, ixy, ixz and iyz about that centre. None means a solid ball
            as dense as water.
    """

    mass_kg: NonNegative
    com_tool0_m: Offset
    inertia_kgm2: Inertia | None


class Tool(Load):
    """The load that is always on the flange, with its TCP and its shape.

    Attributes:
        tcp_xyz_m, tcp_rpy_rad: The pose of the tool centre point in `tool0`.
        mesh: A mesh in `tool0`, as an absolute path or a `package://` URI.
        mesh_scale: The mesh's unit in metres.
    """

    tcp_xyz_m: Offset
    tcp_rpy_rad: Vector
    mesh: Text | None = None
    mesh_scale: Positive = 1.0


class Sensor(Effect):
    """A sensor for each joint, or for each axis of the wrench. Switched off, it is exact.

    Attributes:
        gain, bias: The reading is the true value times the gain, plus the bias.
        delay_s, filter_s, interval_s: Its delay, its time constant and the time between updates.
        noise, resolution, saturation: The standard deviation, the step and the largest reading,
            in the signal's unit.
        dropout_share, dropout_s: The share of updates at which a dropout starts, and its length.
    """

    gain: PerJoint[Positive]
    bias: PerJoint[Number]
    delay_s: PerJoint[Delay]
    filter_s: PerJoint[NonNegative]
    interval_s: PerJoint[NonNegative]
    noise: PerJoint[NonNegative]
    resolution: PerJoint[NonNegative]
    saturation: PerJoint[Positive | None]
    dropout_share: PerJoint[Fraction]
    dropout_s: PerJoint[NonNegative]

    def true_value(self, reported: Floats) -> Floats:
        """Return the readings with the gain and the bias undone."""
        return np.asarray((reported - self.bias) / self.gain) if self.enabled else reported

    def is_smooth(self, seeded: bool) -> Flags:
        """Return which channels follow the true value at every step, and never hold a level."""
        limited = [limit is not None for limit in self.saturation]
        stepped = np.any([self.interval_s, limited], axis=0)
        stepped |= seeded & np.any([self.resolution, self.dropout_share], axis=0)
        return np.asarray(~(stepped & self.enabled))


class Gripper(Effect):
    """A Robotiq 2F-85.

    Attributes:
        mount_xyz_m, mount_rpy_rad: The pose of its coupling in `tool0`.
        delay_s: From a request to the start of its motion.
        speed_counts_s, force_n: The values at request bytes 0 and 255.
        curve, hysteresis_m: Points of position count and gap, and the play about them.
        stiffness_n_m, damping_ns_m: Of the drive, per metre of gap.
        pad_friction: The pads' coefficient of friction.
        detection_counts: How far short of the request a stall must be to count as an object.
        running_a, force_n_a: The current while it moves freely, and the force per ampere.
    """

    mount_xyz_m: Offset
    mount_rpy_rad: Vector
    delay_s: Annotated[NonNegative, Field(le=0.5)]
    speed_counts_s: tuple[Positive, Positive]
    force_n: tuple[Positive, Positive]
    curve: Curve
    hysteresis_m: Annotated[NonNegative, Field(le=0.005)]
    stiffness_n_m: Positive
    damping_ns_m: NonNegative
    pad_friction: Annotated[Positive, Field(le=5)]
    detection_counts: NonNegative
    running_a: NonNegative
    force_n_a: Positive

    @model_validator(mode="after")
    def _curve_fits_the_linkage(self) -> Self:
        counts, gap_m = np.transpose(self.curve)
        if counts[0] < 0 or counts[-1] > 255:
            raise ValueError("the curve's counts must be bytes, from 0 to 255")
        if np.any(np.diff(gap_m) >= 0) or gap_m[0] > WIDEST_GAP_M or gap_m[-1] < 0:
            raise ValueError(f"the curve's gaps must fall, from at most {WIDEST_GAP_M} m to 0")
        return self

    def gap_m(self, knuckle_rad: Floats) -> Floats:
        """Return the gap between the pads, midway between its opening and closing values."""
        counts, gap_m = np.transpose(self.curve)
        return np.asarray(np.interp(knuckle_count(knuckle_rad), counts, gap_m))


class EndEffector(Section):
    """A gripper or a hand from its own MJCF.

    Attributes:
        file: The MJCF's absolute path.
        xyz_m, rpy_rad: The pose of its root in `tool0`.
        touch_bodies: The bodies that sense touch. By default, the last body of each finger.
    """

    file: Text
    xyz_m: Offset = (0.0, 0.0, 0.0)
    rpy_rad: Vector = (0.0, 0.0, 0.0)
    touch_bodies: tuple[Text, ...] | None = None


class Description(Section):
    """The robot description that the profile was filled from, and the shapes that it gave.

    Attributes:
        file: A URDF, xacro or MJCF, as an absolute path or a `package://` URI.
        tf_prefix: What stands before the arm's names in that file.
        arguments: The values of a xacro's arguments.
        tip: The arm's last link, where the chain is ambiguous.
        gripper_prefix: What stands before the joint names of its 2F-85, if it has one.
        notices: A sentence for each thing that could not be converted.
        shapes: The shapes of the links, the tool and the fixtures.
    """

    file: Text
    tf_prefix: str = ""
    arguments: dict[str, Annotated[str, BeforeValidator(_as_xacro_text)]] = Field(default={})
    tip: Text | None = None
    gripper_prefix: str | None = None
    notices: tuple[str, ...] = ()
    shapes: tuple[Shape, ...] = ()


class TouchSensor(Effect):
    """The sensor in each fingertip, in N. Its keys are those of `Sensor`."""

    gain: Positive = 1.0
    bias: Number = 0.0
    delay_s: Delay = 0.0
    filter_s: NonNegative = 0.005
    interval_s: NonNegative = 0.0
    noise: NonNegative = 0.01
    resolution: NonNegative = 0.0
    saturation: Positive | None = None
    dropout_share: Fraction = 0.0
    dropout_s: NonNegative = 0.0


class Collision(Effect):
    """Contacts with the scene and the fixtures. Switched off, only the 2F-85's pads collide.

    Attributes:
        scene_friction: Unless it is None, it replaces their coefficient of friction.
        scene_time_s: Unless it is None, it replaces their contact time constant, MuJoCo's `solref`.
    """

    scene_friction: Annotated[Positive, Field(le=5)] | None
    scene_time_s: Annotated[Number, Field(ge=0.002, le=0.2)] | None


class Safety(Effect):
    """The limits that cause a protective stop. A replay has no such stops.

    Attributes:
        force_n: The largest force at the wrist sensor.
        torque_share: The largest torque beyond what the controller's model expects, as a share
            of the joint's limit.
        deviation_rad: The largest distance of a joint from its target.
    """

    force_n: Positive
    torque_share: Positive
    deviation_rad: Positive


class Residual(Section):
    """A learned correction of the reported current. sensors/correction.py defines its features."""

    place: Literal["observation"] = "observation"
    bound_a: PerJoint[Annotated[Positive, Field(le=2)]]
    weights: PerJoint[Annotated[tuple[Number, ...], Field(min_length=7, max_length=7)]]
