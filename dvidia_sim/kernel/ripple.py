"""What repeats with the rotor's angle: transmission error, encoder error and torque ripple."""

import math

from dvidia_core.compiler import Record, compiled


class Ripple(Record):
    enabled: bool
    gear_cycles: float
    gear_cos_rad: float
    gear_sin_rad: float
    gear_cos_nm: float
    gear_sin_nm: float
    transmission_cos_rad: float
    transmission_sin_rad: float
    gear2_cycles: float
    transmission2_cos_rad: float
    transmission2_sin_rad: float
    motor_cycles: float
    motor_cos_nm: float
    motor_sin_nm: float
    motor2_cycles: float
    motor2_cos_nm: float
    motor2_sin_nm: float


class RippleState(Record):
    """The ripple at the rotor's angle. The slope and curvature are derivatives by that angle."""

    torque_nm: float
    transmission_rad: float
    slope: float
    curvature_1_rad: float


@compiled
def update_ripple(ripple: Ripple, state: RippleState, rotor_rad: float) -> float:
    """Set `state` for the rotor's angle, and return the error of the joint's encoder."""
    if not ripple.enabled:
        return 0.0
    n = ripple.gear_cycles
    c, s = math.cos(n * rotor_rad), math.sin(n * rotor_rad)
    state.torque_nm = (
        ripple.gear_cos_nm * c
        + ripple.gear_sin_nm * s
        + _wave(ripple.motor_cos_nm, ripple.motor_sin_nm, ripple.motor_cycles * rotor_rad)
        + _wave(ripple.motor2_cos_nm, ripple.motor2_sin_nm, ripple.motor2_cycles * rotor_rad)
    )
    state.transmission_rad = state.slope = state.curvature_1_rad = 0.0
    _add_error(state, ripple.transmission_cos_rad, ripple.transmission_sin_rad, n, c, s)
    a, b, n = ripple.transmission2_cos_rad, ripple.transmission2_sin_rad, ripple.gear2_cycles
    if a != 0 or b != 0:
        _add_error(state, a, b, n, math.cos(n * rotor_rad), math.sin(n * rotor_rad))
    return ripple.gear_cos_rad * c + ripple.gear_sin_rad * s


@compiled
def _wave(a: float, b: float, phase_rad: float) -> float:
    return a * math.cos(phase_rad) + b * math.sin(phase_rad) if a != 0 or b != 0 else 0.0


@compiled
def _add_error(state: RippleState, a: float, b: float, n: float, c: float, s: float) -> None:
    """Add the error a cos nθ + b sin nθ, given that cosine `c` and that sine `s`."""
    error_rad = a * c + b * s
    state.transmission_rad += error_rad
    state.slope += n * (b * c - a * s)
    state.curvature_1_rad -= n * n * error_rad
