"""A user's Python files, such as policies and tasks: read, hashed and, only when asked, run."""

import ast
import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from dvidia_core.errors import DvidiaError, InputError
from dvidia_sim.tasks.python_modules import PythonModules

_LOADING = threading.RLock()  # A sweep's threads must not see a module that is half run.
Result = TypeVar("Result")


@dataclass(frozen=True)
class PythonFile:
    kind: str  # "policy" or "task"
    path: Path
    entry: str  # the name in it that is meant
    source: bytes
    files: tuple[str, ...]  # what its `FILES` lists, such as weights, relative to it
    sha256: str  # of all that
    modules: tuple[tuple[str, bytes], ...] = ()  # the Python files among them, with their sources

    def module(self) -> ModuleType:
        with _LOADING:
            return self.call(_module, self)

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call some of its code. An error in that is reported with its file and line."""
        try:
            return work(*arguments)
        except DvidiaError:
            raise
        except (Exception, SystemExit) as error:
            where, frame = str(self.path), error.__traceback__
            own = {where, *(str(self.path.parent / name) for name in self.files)}
            while frame:
                if (file := frame.tb_frame.f_code.co_filename) in own:
                    where = f"{file}, line {frame.tb_lineno}"
                frame = frame.tb_next
            cause = f"failed with {type(error).__name__}: {str(error)[:200]}"
            remedy = f"correct the {self.kind}"
            if isinstance(error, FileNotFoundError):
                remedy = "check the path, and list that file in FILES, so that any workers get it"
            raise InputError(where, cause, remedy) from None

    def assigned(self, name: str) -> ast.expr | None:
        """Return the expression that its top level assigns to a name, without running it."""
        return _assigned(self.path, self.source, name)


def split_entry(name: str, default: str) -> tuple[Path, str]:
    """Split `FILE.py:ENTRY`, which may lack its entry."""
    file, _, entry = name.rpartition(":") if ".py:" in name else (name, "", default)
    return Path(file), entry


def read_python(kind: str, path: Path, entry: str) -> PythonFile:
    try:
        files = _listed(path, source := path.read_bytes())
        contents = [entry.encode(), source, *((path.parent / each).read_bytes() for each in files)]
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise InputError(error.filename, cause, f"check the {kind} and its FILES") from None
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents))
    modules = (pair for pair in zip(files, contents[2:], strict=True) if pair[0].endswith(".py"))
    return PythonFile(kind, path, entry, source, files, digest.hexdigest(), tuple(modules))


def is_inside(name: object) -> bool:
    """Return whether `name` is a relative path with no `..` to leave its folder by."""
    parts = name.split("/") if isinstance(name, str) and name.isprintable() else [""]
    return all(part not in ("", ".", "..") and "\\" not in part for part in parts)


def _assigned(path: Path, source: bytes, name: str) -> ast.expr | None:
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        where = f"{path}, line {getattr(error, 'lineno', None) or 1}"
        raise InputError(where, f"is not Python ({str(error)[:120]})", "correct it") from None
    for each in statements:
        target = each.targets[0] if isinstance(each, ast.Assign) else getattr(each, "target", None)
        if getattr(target, "id", None) == name:
            return getattr(each, "value", None) or ast.Constant(None)
    return None


def _listed(path: Path, source: bytes) -> tuple[str, ...]:
    if (listed := _assigned(path, source, "FILES")) is None:
        return ()
    names = tuple(getattr(item, "value", None) for item in getattr(listed, "elts", [None]))
    if not all(map(is_inside, names)):
        remedy = 'write it like FILES = ["weights.npz"]'
        raise InputError(path, "FILES is not a plain list of files in its folder", remedy)
    return tuple(map(str, names))


@cache
def _module(file: PythonFile) -> ModuleType:
    """Run the bytes that were hashed. They are also all that another computer is sent."""
    # Equal files in two folders are two modules, since each finds its data by its `__file__`.
    place = hashlib.sha256(bytes(file.path) + file.sha256.encode()).hexdigest()
    modules = PythonModules(
        f"dvidia_{file.kind}_{place[:12]}", file.path.parent, dict(file.modules)
    )
    # Not under its file's name, which may be that of a library that it imports.
    return modules.run(f"__{file.kind}__", file.path, file.source)
