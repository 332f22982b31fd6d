"""Whether this machine can draw, and can keep the compiled kernel."""

from dvidia_cli.installation.finding import CheckResult, ProbeError, probe
from dvidia_core import graphics

_KERNEL_CACHE = """
from dvidia_sim.kernel.cache import NO_CACHE, cache_folder, is_cached
print(is_cached() if cache_folder() else None, cache_folder() or NO_CACHE)
"""


def check_graphics() -> CheckResult:
    has_window, backend = graphics.can_draw("glfw"), graphics.offscreen_backend()
    window = "The viewer can open a window." if has_window else "The viewer cannot open a window."
    if backend:
        return CheckResult("Graphics", "ok", f"Pictures are drawn with {backend}. {window}")
    remedy = "Run `sudo apt install libosmesa6`, and check any MUJOCO_GL that you have set."
    return CheckResult("Graphics", "warning", f"`view --out` cannot draw. {window} {remedy}")


def check_kernel_cache() -> CheckResult:
    try:
        is_cached, _, folder = probe(_KERNEL_CACHE).partition(" ")
    except ProbeError as error:
        remedy = "Fix any failure above, or set NUMBA_CACHE_DIR to a folder that you can write to."
        return CheckResult("Kernel", "failed", f"It cannot be loaded ({error}). {remedy}")
    if is_cached == "None":
        return CheckResult("Kernel", "warning", folder)
    if is_cached == "True":
        return CheckResult("Kernel", "ok", f"It is compiled, and kept in {folder}.")
    message = f"It is not yet compiled into {folder}, so the first start takes longer."
    return CheckResult("Kernel", "warning", f"{message} Run `dvidia compile`.")
