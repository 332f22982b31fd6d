"""Friction on the rotor."""

import math

from dvidia_core.compiler import Record, compiled


class Friction(Record):
    enabled: bool
    coulomb_nm: float
    breakaway_ratio: float
    stribeck_rad_s: float
    stribeck_exponent: float
    load_share: float
    viscous_nm: float
    viscous_exponent: float
    presliding_rad: float


@compiled
def dry_nm(friction: Friction, load_nm: float) -> float:
    return friction.coulomb_nm + friction.load_share * abs(load_nm)


@compiled
def viscous_nm(friction: Friction, speed_rad_s: float) -> float:
    if speed_rad_s == 0:
        return 0.0
    return friction.viscous_nm * math.exp(friction.viscous_exponent * math.log(abs(speed_rad_s)))


@compiled
def friction_parts_nm(
    friction: Friction, speed_rad_s: float, load_nm: float, viscosity: float
) -> tuple[float, float]:
    """Return the dry and the viscous torque. At zero speed the first is the breakaway torque."""
    if not friction.enabled:
        return 0.0, 0.0
    ratio, stribeck = abs(speed_rad_s) / friction.stribeck_rad_s, 0.0
    if ratio < 7 or friction.stribeck_exponent < 2:  # Otherwise it is below rounding.
        stribeck = math.exp(-(ratio**friction.stribeck_exponent))
    dry = dry_nm(friction, load_nm) * (1 + (friction.breakaway_ratio - 1) * stribeck)
    return dry, viscosity * viscous_nm(friction, speed_rad_s)


@compiled
def bend_bristles(friction: Friction, share: float, travel_rad: float) -> float:
    """Return the share of dry friction that acts after some more travel, by Dahl's law."""
    if friction.presliding_rad == 0:
        return 0.0
    full = math.copysign(1.0, travel_rad)
    return full + (share - full) * math.exp(-abs(travel_rad) / friction.presliding_rad)
