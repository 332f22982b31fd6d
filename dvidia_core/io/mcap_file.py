"""An MCAP file's messages in order of time, whether or not it is indexed or whole.

The libraries hold a file's whole index in memory, need it to sort, and give up on a cut chunk.
"""

import struct
import zlib
from collections.abc import Container, Iterator
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from dvidia_core.errors import DamagedDataError
from dvidia_core.io.compression import MAX_BYTES, inflated
from dvidia_core.traces.trace import Notice

Message = tuple[int, str, bytes]  # when it arrived, in nanoseconds; its topic; its bytes
_RECORD, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")
_CHUNK = struct.Struct("<QQQII")  # first and last time, size, checksum, length of the compression
_LOOSE_BYTES = 1 << 20  # Messages outside chunks are read this much at a time.
_ABOUT = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.STATISTICS)


class McapFile:
    """One MCAP file. Damage raises `DamagedDataError`, `struct.error` or an `McapError`."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._schemas: dict[int, str] = {}
        self._channels: dict[int, records.Channel] = {}
        self._used: set[int] = set()  # the channels that have messages
        self.is_cut, self.end_ns = True, 0
        with path.open("rb") as file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise DamagedDataError("it does not begin as MCAP does")
            # A row for each chunk: its first time, and the bytes where it starts and ends.
            blocks = np.fromiter(self._scan(file), np.dtype((np.uint64, 3)))
            self._blocks = blocks[np.argsort(blocks[:, 0], kind="stable")]
            has_summary = self._schemas and self._used and self._used <= self._channels.keys()
            self._count = 0 if has_summary and not self.is_cut else self._survey(file, blocks)
        self.start_ns = int(self._blocks[0, 0]) if len(blocks) else 0

    @property
    def types(self) -> dict[str, str]:
        channels = (self._channels[key] for key in self._used & self._channels.keys())
        return {
            channel.topic: self._schemas.get(channel.schema_id, "")
            for channel in channels
            if channel.message_encoding == "cdr"
        }

    def notices(self, name: str) -> list[Notice]:
        """Return a warning if the file is cut short."""
        message = (
            f"{name} is cut short. Its {self._count} whole messages were read, which span "
            f"{1e-9 * (self.end_ns - self.start_ns):.1f} s. What came after them is lost."
        )
        return [Notice("cut_bag", message)] if self.is_cut else []

    def messages(self, topics: Container[str]) -> Iterator[Message]:
        names = {key: c.topic for key, c in self._channels.items() if c.topic in topics}
        held: list[Message] = []
        with self._path.open("rb") as file:
            for row in self._blocks:
                first_ns, start, end = row.tolist()
                due = len(held)
                while due and held[due - 1][0] > first_ns:  # Chunks may overlap in time.
                    due -= 1
                yield from held[:due]
                held[:due] = []
                data = self._contents(file, start, end)
                held += [
                    (time_ns, names[key], data[a:b])
                    for key, time_ns, a, b in self._messages_in(data)
                    if key in names
                ]
                held.sort(key=itemgetter(0))
        yield from held

    def _scan(self, file: BinaryIO) -> Iterator[tuple[int, int, int]]:
        at, loose = file.tell(), None
        while len(head := file.read(_RECORD.size + _CHUNK.size)) >= _RECORD.size and head[0]:
            opcode, length = _RECORD.unpack_from(head)
            end = at + _RECORD.size + length
            if loose and (opcode == Opcode.CHUNK or at > loose[1] + _LOOSE_BYTES):
                yield loose
                loose = None
            if opcode == Opcode.CHUNK and len(head) == _RECORD.size + _CHUNK.size:
                first_ns, last_ns, *_ = _CHUNK.unpack_from(head, _RECORD.size)
                self.end_ns = max(self.end_ns, last_ns)
                yield first_ns, at, min(end, self._size + 1)
            if end > self._size:
                break
            if opcode == Opcode.MESSAGE:
                time_ns = _MESSAGE.unpack_from(head, _RECORD.size)[1]
                self.end_ns = max(self.end_ns, time_ns)
                loose = (min(loose[0], time_ns), loose[1], end) if loose else (time_ns, at, end)
            elif opcode in _ABOUT:
                file.seek(at + _RECORD.size)
                self._note(opcode, file)
            self.is_cut &= opcode != Opcode.FOOTER
            if not self.is_cut:
                break
            at = file.seek(end)
        if loose:
            yield loose

    def _survey(self, file: BinaryIO, blocks: np.ndarray) -> int:
        """Find the channels in use of a file that has no summary, and return its message count."""
        count = self.end_ns = 0
        for row in blocks:
            for key, time_ns, _, _ in self._messages_in(self._contents(file, *row.tolist()[1:])):
                self._used.add(key)
                count, self.end_ns = count + 1, max(self.end_ns, time_ns)
        return count

    def _contents(self, file: BinaryIO, start: int, end: int) -> bytes:
        if end - start > MAX_BYTES:
            raise DamagedDataError(f"the record at byte {start} is over {MAX_BYTES >> 20} MiB")
        file.seek(start)
        data = file.read(end - start)
        if data[0] != Opcode.CHUNK:
            return data
        *_, size, checksum, length = _CHUNK.unpack_from(data, _RECORD.size)
        at, is_whole = _RECORD.size + _CHUNK.size + length, end <= self._size
        if size > MAX_BYTES:
            raise DamagedDataError(
                f"the chunk at byte {start} unpacks to over {MAX_BYTES >> 20} MiB"
            )
        if not is_whole and len(data) < at + 8:
            return b""
        data = inflated(data[at + 8 :], data[at - length : at].decode(errors="replace"), size)
        if is_whole and (len(data) != size or checksum not in (0, zlib.crc32(data))):
            raise DamagedDataError(f"the chunk at byte {start} is damaged")
        return data

    def _messages_in(self, data: bytes) -> Iterator[tuple[int, int, int, int]]:
        """Yield each message's channel and time, and where its bytes start and end."""
        end, size, message = 0, len(data), Opcode.MESSAGE.value
        while (start := end + _RECORD.size) <= size:
            opcode, length = _RECORD.unpack_from(data, end)
            if (end := start + length) > size:
                return
            if opcode == message:
                key, time_ns = _MESSAGE.unpack_from(data, start)
                yield key, time_ns, start + _MESSAGE.size, end
            elif opcode in _ABOUT:
                self._note(opcode, BytesIO(data[start:end]))

    def _note(self, opcode: int, record: BinaryIO) -> None:
        stream = ReadDataStream(record)
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self._schemas[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(stream)
            self._channels[channel.id] = channel
        else:
            counts = records.Statistics.read(stream).channel_message_counts
            self._used = {key for key, count in counts.items() if count}
