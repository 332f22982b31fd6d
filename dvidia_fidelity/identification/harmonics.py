"""Finding the order of a joint's cogging in what the twin has not explained."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.rigid import SLIDING_RAD_S
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.profile.schema import Profile

ORDERS = np.arange(1, 21)  # in a turn of the motor
_SLOW_S, _CLEAR = 0.5, 8.0


def motor_cycles(
    profile: Profile, segments: Sequence[Segment], residuals: Sequence[Floats]
) -> list[float]:
    """Return each joint's cogging cycles in one turn of the joint.

    The order that explains most of the current residual is chosen, jointly for the joints of one
    size.
    """
    ratio, effort_nm = np.array(profile.motor.gear_ratio), profile.arm.max_effort_nm
    sums, squares = np.zeros((len(ratio), len(ORDERS)), complex), np.full(len(ratio), 1e-30)
    for segment, residual in zip(segments, residuals, strict=True):
        if Signal.CURRENT not in segment.signals:
            continue
        q, error_a = segment.signals[Signal.POSITION], residual[:, segment.columns(Signal.CURRENT)]
        size = max(round(_SLOW_S / np.median(np.diff(segment.time_s))), 5)
        error_a = error_a - uniform_filter1d(error_a, size, axis=0)
        sliding = abs(np.gradient(q, segment.time_s, axis=0)) > SLIDING_RAD_S
        sliding[segment.held_out] = False
        for j, rows in enumerate(sliding.T):
            sums[j] += np.exp(1j * np.outer(ratio[j] * ORDERS, q[rows, j])) @ error_a[rows, j]
            squares[j] += np.square(error_a[rows, j]).sum()
    power = np.equal.outer(effort_nm, effort_nm) @ (np.square(abs(sums)) / squares[:, None])
    stands_out = power.max(axis=1) > _CLEAR * np.median(power, axis=1)
    found = np.minimum(ORDERS[power.argmax(axis=1)] * ratio, 2500)
    return [float(cycles) for cycles in np.where(stands_out, found, profile.ripple.motor_cycles)]
