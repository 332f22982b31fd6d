"""What the error that a fit leaves in the current is made of."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_hw import Signal, Trace
from dvidia_sim import Profile, replay

SPLIT_HZ = 3.0


def what_is_left(log: Trace, profile: Profile, block: str) -> str:
    """Describe the squared error in current, in motion or at rest, of a log that has targets."""
    if not {Signal.CURRENT, Signal.TARGET_VELOCITY} <= set(log.channels):
        return ""
    moving = abs(log[Signal.TARGET_VELOCITY].values) > MOVING_RAD_S
    chosen = ~moving if block == "rest" else moving
    error_a = log[Signal.CURRENT].values - replay(log, profile)[Signal.CURRENT].values
    high_pass = butter(2, SPLIT_HZ, "highpass", fs=1 / log[Signal.CURRENT].period_s, output="sos")
    slow_a = error_a - sosfiltfilt(high_pass, error_a, axis=0)
    squares = np.square(error_a * chosen).sum(axis=0)
    slow_share = np.square(slow_a[chosen]).sum() / squares.sum()
    by_joint = ", ".join(f"{share:.0%}" for share in squares / squares.sum())
    is_copy = log[Signal.POSITION].values == log[Signal.TARGET_POSITION].values
    return (
        f"Of the squared error in current, {slow_share:.0%} is below {SPLIT_HZ:g} Hz, and the "
        f"joints have {by_joint}. In {is_copy[chosen].mean():.0%} of the samples the logged "
        "target is a copy of the position."
    )
