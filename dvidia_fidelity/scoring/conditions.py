"""The conditions of a recording, which limit what it is evidence for."""

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.trace import SAME_INSTANT_S, Signal, Trace
from dvidia_fidelity.report.schema import Latency, OperatingConditions
from dvidia_fidelity.scoring.joints import (
    pools,
)
from dvidia_sim.profile.schema import Profile

ONE_CLOCK_S = 1.0  # Stamps that are further from their arrivals are taken to be another clock's.
REASONS = {
    "conditions.*": "the real side does not have that signal",
    "latency.*": "that needs arrival times, and the age needs them on the stamps' clock",
}


class Conditions:
    """Collects the real side's speeds, temperatures and latencies."""

    def __init__(self, arm: Arm) -> None:
        self._joints = pools(arm)[""]
        self._speeds, self._ages, self._heat_c = Sample(), Sample(), list[float]()

    def add(self, real: Trace) -> None:
        if speed := real.channels.get(Signal.VELOCITY):
            self._speeds.add(abs(speed.values[:, self._joints]).max(axis=1))
        if heat := real.channels.get(Signal.TEMPERATURE):
            mean_c = np.r_[self._heat_c, heat.values.mean(axis=1)]
            self._heat_c = [float(mean_c.min()), float(mean_c.max())]
        states = real[Signal.POSITION]
        ages_s = None if states.arrival_s is None else states.arrival_s - states.time_s
        if ages_s is not None and abs(ages_s).max() > SAME_INSTANT_S:
            # Within each second, so that the clocks' drift does not count.
            seconds = np.split(ages_s, 1 + np.flatnonzero(np.diff(np.floor(states.time_s))))
            self._ages.add(np.c_[ages_s, np.concatenate([own - own.min() for own in seconds])])

    def summary(self, profile: Profile) -> OperatingConditions:
        """Return the report's `conditions`."""
        speeds = self._speeds
        return {
            "joint_speed_rad_s": float(np.percentile(speeds.rows, 99)) if speeds else None,
            "payload_kg": profile.payload.mass_kg,
            "temperature_c": self._heat_c or None,
        }

    def latency(self) -> Latency:
        """Return the report's `latency`."""
        if not self._ages:
            return Latency(age_s=None, jitter_s=None)
        ages_s, delays_s = self._ages.rows.T
        age_s = float(np.median(ages_s))
        return Latency(
            age_s=age_s if 0 <= age_s < ONE_CLOCK_S else None,
            jitter_s=float(np.percentile(delays_s, 95)),
        )
