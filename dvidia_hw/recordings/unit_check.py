"""Refusing numbers that cannot be in the units we read them in."""

from collections.abc import Sequence

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.targets import SETPOINTS
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.robotiq.registers import CLOSED_RAD
from dvidia_hw.ros.joints import published_joint_names
from dvidia_hw.ur.joints import JOINTS

FARTHEST_RAD = 2 * np.pi + 0.2
FARTHEST_M = 20.0  # of a pose from the base
LARGEST_VALUE = 1e6  # of any signal, in SI units
_RATES = {Signal.TARGET_POSITION: Signal.TARGET_VELOCITY, Signal.POSITION: Signal.VELOCITY}


def check_units(trace: Trace, arm: Arm | None = None) -> None:
    """Raise `InputError` if a signal cannot be in its SI unit."""
    for signal, channel in trace.channels.items():
        if (largest := abs(channel.values).max()) > LARGEST_VALUE:
            cause = f"{signal} reaches {largest:.3g}, which no arm does in {signal.unit}"
            raise InputError(trace.name, cause, "check for lost decimal marks")
        if signal.is_pose and largest > FARTHEST_M:
            cause = f"{signal} is {largest:.4g} m from the base"
            raise InputError(trace.name, cause, "convert millimetres to metres")
    for position in (*_RATES, *SETPOINTS):
        if position in trace:
            _check_radians(trace, position, arm)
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


def bounded_joints(joint_names: Sequence[str], arm: Arm | None) -> Flags:
    """Return which joints are known to stay within one turn of zero. Only those reveal degrees."""
    if sorted(joint_names) == sorted(JOINTS):
        bounded = list(JOINTS[:-1])  # The last wrist may be continuous.
    elif arm:
        joints = zip(arm.joint_names, arm.range_rad, arm.is_slide, strict=True)
        bounded = [
            name
            for name, ends, is_slide in joints
            if ends and not is_slide and max(map(abs, ends)) < FARTHEST_RAD
        ]
    else:
        bounded = []
    return np.array([name in bounded for name in joint_names])


def _check_radians(trace: Trace, signal: Signal, arm: Arm | None) -> None:
    names = published_joint_names(trace)
    farthest = np.where(bounded_joints(names, arm), abs(trace[signal].values).max(axis=0), 0.0)
    if farthest.max() > FARTHEST_RAD:
        cause = f"{signal} of {names[farthest.argmax()]} reaches {farthest.max():.4g}"
        raise InputError(trace.name, f"{cause}, beyond two pi", "convert degrees to radians")


def speed_ratio(stamps: Floats, angles: Floats, speeds: Floats) -> float | None:
    """Return speed times time over the distance travelled, which is 1 if the units agree."""
    speed = np.minimum(abs(speeds[1:]), abs(speeds[:-1]))
    moved = abs(np.diff(angles, axis=0))
    moving = speed > max(0.02, 0.05 * np.nan_to_num(speed).max(initial=0.0))
    if moving.sum() <= 10 or not (usual := np.median(moved[moving])) > 0:
        return None
    return float(np.median((speed * np.diff(stamps)[:, None])[moving]) / usual)


def _check_seconds(trace: Trace, position: Signal, velocity: Signal) -> None:
    angle = trace[position]
    if len(trace[velocity]) < len(angle):
        return
    speeds = resample(trace[velocity], angle.time_s, velocity)
    if (ratio := speed_ratio(angle.time_s, angle.values, speeds)) and not 1 / 30 < ratio < 30:
        cause = f"its speeds times its stamps give {ratio:.3g} times the distance travelled"
        raise InputError(trace.name, cause, "give stamps in seconds, and radians throughout")
