"""What can still be read of an MCAP file whose writer was killed, or has yet to finish."""

import os
from contextlib import suppress
from pathlib import Path

from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer

from dvidia_hw.errors import InputError
from dvidia_hw.traces.trace import Notice

_SUMMARY_START = slice(-28, -20)  # in the footer, from the file's end


def lacks_index(path: Path) -> bool:
    """Without one, rosbags reads only messages that were written in order of time."""
    if path.suffix != ".mcap" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(len(MCAP0_MAGIC))
        file.seek(max(path.stat().st_size + _SUMMARY_START.start, 0))
        end = file.read()
    return start == MCAP0_MAGIC and not (end.endswith(MCAP0_MAGIC) and any(end[_SUMMARY_START]))


def salvage(path: Path, copy: Path) -> tuple[Notice, ...]:
    """Write every whole message to `copy`, with an index."""
    schemas, channels, count, read, whole = {0: 0}, {}, 0, 0, False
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
                read, whole = source.tell(), isinstance(record, records.Footer)
        writer.finish()  # type: ignore[no-untyped-call]
    if whole:
        return ()
    if not count:
        cause = "is not a readable bag: it is cut short before its first whole message"
        raise InputError(path, cause, "record again")
    message = (
        f"The file is cut short. {count} messages were read, and its last "
        f"{path.stat().st_size - read} bytes were not."
    )
    return (Notice("cut_bag", message),)
