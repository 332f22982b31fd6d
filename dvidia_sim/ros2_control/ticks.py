"""Sending the twin's time straight to the managers. src/lockstep_node.cpp is the other end."""

import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dvidia_core.errors import InputError

CLOCK_PERIOD_S = 0.002  # of wall time
_TICK = struct.Struct("=q")


class TickSocket:
    """Sends every tick to each manager that has sent it a packet.

    Publishing a tick on /clock costs more than a whole cycle, so `catch_up` hands only the newest
    to `publish`, now and then.
    """

    def __init__(self, path: Path, publish: Callable[[int], None]) -> None:
        self._path, self._publish = path, publish
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        try:
            self._socket.bind(str(path))
        except OSError as error:
            self._socket.close()
            cause = f"cannot be a socket ({error.strerror or error})"
            raise InputError(path, cause, "choose a new, short path") from None
        self._managers: set[bytes] = set()
        self._now_ns = self._published_ns = 0
        self._due_s = 0.0

    def send(self, now_ns: int) -> None:
        self._now_ns = now_ns
        for manager in self._managers:
            with suppress(OSError):  # It is busy or gone. Lockstep repeats a tick that was lost.
                self._socket.sendto(_TICK.pack(now_ns), manager)

    def catch_up(self) -> None:
        """Admit new managers and bring /clock up to date, if that was not done just now."""
        if (now_s := time.monotonic()) < self._due_s:
            return
        self._due_s = now_s + CLOCK_PERIOD_S
        with suppress(BlockingIOError):
            if manager := self._socket.recvfrom(1)[1]:
                self._managers.add(manager)
        if self._published_ns < self._now_ns:
            self._published_ns = self._now_ns
            self._publish(self._now_ns)

    def close(self) -> None:
        self._socket.close()
        self._path.unlink(missing_ok=True)
