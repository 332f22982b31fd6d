"""The gear between rotor and link: backlash, a three-zone spring, hysteresis and damping."""

import math

from dvidia_core.compiler import Record, clip, compiled

RIGID_NM_RAD = 1e11  # yields a nanoradian under 100 N·m


class Gear(Record):
    rigid: bool
    k1_nm_rad: float
    k2_nm_rad: float
    k3_nm_rad: float
    knee1_rad: float
    knee2_rad: float
    damping_nms_rad: float
    half_gap_rad: float
    impact_damping_ratio: float
    # Hysteresis is a second spring, which slips when it is stretched this far.
    slip_rad: float
    slip_nm_rad: float


class GearState(Record):
    engaged_rad: float
    stretch_rad: float  # of the slipping spring
    impact_s: float  # how long the flanks' last impact has yet to last
    # The last step's law and what it left stored, to check that the springs gain no free energy.
    start_rad: float
    held_nm: float
    impedance_nms_rad: float
    stored_j: float
    dent_rad: float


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
    """Invert `spring_nm`. The spring stiffens, so the wind-up is the least of its three lines."""
    t = abs(torque_nm)
    windup_rad = min(
        t / gear.k1_nm_rad,
        gear.knee1_rad + (t - spring_nm(gear, gear.knee1_rad)) / gear.k2_nm_rad,
        gear.knee2_rad + (t - spring_nm(gear, gear.knee2_rad)) / gear.k3_nm_rad,
    )
    return math.copysign(windup_rad, torque_nm)


@compiled
def engaged_rad(gear: Gear, state: GearState, windup_rad: float) -> float:
    """Return the wind-up beyond the backlash."""
    beyond_rad = windup_rad - clip(windup_rad, gear.half_gap_rad)
    return beyond_rad - min(max(state.dent_rad, min(beyond_rad, 0.0)), max(beyond_rad, 0.0))


@compiled
def gear_law(
    gear: Gear,
    state: GearState,
    windup_rad: float,
    rate_rad_s: float,
    free_rad_s2: float,
    inertia_kgm2: float,
    h: float,
) -> tuple[float, float]:
    """Return this step's torque as `torque + inertia * wind-up acceleration` (trapezoidal rule).

    An explicit spring is unstable on a light wrist, and an implicit one damps out the ringing.
    Averaging over the step does neither. `free_rad_s2` is how the wind-up would accelerate with
    no gear, and `inertia_kgm2` what the gear's torque acts on; they only choose the branch.
    """
    if gear.rigid:
        return RIGID_NM_RAD * (windup_rad + h * rate_rad_s), RIGID_NM_RAD * h * h

    start_rad = windup_rad - 0.5 * h * rate_rad_s
    coast_rad_s = rate_rad_s + 0.5 * h * free_rad_s2
    _stretch(gear, state, engaged_rad(gear, state, start_rad))
    if gear.half_gap_rad > 0:
        _dent(gear, state, start_rad, h)
    x = state.engaged_rad
    held_nm = spring_nm(gear, x) + gear.slip_nm_rad * state.stretch_rad

    # Where the slope changes within a step, the steeper one can only lose energy.
    slope = slope_nm_rad(gear, max(abs(x), abs(x + h * rate_rad_s)))
    onward = (coast_rad_s - 0.5 * h * held_nm / inertia_kgm2) * state.stretch_rad > 0
    if not (onward and abs(state.stretch_rad) >= gear.slip_rad):
        slope += gear.slip_nm_rad
    in_impact = state.impact_s > 0
    damping_nms_rad = _impact_nms_rad(gear, inertia_kgm2) if in_impact else gear.damping_nms_rad
    impedance_nms_rad = 0.5 * h * slope + damping_nms_rad

    # A flank never pulls. One that would is let go, and may meet the other within the step.
    if gear.half_gap_rad > 0 and (held_nm + impedance_nms_rad * coast_rad_s) * x <= 0:
        held_nm = impedance_nms_rad = 0.0
        depth_rad = engaged_rad(gear, state, start_rad + h * coast_rad_s)
        if depth_rad != 0 and depth_rad * x <= 0:
            share = min(depth_rad / (h * coast_rad_s), 1.0)  # of this step's travel, in contact
            slope = share * (slope_nm_rad(gear, depth_rad) + gear.slip_nm_rad)
            impedance_nms_rad = share * (0.5 * h * slope + _impact_nms_rad(gear, inertia_kgm2))
            state.impact_s = math.pi * math.sqrt(inertia_kgm2 / gear.k1_nm_rad) + h
    elif in_impact:
        state.impact_s -= h
    state.start_rad, state.held_nm, state.impedance_nms_rad = start_rad, held_nm, impedance_nms_rad
    return held_nm + impedance_nms_rad * rate_rad_s, 0.5 * h * impedance_nms_rad


@compiled
def _dent(gear: Gear, state: GearState, start_rad: float, h: float) -> None:
    """Let the flank yield where an unforeseen impact would otherwise create energy.

    The dent lasts until the flanks part.
    """
    x, travel_rad = state.engaged_rad, start_rad - state.start_rad
    supplied_j = (
        state.stored_j + (state.held_nm + state.impedance_nms_rad * travel_rad / h) * travel_rad
    )
    state.stored_j = 0.5 * (
        gear.k1_nm_rad * x * x
        + (gear.k2_nm_rad - gear.k1_nm_rad) * max(abs(x) - gear.knee1_rad, 0.0) ** 2
        + (gear.k3_nm_rad - gear.k2_nm_rad) * max(abs(x) - gear.knee2_rad, 0.0) ** 2
        + gear.slip_nm_rad * state.stretch_rad**2
    )
    if state.stored_j > max(supplied_j, 0.0) * (1 + 1e-9):
        share = math.sqrt(max(supplied_j, 0.0) / state.stored_j)
        state.engaged_rad *= share
        state.stretch_rad *= share
        state.stored_j *= share * share
    state.dent_rad = start_rad - clip(start_rad, gear.half_gap_rad) - state.engaged_rad


@compiled
def _stretch(gear: Gear, state: GearState, x: float) -> None:
    """Drag the slipping spring to the engaged wind-up `x`."""
    stretch_rad = state.stretch_rad + x - state.engaged_rad
    if gear.half_gap_rad > 0 and gear.slip_rad > 0:
        if x * state.engaged_rad <= 0:  # The gap relaxed it.
            stretch_rad = x
        elif stretch_rad * x < 0:  # It may cancel the main spring, but not pull the flank.
            stretch_rad = clip(stretch_rad, abs(spring_nm(gear, x)) / gear.slip_nm_rad)
    state.stretch_rad, state.engaged_rad = clip(stretch_rad, gear.slip_rad), x


@compiled
def _impact_nms_rad(gear: Gear, inertia_kgm2: float) -> float:
    return 2 * gear.impact_damping_ratio * math.sqrt(gear.k1_nm_rad * inertia_kgm2)
