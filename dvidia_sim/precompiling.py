"""Compiling the kernel in a process of its own, since numba keeps the 130 MB that it takes."""

import subprocess
import sys
from pathlib import Path
from typing import Any, cast

from dvidia_sim.kernel.loop import run

_FIRST_STEP = (
    "from dvidia_sim import *; Twin(load_profile('ur5e')).step([[0.0] * 6], Mode.VELOCITY)"
)


def cache_folder() -> Path:
    return Path(cast(Any, run).stats.cache_path)


def is_cached() -> bool:
    return any(cache_folder().glob(f"*.{cast(Any, run).py_func.__qualname__}-*.nbc"))


def precompile() -> None:
    """If it fails, the kernel is compiled on first use as usual, and that says what is wrong."""
    if not is_cached():
        subprocess.run([sys.executable, "-P", "-c", _FIRST_STEP], capture_output=True)
