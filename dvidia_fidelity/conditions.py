"""What a recording was made under, which bounds what it is evidence for."""

from typing import Any

import numpy as np

from dvidia_hw.traces.trace import SAME_INSTANT_S, Signal, Trace
from dvidia_sim.profile.schema import Profile

ONE_CLOCK_S = 1.0  # Stamps that are further from their arrivals are taken to be another clock's.


def conditions_of(real: Trace, profile: Profile) -> tuple[dict[str, Any], dict[str, str]]:
    """The report's `conditions` and `latency`, and why each part that is None is."""
    speed, heat = (real.channels.get(s) for s in (Signal.VELOCITY, Signal.TEMPERATURE))
    states, age_s, jitter_s = real[Signal.POSITION], None, None
    ages_s = None if states.arrival_s is None else states.arrival_s - states.time_s
    if ages_s is not None and abs(ages_s).max() > SAME_INSTANT_S:
        age_s = float(np.median(ages_s)) if 0 <= np.median(ages_s) < ONE_CLOCK_S else None
        # Within each second, so that the clocks' drift does not count.
        seconds = np.split(ages_s, 1 + np.flatnonzero(np.diff(np.floor(states.time_s))))
        jitter_s = float(np.percentile(np.concatenate([own - own.min() for own in seconds]), 95))
    found = {
        "conditions": {
            "joint_speed_rad_s": speed and float(np.percentile(abs(speed.values).max(axis=1), 99)),
            "payload_kg": profile.payload.mass_kg,
            "temperature_c": heat and np.percentile(heat.values.mean(axis=1), [0, 100]).tolist(),
        },
        "latency": {"age_s": age_s, "jitter_s": jitter_s},
    }
    return found, {
        "conditions.*": "the real side does not have that signal",
        "latency.*": "that needs arrival times, and the age needs them on the stamps' clock",
    }
