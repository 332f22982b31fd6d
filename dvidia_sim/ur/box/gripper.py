"""The 2F-85's registers, over Modbus RTU and over the URCap's socket."""

import struct
from collections import deque
from collections.abc import Callable

from dvidia_hw.robotiq.registers import Action, Activation, Detection, GripperStatus
from dvidia_hw.robotiq.urcap_client import URCAP_PORT
from dvidia_sim.robot import Robot
from dvidia_sim.ur.session import LineSession, Session

TOOL_PORT = 54321
SLAVE, REQUESTS, STATUS, REGISTERS = 9, 0x03E8, 0x07D0, 8
READ, READ_INPUTS, WRITE_ONE, WRITE, WRITE_AND_READ = 3, 4, 6, 16, 23
NO_SUCH_FUNCTION, NO_SUCH_ADDRESS = 1, 2
_MAX_FRAME_BYTES = 13 + 2 * REGISTERS


class Registers:
    """The registers acknowledge a request at once, though the fingers get it after a delay."""

    def __init__(self, twin: Robot) -> None:
        self._twin, self._port = twin, twin.gripper
        self.request = bytes([Action.ACTIVATE]).ljust(2 * REGISTERS, b"\0")
        self._waiting: deque[bytes] = deque(maxlen=4)
        self._moving_until_s = self._switching_until_s = 0.0

    def write(self, request: bytes) -> None:
        before, self.request = self.request, request
        arrival_s = self._twin.time_s + self._twin.profile.gripper.delay_s + 0.01
        if (before[0] ^ request[0]) & Action.ACTIVATE:
            self._switching_until_s = arrival_s
        elif self._waiting:  # A newer request replaces any but a reset.
            self._waiting.pop()
        if before[:4] != request[:4]:
            self._moving_until_s = arrival_s
        self._waiting.append(request)

    def before_cycle(self) -> None:
        if self._waiting:
            action, _, _, position, speed, force, *_ = self._waiting.popleft()
            self._port.write(action, position, speed, force)

    @property
    def status(self) -> GripperStatus:
        status, now_s = self._port.status._replace(request=self.request[3]), self._twin.time_s
        if now_s < self._switching_until_s:
            asked = Activation.ACTIVATING if self.request[0] & Action.ACTIVATE else Activation.RESET
            status = status._replace(activation=asked)
        return (
            status._replace(detection=Detection.MOVING) if now_s < self._moving_until_s else status
        )

    def packed_status(self) -> bytes:
        activation, detection, *rest = self.status
        echo = self.request[0] & (Action.ACTIVATE | Action.GO_TO)
        return bytes([echo | activation << 4 | detection << 6, 0, *rest]).ljust(
            2 * REGISTERS, b"\0"
        )


def _crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ 0xA001 * (value & 1)
    return value


_CRC = [*map(_crc_of_byte, range(256))]


def crc(frame: bytes | bytearray) -> bytes:
    value = 0xFFFF
    for byte in frame:
        value = value >> 8 ^ _CRC[(value ^ byte) & 255]
    return value.to_bytes(2, "little")


class ModbusSession(Session):
    """A terminal has no silences to end a frame, so a frame is whatever has the right checksum."""

    MAX_MESSAGE_BYTES = 256

    def __init__(self, registers: Registers) -> None:
        super().__init__()
        self._registers = registers

    def take(self) -> bool:
        received, start = self.received, -1
        while (start := received.find(SLAVE, start + 1)) >= 0:
            frame = bytes(received[start : start + _MAX_FRAME_BYTES])
            size = _size(frame)
            if size <= len(frame) and crc(frame[: size - 2]) == frame[size - 2 : size]:
                del received[: start + size]
                reply = bytes([SLAVE]) + self._reply(frame[1], frame[2 : size - 2])
                self.unsent += reply + crc(reply)
                return True
        del received[:-_MAX_FRAME_BYTES]
        return False

    def _reply(self, function: int, body: bytes) -> bytes:
        address, count = struct.unpack_from(">HH", body)
        try:
            if function in (WRITE_ONE, WRITE):
                count, values = (1, body[2:]) if function == WRITE_ONE else (count, body[5:])
                self._write(address, count, values)
                return bytes([function]) + body[:4]
            if function not in (READ, READ_INPUTS, WRITE_AND_READ):
                return bytes([function | 0x80, NO_SUCH_FUNCTION])
            span = _span(address, count, STATUS if address >= STATUS else REQUESTS)
            if function == WRITE_AND_READ:
                written_at, written = struct.unpack_from(">HH", body, 4)
                self._write(written_at, written, body[9:])
        except IndexError:
            return bytes([function | 0x80, NO_SUCH_ADDRESS])
        registers = self._registers
        block = registers.packed_status() if address >= STATUS else registers.request
        return bytes([function, 2 * count]) + block[span]

    def _write(self, address: int, count: int, values: bytes) -> None:
        if len(values) != 2 * count:
            raise IndexError
        request = bytearray(self._registers.request)
        request[_span(address, count, REQUESTS)] = values
        self._registers.write(bytes(request))


def _size(frame: bytes) -> int:
    """Return the size of the request that begins like this. A write states its own."""
    place = {WRITE: 6, WRITE_AND_READ: 10}.get(frame[1]) if len(frame) > 1 else None
    return 8 if place is None else place + 3 + (frame[place] if len(frame) > place else 0)


def _span(address: int, count: int, first: int) -> slice:
    if not first <= address < address + count <= first + REGISTERS:
        raise IndexError
    return slice(2 * (address - first), 2 * (address + count - first))


_BITS = {
    "ACT": Action.ACTIVATE,
    "GTO": Action.GO_TO,
    "ATR": Action.RELEASE,
    **dict.fromkeys(("ARD", "ADR"), Action.RELEASE_BY_OPENING),
}
_BYTES = {"POS": 3, "SPE": 4, "FOR": 5}
_READ_ONLY = ("STA", "OBJ", "FLT", "PRE", "POS", "COU")  # in the order of GripperStatus


class UrcapSession(LineSession):
    def __init__(self, registers: Registers) -> None:
        super().__init__()
        self._registers = registers

    def answer(self, line: str) -> str:
        verb, *words = line.upper().split(" ")
        if verb == "GET" and len(words) == 1:
            return f"{words[0][:8]} {self._get(words[0])}\n"
        return "ack" if verb == "SET" and self._set(words) else "?\n"

    def _get(self, name: str) -> int | str:
        if name in _READ_ONLY:
            return int(self._registers.status[_READ_ONLY.index(name)])
        request = self._registers.request
        if name in _BITS:
            return int(bool(request[0] & _BITS[name]))
        return request[_BYTES[name]] if name in _BYTES else "?"

    def _set(self, words: list[str]) -> bool:
        """Set all the named values, or none if one is invalid."""
        request = bytearray(self._registers.request)
        if not 0 < len(words) <= 2 * (len(_BITS) + len(_BYTES)) or len(words) % 2:
            return False
        for name, text in zip(words[::2], words[1::2], strict=True):
            if not (text.isascii() and text.isdigit() and len(text) <= 3 and int(text) <= 255):
                return False
            if name in _BYTES:
                request[_BYTES[name]] = int(text)
            elif name in _BITS:
                request[0] = request[0] & ~int(_BITS[name]) | _BITS[name] * (int(text) > 0)
            else:
                return False
        self._registers.write(bytes(request))
        return True


def local_servers(registers: Registers | None) -> dict[int, Callable[[], Session]]:
    """Return what a script finds on the controller itself: the URCap, if there is a gripper."""
    return {URCAP_PORT: lambda: UrcapSession(registers)} if registers else {}
