"""Unpacking that stops at a stated size, whatever the data claims."""

import bz2
from pathlib import Path

import lz4.frame
import zstandard

from dvidia_core.errors import DamagedDataError

MAX_BYTES = 512 << 20  # of a bag's chunk, or one of its messages
MAX_RATIO = 1000  # of a whole file's size to its packed one
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def inflated(data: bytes, compression: str, max_bytes: int) -> bytes:
    """Unpack at most `max_bytes` + 1 bytes. Data that is cut short gives as much as is there."""
    if compression == "zstd":
        reader, parts, left = zstandard.ZstdDecompressor().stream_reader(data), [], max_bytes + 1
        while part := reader.read(min(left, 1 << 20)):
            parts.append(part)
            left -= len(part)
        return b"".join(parts)
    if compression == "lz4":
        try:
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, max_bytes + 1))
        except RuntimeError as error:
            raise DamagedDataError(error) from error
    if compression == "bz2":
        return bz2.BZ2Decompressor().decompress(data, max_bytes + 1)
    if compression not in ("", "none"):
        raise DamagedDataError(f"its compression is {compression[:20]!r}")
    return data


def bounded(data: bytes, compression: str) -> bytes:
    """Unpack `data`, and refuse it if the result is larger than `MAX_BYTES`."""
    if len(data := inflated(data, compression, MAX_BYTES)) > MAX_BYTES:
        raise DamagedDataError(f"a part of it unpacks to over {MAX_BYTES >> 20} MiB")
    return data


def unpack_file(packed: Path, plain: Path) -> None:
    """Unpack a zstd file, and refuse it if it grows by more than `MAX_RATIO`."""
    left = MAX_RATIO * packed.stat().st_size + (1 << 20)
    with zstandard.open(packed, "rb") as source, plain.open("wb") as target:
        while part := source.read(1 << 20):
            if (left := left - len(part)) < 0:
                raise DamagedDataError(f"it unpacks to over {MAX_RATIO} times its size")
            target.write(part)
