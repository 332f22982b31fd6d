"""Faults and input levels to inject, written like `delay=0.02` or `protective_stop@5`."""

import math
import random
import re
from typing import NamedTuple

from dvidia_core.errors import InputError, suggest
from dvidia_core.modes import DIGITAL_PINS
from dvidia_sim.controller.pins import ANALOG_INPUTS, CURRENT, MAX_INPUT, VOLTAGE, Pins

SERVICES = ("rtde", "primary", "dashboard", "program", "gripper")
MARKED_INPUT = 1  # This analog input carries the mark of synthetic data.
# These last until they are set back to zero. Each has its bounds.
_NETWORK_FAULTS = {"skip": (0.0, 1.0), "delay": (0.0, 1.0), "clock_offset": (-60.0, 60.0)}
_ANALOG_DOMAINS = {"voltage_input": VOLTAGE, "current_input": CURRENT}
_INPUT = re.compile(r"((?:digital|voltage|current)_input)_([0-9]{1,3})")
_KINDS = (
    *_NETWORK_FAULTS,
    "protective_stop",
    "drop",
    *(f"{kind}_0" for kind in ("digital_input", *_ANALOG_DOMAINS)),
)
_MAX_AFTER_S = 86400.0


class Fault(NamedTuple):
    kind: str
    value: float | str | None
    after_s: float
    pin: int | None = None  # Only an input has one.

    def __str__(self) -> str:
        name = self.kind if self.pin is None else f"{self.kind}_{self.pin}"
        return name if self.value is None else f"{name}={self.value}"


def parse_fault(text: str) -> Fault:
    what, _, after = text.partition("@")
    kind, _, given = (part.strip() for part in what.partition("="))
    after_s, where = _number(text, after or "0", 0.0, _MAX_AFTER_S), text[:80]
    if kind in _NETWORK_FAULTS:
        return Fault(kind, _number(text, given, *_NETWORK_FAULTS[kind]), after_s)
    if found := _INPUT.fullmatch(kind):
        kind, pin = found[1], int(found[2])
        return Fault(kind, _input_level(text, kind, pin, given), after_s, pin)
    if kind not in _KINDS:
        raise InputError(where, "is not a known fault or input", suggest(kind, _KINDS))
    if kind == "drop" and given not in SERVICES:
        raise InputError(where, "names no connection", suggest(given, SERVICES))
    if kind != "drop" and given:
        raise InputError(where, "takes no value", f"write {kind}")
    return Fault(kind, given or None, after_s)


def drive_input(pins: Pins, kind: str, pin: int, level: float) -> None:
    if kind in _ANALOG_DOMAINS:
        pins.set_analog_input(pin, level, _ANALOG_DOMAINS[kind])
    else:
        pins.set_digital_input(pin, bool(level))


def _input_level(text: str, kind: str, pin: int, given: str) -> float:
    where, count = text[:80], ANALOG_INPUTS if kind in _ANALOG_DOMAINS else DIGITAL_PINS
    if pin >= count:
        raise InputError(where, f"there is no pin {pin}", f"choose one from 0 to {count - 1}")
    if kind not in _ANALOG_DOMAINS:
        if given not in ("0", "1"):
            raise InputError(where, "has no digital level", "give 0 or 1")
        return float(given)
    if pin == MARKED_INPUT:
        cause = f"analog input {pin} marks the box's data as synthetic"
        raise InputError(where, cause, "use input 0, or the tool's 2 or 3")
    return _number(text, given, 0.0, MAX_INPUT[_ANALOG_DOMAINS[kind]])


def _number(text: str, given: str, low: float, high: float) -> float:
    try:
        value = float(given)
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        remedy = f"give one from {low:g} to {high:g}"
        raise InputError(text[:80], f"has no usable number in {given[:20]!r}", remedy)
    return value


class NetworkFaults:
    """The loss, delay and clock offset that RTDE's packets have at present."""

    def __init__(self, seed: int) -> None:
        self.levels, self._random = dict.fromkeys(_NETWORK_FAULTS, 0.0), random.Random(seed)

    def loses_packet(self) -> bool:
        return self._random.random() < self.levels["skip"]
