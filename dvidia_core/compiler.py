"""Compiling with numba: typed records, decorators, and a disk cache that cannot go stale."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
# The kernel allocates nothing, so it can do without counting references.
_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False}
_OWN_IMPORT = re.compile(r"^from (dvidia_[\w.]+) import", re.MULTILINE)


class Record:
    """The layout of a NumPy record. Subclasses annotate their fields, and are never instantiated.

    `Annotated[Floats, 6]` is six numbers in place, and `Annotated[list[Joint], 6]` six records.
    All parameters and state live in records, so saving a twin is copying bytes.
    """

    @classmethod
    @cache
    def dtype(cls) -> np.dtype[Any]:
        fields = get_type_hints(cls, include_extras=True).items()
        return np.dtype([(name, _layout(hint)) for name, hint in fields], align=True)

    @classmethod
    def zeros(cls, count: int) -> Any:
        return np.zeros(count, cls.dtype())


def _layout(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        container, *shape = get_args(hint)
        item = get_args(container)[0] if get_origin(container) is list else float
        return _layout(item), tuple(shape)
    return hint.dtype() if issubclass(hint, Record) else hint


def compiled(function: Function) -> Function:
    """Compile a function into each compiled function that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a function that returns records in a tuple, which numba allows only when inlined."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def quick_entry_point(function: Function) -> Function:
    """Compile an entry point that keeps the GIL, for work that is shorter than releasing it."""
    return entry_point(function, nogil=False)


def entry_point(function: Function, nogil: bool = True) -> Function:
    """Compile a function that Python calls. Its machine code is kept on disk."""
    # numba names a cache after the function, and renews it only when that function's own file
    # changes. With the digest in the name, an edit to any piece of the kernel renews it too.
    function.__qualname__ += f"_{source_digest(Path(function.__code__.co_filename))}"
    dispatcher = numba.njit(**_OPTIONS | {"nogil": nogil})(function)
    with suppress(RuntimeError):  # No folder can be written, so each process compiles for itself.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def with_fixed_types(function: Function) -> Function:
    """Return an entry point that skips numba's look at the argument types, which takes 3 µs.

    Every call must pass the types of the first, with arrays of the same dtype and layout.
    """
    found: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not found:
            found.append(cast(Any, function).compile(tuple(map(numba.typeof, arguments))))
        return found[0](*arguments)

    return cast(Function, call)


@cache
def source_digest(path: Path, root: Path = Path(__file__).parents[1]) -> str:
    """Return a hash of a module, and of all our modules that it imports, directly or not."""
    paths = [path]
    for each in paths:  # The list grows with each import that is found.
        for module in _OWN_IMPORT.findall(each.read_text(encoding="utf-8")):
            imported = root.joinpath(*module.split(".")).with_suffix(".py")
            if imported not in paths and imported.is_file():
                paths.append(imported)
    sources = b"".join(each.read_bytes() for each in paths)
    return hashlib.sha256(sources + version("mujoco").encode()).hexdigest()[:12]


@compiled
def clip(value: float, limit: float) -> float:
    """Return `value`, limited to plus and minus `limit`."""
    return min(max(value, -limit), limit)
