"""The few URScripts that the box recognises. It reads their constants, and interprets none."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ur.box.session import Session

SOCKETS = ("trajectory_socket", "script_command_socket", "reverse_socket")  # in connecting order
MAX_STATEMENTS = 32
NO_INTERPRETER = "the twin runs only the UR driver's external control script"
_OPENING, _END = re.compile(rb"(?:def|sec)[ \t]"), re.compile(rb"\nend[ \t\r]{0,80}\n")
_BLANK = re.compile(rb"\s*")
_NAME = re.compile(r"(?:def|sec)[ \t]+(\w{1,80})")
_CALL = re.compile(r"(\w{1,40}) ?\((.{0,400})\)")
_NUMBER = r"([\d.eE+-]{1,24})"


class ScriptSession(Session):
    """Splits what a client sends into programs, which end at an unindented `end`, and lines."""

    MAX_MESSAGE_BYTES = 1 << 18

    def __init__(self, run: Callable[[str], None]) -> None:
        super().__init__()
        self._run, self._searched = run, 0

    def take(self) -> bool:
        if blank := _BLANK.match(self.received):
            del self.received[: blank.end()]
        if _OPENING.match(self.received):
            found = _END.search(self.received, max(self._searched - 100, 0))
            end = found.end() if found else 0
        else:
            end = self.received.find(b"\n", self._searched) + 1
        self._searched = 0 if end else len(self.received)
        if end:
            script = self.received[:end].decode(errors="replace").strip()
            del self.received[:end]
            self._run(script)
        return bool(end)


@dataclass(frozen=True)
class ExternalControl:
    name: str
    addresses: tuple[tuple[str, int], ...]  # of SOCKETS
    per_unit: float  # what values are multiplied by, to be sent as integers
    per_second: float
    gain_1_s2: float
    lookahead_s: float
    tool_v: float | None


def name_of(script: str) -> str:
    found = _NAME.match(script)
    return found[1] if found else script.partition("\n")[0][:60]


def external_control(script: str) -> ExternalControl:
    addresses = []
    for name in SOCKETS:
        address = re.search(rf'\("([^"\n]{{1,64}})", ?(\d{{1,5}}), ?"{name}"', script)
        if not address or not 0 < int(address[2]) < 1 << 16:
            raise Refusal(NO_INTERPRETER)
        addresses.append((address[1], int(address[2])))
    return ExternalControl(
        name_of(script),
        tuple(addresses),
        per_unit=_constant(script, "MULT_jointstate", 1, 1e9),
        per_second=_constant(script, "MULT_time", 1, 1e9),
        gain_1_s2=_constant(script, "gain", 100, 2000),
        lookahead_s=_constant(script, "lookahead_time", 0.01, 0.2),
        tool_v=float(volts[1])
        if (volts := re.search(r"set_tool_voltage\((\d\d?)\)", script))
        else None,
    )


def statements(script: str) -> list[tuple[str, list[Any]]]:
    """Return the calls in a `sec` program with their arguments, which must be literals."""
    lines = script.split("\n", 2 * MAX_STATEMENTS)[1:]
    lines = [line for line in map(str.strip, lines) if line and not line.startswith("#")][:-1]
    if len(lines) > MAX_STATEMENTS or script.count("\n") > 2 * MAX_STATEMENTS:
        raise Refusal(f"it has over {MAX_STATEMENTS} statements, and {NO_INTERPRETER}")
    calls = []
    for line in lines:
        try:
            if not (call := _CALL.fullmatch(line)):
                raise ValueError
            calls.append((call[1], json.loads(f"[{call[2]}]")))
        except (ValueError, RecursionError):
            raise Refusal(f"`{line[:60]}` is not a plain call, and {NO_INTERPRETER}") from None
    return calls


def _constant(script: str, name: str, low: float, high: float) -> float:
    found = re.search(rf"{name} ?= ?{_NUMBER}", script)
    try:
        value = float(found[1] if found else "")
    except ValueError:
        raise Refusal(f"it has no {name}, and {NO_INTERPRETER}") from None
    if not low <= value <= high:
        raise Refusal(f"its {name} is {value:g}, but must be from {low:g} to {high:g}")
    return value
