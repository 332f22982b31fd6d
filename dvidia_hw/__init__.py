"""The real robot and its recordings. The names below are the public API."""

from dvidia_hw.errors import DvidiaError, InputError
from dvidia_hw.files.recording import read_recording, write_recording
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.robot.robotiq import Activation, Detection, Fault
from dvidia_hw.traces.trace import Channel, Signal, Trace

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
