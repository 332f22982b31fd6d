"""The packets between plugin and twin. src/twin_client.hpp is the other end, and describes them."""

import struct
from enum import IntEnum

VERSION = 2
MAX_PACKET_BYTES = 1 << 16
REQUEST = struct.Struct("=IIq")  # kind, version, time in nanoseconds
REPLY = struct.Struct("=II")  # status, and how many commands are written back
WRITE_BACK = struct.Struct("=Qd")  # index and value
START, STOP = 1, 2
REFUSED, ACCEPTED, PENDING = range(3)


class Kind(IntEnum):
    HELLO = 1
    ACTIVATE = 2
    DEACTIVATE = 3
    CYCLE = 4
    PREPARE = 5
    PERFORM = 6
    READ = 7
