"""The real robot and its recordings. The names below are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from dvidia_core.errors import DvidiaError, InputError
from dvidia_core.traces.signals import set_default_joint_names
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.robotiq.registers import Activation, Detection, Fault
from dvidia_hw.ur.joints import JOINTS

if TYPE_CHECKING:
    from dvidia_hw.recordings.formats import read_recording, write_recording
else:

    def __getattr__(name: str) -> object:
        """Load the readers on first use, since they take half a second that a node can save."""
        if name not in ("read_recording", "write_recording"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("dvidia_hw.recordings.formats"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


# `Signal.POSITION.columns` is `JOINTS` in the public API, but dvidia_core knows no arm.
set_default_joint_names(JOINTS)

__all__ = [
    "JOINTS",
    "Activation",
    "Channel",
    "Detection",
    "DvidiaError",
    "Fault",
    "InputError",
    "Signal",
    "Trace",
    "read_recording",
    "write_recording",
]
