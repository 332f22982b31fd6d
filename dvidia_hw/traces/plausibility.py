"""Refusing numbers that cannot be in the units we read them in."""

import numpy as np

from dvidia_hw.errors import InputError
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.robot.robotiq import CLOSED_RAD
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.targets import SETPOINTS
from dvidia_hw.traces.trace import Signal, Trace

FARTHEST_RAD = 2 * np.pi + 0.2
LARGEST_VALUE = 1e6  # of any signal, in SI units
_RATES = {Signal.TARGET_POSITION: Signal.TARGET_VELOCITY, Signal.POSITION: Signal.VELOCITY}


def check_units(trace: Trace) -> None:
    for signal, channel in trace.channels.items():
        if (largest := abs(channel.values).max()) > LARGEST_VALUE:
            cause = f"{signal} reaches {largest:.3g}, which no arm does in {signal.unit}"
            raise InputError(trace.name, cause, "check for lost decimal marks")
    for position in (*_RATES, *SETPOINTS):
        if position in trace:
            _check_radians(trace, position)
    for position, velocity in _RATES.items():
        if position in trace and velocity in trace:
            _check_seconds(trace, position, velocity)
    for signal in (Signal.GRIPPER_POSITION, Signal.GRIPPER_REQUEST):
        if (
            signal in trace
            and (farthest := abs(trace[signal].values[:, 0]).max()) > 1.5 * CLOSED_RAD
        ):
            cause = f"{signal} reaches {farthest:.4g}, and a 2F-85 is closed at {CLOSED_RAD} rad"
            raise InputError(trace.name, cause, "convert counts, degrees or millimetres to radians")


def _check_radians(trace: Trace, signal: Signal) -> None:
    farthest = abs(trace[signal].values[:, :-1]).max(axis=0)  # The last wrist may turn for ever.
    if farthest.max() > FARTHEST_RAD:
        cause = f"{signal} of {JOINTS[farthest.argmax()]} reaches {farthest.max():.4g}"
        raise InputError(trace.name, f"{cause}, beyond two pi", "convert degrees to radians")


def _check_seconds(trace: Trace, position: Signal, velocity: Signal) -> None:
    """Distance travelled is speed times time, if time is in seconds."""
    angle = trace[position]
    if len(trace[velocity]) < len(angle):
        return
    speed = abs(resample(trace[velocity], angle.time_s, velocity))
    speed = np.minimum(speed[1:], speed[:-1])
    moving = speed > 0.02
    moved_rad = abs(np.diff(angle.values, axis=0))[moving]
    expected_rad = (speed * np.diff(angle.time_s)[:, None])[moving]
    if len(moved_rad) > 10 and np.median(expected_rad) > 30 * np.median(moved_rad) > 0:
        ratio = np.median(expected_rad) / np.median(moved_rad)
        cause = f"its speeds times its stamps give {ratio:.0f} times the distance travelled"
        raise InputError(trace.name, cause, "give stamps in seconds and speeds in rad/s")
