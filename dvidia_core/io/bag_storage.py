"""The files of a rosbag2 or a ROS 1 bag, read as one sequence of messages."""

import re
import struct
import tempfile
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from mcap.exceptions import McapError
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from zstandard import ZstdError

from dvidia_core.errors import DamagedDataError, InputError
from dvidia_core.io.compression import ZSTD_MAGIC, bounded, unpack_file
from dvidia_core.io.mcap_file import McapFile, Message
from dvidia_core.io.yaml_file import read_mapping
from dvidia_core.traces.trace import Notice

METADATA = "metadata.yaml"
_STORAGE = re.compile(r".*\.(mcap|db3|bag)(\.zstd)?", re.IGNORECASE)
_SPLIT = re.compile(r"(.*)_(\d+)\.(?:mcap|db3)(?:\.zstd)?")  # as rosbag2 names its files
_DAMAGE = (DamagedDataError, McapError, OSError, UnicodeDecodeError, ZstdError, struct.error)


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA).is_file() or bool(_splits(path))
    return bool(_STORAGE.fullmatch(path.name))


class Bag:
    """An open bag. The names of its topics all start with a slash."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.notices: list[Notice] = []
        self.read_ros1: Callable[[bytes, str], Any] | None = None
        files = _files_of(path) if path.is_dir() else [path]
        parts = [
            self._open(file, "The file" if file == path else file.name, stack) for file in files
        ]
        self._parts = [part for part in parts if part and part.types]
        if self.notices and not self._parts:
            raise DamagedDataError("it is cut short before its first whole message")
        self.types = {_absolute(n): t for part in self._parts for n, t in part.types.items()}
        self.start_ns = min((part.start_ns for part in self._parts), default=0)
        self.end_ns = max((part.end_ns for part in self._parts), default=0)

    def messages(self, topics: Container[str]) -> Iterator[Message]:
        """Yield the messages of these topics, unpacked if rosbag2 compressed each of them."""
        for part in self._parts:
            names = {name: _absolute(name) for name in part.types if _absolute(name) in topics}
            for arrival_ns, name, raw in part.messages(names):
                is_packed = raw[:4] == ZSTD_MAGIC and not self.read_ros1
                yield arrival_ns, names[name], bounded(raw, "zstd") if is_packed else raw

    def _open(self, file: Path, name: str, stack: ExitStack) -> "McapFile | _Indexed | None":
        if file.suffix.lower() == ".zstd":
            plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), file.stem)
            unpack_file(file, plain)
            file = plain
        if file.stat().st_size == 0:  # Its recorder was killed just after starting it.
            self.notices.append(Notice("cut_bag", f"{name} is empty."))
            return None
        if file.suffix.lower() == ".mcap":
            self.notices += (part := McapFile(file)).notices(name)
            return part
        if file.suffix.lower() == ".db3":
            with _calling_rosbags():
                return _Indexed(stack.enter_context(Reader(file)))
        with _calling_rosbags():
            reader = stack.enter_context(AnyReader([file]))
        self.read_ros1 = _calling_rosbags()(reader.deserialize)
        _bound_chunks(reader.readers[0])
        return _Indexed(reader)


@contextmanager
def opened_bag(path: Path) -> Iterator[Bag]:
    """Open a bag. Damage that is found while it is in use raises `InputError`."""
    try:
        with ExitStack() as stack:
            yield Bag(path, stack)
    except _DAMAGE as error:
        raise InputError(
            path,
            f"is not a readable bag ({str(error)[:160] or type(error).__name__})",
            "if its recorder was killed, try `mcap recover` or `ros2 bag reindex`",
        ) from None


@contextmanager
def _calling_rosbags() -> Iterator[None]:
    """Convert any error, since on damage rosbags raises all kinds, even `KeyError`."""
    try:
        yield
    except Exception as error:
        raise DamagedDataError(str(error) or type(error).__name__) from error


class _Indexed:
    """A file that rosbags reads."""

    def __init__(self, reader: Reader | AnyReader) -> None:
        self._reader, self.start_ns, self.end_ns = reader, reader.start_time, reader.end_time
        self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    def messages(self, topics: Container[str]) -> Iterator[Message]:
        if connections := [c for c in self._reader.connections if c.topic in topics]:
            with _calling_rosbags():
                for connection, arrival_ns, raw in self._reader.messages(connections):
                    yield arrival_ns, connection.topic, raw


def _bound_chunks(ros1: Any) -> None:
    """Limit the unpacked size of a ROS 1 bag's chunks, which rosbags does not do."""
    for at, chunk in ros1.chunks.items():
        if (kind := chunk.decompressor.__module__.partition(".")[0]) in ("bz2", "lz4"):
            ros1.chunks[at] = chunk._replace(decompressor=partial(bounded, compression=kind))


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def _splits(folder: Path) -> list[Path]:
    """Return the files of one rosbag2 in order, or none if the folder holds other recordings."""
    files = [file for file in folder.iterdir() if _STORAGE.fullmatch(file.name)]
    if len(files) == 1 and files[0].name.partition(".")[0] == folder.name:  # as rosbags names it
        return files
    found = [name for file in files if (name := _SPLIT.fullmatch(file.name))]
    numbered = {int(name[2]): folder / name[0] for name in sorted(found, key=lambda n: -len(n[0]))}
    is_one_bag = len(found) == len(files) and len({name[1] for name in found}) == 1
    return [numbered[n] for n in sorted(numbered)] if is_one_bag and 0 in numbered else []


def _files_of(folder: Path) -> list[Path]:
    """Return a bag's files. Its metadata is needed only to notice that one is missing."""
    listed = []
    with suppress(InputError, LookupError, TypeError):
        names = read_mapping(folder / METADATA)["rosbag2_bagfile_information"][
            "relative_file_paths"
        ]
        listed = [folder / PurePath(name).name for name in names]
    if missing := [file.name for file in listed if not file.exists()]:
        cause = f"lacks {missing[0]}, which its {METADATA} lists"
        raise InputError(folder, cause, "restore that file, or name one of the bag's files")
    if not (files := listed or _splits(folder)):
        raise InputError(folder, f"has a {METADATA} that lists no files", "name the bag's file")
    return files
