"""What a profile holds."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    field_validator,
    model_validator,
)

from dvidia_core import poses
from dvidia_core.arm import Arm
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
    joint_count,
)
from dvidia_core.kinematics import base_T_tool
from dvidia_core.traces.limit_check import Screen
from dvidia_core.traces.trace import Notice
from dvidia_hw.robotiq.registers import knuckle_count
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.layout import ur_layout
from dvidia_sim.description.meshes import mesh_sha256
from dvidia_sim.description.shape import Shape
from dvidia_sim.profile.drive import (
    Backlash,
    Curve,
    Delay,
    Effect,
    Friction,
    Harness,
    Heat,
    Hysteresis,
    Motor,
    Ripple,
    Servo,
    Servoj,
    Stiffness,
)
from dvidia_sim.profile.fit import Fit

SCHEMA, SCHEMA_V1 = "dvidia.profile/v2", "dvidia.profile/v1"
SENSORS = ("position_sensor", "velocity_sensor", "current_sensor", "wrench_sensor")
WRENCH_WIDTH = 6  # force, then torque
# The hashes of stored profiles depend on the order of their origins. With these keys, it is sorted.
_LATER_KEYS = (
    "arm.joint_names",
    "mount.xyz_m",
    "mount.rpy_rad",
    "tool.mesh",
    "servo.law",
    "touch_sensor.",
)
WIDEST_GAP_M = 0.0854  # that the 2F-85's linkage reaches

# Bounded to catch millimetres, and to keep a fit from hanging a gram on a long pole.
Reach = Annotated[Number, Field(ge=-2, le=2)]
Offset = tuple[Reach, Reach, Reach]
Place = Annotated[Number, Field(ge=-50, le=50)]


def _as_xacro_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Path) else value


class Origin(Section):
    """Where a value came from."""

    origin: Literal["datasheet", "fitted", "assumed"] = "assumed"
    source: str | None = None
    # Of a fit, 95 %, for each number of the value. None where that one was not identified.
    interval: tuple[tuple[Number, Number] | None, ...] | None = None


class Mount(Section):
    """Where the arm stands in the world. A file that turns it need not state gravity."""

    gravity_base_m_s2: Vector
    xyz_m: tuple[Place, Place, Place] = (0.0, 0.0, 0.0)
    rpy_rad: Vector = (0.0, 0.0, 0.0)


class Load(Section):
    """A rigid body fixed to the flange."""

    mass_kg: NonNegative
    com_tool0_m: Offset
    inertia_kgm2: Inertia | None  # None for a solid ball as dense as water


class Tool(Load):
    tcp_xyz_m: Offset
    tcp_rpy_rad: Vector
    mesh: Text | None = None  # Its shape in `tool0`: an absolute path, or a `package://` URI.
    mesh_scale: Positive = 1.0  # From the mesh's unit to metres.


class Sensor(Effect):
    """Six channels, each in its signal's unit. Switched off, it reports the true value."""

    gain: PerJoint[Positive]
    bias: PerJoint[Number]
    delay_s: PerJoint[Delay]
    filter_s: PerJoint[NonNegative]
    interval_s: PerJoint[NonNegative]
    noise: PerJoint[NonNegative]
    resolution: PerJoint[NonNegative]
    saturation: PerJoint[Positive | None]
    dropout_share: PerJoint[Fraction]  # of updates
    dropout_s: PerJoint[NonNegative]

    def true_value(self, reported: Floats) -> Floats:
        """As far as gain and bias go."""
        return np.asarray((reported - self.bias) / self.gain) if self.enabled else reported

    def is_smooth(self, seeded: bool) -> Flags:
        """Which channels follow the true value between steps, and do not stay at a level."""
        limited = [most is not None for most in self.saturation]
        stepped = np.any([self.interval_s, limited], axis=0)
        stepped |= seeded & np.any([self.resolution, self.dropout_share], axis=0)
        return np.asarray(~(stepped & self.enabled))


class Gripper(Effect):
    """A Robotiq 2F-85. Pairs are the values at request bytes 0 and 255."""

    mount_xyz_m: Offset
    mount_rpy_rad: Vector
    delay_s: Annotated[NonNegative, Field(le=0.5)]
    speed_counts_s: tuple[Positive, Positive]
    force_n: tuple[Positive, Positive]
    curve: Curve  # of count and gap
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
        """Between the pads' inner faces, midway between opening and closing."""
        counts, gap_m = np.transpose(self.curve)
        return np.asarray(np.interp(knuckle_count(knuckle_rad), counts, gap_m))


class EndEffector(Section):
    """A gripper or a hand from its own MJCF, fixed to `tool0`."""

    file: Text
    xyz_m: Offset = (0.0, 0.0, 0.0)
    rpy_rad: Vector = (0.0, 0.0, 0.0)
    touch_bodies: tuple[Text, ...] | None = None  # By default, the last body of each finger.


class Description(Section):
    """The robot description that the profile was filled from, and the shapes that it gave."""

    file: Text  # An absolute path, or a `package://` URI.
    tf_prefix: str = ""
    arguments: dict[str, Annotated[str, BeforeValidator(_as_xacro_text)]] = Field(default={})
    tip: Text | None = None
    gripper_prefix: str | None = None  # Of the joints of its 2F-85.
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
    """Where these are given, they replace the scene's own in all its contacts."""

    scene_friction: Annotated[Positive, Field(le=5)] | None
    scene_time_s: Annotated[Number, Field(ge=0.002, le=0.2)] | None  # MuJoCo's solref


class Safety(Effect):
    """What makes the controller stop protectively. A replay has no such stops."""

    force_n: Positive  # at the wrist sensor
    torque_share: Positive  # of a joint's largest, beyond what the controller's model expects
    deviation_rad: Positive  # from the target


class Residual(Section):
    """A learned correction. dvidia_sim/sensors/correction.py has its features."""

    place: Literal["observation"] = "observation"
    bound_a: PerJoint[Annotated[Positive, Field(le=2)]]
    weights: PerJoint[Annotated[tuple[Number, ...], Field(min_length=7, max_length=7)]]


class Profile(Section):
    """Everything that defines one twin."""

    name: str
    step_s: Annotated[Positive, Field(ge=1e-5, le=0.004)]
    arm: Arm
    mount: Mount
    tool: Tool
    payload: Load
    gripper: Gripper
    collision: Collision
    motor: Motor
    stiffness: Stiffness
    hysteresis: Hysteresis
    backlash: Backlash
    friction: Friction
    ripple: Ripple
    heat: Heat
    harness: Harness
    servo: Servo
    servoj: Servoj
    position_sensor: Sensor
    velocity_sensor: Sensor
    current_sensor: Sensor
    wrench_sensor: Sensor
    safety: Safety
    origins: dict[str, Origin]  # by `section.key`
    fit: Fit | None = None
    residual: Residual | None = None
    end_effector: EndEffector | None = None
    touch_sensor: TouchSensor = TouchSensor()
    description: Description | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _sized_by_the_arm(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        arm = values.get("arm") if isinstance(values, dict) else None
        if isinstance(arm, Arm):
            names: object = arm.joint_names
        elif isinstance(arm, dict):
            if tuple(map(str, np.ravel(arm.get("joint_names", JOINTS)))) == JOINTS:
                arm = ur_layout(bool(arm.get("has_wrench_sensor"))) | arm
            values, names = values | {"arm": arm}, arm["joint_names"]
        else:
            return validate(values)
        with joint_count(len(names) if isinstance(names, list | tuple) else 1):
            return validate(values)

    @field_validator("wrench_sensor", mode="wrap")
    @classmethod
    def _sized_by_a_wrench(cls, values: Any, validate: Callable[[Any], Sensor]) -> Sensor:
        with joint_count(WRENCH_WIDTH):
            return validate(values)

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.end_effector and self.gripper.enabled:
            raise ValueError("has an end_effector as well as the 2F-85; set gripper.enabled: false")
        if max(self.servo.velocity_gain_1_s) * self.step_s > 1:
            raise ValueError("servo.velocity_gain_1_s must not exceed 1 / step_s")
        for ends, margin_rad in zip(self.arm.range_rad, self.harness.stop_margin_rad, strict=True):
            if self.harness.enabled and ends and 2 * margin_rad >= ends[1] - ends[0]:
                raise ValueError("harness.stop_margin_rad leaves no travel within arm.range_rad")
        return self

    @property
    def sha256(self) -> str:
        """The hash that reports name this profile by.

        A value at its default does not count, so a new key leaves the stored hashes as they are.
        """
        layout = ur_layout(self.arm.has_wrench_sensor)
        usual = {key for key, value in layout.items() if getattr(self.arm, key) == value}
        exclude: dict[str, Any] = {"arm": {"calibration_hash", *usual}}
        exclude |= {"mount": _at_default(self.mount), "servo": _at_default(self.servo)}
        exclude |= {"tool": {"mesh", *_at_default(self.tool)}, "description": True}
        exclude |= dict.fromkeys(_at_default(self) - {"fit"}, True)
        hashed = self
        if any(key.startswith(_LATER_KEYS) for key in self.origins):
            hashed = self.model_copy(update={"origins": dict(sorted(self.origins.items()))})
        text = hashed.model_dump_json(exclude=exclude)
        for shape in self.shapes:
            text += shape.model_dump_json(exclude={"file"}) + mesh_sha256(shape, self.mesh_anchor)
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The description's shapes. `tool.mesh` replaces those of its tool."""
        shapes = self.description.shapes if self.description else ()
        if self.tool.mesh is None:
            return shapes
        tool = Shape(
            link="tool0",
            part="tool",
            kind="mesh",
            collides=True,
            visible=True,
            file=self.tool.mesh,
            scale=(self.tool.mesh_scale,) * 3,
        )
        return (*(shape for shape in shapes if shape.part != "tool"), tool)

    @property
    def mesh_anchor(self) -> Path | None:
        """The file above which the packages of meshes are also looked for."""
        return Path(self.description.file) if self.description else None

    @property
    def world_T_base(self) -> Floats:
        """The pose of the arm's `base` frame in the world."""
        mount_T_base = poses.from_rpy((0, 0, 0), self.arm.base_rpy_rad)
        return poses.compose(poses.from_rpy(self.mount.xyz_m, self.mount.rpy_rad), mount_T_base)

    @property
    def tool0_T_tcp(self) -> Floats:
        return poses.from_rpy(self.tool.tcp_xyz_m, self.tool.tcp_rpy_rad)

    def base_T_tcp(self, q_rad: Floats) -> Floats:
        """The pose that the controller would report for each row of joint angles."""
        return base_T_tool(self.arm, q_rad, self.tool0_T_tcp)


def _at_default(section: Section) -> set[str]:
    fields = type(section).model_fields
    return {key for key, value in section if value == fields[key].default}


def screen_for(profile: Profile) -> Screen:
    """Return a new check of one recording's signals against this arm's limits."""
    return Screen(profile.arm, profile.motor.max_current_a)


def notices_of(profile: Profile) -> list[Notice]:
    """Return what its description could not give the profile, and what is probably an oversight."""
    notices = []
    if description := profile.description:
        name = Path(description.file).name
        notices = [Notice("description", f"{name}: {text}") for text in description.notices]
    if not profile.gripper.enabled or any(profile.tool.tcp_xyz_m):
        return notices
    if profile.origins["tool.tcp_xyz_m"].origin == "fitted":
        return notices
    message = (
        f"Profile {profile.name} has a gripper, but its TCP is at the flange. Set tool.tcp_xyz_m "
        "to the robot's TCP; between the pads of a 2F-85 it is about [0, 0, 0.156] m."
    )
    return [*notices, Notice("tcp_at_flange", message)]
