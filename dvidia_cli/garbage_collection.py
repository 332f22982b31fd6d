"""Keeping Python's garbage collector out of the program's start-up and exit."""

import atexit
import gc
import signal
import sys
from functools import cache
from types import FrameType


@cache
def spare_imported_modules() -> None:
    """Exempt imported modules from collection, which saves 0.4 s at the start and at the end."""
    module_count = 0

    def freeze_new_modules(phase: str, info: dict[str, int]) -> None:
        nonlocal module_count
        if phase == "stop" and info["generation"] > 0 and len(sys.modules) > module_count:
            module_count = len(sys.modules)
            gc.freeze()

    _repeat_ignored_interrupts()
    gc.callbacks.append(freeze_new_modules)
    atexit.register(gc.freeze)


def _repeat_ignored_interrupts() -> None:
    """Raise a Ctrl-C again if it lands in a collector's callback, where Python ignores it."""

    def interrupt_again(ignored: "sys.UnraisableHookArgs") -> None:
        if ignored.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, interrupt_outside_the_hook)
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        else:
            usual_hook(ignored)

    def interrupt_outside_the_hook(_: int, frame: FrameType | None) -> None:
        if not (frame and frame.f_code is interrupt_again.__code__):
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.raise_signal(signal.SIGINT)

    usual_hook, sys.unraisablehook = sys.unraisablehook, interrupt_again
