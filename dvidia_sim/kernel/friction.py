"""Friction on the rotor."""

import math

from dvidia_sim.kernel.compiling import Record, compiled


class Friction(Record):
    coulomb_nm: float
    breakaway_ratio: float
    stribeck_rad_s: float
    stribeck_exponent: float
    viscous_nms_rad: float


@compiled
def friction_limit_nm(friction: Friction, speed_rad_s: float) -> float:
    """The Stribeck curve: the torque while sliding, and at zero speed the most that can stick."""
    speed = abs(speed_rad_s)
    stribeck = math.exp(-((speed / friction.stribeck_rad_s) ** friction.stribeck_exponent))
    dry_nm = friction.coulomb_nm * (1 + (friction.breakaway_ratio - 1) * stribeck)
    return dry_nm + friction.viscous_nms_rad * speed
