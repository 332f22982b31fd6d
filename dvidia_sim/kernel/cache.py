"""Where the compiled kernel is kept, and what the user is told while it compiles."""

import logging
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any, cast

from dvidia_sim.kernel.loop import run

NO_CACHE = (
    "The compiled kernel cannot be kept, so every start compiles it again. "
    "Set NUMBA_CACHE_DIR to a folder that you can write to."
)
COMPILING = "Compiling the simulation kernel. This takes about 20 s, and happens once."


def cache_folder() -> Path | None:
    """Return where the compiled kernel is kept, or None if no such folder can be written."""
    folder = cast(Any, run).stats.cache_path
    return Path(folder) if folder else None


def is_cached() -> bool:
    folder, name = cache_folder(), cast(Any, run).py_func.__qualname__
    return folder is not None and any(folder.glob(f"*.{name}-*.nbc"))


@cache
def announce_compiling() -> None:
    """Say, once, if this process is about to wait for the compiler."""
    if not is_cached():
        message = COMPILING if cache_folder() else f"warning: {NO_CACHE}"
        logging.getLogger("dvidia").warning("dvidia: %s", message)


def precompile() -> None:
    """Compile in a process of its own, since numba keeps the 130 MB that it takes.

    If that fails, the kernel is compiled on first use as usual, and that says what is wrong.
    """
    announce_compiling()
    if cache_folder() and not is_cached():
        subprocess.run([sys.executable, "-P", "-m", "dvidia_sim.warm_up"], capture_output=True)
