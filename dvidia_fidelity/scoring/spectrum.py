"""The spectrum of a residual."""

import numpy as np
from scipy.signal import welch

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import longest_step_s, resample
from dvidia_core.traces.trace import Channel, Signal

SEGMENT_S = 4.0
MIN_SAMPLES = 32


def amplitude_spectrum(residual: Channel, signal: Signal) -> tuple[Floats, Floats] | None:
    """Return frequencies and Welch's density per √Hz, over the longest run with no gap."""
    if (period_s := residual.period_s) is None:
        return None
    breaks = 1 + np.flatnonzero(np.diff(residual.time_s) > longest_step_s(residual))
    run_s = max(np.split(residual.time_s, breaks), key=len)
    even_s = run_s[0] + period_s * np.arange(round((run_s[-1] - run_s[0]) / period_s) + 1)
    if len(even_s) < MIN_SAMPLES:
        return None
    segment = min(len(even_s), max(round(SEGMENT_S / period_s), MIN_SAMPLES))
    frequency_hz, power = welch(
        resample(residual, even_s, signal), fs=1 / period_s, nperseg=segment, axis=0
    )
    return frequency_hz[1:], np.sqrt(power[1:])


class Spectrum:
    """The mean power of the windows' spectra, at the frequencies of the finest."""

    def __init__(self, signal: Signal) -> None:
        self._signal, self._count = signal, 0
        self.found: tuple[Floats, Floats] | None = None

    def add(self, residual: Channel) -> None:
        new, old = amplitude_spectrum(residual, self._signal), self.found
        if new and old and len(new[0]) == len(old[0]):
            self._count += 1
            self.found = old[0], np.sqrt(old[1] ** 2 + (new[1] ** 2 - old[1] ** 2) / self._count)
        elif new and (not old or len(new[0]) > len(old[0])):
            self.found, self._count = new, 1
