"""The controller's checks on each cycle's reading."""

import math
from typing import Any

from dvidia_core.compiler import Record, quick_entry_point
from dvidia_sim.kernel.rigid_arm import N

FINE, FORCE, TORQUE, DEVIATION, SPEED, RANGE = range(6)


class Watched(Record):
    """One joint's limits, and what has been seen of it."""

    most_extra_a: float
    most_deviation_rad: float
    most_rad_s: float
    low_rad: float
    high_rad: float
    extra_a: float  # beyond the model's current, filtered


@quick_entry_point
def first_violation(readings: Any, joints: Any, most_n: float, response: float) -> tuple[int, int]:
    """Its kind and its joint, in the last of `readings`."""
    reading = readings[len(readings) - 1]
    for j in range(N):
        joint, target_rad, target_rad_s = joints[j], reading.target[0, j], reading.target[1, j]
        extra_a = reading.current_a[j] - reading.target_current_a[j]
        joint.extra_a += response * (extra_a - joint.extra_a)
        if abs(joint.extra_a) > joint.most_extra_a:
            return TORQUE, j
        if abs(reading.position_rad[j] - target_rad) > joint.most_deviation_rad:
            return DEVIATION, j
        if abs(reading.velocity_rad_s[j]) > joint.most_rad_s:
            return SPEED, j
        # It may stand beyond its range, and come back.
        beyond_rad = target_rad - min(max(target_rad, joint.low_rad), joint.high_rad)
        if beyond_rad * target_rad_s > 1e-9:
            return RANGE, j
    force_n = math.sqrt(reading.wrench[0] ** 2 + reading.wrench[1] ** 2 + reading.wrench[2] ** 2)
    return (FORCE if force_n > most_n else FINE), 0
