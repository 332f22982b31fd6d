"""Guards on where the arm is, and how it moves."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_core import poses
from dvidia_core.config import NonNegative, Number, PerJoint, Positive, Range, Vector
from dvidia_core.guards.guard import GuardInput, Level, Limit, bounds
from dvidia_core.joints import JOINTS
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Signal

_NUDGE_S = 1e-5
STREAMING_S = 0.15  # Commands farther apart say nothing of where the arm should be between them.
# Bounded to catch millimetres and degrees.
Length = Annotated[Positive, Field(le=20)]
Place = Annotated[Number, Field(ge=-20, le=20)]


class JointPosition(Limit):
    unit, signals = "rad", (Signal.POSITION,)
    range_rad: Annotated[tuple[Range | None, ...], Field(min_length=6, max_length=6)]

    @model_validator(mode="after")
    def _in_radians(self) -> Self:
        if any(abs(end) > 2 * np.pi + 0.01 for ends in self.range_rad[:5] for end in ends or ()):
            raise ValueError("range_rad goes beyond two pi, so it looks like degrees")
        self._check_room("range_rad", bounds(e and (e[1] - e[0]) / 2 for e in self.range_rad).min())
        return self

    def level(self, scene: GuardInput) -> Level:
        q = scene.rows[Signal.POSITION]
        lower, upper = np.transpose([ends or (-np.inf, np.inf) for ends in self.range_rad])
        return Level(q.time_s, np.maximum(lower - q.values, q.values - upper), JOINTS)


class JointSpeed(Limit):
    unit, signals = "rad/s", (Signal.VELOCITY,)
    max_rad_s: PerJoint[Annotated[Positive, Field(le=10)] | None]

    def level(self, scene: GuardInput) -> Level:
        qd = scene.rows[Signal.VELOCITY]
        return Level(qd.time_s, abs(qd.values) - bounds(self.max_rad_s), JOINTS)


class TcpSpeed(Limit):
    unit, signals = "m/s", (Signal.VELOCITY, Signal.POSITION)
    max_m_s: Annotated[Positive, Field(le=10)]

    def level(self, scene: GuardInput) -> Level:
        qd = scene.rows[Signal.VELOCITY]
        q = resample(scene.rows[Signal.POSITION], qd.time_s, Signal.POSITION)
        here, ahead = np.split(scene.base_T_tcp(np.vstack([q, q + _NUDGE_S * qd.values])), 2)
        return Level(qd.time_s, poses.distance_m(here, ahead)[:, None] / _NUDGE_S - self.max_m_s)


class Zone(Limit):
    """A box in `base`, rounded by `radius_m`. With no size, it is a ball."""

    unit, signals = "m", (Signal.POSITION,)
    centre_m: tuple[Place, Place, Place]
    size_m: tuple[Length, Length, Length] | None = None
    rpy_rad: Vector = (0.0, 0.0, 0.0)
    radius_m: Annotated[NonNegative, Field(le=20)] = 0.0
    keep: Literal["outside", "inside"] = "outside"

    @model_validator(mode="after")
    def _has_a_volume(self) -> Self:
        if self.size_m is None and not self.radius_m:
            raise ValueError("needs size_m or radius_m")
        if self.keep == "inside":
            self._check_room("the zone", self.radius_m + min(self.size_m or [0.0]) / 2)
        return self

    def level(self, scene: GuardInput) -> Level:
        q, zone_T_base = (
            scene.rows[Signal.POSITION],
            poses.invert(poses.from_rpy(self.centre_m, self.rpy_rad)),
        )
        tcp_m = scene.base_T_tcp(q.values)[:, :3]
        tcp_m = zone_T_base[:3] + poses.rotation_of(zone_T_base).apply(tcp_m)
        beyond_m = abs(tcp_m) - np.divide(self.size_m or 0.0, 2)
        outside_m = np.linalg.norm(beyond_m.clip(min=0), axis=1) + beyond_m.max(axis=1).clip(max=0)
        sign = 1 if self.keep == "inside" else -1
        return Level(q.time_s, sign * (outside_m[:, None] - self.radius_m))


class Tracking(Limit):
    """The engine passes commands of any level as targets."""

    unit, signals = "rad", (Signal.POSITION, Signal.TARGET_POSITION)
    max_rad: PerJoint[Positive | None]

    @property
    def memory_s(self) -> float:
        return STREAMING_S

    def level(self, scene: GuardInput) -> Level:
        q, target = scene.rows[Signal.POSITION], scene.rows[Signal.TARGET_POSITION]
        error_rad = abs(q.values - resample(target, q.time_s, Signal.TARGET_POSITION))
        error_rad[~covers(target, q.time_s, STREAMING_S)] = -np.inf
        return Level(q.time_s, error_rad - bounds(self.max_rad), JOINTS)
