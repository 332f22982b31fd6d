"""What both ends of RTDE, protocol version 2, agree on."""

import struct

PORT = 30004
PROTOCOL, VERSION, OUTPUT_RECIPE, INPUT_RECIPE, START, PAUSE, DATA, TEXT = b"VvOISPUM"
HEADER = struct.Struct(">HB")  # the size with this header, and the kind
# Each of RTDE's types, as `struct` writes it.
CODES = {
    "BOOL": "?",
    "UINT8": "B",
    "UINT32": "I",
    "UINT64": "Q",
    "INT32": "i",
    "DOUBLE": "d",
    "VECTOR3D": "3d",
    "VECTOR6D": "6d",
    "VECTOR6INT32": "6i",
}


def packet(kind: int, body: bytes = b"") -> bytes:
    return HEADER.pack(HEADER.size + len(body), kind) + body
