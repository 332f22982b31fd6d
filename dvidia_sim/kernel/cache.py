"""Compiling the kernel in a process of its own, since numba keeps the 130 MB that it takes."""

import subprocess
import sys
from pathlib import Path
from typing import Any, cast

from dvidia_sim.kernel.loop import run

NO_CACHE = (
    "The compiled kernel cannot be kept, so every start compiles it again. "
    "Set NUMBA_CACHE_DIR to a folder that you can write to."
)
_FIRST_STEP = "from dvidia_sim import *; Twin('ur5e').step([[0.0] * 6], Mode.VELOCITY)"


def cache_folder() -> Path | None:
    """Return where the compiled kernel is kept, or None if no such folder can be written."""
    folder = cast(Any, run).stats.cache_path
    return Path(folder) if folder else None


def is_cached() -> bool:
    folder, name = cache_folder(), cast(Any, run).py_func.__qualname__
    return folder is not None and any(folder.glob(f"*.{name}-*.nbc"))


def precompile() -> None:
    """If it fails, the kernel is compiled on first use as usual, and that says what is wrong."""
    if cache_folder() is None:
        print(f"dvidia: warning: {NO_CACHE}", file=sys.stderr)
    elif not is_cached():
        subprocess.run([sys.executable, "-P", "-c", _FIRST_STEP], capture_output=True)
