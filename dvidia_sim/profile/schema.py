"""The profile, which holds every value that defines one twin."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    field_validator,
    model_validator,
)

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import WRENCH_WIDTH, Floats
from dvidia_core.config import (
    Positive,
    Section,
    Vector,
    joint_count,
)
from dvidia_core.kinematics import base_T_tool
from dvidia_core.traces.limit_check import Screen
from dvidia_core.traces.trace import Notice
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.layout import ur_layout
from dvidia_sim.description.meshes import file_sha256, mesh_sha256
from dvidia_sim.description.shape import Shape
from dvidia_sim.profile.cameras import Cameras
from dvidia_sim.profile.drive import (
    Backlash,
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
from dvidia_sim.profile.sections import WIDEST_GAP_M as WIDEST_GAP_M
from dvidia_sim.profile.sections import Collision as Collision
from dvidia_sim.profile.sections import Description as Description
from dvidia_sim.profile.sections import EndEffector as EndEffector
from dvidia_sim.profile.sections import Gripper as Gripper
from dvidia_sim.profile.sections import Load as Load
from dvidia_sim.profile.sections import Mount as Mount
from dvidia_sim.profile.sections import Origin as Origin
from dvidia_sim.profile.sections import Place as Place
from dvidia_sim.profile.sections import Residual as Residual
from dvidia_sim.profile.sections import Safety, Sensor, Tool, TouchSensor

AS_LOGGED = "as logged"  # the source of a value that a recording states
SCHEMA, SCHEMA_V1 = "dvidia.profile/v2", "dvidia.profile/v1"
SENSORS = ("position_sensor", "velocity_sensor", "current_sensor", "wrench_sensor")
# These have gained keys since version 1. Such a key's default is the behaviour before it.
GROWN_SECTIONS = ("mount", "tool", "servo", "servoj", "friction", "ripple")
# The hashes of stored profiles depend on the order of their origins. With these keys, it is sorted.
_LATER_KEYS = (
    "arm.joint_names",
    "mount.xyz_m",
    "mount.rpy_rad",
    "tool.mesh",
    "servo.law",
    "servo.link_feedforward",
    "servo.rotor_feedforward",
    "servo.friction_feedforward",
    "servoj.interpolates",
    "servo.starts_from_current",
    "friction.presliding_rad",
    "ripple.transmission",
    "ripple.gear2",
    "ripple.motor2",
    "touch_sensor.",
)


class Profile(Section):
    """Everything that defines one twin. It is immutable; get one from `load_profile`.

    Attributes:
        name: By default, the name of its file.
        step_s: The physics step.
        arm: The joints, links, inertias and limits.
        mount: The pose in the world, and gravity.
        tool, payload: The rigid loads on the flange.
        gripper, end_effector: A Robotiq 2F-85, or another gripper or hand from an MJCF.
        collision: The contact settings.
        motor, stiffness, hysteresis, backlash, friction, ripple, heat, harness: The drives.
        servo, servoj: The joint servos, and the stage that turns setpoints into their targets.
        position_sensor, velocity_sensor, current_sensor, wrench_sensor, touch_sensor: The sensors.
        safety: The limits that cause a protective stop.
        origins: Where each value came from, by `section.key`.
        fit, residual: What identification left, if it made this profile.
        description: The robot description that it was filled from, with its shapes.
        cameras: The cameras on the arm or around it, by name.
    """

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
    origins: dict[str, Origin]
    fit: Fit | None = None
    residual: Residual | None = None
    end_effector: EndEffector | None = None
    touch_sensor: TouchSensor = TouchSensor()
    description: Description | None = None
    cameras: Cameras = Field(default={})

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
        carriers = ("world", "base", *self.arm.link_names, "tool0")
        for name, camera in self.cameras.items():
            if camera.link not in carriers:
                raise ValueError(f"cameras.{name}.link must be one of {', '.join(carriers)}")
        if self.fit:
            self.fit.check_joint_count(self.arm.joint_count)
        return self

    @model_validator(mode="after")
    def _without_origins_of_defaults(self) -> Self:
        """Make it the same profile whether or not a file states a later key's default."""
        for name in {key.partition(".")[0] for key in self.origins}.intersection(GROWN_SECTIONS):
            for key in keys_at_default(getattr(self, name)) - {"enabled"}:
                if self.origins.get(f"{name}.{key}") == Origin():
                    del self.origins[f"{name}.{key}"]
        return self

    def __repr__(self) -> str:
        return f"Profile({self.name!r}, model={self.arm.model!r}, joints={self.arm.joint_count})"

    __str__ = __repr__

    @property
    def sha256(self) -> str:
        """The hash that reports name this profile by.

        A value at its default does not count, so a new key leaves the stored hashes as they are.
        Files count by their content, and not by their place.
        """
        layout = ur_layout(self.arm.has_wrench_sensor)
        usual = {key for key, value in layout.items() if getattr(self.arm, key) == value}
        exclude: dict[str, Any] = {"arm": {"calibration_hash", *usual}}
        for name in GROWN_SECTIONS:
            exclude[name] = keys_at_default(getattr(self, name)) - {"enabled"}
        exclude["tool"].add("mesh")
        exclude |= {"description": True, "end_effector": {"file"}}
        exclude |= dict.fromkeys(keys_at_default(self) - {"fit"}, True)
        hashed = self
        if any(key.startswith(_LATER_KEYS) for key in self.origins):
            hashed = self.model_copy(update={"origins": dict(sorted(self.origins.items()))})
        text = hashed.model_dump_json(exclude=exclude)
        for shape in self.shapes:
            text += shape.model_dump_json(exclude={"file"}) + mesh_sha256(shape, self.mesh_anchor)
        if self.end_effector:
            text += file_sha256(Path(self.end_effector.file))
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
        return _world_T_base(self.mount.xyz_m, self.mount.rpy_rad, self.arm.base_rpy_rad).copy()

    @property
    def tool0_T_tcp(self) -> Floats:
        """The pose of the tool centre point on the flange."""
        return _from_rpy(self.tool.tcp_xyz_m, self.tool.tcp_rpy_rad).copy()

    def base_T_tcp(self, q_rad: Floats) -> Floats:
        """Return the TCP's pose in `base`, as the controller would report it.

        Args:
            q_rad: Joint angles, shaped (row, joint).

        Returns:
            A row of x, y and z in metres and a quaternion x, y, z, w for each row of `q_rad`.

        Raises:
            ValueError: A row does not have one angle for each joint.
        """
        return base_T_tool(self.arm, q_rad, self.tool0_T_tcp)


# A reset and a live chunk ask for these often, and SciPy takes 50 µs for each rotation.
_from_rpy = lru_cache(maxsize=64)(poses.from_rpy)


@lru_cache(maxsize=64)
def _world_T_base(xyz_m: Vector, rpy_rad: Vector, base_rpy_rad: Vector) -> Floats:
    return poses.compose(_from_rpy(xyz_m, rpy_rad), _from_rpy((0, 0, 0), base_rpy_rad))


def keys_at_default(section: Section) -> set[str]:
    """Return the keys that have the schema's default. It may be one value for all joints."""
    found = set()
    for key, value in section:
        default = type(section).model_fields[key].default
        if value == default or (
            isinstance(value, tuple) and value == (default,) * len(value) != ()
        ):
            found.add(key)
    return found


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
