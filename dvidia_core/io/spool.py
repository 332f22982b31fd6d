"""Values that are kept on disk until they are needed."""

import os
import pickle
import struct
import tempfile
from collections.abc import Iterator
from typing import IO, Generic, TypeVar

from dvidia_core.errors import InputError

_LENGTH = struct.Struct("<Q")
Value = TypeVar("Value")


class Spool(Generic[Value]):
    """Pickled values in a temporary file, which must be private.

    A forked process may read it while this one writes.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.size = file, 0

    def add(self, value: Value) -> None:
        try:
            self._file.write(_LENGTH.pack(len(record := pickle.dumps(value))) + record)
            self._file.flush()
        except OSError as error:
            cause = f"cannot hold the samples ({error.strerror})"
            raise InputError(tempfile.gettempdir(), cause, "set TMPDIR to another folder") from None
        self.size = self._file.tell()

    def read(self, start: int, end: int) -> Iterator[Value]:
        """Yield the values between two offsets, each of which was once `size`."""
        while start < end:
            (length,) = _LENGTH.unpack(os.pread(self._file.fileno(), _LENGTH.size, start))
            yield pickle.loads(os.pread(self._file.fileno(), length, start + _LENGTH.size))
            start += _LENGTH.size + length
