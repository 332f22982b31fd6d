"""The virtual control box under test: as a process, or in this one with no sockets."""

import os
import struct
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from tempfile import TemporaryFile
from types import SimpleNamespace

import numpy as np

from dvidia_sim import Twin, load_profile
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.ur.box.primary import Primary

PEER = "127.0.0.1"
IDLE, SERVOJ, SPEEDJ, FORWARD, TORQUE = 0, 1, 2, 3, 8
_numbers = count(1)


@contextmanager
def running_box(*options):
    """On a loopback address of its own. `log()` gives what it has said since it was ready."""
    host = f"127.{100 + next(_numbers)}.{os.getpid() // 250 % 250}.{os.getpid() % 250 + 1}"
    command = [sys.executable, "-u", "-m", "dvidia_cli", "box", "--host", host, *map(str, options)]
    with (
        TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            said = []
            while (line := process.stdout.readline()) and "is ready" not in line:
                said.append(line)
            errors.seek(0)
            assert line, errors.read()
            os.set_blocking(process.stdout.fileno(), False)

            def log():
                said.extend(process.stdout.readlines())
                return "".join(said)

            yield SimpleNamespace(host=host, process=process, log=log)
        finally:
            process.terminate()
    assert process.returncode == 0


def script(host=PEER, gain=2000, lookahead_s=0.03, per_second=1000000, ports=(50003, 50004, 50001)):
    """The lines of the UR driver's script that the box reads."""
    names = ("trajectory_socket", "script_command_socket", "reverse_socket")
    opens = "".join(
        f'\tsocket_open("{host}", {port}, "{name}")\n'
        for port, name in zip(ports, names, strict=True)
    )
    return (
        f"def externalControl():\n\tMULT_jointstate = 1000000\n\tMULT_time = {per_second}\n"
        f"\tthread servo():\n\t\tservoj(q, lookahead_time={lookahead_s}, gain={gain})\n\tend\n"
        f"{opens}end\n"
    )


def feed(session, data):
    """Returns the replies."""
    session.received += data.encode() if isinstance(data, str) else data
    while session.is_open and session.take():
        pass
    replies = bytes(session.unsent)
    session.unsent.clear()
    return replies


def rtde_packet(kind, body=b""):
    return struct.pack(">HB", 3 + len(body), ord(kind)) + body


def control_box(profile="ur5e", scene=None, **changes):
    """With its warnings in `.warnings`."""
    warnings = []
    box = ControlBox(Twin(load_profile(profile, **changes), scene), warnings.append)
    box.warnings = warnings
    return box


class Driver:
    """What the UR driver does on its sockets, a cycle at a time."""

    def __init__(self, box=None, text=None, patience_s=0.0):
        self.box, self.dialled, self._sockets = box or control_box(), [], {}
        self.box.stop()
        self.primary = Primary(self.box, self._dial, patience_s, lambda _: None)
        self.session = self.primary.answer(PEER)
        self.home_rad = self.box.arm.q_rad.copy()
        self.told = feed(self.session, "stop program\n" + (text or script()))

    def _dial(self, host, port, session, done):
        self.dialled.append((host, port))
        self._sockets[port] = session
        done(True)

    @property
    def is_running(self):
        return self.primary.program is not None

    def send(self, port, integers, size):
        feed_only = struct.pack(f">{size}i", *[*map(round, integers), *[0] * size][:size])
        socket = self._sockets[port]
        socket.received += feed_only
        while socket.is_open and socket.take():
            pass

    def move(self, mode, values=(0,) * 6, timeout_ms=20, scale=1e6):
        self.send(50001, [timeout_ms, *np.multiply(values, scale), mode], 8)

    def command(self, code, *values):
        self.send(50004, [code, *np.multiply(values, 1e6)], 28)

    def point(self, q_rad, duration, order=1, kind=51):
        self.send(50003, [*1e6 * q_rad, *[0] * 12, duration, order, kind], 21)

    def replies(self, port):
        raw = bytes(self._sockets[port].unsent)
        return [value for (value,) in struct.iter_unpack(">i", raw)]

    def run(self, duration_s, each=lambda time_s: None):
        """Returns the readings. `each` is called before every cycle."""
        readings = []
        for cycle in range(round(duration_s / 0.002)):
            each(0.002 * cycle)
            if self.primary.program:
                self.primary.program.before_cycle()
            self.box.cycle()
            self.primary.after_cycles(self.box.twin.time_s)
            readings.append(self.box.arm.reading.copy())
        return np.array(readings)
