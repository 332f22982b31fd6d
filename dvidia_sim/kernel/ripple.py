"""Ripple with the rotor's angle: the gear's transmission error, and cogging."""

import math

from dvidia_core.compiler import Record, compiled


class Ripple(Record):
    enabled: bool
    gear_cycles: float
    gear_cos_rad: float
    gear_sin_rad: float
    gear_cos_nm: float
    gear_sin_nm: float
    motor_cycles: float
    motor_cos_nm: float
    motor_sin_nm: float


@compiled
def ripple_at(ripple: Ripple, rotor_rad: float) -> tuple[float, float]:
    """Return the error in the joint's position, and the torque on its rotor."""
    if not ripple.enabled:
        return 0.0, 0.0
    gear_rad, motor_rad = ripple.gear_cycles * rotor_rad, ripple.motor_cycles * rotor_rad
    c, s = math.cos(gear_rad), math.sin(gear_rad)
    cogging_nm = ripple.motor_cos_nm * math.cos(motor_rad) + ripple.motor_sin_nm * math.sin(
        motor_rad
    )
    error_rad = ripple.gear_cos_rad * c + ripple.gear_sin_rad * s
    return error_rad, ripple.gear_cos_nm * c + ripple.gear_sin_nm * s + cogging_nm
