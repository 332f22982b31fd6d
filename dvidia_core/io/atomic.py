"""Atomic writing: a file is either replaced whole, or left as it was."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dvidia_core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a new folder, that becomes `path` if all goes well."""
    scratch = path.parent / f".{path.stem}.{os.getpid()}.part{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None
    finally:
        with suppress(OSError):
            shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other dvidia processes from writing to `folder`. The lock ends with its process."""
    _check_nearest_folder(folder, (folder.absolute(), *folder.absolute().parents))
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise _unwritable(folder, error.strerror or str(error)) from None
    try:
        # Some network file systems have no locks on folders.
        with suppress(OSError):
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                created, remedy = [], "wait for it to end, or name another folder"
                raise InputError(folder, "is being written by another run", remedy) from None
        yield
    finally:
        with suppress(OSError):  # Only a folder that is still empty is removed.
            for each in created:
                each.rmdir()
        os.close(descriptor)


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    """Write each text under its file name. No file is replaced until all are written."""
    with ExitStack() as stack:
        for name, text in texts.items():
            scratch = stack.enter_context(replacing(folder / name))
            scratch.write_text(text, encoding="utf-8", errors="replace")


def check_writable(path: Path) -> None:
    """Refuse a file that could not be written, before the work that would fill it."""
    if path.is_dir():
        raise _unwritable(path, "it is a folder")
    _check_nearest_folder(path, path.absolute().parents)


def _check_nearest_folder(path: Path, folders: Iterable[Path]) -> None:
    nearest = next(folder for folder in folders if folder.exists())
    if not nearest.is_dir():
        raise _unwritable(path, f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise _unwritable(path, f"no permission for {nearest}")


def _unwritable(path: Path, reason: str) -> InputError:
    return InputError(path, f"cannot be written ({reason})", "choose another place")
