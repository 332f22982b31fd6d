"""RTDE, protocol version 2."""

import struct
from collections import deque

from dvidia_hw.ur.rtde_protocol import (
    CODES,
    DATA,
    HEADER,
    INPUT_RECIPE,
    OUTPUT_RECIPE,
    PAUSE,
    PROTOCOL,
    START,
    TEXT,
    VERSION,
    packet,
)
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.controller.registers import INPUT_TYPES
from dvidia_sim.ur.box.rtde_inputs import InputRecipe, Inputs
from dvidia_sim.ur.box.rtde_outputs import OUTPUTS, OutputRecipe, OutputSample
from dvidia_sim.ur.session import Malformed, Session

MAX_FIELDS, MAX_INPUT_RECIPES = 512, 254
_OUTPUT_ID, _WARNING = b"\1", b"\2"


class RtdeSession(Session):
    MAX_MESSAGE_BYTES = 1 << 14

    def __init__(self, box: ControlBox, inputs: Inputs) -> None:
        super().__init__()
        self._box, self._inputs = box, inputs
        self._outputs: OutputRecipe | None = None
        self._input_recipes: list[InputRecipe] = []
        self._cycles_per_packet, self._is_started = 1, False
        self._delayed: deque[tuple[float, bytes]] = deque()

    def take(self) -> bool:
        if len(self.received) < HEADER.size:
            return False
        size, kind = HEADER.unpack_from(self.received)
        if not HEADER.size <= size <= self.MAX_MESSAGE_BYTES:
            raise Malformed(f"a packet says that it has {size} bytes")
        if len(self.received) < size:
            return False
        body = bytes(self.received[HEADER.size : size])
        del self.received[:size]
        try:
            if (reply := self._reply(kind, body)) is not None:
                self._send(kind, reply)
        except ValueError as error:
            self._refuse(str(error))
        return True

    def stream(self, cycle: int, sample: OutputSample | None, delay_s: float) -> None:
        """Send what is due after a cycle. `sample` is None if that cycle's packet is lost."""
        now_s = cycle * CYCLE_S
        if sample and self._is_started and self._outputs and cycle % self._cycles_per_packet == 0:
            self._delayed.append((now_s + delay_s, _OUTPUT_ID + self._outputs.packed(sample)))
        while self._delayed and self._delayed[0][0] <= now_s:
            self._send(DATA, self._delayed.popleft()[1])

    def close(self) -> None:
        super().close()
        self._inputs.release(self)

    def _reply(self, kind: int, body: bytes) -> bytes | None:
        if kind == PROTOCOL:
            return bytes([body == b"\0\2"])
        if kind == VERSION:
            return struct.pack(">4I", *self._box.version)
        if kind == OUTPUT_RECIPE:
            return self._set_outputs(body)
        if kind == INPUT_RECIPE:
            return self._add_inputs(_names(body))
        if kind in (START, PAUSE):
            self._is_started = kind == START and bool(self._outputs or self._input_recipes)
            self._delayed.clear()
            return bytes([self._is_started or kind == PAUSE])
        if kind == DATA:
            if not body or not 1 <= body[0] <= len(self._input_recipes):
                raise ValueError("the data names no known input recipe")
            self._inputs.apply(self._input_recipes[body[0] - 1], body[1:])
        elif kind != TEXT:
            raise ValueError(f"there is no packet of type {kind}")
        return None

    def _set_outputs(self, body: bytes) -> bytes:
        if len(body) < 8:
            raise Malformed("an output recipe has no frequency")
        (rate_hz,), names = struct.unpack_from(">d", body), _names(body[8:])
        kinds, max_hz = [OUTPUTS.get(name, "NOT_FOUND") for name in names], 1 / self._box.step_s
        if not 1 <= rate_hz <= max_hz:
            raise Malformed(f"it asks for {rate_hz:g} Hz, but the range is 1 to {max_hz:g}")
        self._outputs = None if "NOT_FOUND" in kinds else OutputRecipe(names)
        self._cycles_per_packet = int(max_hz / rate_hz) * round(self._box.step_s / CYCLE_S)
        self._delayed.clear()
        return (_OUTPUT_ID if self._outputs else b"\0") + ",".join(kinds).encode()

    def _add_inputs(self, names: list[str]) -> bytes:
        owners = self._inputs.owners
        kinds = [
            INPUT_TYPES.get(name, "NOT_FOUND") if owners.get(name, self) is self else "IN_USE"
            for name in names
        ]
        if len(self._input_recipes) >= MAX_INPUT_RECIPES:
            raise Malformed(f"it has over {MAX_INPUT_RECIPES} input recipes")
        if is_valid := all(kind in CODES for kind in kinds):
            self._input_recipes.append(InputRecipe(names))
            owners |= dict.fromkeys(names, self)
        recipe_id = len(self._input_recipes) if is_valid else 0
        return bytes([recipe_id]) + ",".join(kinds).encode()

    def _refuse(self, cause: str) -> None:
        self._box.warn(f"Refused an RTDE packet: {cause}.")
        text, source = cause.encode()[:255], b"dvidia"
        self._send(TEXT, bytes([len(text)]) + text + bytes([len(source)]) + source + _WARNING)

    def _send(self, kind: int, body: bytes) -> None:
        self.unsent += packet(kind, body)


def _names(text: bytes) -> list[str]:
    names = text.decode(errors="replace").removesuffix(",").split(",")
    if len(names) > MAX_FIELDS:
        raise Malformed(f"a recipe has over {MAX_FIELDS} fields")
    return names
