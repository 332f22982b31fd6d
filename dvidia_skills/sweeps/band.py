"""Checks whether a recording lies within the band of its ensemble's responses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.report.panels import REAL, SIM, Figure, Line, over_time
from dvidia_fidelity.report.units import scale_for
from dvidia_skills.sweeps.trials import band_signals, resample_for_band, sample_times_s

# Samples are strongly correlated, so a true member's coverage may be this far below the expected.
COVERAGE_TOLERANCE = 0.1


def band_of(recording: Trace, responses: Sequence[Floats]) -> tuple[dict[str, Any], list[Figure]]:
    """Return the band's coverage of the recording, and a figure for each signal.

    The band lies between two order statistics, so a new member is inside it with a known
    probability.
    """
    ranked, real = np.sort(responses, axis=0), resample_for_band(recording, recording)
    outer = max((len(ranked) + 1) // 40, 1)
    expected = 1 - 2 * outer / (len(ranked) + 1)
    low, middle, high = ranked[outer - 1], ranked[len(ranked) // 2], ranked[-outer]
    time_s, found, figures = sample_times_s(recording), {}, []
    for i, signal in enumerate(band_signals(recording)):
        if not (rows := np.isfinite(real[:, i, 0] + ranked[-1, :, i, 0])).any():
            continue
        columns = (rows, i, slice(len(recording.columns(signal))))
        recorded, below, above = (side[columns] - middle[columns] for side in (real, low, high))
        inside = (recorded >= below) & (recorded <= above)
        found[signal.value] = {
            "inside_share": float(inside.mean()),
            "by_column": dict(
                zip(recording.columns(signal), inside.mean(axis=0).tolist(), strict=True)
            ),
            "median_width": float(np.median(above - below)),
            "is_inside": bool(inside.mean() >= expected - COVERAGE_TOLERANCE),
        }
        factor, unit = (1.0, signal.unit)
        if signal is not Signal.WRENCH:
            factor, unit = scale_for(10 * float(abs(recorded).mean()), signal.unit)
        lines = [
            Line("recording", REAL, recorded / factor),
            Line("band, low", SIM, below / factor),
            Line("band, high", SIM, above / factor),
        ]
        spec = over_time(time_s[rows] - time_s[0], lines, recording.columns(signal))
        title = f"{signal.capitalize()} minus the ensemble's median, {unit}"
        figures.append(Figure("The recording and the band", title, spec))
    return {"expected_share": expected, "signals": found}, figures
