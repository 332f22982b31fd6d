"""A 2F-85 behind the socket of Robotiq's URCap."""

import socket

from dvidia_core.errors import InputError
from dvidia_hw.robotiq.registers import DRIVER_FORCE, DRIVER_SPEED, Activation

URCAP_PORT, _TIMEOUT_S = 63352, 2.0


class UrcapClient:
    """It never activates the gripper, since that moves the fingers."""

    def __init__(self, host: str) -> None:
        self._where = f"{host}:{URCAP_PORT}"
        try:
            self._socket = socket.create_connection((host, URCAP_PORT), _TIMEOUT_S)
        except OSError as error:
            remedy = "install Robotiq's URCap, or give a profile without a gripper"
            raise InputError(self._where, f"does not answer ({error})", remedy) from None
        self._replies = self._socket.makefile("r", encoding="ascii", errors="replace")
        if self._get("STA") != Activation.READY:
            self.close()
            raise InputError(self._where, "is not activated", "activate it on the pendant")

    @property
    def count(self) -> int:
        return self._get("POS")

    def move(self, count: int) -> None:
        request = f"SET POS {count} SPE {DRIVER_SPEED} FOR {DRIVER_FORCE} GTO 1"
        if (reply := self._ask(request, len("ack"))) != "ack":
            raise self._unexpected(reply)

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _get(self, name: str) -> int:
        reply = self._ask(f"GET {name}", 80)
        if not (value := reply.removeprefix(name).strip()).isdigit():
            raise self._unexpected(reply)
        return int(value)

    def _ask(self, request: str, max_length: int) -> str:
        try:
            self._socket.sendall(f"{request}\n".encode())
            return self._replies.readline(max_length)
        except OSError as error:
            raise self._unexpected(str(error)) from None

    def _unexpected(self, reply: str) -> InputError:
        return InputError(self._where, f"answers {reply!r}", "check the gripper and its URCap")
