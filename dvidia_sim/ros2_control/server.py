"""The Unix socket that plugins connect to."""

import os
import select
import socket
import stat
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_sim.ros2_control.connection import Connection
from dvidia_sim.ros2_control.protocol import MAX_PACKET_BYTES

MAX_PLUGINS = 32
_CREDENTIALS = struct.Struct("3i")  # process, user, group


class Server:
    """A server that admits only its own user, and never waits for a client."""

    def __init__(self, path: Path, connect: Callable[[], Connection]) -> None:
        self._path, self._connect = path, connect
        self._clients: dict[int, tuple[socket.socket, Connection]] = {}
        self._listener = _listen(path)
        self._poll = select.poll()
        self._poll.register(self._listener, select.POLLIN)

    @property
    def connections(self) -> list[Connection]:
        return [connection for _, connection in self._clients.values()]

    def serve(self, timeout_s: float, lock: AbstractContextManager[object]) -> None:
        """Wait for packets, and answer them while holding `lock`."""
        for number, _ in self._poll.poll(1e3 * max(timeout_s, 0.0)):
            with lock:
                if number in self._clients:
                    self._answer(number)
                else:
                    self._accept()

    def close(self) -> None:
        for number in list(self._clients):
            self._drop(number)
        self._listener.close()
        self._path.unlink(missing_ok=True)

    def _accept(self) -> None:
        with suppress(OSError):
            client, _ = self._listener.accept()
            raw = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            if _CREDENTIALS.unpack(raw)[1] != os.geteuid() or len(self._clients) >= MAX_PLUGINS:
                client.close()
                return
            client.setblocking(False)
            self._clients[client.fileno()] = client, self._connect()
            self._poll.register(client, select.POLLIN)

    def _answer(self, number: int) -> None:
        client, connection = self._clients[number]
        with suppress(OSError):
            if packet := client.recv(MAX_PACKET_BYTES):
                client.send(connection.answer(packet), socket.MSG_NOSIGNAL)
                return
        self._drop(number)

    def _drop(self, number: int) -> None:
        client, connection = self._clients.pop(number)
        self._poll.unregister(number)
        client.close()
        connection.close()


def _listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        if path.exists() and stat.S_ISSOCK(path.lstat().st_mode):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
                if probe.connect_ex(str(path)) == 0:
                    raise InputError(
                        path, "belongs to a twin that is running", "choose another path"
                    )
            path.unlink()  # A twin that was killed left it.
        os.fchmod(listener.fileno(), 0o600)  # Linux gives the file this mode from the start.
        listener.bind(str(path))
        listener.listen()
        listener.setblocking(False)
    except OSError as error:
        listener.close()
        cause = f"cannot be a socket ({error.strerror or error})"
        raise InputError(path, cause, "choose a new, short path in a folder of your own") from None
    return listener
