"""What can still be read of an MCAP file whose writer was killed."""

import os
from contextlib import suppress
from pathlib import Path

from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer

from dvidia_hw.errors import InputError
from dvidia_hw.traces.trace import Notice


def is_cut_short(path: Path) -> bool:
    if path.suffix != ".mcap" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(len(MCAP0_MAGIC))
        file.seek(-len(start), os.SEEK_END)
        return start == MCAP0_MAGIC != file.read()


def salvage(path: Path, copy: Path) -> Notice:
    """Write every whole message to `copy`."""
    schemas, channels, count, read = {0: 0}, {}, 0, 0
    with path.open("rb") as source, copy.open("wb") as target:
        writer = Writer(target)
        writer.start(profile="ros2", library="dvidia")
        # The cut surfaces from the reader, from zstd or from struct, by where it falls.
        with suppress(Exception):
            for record in StreamReader(source, validate_crcs=True).records:
                if isinstance(record, records.Schema) and record.id not in schemas:
                    parts = record.name, record.encoding, record.data
                    schemas[record.id] = writer.register_schema(*parts)
                elif isinstance(record, records.Channel) and record.id not in channels:
                    channels[record.id] = writer.register_channel(
                        record.topic,
                        record.message_encoding,
                        schemas[record.schema_id],
                        record.metadata,
                    )
                elif isinstance(record, records.Message):
                    channel = channels[record.channel_id]
                    writer.add_message(channel, record.log_time, record.data, record.publish_time)
                    count += 1
                read = source.tell()
        writer.finish()  # type: ignore[no-untyped-call]
    if not count:
        cause = "is not a readable bag: it is cut short before its first whole message"
        raise InputError(path, cause, "record again")
    message = (
        f"The file is cut short. {count} messages were read, and its last "
        f"{path.stat().st_size - read} bytes were not."
    )
    return Notice("cut_bag", message)
