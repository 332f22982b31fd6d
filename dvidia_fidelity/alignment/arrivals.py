"""The offset between two clocks, from each side's stamps against one recorder's arrival times."""

import numpy as np
from scipy.stats import linregress, theilslopes

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel
from dvidia_fidelity.alignment.shift import Shift

STRETCHES, MIN_PER_STRETCH = 16, 4
# One-way times cannot show how far the two sides' quickest deliveries differ. This is assumed.
LATENCY_SIGMA_S = 0.0005


def arrival_shift(real: Channel, sim: Channel) -> Shift | None:
    """Return the clock offset, or None unless both sides have arrival times that overlap."""
    if real.arrival_s is None or sim.arrival_s is None:
        return None
    sides = [
        (real.arrival_s, real.time_s - real.arrival_s),
        (sim.arrival_s, sim.time_s - sim.arrival_s),
    ]
    if all(abs(ahead_s).max() <= SAME_INSTANT_S for _, ahead_s in sides):
        return None  # A converter wrote the stamps for want of real arrival times.
    first_s, last_s = max(a.min() for a, _ in sides), min(a.max() for a, _ in sides)
    if last_s <= first_s:
        return None
    edges_s = np.linspace(first_s, last_s, STRETCHES + 1)
    offsets_s = _least_delayed(*sides[0], edges_s) - _least_delayed(*sides[1], edges_s)
    known = np.isfinite(offsets_s)
    if known.sum() < 4:
        return None

    level_s = np.median(offsets_s[known])
    since_s, offsets_s = (
        ((edges_s[1:] + edges_s[:-1]) / 2 - real.arrival_s[0])[known],
        offsets_s[known] - level_s,
    )
    drift, offset_s, *_ = theilslopes(offsets_s, since_s, method="joint")
    scatter = linregress(since_s, offsets_s - drift * since_s)
    sigma_s = np.hypot(np.nan_to_num(scatter.intercept_stderr), LATENCY_SIGMA_S)
    found = (level_s + offset_s, sigma_s, drift, np.nan_to_num(scatter.stderr))
    return Shift(float(real.time_s[0]), *map(float, found))


def _least_delayed(arrival_s: Floats, ahead_s: Floats, edges_s: Floats) -> Floats:
    """Return stamp minus arrival for the quickest message of each stretch.

    Jitter only adds delay, so that message is the best witness of the clock.
    """
    stretch = np.digitize(arrival_s, edges_s) - 1
    parts = (ahead_s[stretch == i] for i in range(STRETCHES))
    return np.array([part.max() if len(part) >= MIN_PER_STRETCH else np.nan for part in parts])
