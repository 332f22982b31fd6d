"""The motor's winding and housing, and what their temperatures change."""

import math

from dvidia_core.compiler import Record, compiled

DATASHEET_C = 25.0  # where the profile's resistance, torque constant and friction hold
HOTTEST_C = 200.0  # Insulation fails here. The cap keeps the linear laws meaningful.


class Heat(Record):
    enabled: bool
    start_c: float
    ambient_c: float
    resistance_ohm: float
    resistance_1_k: float
    torque_1_k: float
    viscous_1_k: float
    winding_k_w: float
    winding_time_s: float
    housing_k_w: float
    housing_time_s: float
    bus_v: float


class HeatState(Record):
    winding_c: float
    housing_c: float


@compiled
def resistance_ohm(heat: Heat, state: HeatState) -> float:
    return heat.resistance_ohm * (1 + heat.resistance_1_k * (state.winding_c - DATASHEET_C))


@compiled
def torque_share(heat: Heat, state: HeatState) -> float:
    """Return K_t at the winding's temperature, over K_t at 25 °C."""
    return 1 + heat.torque_1_k * (state.winding_c - DATASHEET_C)


@compiled
def viscosity(heat: Heat, state: HeatState) -> float:
    """Return viscous friction at the housing's temperature, over that at 25 °C."""
    return math.exp(heat.viscous_1_k * (state.housing_c - DATASHEET_C))


@compiled
def within_bus_a(heat: Heat, state: HeatState, current_a: float, back_emf_v: float) -> float:
    """Return the nearest current that the bus voltage can drive."""
    if not heat.enabled:
        return current_a
    R = resistance_ohm(heat, state)
    return min(max(R * current_a, -heat.bus_v - back_emf_v), heat.bus_v - back_emf_v) / R


@compiled
def warm(heat: Heat, state: HeatState, current_a: float, friction_w: float, h: float) -> None:
    """Advance the temperatures. Copper loss warms the winding, and friction the housing."""
    if not heat.enabled:
        return
    copper_w = current_a * current_a * resistance_ohm(heat, state)
    inner_w = (state.winding_c - state.housing_c) / heat.winding_k_w
    outer_w = (state.housing_c - heat.ambient_c) / heat.housing_k_w
    winding_k_s = (copper_w - inner_w) * heat.winding_k_w / heat.winding_time_s
    housing_k_s = (inner_w + friction_w - outer_w) * heat.housing_k_w / heat.housing_time_s
    state.winding_c = min(state.winding_c + h * winding_k_s, HOTTEST_C)
    state.housing_c = min(state.housing_c + h * housing_k_s, HOTTEST_C)
