"""Cables and hoses across a joint. They act on the link, past the gear."""

from typing import Annotated

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, clip, compiled
from dvidia_sim.kernel.gear import Gear, GearState, gear_law
from dvidia_sim.kernel.tables import MAX_POINTS, look_up


class Harness(Record):
    enabled: bool
    bias_nm: float
    spring_nm_rad: float
    rest_rad: float
    points: int
    table_rad: Annotated[Floats, MAX_POINTS]
    table_nm: Annotated[Floats, MAX_POINTS]
    hysteresis_nm: float
    hysteresis_rad: float
    # The free travel between two stops is a backlash, only wider.
    stop: Gear
    stop_centre_rad: float


class HarnessState(Record):
    angle_rad: float
    stretch_rad: float
    stop: GearState


@compiled
def elastic_nm(harness: Harness, q_rad: float) -> tuple[float, float]:
    """Return the torque that holds the link at `q_rad`, and its slope."""
    torque_nm, slope = look_up(harness.table_rad, harness.table_nm, harness.points, q_rad)
    spring_nm = harness.spring_nm_rad * (q_rad - harness.rest_rad)
    return harness.bias_nm + torque_nm + spring_nm, slope + harness.spring_nm_rad


@compiled
def harness_law(
    harness: Harness, state: HarnessState, q_rad: float, qd_rad_s: float, kgm2: float, h: float
) -> tuple[float, float]:
    """Return this step's resistance as `torque + inertia * link acceleration`, as the gear does."""
    if not harness.enabled:
        return 0.0, 0.0
    start_rad = q_rad - 0.5 * h * qd_rad_s
    stretch_rad = state.stretch_rad + start_rad - state.angle_rad
    state.stretch_rad, state.angle_rad = clip(stretch_rad, harness.hysteresis_rad), start_rad
    slip_nm_rad = harness.hysteresis_nm / harness.hysteresis_rad

    held_nm, slope = elastic_nm(harness, start_rad)
    held_nm += slip_nm_rad * state.stretch_rad
    slope = max(slope, elastic_nm(harness, start_rad + h * qd_rad_s)[1], 0.0)
    if abs(stretch_rad) < harness.hysteresis_rad or stretch_rad * qd_rad_s < 0:
        slope += slip_nm_rad
    stop_nm, stop_kgm2 = gear_law(
        harness.stop, state.stop, q_rad - harness.stop_centre_rad, qd_rad_s, 0.0, kgm2, h
    )
    return held_nm + 0.5 * h * slope * qd_rad_s + stop_nm, 0.25 * h * h * slope + stop_kgm2
