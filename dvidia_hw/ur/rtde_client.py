"""A controller's own signals, over RTDE. It sets up no inputs, so it can command nothing.

ur_rtde's client keeps only the newest packet, so that a busy host loses most. This keeps them all.
"""

import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np

from dvidia_core import poses
from dvidia_core.errors import InputError
from dvidia_core.modes import DIGITAL_PINS
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.ur import marks
from dvidia_hw.ur import rtde_protocol as rtde

# Each signal's field and its type.
_FIELDS = {
    Signal.TARGET_POSITION: ("target_q", "VECTOR6D"),
    Signal.TARGET_VELOCITY: ("target_qd", "VECTOR6D"),
    Signal.TARGET_ACCELERATION: ("target_qdd", "VECTOR6D"),
    Signal.TARGET_CURRENT: ("target_current", "VECTOR6D"),
    Signal.POSITION: ("actual_q", "VECTOR6D"),
    Signal.VELOCITY: ("actual_qd", "VECTOR6D"),
    Signal.CURRENT: ("actual_current", "VECTOR6D"),
    Signal.TCP_POSE: ("actual_TCP_pose", "VECTOR6D"),
    Signal.RTDE_WRENCH: ("actual_TCP_force", "VECTOR6D"),
    Signal.TEMPERATURE: ("joint_temperatures", "VECTOR6D"),
    Signal.SAFETY_MODE: ("safety_mode", "INT32"),
    Signal.DIGITAL_INPUTS: ("actual_digital_input_bits", "UINT64"),
    Signal.FREEDRIVE: ("robot_status_bits", "UINT32"),
}
_RECIPE = {"timestamp": "DOUBLE", marks.REGISTER_FIELD: "INT32", **dict(_FIELDS.values())}
_ROW = np.dtype([("recipe", "u1"), *((n, f">{rtde.CODES[kind]}") for n, kind in _RECIPE.items())])
_TEACH_BUTTON, _SILENCE_S = 2, 2.0
_FIRST_E_SERIES, _E_SERIES_HZ, _CB3_HZ = 5, 500.0, 125.0


class RtdeReader:
    """Reads a controller in a thread. Stamps keep its spacing, and start at this host's time."""

    def __init__(self, host: str, rate_hz: float | None = None) -> None:
        self.host = host
        try:
            self._socket = socket.create_connection((host, rtde.PORT), _SILENCE_S)
        except (OSError, UnicodeError) as error:
            raise self._no_answer(error) from None
        self._stream = self._socket.makefile("rb")
        try:
            self._start(rate_hz)
            first = np.frombuffer(self._next_row(), _ROW)[0]
        except (OSError, struct.error) as error:
            self._hang_up()
            raise self._no_answer(error) from None
        self.is_synthetic = bool(first[marks.REGISTER_FIELD] == marks.REGISTER_VALUE)
        self._rows: deque[tuple[float, bytes]] = deque()  # each with its arrival time
        self._ahead_s: float | None = None
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    @property
    def is_connected(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> Trace:
        """Return the packets that have come since the last call, as one chunk."""
        if not (taken := [self._rows.popleft() for _ in range(len(self._rows))]):
            return Trace(self.host, {}, self.is_synthetic)
        arrival_s = np.array([time_s for time_s, _ in taken])
        rows = np.frombuffer(b"".join(row for _, row in taken), _ROW)
        if self._ahead_s is None:
            self._ahead_s = float(np.min(arrival_s - rows["timestamp"]))
        time_s = rows["timestamp"] + self._ahead_s
        values = {
            signal: rows[name].astype(float).reshape(len(rows), -1)
            for signal, (name, _) in _FIELDS.items()
        }
        values[Signal.TCP_POSE] = poses.from_rotvec(values[Signal.TCP_POSE])
        values[Signal.DIGITAL_INPUTS] %= 1 << DIGITAL_PINS
        values[Signal.FREEDRIVE] = values[Signal.FREEDRIVE] // (1 << _TEACH_BUTTON) % 2
        channels = {s: Channel(time_s, v, "controller", arrival_s) for s, v in values.items()}
        return Trace(self.host, channels, self.is_synthetic)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # This wakes the thread.
        self._thread.join()
        self._hang_up()

    def _start(self, rate_hz: float | None) -> None:
        if self._ask(rtde.PROTOCOL, struct.pack(">H", 2)) != b"\1":
            raise ConnectionError("it lacks protocol version 2")
        (major,) = struct.unpack_from(">I", self._ask(rtde.VERSION))
        rate_hz = rate_hz or (_E_SERIES_HZ if major >= _FIRST_E_SERIES else _CB3_HZ)
        recipe = struct.pack(">d", rate_hz) + ",".join(_RECIPE).encode()
        kinds = self._ask(rtde.OUTPUT_RECIPE, recipe)[1:].decode(errors="replace").split(",")
        for (name, wanted), kind in zip(_RECIPE.items(), kinds, strict=False):
            if kind != wanted:
                raise ConnectionError(f"its software has no {name}")
        if self._ask(rtde.START) != b"\1":
            raise ConnectionError(f"it does not start at {rate_hz:g} Hz")

    def _ask(self, kind: int, body: bytes = b"") -> bytes:
        self._socket.sendall(rtde.packet(kind, body))
        return self._next(kind)

    def _next(self, wanted: int) -> bytes:
        """Return the body of the next packet, which must be of this kind. Texts are skipped."""
        kind = rtde.TEXT
        while kind == rtde.TEXT:
            if len(header := self._stream.read(rtde.HEADER.size)) < rtde.HEADER.size:
                raise ConnectionError("it hung up")
            size, kind = rtde.HEADER.unpack(header)
            if kind not in (wanted, rtde.TEXT) or size < rtde.HEADER.size:
                raise ConnectionError("it speaks another protocol")
            body = self._stream.read(size - rtde.HEADER.size)
        return body

    def _next_row(self) -> bytes:
        if len(row := self._next(rtde.DATA)) != _ROW.itemsize:
            raise ConnectionError("its data has the wrong size")
        return row

    def _read(self) -> None:
        with suppress(OSError):
            while True:
                row = self._next_row()
                self._rows.append((time.time(), row))

    def _hang_up(self) -> None:
        self._stream.close()
        self._socket.close()

    def _no_answer(self, error: Exception) -> InputError:
        cause = f"does not answer over RTDE ({str(error)[:120]})"
        return InputError(self.host, cause, "check the address, and that RTDE is enabled")
