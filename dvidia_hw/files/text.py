"""Text files in the encodings that people's tools save them in."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from dvidia_hw.errors import InputError
from dvidia_hw.progress import Progress, quietly

_GZIP_MAGIC = b"\x1f\x8b"


class _Watched(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress, self._size, self._done = progress, path.stat().st_size, 0

    def readinto(self, buffer: Any) -> int:
        self._done += (count := super().readinto(buffer) or 0)
        self._progress(self._done / max(self._size, self._done, 1))
        return count


@contextmanager
def open_text(path: Path, progress: Progress = quietly) -> Iterator[TextIO]:
    """Open UTF-8 or UTF-16 text, gzipped or not, with any line ending."""
    try:
        with io.BufferedReader(_Watched(path, progress), 1 << 18) as file:
            raw = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
            is_utf16 = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # Numbers and names are ASCII, so a stray byte of another encoding is in a remark.
            yield io.TextIOWrapper(raw, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(path, f"cannot be read ({reason})", "check the file") from None
