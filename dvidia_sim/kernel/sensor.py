"""One measured channel, from the true value to what the driver publishes."""

import math

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, clip, compiled
from dvidia_sim.kernel.delay import recall, remember


class Sensor(Record):
    enabled: bool
    gain: float
    bias: float
    delay_steps: float
    filter_response: float  # share of a change that one step lets through
    interval_steps: int
    noise: float
    resolution: float
    saturation: float
    dropout_share: float
    dropout_steps: int


class SensorState(Record):
    filtered: float
    reported: float
    steps_to_update: int
    steps_dropped: int


@compiled
def calibrated(sensor: Sensor, true_value: float) -> float:
    return sensor.gain * true_value + sensor.bias if sensor.enabled else true_value


@compiled
def sense(
    sensor: Sensor,
    state: SensorState,
    value: float,
    ring: Floats,
    step: int,
    column: int,
    seed: int,
) -> float:
    """Report a `calibrated` value. With a negative seed, nothing random or rounded is added."""
    if step == 0:  # Fill the delay buffer with the first sample.
        for row in range(len(ring)):
            ring[row, column] = value
        state.filtered = state.reported = value
    if not sensor.enabled:
        state.filtered = value
        return value
    if sensor.delay_steps > 0:
        remember(ring, step, column, value)
        value = recall(ring, step, column, sensor.delay_steps)
    state.filtered = value + (1 - sensor.filter_response) * (state.filtered - value)

    state.steps_to_update -= 1
    state.steps_dropped -= 1
    if state.steps_to_update > 0:
        return state.reported
    state.steps_to_update, value = sensor.interval_steps, state.filtered
    if seed >= 0:
        draw = 3 * (step * ring.shape[1] + column)
        if sensor.dropout_share > 0 and _uniform(seed, draw) < sensor.dropout_share:
            state.steps_dropped = max(sensor.dropout_steps, 1)
        if sensor.noise > 0:  # Box and Muller's transform.
            radius = math.sqrt(-2 * math.log(1 - _uniform(seed, draw + 1)))
            value += sensor.noise * radius * math.cos(2 * math.pi * _uniform(seed, draw + 2))
        if sensor.resolution > 0:
            value = sensor.resolution * np.rint(value / sensor.resolution)
    if state.steps_dropped <= 0 or step == 0:
        state.reported = clip(value, sensor.saturation)
    return state.reported


@compiled
def _uniform(seed: int, draw: int) -> float:
    """Return SplitMix64's output `draw`. It has no state, so a restored twin repeats its noise."""
    z = np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
