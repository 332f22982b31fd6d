"""The real robot and its recordings. The names below are the public API."""

from dvidia_core.errors import DvidiaError, InputError
from dvidia_core.traces.signals import set_default_joint_names
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.recordings.formats import read_recording, write_recording
from dvidia_hw.robotiq.registers import Activation, Detection, Fault
from dvidia_hw.ur.joints import JOINTS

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
