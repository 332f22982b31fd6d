"""Putting the simulated side on the real side's stamps."""

from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace

PATIENCE_S = 10.0  # How far one side may run ahead of the other before its samples are dropped.
_KEPT_BEHIND = 16  # samples, enough to know the usual period


class Paired(NamedTuple):
    """Both sides' values of one signal, at the real side's stamps."""

    time_s: Floats
    real: Floats
    sim: Floats

    @property
    def residual(self) -> Floats:
        return self.real - self.sim


class Pairing:
    """Pairs one signal as chunks of either side come in. It never interpolates across a gap."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self._real: Channel | None = None
        self._sim: Channel | None = None

    def update(self, real_chunk: Trace, sim_chunk: Trace) -> Paired | None:
        """Return the real samples that the simulated side has now caught up with."""
        real, sim = self._extended(self._real, real_chunk), self._extended(self._sim, sim_chunk)
        paired = None
        if real is not None and sim is not None:
            due = np.searchsorted(real.time_s, sim.time_s[-1] + SAME_INSTANT_S, side="right")
            ready, real = real[:due], real[due:]
            if len(ready):
                paired = self._paired(ready, sim)
                sim = sim[max(np.searchsorted(sim.time_s, ready.time_s[-1]) - _KEPT_BEHIND, 0) :]
        self._real, self._sim = _recent(real), _recent(sim)
        return paired

    def _paired(self, real: Channel, sim: Channel) -> Paired | None:
        first = sim.time_s.searchsorted(real.time_s[0])
        alike = sim[first : first + len(real)]  # A shadow answers at the robot's own stamps.
        is_alike = np.array_equal(alike.time_s, real.time_s)
        if is_alike and (alike.time_s[1:] > alike.time_s[:-1]).all():
            return Paired(real.time_s, real.values, alike.values)
        if not len(real := real[covers(sim, real.time_s)]):
            return None
        return Paired(real.time_s, real.values, resample(sim, real.time_s, self._signal))

    def _extended(self, held: Channel | None, chunk: Trace) -> Channel | None:
        if self._signal not in chunk:
            return held
        return chunk[self._signal] if held is None else Channel.join([held, chunk[self._signal]])


def _recent(channel: Channel | None) -> Channel | None:
    if channel is None or not len(channel):
        return None
    oldest_s = channel.time_s[-1] - PATIENCE_S
    return channel if channel.time_s[0] >= oldest_s else channel[channel.time_s >= oldest_s]
