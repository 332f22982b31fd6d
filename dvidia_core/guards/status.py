"""Guards on the sensors, and on the state of the robot's controller."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dvidia_core.config import NonNegative, Number, PerJoint, Positive
from dvidia_core.guards.guard import Guard, GuardInput, Level, Limit, bounds, verdict
from dvidia_core.modes import DIGITAL_PINS, MOVABLE, safety_name
from dvidia_core.traces.health import MOVING_RAD_S, unchanged
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.trace import Signal

Sensor = Literal["position", "current", "torque", "wrench", "tcp_pose"]


class Stale(Guard):
    """Active when a signal has had no new stamp for `timeout_s`."""

    on_silence = True
    signal: Sensor | Literal["gripper_position", "neighbour_position"] = "position"
    timeout_s: Positive

    @property
    def needs(self) -> tuple[Signal, ...]:
        return (Signal[self.signal.upper()],)

    @property
    def memory_s(self) -> float:
        return self.timeout_s

    def level(self, given: GuardInput) -> Level:
        stamps_s = given.rows[Signal[self.signal.upper()]].time_s
        expiries_s = (
            stamps_s[np.diff(stamps_s, append=given.now_s) > self.timeout_s] + self.timeout_s
        )
        time_s = np.r_[stamps_s, expiries_s]
        order = np.argsort(time_s)
        return verdict(time_s[order], order >= len(stamps_s))


class Dead(Guard):
    """Active when a sensor repeats its values exactly, although the joints are moving."""

    signal: Sensor = "position"
    debounce_s: NonNegative = 0.1

    @property
    def needs(self) -> tuple[Signal, ...]:
        return Signal[self.signal.upper()], Signal.VELOCITY

    @property
    def memory_s(self) -> float:
        return 0.0

    def level(self, given: GuardInput) -> Level:
        sensor, qd = (given.rows[signal] for signal in self.needs)
        moving = abs(qd.values[latest(qd.time_s, sensor.time_s)]).max(axis=1) > MOVING_RAD_S
        return verdict(sensor.time_s, unchanged(sensor) & moving)


class Temperature(Limit):
    """Each joint's temperature must stay below its limit."""

    unit, signals = "°C", (Signal.TEMPERATURE,)
    max_c: PerJoint[Annotated[Number, Field(le=200)] | None]

    def level(self, given: GuardInput) -> Level:
        heat = given.rows[Signal.TEMPERATURE]
        return Level(heat.time_s, heat.values - bounds(self.max_c), given.joint_names)


class DigitalInput(Guard):
    """Active while an input, such as a light curtain's, is high or low."""

    signals = (Signal.DIGITAL_INPUTS,)
    pin: Annotated[int, Field(strict=True, ge=0, lt=DIGITAL_PINS)]
    when: Literal["high", "low"]

    def level(self, given: GuardInput) -> Level:
        inputs = given.rows[Signal.DIGITAL_INPUTS]
        high = inputs.values.astype(np.int64) >> self.pin & 1
        return verdict(inputs.time_s, high == (self.when == "high"), [f"pin {self.pin}"])


class SafetyStop(Guard):
    """Active in any safety mode but NORMAL and REDUCED."""

    signals = (Signal.SAFETY_MODE,)

    def level(self, given: GuardInput) -> Level:
        modes = given.rows[Signal.SAFETY_MODE]
        seen = np.unique(modes.values)
        stopped = (modes.values == seen) & ~np.isin(seen, MOVABLE)
        return verdict(modes.time_s, stopped, [safety_name(code) for code in seen])
