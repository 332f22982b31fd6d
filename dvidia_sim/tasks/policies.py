"""Policies as files: named, hashed and, only when asked, run."""

import ast
import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.tasks.interface import Observation, Policy, checked
from dvidia_sim.tasks.policy_modules import PolicyModules

SCRIPTED = ("careful", "hasty", "careless")
DEFAULT_ENTRY = "Policy"
_SCRIPTS = Path(__file__).parent / "scripted.py"
_LOADING = threading.RLock()  # A sweep's threads must not see a module that is half run.


@dataclass(frozen=True)
class PolicyFile:
    name: str
    path: Path
    entry: str  # It is called with the task's name, and returns the policy for one episode.
    source: bytes
    files: tuple[str, ...]  # what its `FILES` lists, such as weights, relative to it
    sha256: str  # of all that
    modules: tuple[tuple[str, bytes], ...] = ()  # the Python files among them, with their sources

    def identity(self) -> dict[str, str]:
        return {"name": self.name, "sha256": self.sha256}

    def start(self, task: str) -> Policy:
        """Return the policy for one episode. An error in it is reported with its file and line."""
        with _LOADING:
            module = self._with_source_errors(lambda: _module(self))
        policy = self._with_source_errors(lambda: getattr(module, self.entry)(task))

        def act(observation: Observation) -> Floats:
            action: Floats = self._with_source_errors(lambda: checked(policy(observation)))
            return action

        return act

    def _with_source_errors(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except (Exception, SystemExit) as error:
            where, frame = str(self.path), error.__traceback__
            own = {where, *(str(self.path.parent / name) for name in self.files)}
            while frame:
                if (file := frame.tb_frame.f_code.co_filename) in own:
                    where = f"{file}, line {frame.tb_lineno}"
                frame = frame.tb_next
            cause = f"failed with {type(error).__name__}: {str(error)[:200]}"
            raise InputError(where, cause, "correct the policy") from None


def policy_named(name: str) -> PolicyFile:
    """Read a scripted policy, `FILE.py` or `FILE.py:ENTRY`, without running it."""
    if name in SCRIPTED:
        return read_policy(_SCRIPTS, name.capitalize(), name)
    file, _, entry = name.rpartition(":") if ".py:" in name else (name, "", DEFAULT_ENTRY)
    if not (path := Path(file)).is_file():
        remedy = f"give FILE.py, FILE.py:NAME, or one of {', '.join(SCRIPTED)}"
        raise InputError(file, "no such policy", remedy)
    return read_policy(path.absolute(), entry, f"{path.name}:{entry}")


def read_policy(path: Path, entry: str, name: str) -> PolicyFile:
    try:
        files = _listed(path, source := path.read_bytes())
        contents = [entry.encode(), source, *((path.parent / each).read_bytes() for each in files)]
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise InputError(error.filename, cause, "check the policy and its FILES") from None
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents))
    modules = (pair for pair in zip(files, contents[2:], strict=True) if pair[0].endswith(".py"))
    return PolicyFile(name, path, entry, source, files, digest.hexdigest(), tuple(modules))


def is_inside(name: object) -> bool:
    """Return whether `name` is a relative path with no `..` to leave its folder by."""
    parts = name.split("/") if isinstance(name, str) and name.isprintable() else [""]
    return all(part not in ("", ".", "..") and "\\" not in part for part in parts)


def _listed(path: Path, source: bytes) -> tuple[str, ...]:
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        where = f"{path}, line {getattr(error, 'lineno', None) or 1}"
        raise InputError(where, f"is not Python ({str(error)[:120]})", "correct it") from None
    for each in statements:
        target = each.targets[0] if isinstance(each, ast.Assign) else getattr(each, "target", None)
        if getattr(target, "id", None) == "FILES":
            items = getattr(getattr(each, "value", None), "elts", [None])
            names = tuple(getattr(item, "value", None) for item in items)
            if not all(map(is_inside, names)):
                remedy = 'write it like FILES = ["weights.npz"]'
                raise InputError(path, "FILES is not a plain list of files in its folder", remedy)
            return tuple(map(str, names))
    return ()


@cache
def _module(file: PolicyFile) -> ModuleType:
    """Run the bytes that were hashed. They are also all that another computer is sent."""
    package = f"dvidia_policy_{file.sha256[:12]}"
    modules = PolicyModules(package, file.path.parent, dict(file.modules))
    # Not under its file's name, which may be that of a library that it imports.
    return modules.run("__policy__", file.path, file.source)
