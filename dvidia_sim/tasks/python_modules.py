"""Running a policy's or a task's Python files from the bytes that were hashed."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any


class PythonModules:
    """One policy's modules, in a package of their own.

    Two policies may each have a `utils.py`, and a bundle's folder must stay free of `__pycache__`,
    so the policy's folder is not put on `sys.path`. Its `import` statements come here instead.
    """

    def __init__(self, package: str, folder: Path, sources: Mapping[str, bytes]) -> None:
        self._package, self._files = package, dict[str, tuple[Path, bytes]]()
        for name, source in sources.items():
            parts = name.removesuffix(".py").removesuffix("/__init__").split("/")
            self._files[".".join(parts)] = folder / name, source
            for depth in range(1, len(parts)):  # A folder needs no `__init__.py`.
                empty = folder.joinpath(*parts[:depth], "__init__.py"), b""
                self._files.setdefault(".".join(parts[:depth]), empty)

    def load(self, name: str) -> ModuleType:
        if name not in self._files:
            raise ModuleNotFoundError(f"No module named {name!r}; add it to FILES")
        return self.run(name, *self._files[name])

    def run(self, name: str, path: Path, source: bytes) -> ModuleType:
        if module := sys.modules.get(full_name := f"{self._package}.{name}"):
            return module
        module, parent = ModuleType(full_name), name.rpartition(".")[0]
        module.__file__ = str(path)
        module.__package__ = name if path.name == "__init__.py" else parent
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        sys.modules[full_name] = module
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[full_name]
            raise
        return module

    def _import(
        self,
        name: str,
        scope: Mapping[str, Any] | None = None,
        _locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level and scope:
            name = resolve_name("." * level + name, scope["__package__"])
        top, *rest = name.split(".")
        if top not in self._files:
            return builtins.__import__(name, fromlist=fromlist or ())
        first = module = self.load(top)
        for depth, part in enumerate(rest, start=1):
            child = self.load(".".join([top, *rest[:depth]]))
            vars(module).setdefault(part, child)
            module = child
        for part in fromlist or ():
            if f"{name}.{part}" in self._files and not hasattr(module, part):
                setattr(module, part, self.load(f"{name}.{part}"))
        return module if fromlist else first
