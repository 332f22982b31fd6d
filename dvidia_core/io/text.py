"""Users' files as bytes or as text. Any of them may be gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from bs4.dammit import UnicodeDammit

from dvidia_core.errors import InputError
from dvidia_core.progress import Progress, quietly

_GZIP_MAGIC = b"\x1f\x8b"
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")  # A byte order mark overrules these.
_BUFFER_BYTES = 1 << 18
_NON_ASCII = bytes(range(128, 256))


def read_bytes(path: Path, max_mib: int) -> bytes:
    with _open_binary(path) as file:
        data: bytes = file.read((max_mib << 20) + 1)
    if len(data) > max_mib << 20:
        raise InputError(path, f"is over {max_mib} MiB", "check that this is the file you meant")
    return data


def read_text(path: Path, max_mib: int) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, with any line ending."""
    return io.StringIO(_decoded(read_bytes(path, max_mib)).unicode_markup, newline=None).read()


@contextmanager
def open_text(path: Path, progress: Progress = quietly) -> Iterator[TextIO]:
    """Open a file too long to hold, in the encoding of its start. Any byte order mark stays."""
    with _open_binary(path, progress) as file:
        start = file.peek().rstrip(_NON_ASCII)  # The buffer may end inside a character.
        yield io.TextIOWrapper(file, _decoded(start).original_encoding, errors="replace")


def _decoded(data: bytes) -> UnicodeDammit:
    return UnicodeDammit(data, user_encodings=_ENCODINGS)


class _WatchedFile(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress, self._size, self._done = progress, path.stat().st_size, 0

    def readinto(self, buffer: Any) -> int:
        self._done += (count := super().readinto(buffer) or 0)
        self._progress(self._done / max(self._size, self._done, 1))
        return count


@contextmanager
def _open_binary(path: Path, progress: Progress = quietly) -> Iterator[Any]:
    try:
        with io.BufferedReader(_WatchedFile(path, progress), _BUFFER_BYTES) as file:
            if file.peek().startswith(_GZIP_MAGIC):
                yield io.BufferedReader(gzip.GzipFile(fileobj=file), _BUFFER_BYTES)
            else:
                yield file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(path, f"cannot be read ({reason})", "check the file") from None
