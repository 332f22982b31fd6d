"""The gear: a three-zone spring and a damper between rotor and link."""

import math

from dvidia_sim.kernel.compiling import Record, compiled


class Gear(Record):
    k1_nm_rad: float
    k2_nm_rad: float
    k3_nm_rad: float
    knee1_rad: float
    knee2_rad: float
    damping_nms_rad: float


@compiled
def spring_nm(gear: Gear, windup_rad: float) -> float:
    x = abs(windup_rad)
    torque_nm = (
        gear.k1_nm_rad * x
        + (gear.k2_nm_rad - gear.k1_nm_rad) * max(x - gear.knee1_rad, 0.0)
        + (gear.k3_nm_rad - gear.k2_nm_rad) * max(x - gear.knee2_rad, 0.0)
    )
    return math.copysign(torque_nm, windup_rad)


@compiled
def slope_nm_rad(gear: Gear, windup_rad: float) -> float:
    x = abs(windup_rad)
    if x < gear.knee1_rad:
        return gear.k1_nm_rad
    return gear.k2_nm_rad if x < gear.knee2_rad else gear.k3_nm_rad


@compiled
def windup_under(gear: Gear, torque_nm: float) -> float:
    """The inverse of `spring_nm`. The spring stiffens, so it is the least of its three lines."""
    t = abs(torque_nm)
    windup_rad = min(
        t / gear.k1_nm_rad,
        gear.knee1_rad + (t - spring_nm(gear, gear.knee1_rad)) / gear.k2_nm_rad,
        gear.knee2_rad + (t - spring_nm(gear, gear.knee2_rad)) / gear.k3_nm_rad,
    )
    return math.copysign(windup_rad, torque_nm)


@compiled
def gear_law(gear: Gear, windup_rad: float, rate_rad_s: float, h: float) -> tuple[float, float]:
    """This step's torque as `torque + inertia * wind-up acceleration`, by the trapezoidal rule.

    An explicit spring is unstable on a light wrist, and an implicit one damps out the ringing.
    Averaging over the step does neither.
    """
    start_rad = windup_rad - 0.5 * h * rate_rad_s
    # Across a knee the steeper slope can only lose energy; the shallower one would add some.
    slope = slope_nm_rad(gear, max(abs(start_rad), abs(start_rad + h * rate_rad_s)))
    impedance_nms_rad = 0.5 * h * slope + gear.damping_nms_rad
    return spring_nm(gear, start_rad) + impedance_nms_rad * rate_rad_s, 0.5 * h * impedance_nms_rad
