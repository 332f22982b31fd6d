"""Just enough of a controller's RTDE port for one client to read a recording, round and round."""

import os
import socket
import struct
import threading
import time
from contextlib import suppress
from itertools import count

from dvidia_core import poses
from dvidia_hw import Signal
from dvidia_hw.ur.rtde_columns import FIELDS

SCALARS = {
    "timestamp": ("DOUBLE", "d", None),
    "safety_mode": ("INT32", "i", 1),
    "actual_digital_input_bits": ("UINT64", "Q", 5),
    "robot_status_bits": ("UINT32", "I", 3),
    "output_int_register_19": ("INT32", "i", 7),
}


class RtdeServer:
    def __init__(self, recording):
        self.host = f"127.77.{os.getpid() // 250 % 250}.{os.getpid() % 250 + 1}"
        self.requests, self._period_s = set(), recording[Signal.POSITION].period_s
        self._rows = {name: recording[s].values for name, s in FIELDS.items() if s in recording}
        self._rows["actual_TCP_pose"] = poses.to_rotvec(self._rows["actual_TCP_pose"])
        self._rows["target_current"] = self._rows["actual_current"]
        self._rows["joint_temperatures"] = [range(31, 37)]

    def __enter__(self):
        self._port = socket.create_server((self.host, 30004))
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._port.close()

    def _serve(self):
        with suppress(OSError, struct.error), self._port.accept()[0] as self._client:
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stream = self._client.makefile("rb")
            while True:
                size, kind = struct.unpack(">HB", stream.read(3))
                body, reply = stream.read(size - 3), b"\1"
                self.requests.add(kind)
                if kind == ord("v"):
                    reply = struct.pack(">4I", 5, 19, 0, 0)
                elif kind == ord("O"):
                    names = body[8:].decode().strip(",").split(",")
                    reply += ",".join(SCALARS.get(n, ["VECTOR6D"])[0] for n in names).encode()
                self._send(kind, reply)
                if kind == ord("S"):
                    threading.Thread(target=self._stream, args=[names], daemon=True).start()

    def _stream(self, names):
        started_s = time.monotonic()
        with suppress(OSError):
            for i in count():
                time.sleep(max(started_s + i * self._period_s - time.monotonic(), 0))
                self._send(ord("U"), b"\1" + b"".join(self._packed(name, i) for name in names))

    def _packed(self, name, i):
        if name in SCALARS:
            return struct.pack(">" + SCALARS[name][1], SCALARS[name][2] or 500 + i * self._period_s)
        return struct.pack(">6d", *self._rows[name][i % len(self._rows[name])])

    def _send(self, kind, body):
        self._client.sendall(struct.pack(">HB", 3 + len(body), kind) + body)
