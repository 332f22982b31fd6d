"""Guards on the positions and speeds of the joints, and the speed of the TCP."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.config import PerJoint, Positive, Range
from dvidia_core.guards.guard import GuardInput, Level, Limit, bounds
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Signal

_DIFFERENCE_S = 1e-5
STREAMING_S = 0.15  # Commands farther apart say nothing of where the arm should be between them.


class JointPosition(Limit):
    """Each joint's position must stay in its range."""

    unit, signals = "rad", (Signal.POSITION,)
    range_rad: PerJoint[Range | None]

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        half_widths = [(ends[1] - ends[0]) / 2 for ends in self.range_rad if ends]
        self._check_room("range_rad", min(half_widths, default=np.inf))
        return self

    def check_arm(self, arm: Arm) -> None:
        for j in range(arm.joint_count - 1):  # The last joint may be allowed many turns.
            ends, own_ends = self.range_rad[j], arm.range_rad[j]
            if not ends or not own_ends or arm.is_slide[j]:
                continue
            if np.abs(ends).max() > max(2 * np.pi, *np.abs(own_ends)) + 0.01:
                raise ValueError("range_rad goes beyond two pi, so it looks like degrees")

    def level(self, given: GuardInput) -> Level:
        q = given.rows[Signal.POSITION]
        lower, upper = np.transpose([ends or (-np.inf, np.inf) for ends in self.range_rad])
        return Level(q.time_s, np.maximum(lower - q.values, q.values - upper), given.joint_names)


class JointSpeed(Limit):
    """Each joint's speed must stay below its limit."""

    unit, signals = "rad/s", (Signal.VELOCITY,)
    max_rad_s: PerJoint[Annotated[Positive, Field(le=10)] | None]

    def level(self, given: GuardInput) -> Level:
        qd = given.rows[Signal.VELOCITY]
        return Level(qd.time_s, abs(qd.values) - bounds(self.max_rad_s), given.joint_names)


class TcpSpeed(Limit):
    """The TCP's speed, computed from the joints, must stay below a limit."""

    unit, signals = "m/s", (Signal.VELOCITY, Signal.POSITION)
    max_m_s: Annotated[Positive, Field(le=10)]

    def level(self, given: GuardInput) -> Level:
        qd = given.rows[Signal.VELOCITY]
        q = resample(given.rows[Signal.POSITION], qd.time_s, Signal.POSITION)
        here, ahead = np.split(
            given.skeleton.base_T_tcp(np.vstack([q, q + _DIFFERENCE_S * qd.values])), 2
        )
        return Level(
            qd.time_s, poses.distance_m(here, ahead)[:, None] / _DIFFERENCE_S - self.max_m_s
        )


class Tracking(Limit):
    """Each joint must stay near its command. The engine passes any commands as targets."""

    unit, signals = "rad", (Signal.POSITION, Signal.TARGET_POSITION)
    max_rad: PerJoint[Positive | None]

    @property
    def memory_s(self) -> float:
        return STREAMING_S

    def level(self, given: GuardInput) -> Level:
        q, target = given.rows[Signal.POSITION], given.rows[Signal.TARGET_POSITION]
        error_rad = abs(q.values - resample(target, q.time_s, Signal.TARGET_POSITION))
        error_rad[~covers(target, q.time_s, STREAMING_S)] = -np.inf
        return Level(q.time_s, error_rad - bounds(self.max_rad), given.joint_names)
