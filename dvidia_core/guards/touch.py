"""Guards on the wrench at the tool, and on the grip."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from dvidia_core.config import Positive
from dvidia_core.guards.guard import Guard, GuardInput, Level, Limit, bounds, verdict
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.trace import Channel, Signal

HOLDING_S, SLIPPING_S = 0.2, 0.3
_STILL_RAD = 0.008  # two counts of a typical gripper's encoder
_AXES = ("x", "y", "z")


def _one_or_three(value: object) -> object:
    if isinstance(value, list | tuple) and len(value) not in (1, 3):
        raise ValueError("must be one limit on the length, or three on the TCP's axes")
    return value if isinstance(value, list | tuple) else (value,)


Envelope = Annotated[tuple[Positive | None, ...], BeforeValidator(_one_or_three)]


def _beyond(wrench: Channel, columns: slice, envelope: Envelope) -> Level:
    values, limits = wrench.values[:, columns], bounds(envelope)
    if len(limits) == 1:
        return Level(wrench.time_s, np.linalg.norm(values, axis=1, keepdims=True) - limits)
    return Level(wrench.time_s, abs(values) - limits, _AXES)


class Force(Limit):
    """The force's length, or each of its components, must stay below a limit."""

    unit, signals = "N", (Signal.WRENCH,)
    max_n: Envelope

    def level(self, given: GuardInput) -> Level:
        return _beyond(given.rows[Signal.WRENCH], slice(3), self.max_n)


class Torque(Limit):
    """The torque's length, or each of its components, must stay below a limit."""

    unit, signals = "N·m", (Signal.WRENCH,)
    max_nm: Envelope

    def level(self, given: GuardInput) -> Level:
        return _beyond(given.rows[Signal.WRENCH], slice(3, 6), self.max_nm)


class Contact(Limit):
    """Active after a quick change of force, whatever the sensor's offset."""

    unit, signals = "N", (Signal.WRENCH,)
    rise_n: Positive
    window_s: Annotated[Positive, Field(le=2)] = 0.1

    @property
    def memory_s(self) -> float:
        return self.window_s

    def level(self, given: GuardInput) -> Level:
        wrench = given.rows[Signal.WRENCH]
        now_n = wrench.values[:, :3]
        before_n = now_n[latest(wrench.time_s, wrench.time_s - self.window_s)]
        change_n = np.linalg.norm(now_n - before_n, axis=1, keepdims=True)
        return Level(wrench.time_s, change_n - self.rise_n)


class GripLost(Guard):
    """Active when fingers that had stopped short of their request move on towards it."""

    signals = (Signal.GRIPPER_POSITION, Signal.GRIPPER_REQUEST)
    slip_rad: Annotated[Positive, Field(gt=_STILL_RAD, le=0.5)] = 0.02

    @property
    def memory_s(self) -> float:
        return HOLDING_S + SLIPPING_S

    def level(self, given: GuardInput) -> Level:
        knuckle, request = (given.rows[signal] for signal in self.signals)
        time_s, since_s = knuckle.time_s, knuckle.time_s - self.memory_s
        first_rad, held_rad, now_rad = (
            knuckle.values[latest(time_s, at_s), 0]
            for at_s in (since_s, time_s - SLIPPING_S, time_s)
        )
        first_asked, asked = (
            request.values[latest(request.time_s, t), 0] for t in (since_s, time_s)
        )
        known = since_s >= max(time_s[0], request.time_s[0])
        was_holding = known & (asked == first_asked) & (abs(held_rad - first_rad) < _STILL_RAD)
        return verdict(
            time_s, was_holding & (abs(asked - held_rad) - abs(asked - now_rad) > self.slip_rad)
        )
