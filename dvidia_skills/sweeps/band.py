"""Whether a recording lies among its ensemble's responses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.report.panels import REAL, SIM, Figure, Line, over_time
from dvidia_fidelity.report.units import scale_for
from dvidia_skills.sweeps.trials import BANDED, at_the_samples, sample_times_s

# A recording's samples are far from independent, so one more member may fall this far short.
SLACK = 0.1


def band_of(recording: Trace, responses: Sequence[Floats]) -> tuple[dict[str, Any], list[Figure]]:
    """The band runs between two ranks, so one more member is within it by a known chance."""
    ranked, real = np.sort(responses, axis=0), at_the_samples(recording, recording)
    outer = max((len(ranked) + 1) // 40, 1)
    expected = 1 - 2 * outer / (len(ranked) + 1)
    low, middle, high = ranked[outer - 1], ranked[len(ranked) // 2], ranked[-outer]
    time_s, found, figures = sample_times_s(recording), {}, []
    for i, signal in enumerate(BANDED):
        if not (rows := np.isfinite(real[:, i, 0] + ranked[-1, :, i, 0])).any():
            continue
        own, below, above = (side[rows, i] - middle[rows, i] for side in (real, low, high))
        inside = (own >= below) & (own <= above)
        found[signal.value] = {
            "inside_share": float(inside.mean()),
            "by_column": dict(zip(signal.columns, inside.mean(axis=0).tolist(), strict=True)),
            "median_width": float(np.median(above - below)),
            "is_inside": bool(inside.mean() >= expected - SLACK),
        }
        factor, unit = (1.0, signal.unit)
        if signal is not Signal.WRENCH:
            factor, unit = scale_for(10 * float(abs(own).mean()), signal.unit)
        lines = [
            Line("recording", REAL, own / factor),
            Line("band, low", SIM, below / factor),
            Line("band, high", SIM, above / factor),
        ]
        spec = over_time(time_s[rows] - time_s[0], lines, signal.columns)
        title = f"{signal.capitalize()}, less the ensemble's median, {unit}"
        figures.append(Figure("The recording and the band", title, spec))
    return {"expected_share": expected, "signals": found}, figures
