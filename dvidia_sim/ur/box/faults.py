"""Faults to inject, written like `delay=0.02` or `protective_stop@5`."""

import math
import random
from typing import NamedTuple

from dvidia_core.errors import InputError, suggest

SERVICES = ("rtde", "primary", "dashboard", "program", "gripper")
# Those that last until they are set back to zero, with their bounds.
_LASTING = {"skip": (0.0, 1.0), "delay": (0.0, 1.0), "clock_offset": (-60.0, 60.0)}
_KINDS = (*_LASTING, "protective_stop", "drop")
_LATEST_S = 86400.0


class Fault(NamedTuple):
    kind: str
    value: float | str | None
    after_s: float


def parse_fault(text: str) -> Fault:
    what, _, after = text.partition("@")
    kind, _, given = (part.strip() for part in what.partition("="))
    after_s, where = _number(text, after or "0", 0.0, _LATEST_S), text[:80]
    if kind in _LASTING:
        return Fault(kind, _number(text, given, *_LASTING[kind]), after_s)
    if kind not in _KINDS:
        raise InputError(where, "is no fault", suggest(kind, _KINDS))
    if kind == "drop" and given not in SERVICES:
        raise InputError(where, "names no connection", suggest(given, SERVICES))
    if kind != "drop" and given:
        raise InputError(where, "takes no value", f"write {kind}")
    return Fault(kind, given or None, after_s)


def _number(text: str, given: str, least: float, most: float) -> float:
    try:
        value = float(given)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        remedy = f"give one from {least:g} to {most:g}"
        raise InputError(text[:80], f"has no usable number in {given[:20]!r}", remedy)
    return value


class Line:
    """What the lasting faults do to RTDE's packets."""

    def __init__(self, seed: int) -> None:
        self.levels, self._random = dict.fromkeys(_LASTING, 0.0), random.Random(seed)

    def skips(self) -> bool:
        return self._random.random() < self.levels["skip"]
