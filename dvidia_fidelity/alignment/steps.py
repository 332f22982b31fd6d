"""Steps of one side's clock, against the clock of its arrival times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dvidia_core.traces.trace import Channel, Jump, Signal, Trace
from dvidia_fidelity.report.schema import ClockStep

STRETCHES_S, WITNESSES = (0.25, 1.0), 4  # The longer sees through a busy machine's delays.
MIN_STEP_S, LASTING_S = 0.005, 10.0


def steps_in(trace: Trace) -> list[ClockStep]:
    """Return the steps of a trace's clock. In lockstep it only seems to step, when it slows."""
    states = trace[Signal.POSITION]
    if trace.about.get("lockstep") is True:
        states = replace(states, arrival_s=None)
    return steps_of(states, trace.jumps)


def steps_of(states: Channel, jumps: Sequence[Jump]) -> list[ClockStep]:
    """Return the steps that the reader corrected, and those that are still in the stamps.

    A lasting rise in the transport's delay looks like a step back, and is listed too.
    """
    start_s, end_s = states.time_s[[0, -1]]
    corrected = [
        ClockStep(time_s=jump.at_s, size_s=jump.size_s, mended=True)
        for jump in jumps
        if start_s <= jump.at_s <= end_s
    ]
    uncorrected: list[ClockStep] = []
    for stretch_s in STRETCHES_S:
        known_s = np.array([step["time_s"] for step in uncorrected])
        found = _uncorrected(states, stretch_s)
        uncorrected += [s for s in found if all(abs(s["time_s"] - known_s) > WITNESSES * stretch_s)]
    return sorted([*corrected, *uncorrected], key=lambda step: step["time_s"])


def _uncorrected(states: Channel, stretch_s: float) -> Iterator[ClockStep]:
    if states.arrival_s is None:
        return
    # The quickest message of each stretch, since jitter only ever delays.
    firsts = np.flatnonzero(np.diff(states.time_s // stretch_s, prepend=-np.inf))
    each_s = states.time_s - states.arrival_s
    ahead_s, i = np.maximum.reduceat(each_s, firsts), WITNESSES
    while i + WITNESSES < len(ahead_s):
        near_s, far_s = (
            (ahead_s[max(i - count, 0) : i], ahead_s[i + 1 : i + 1 + count])
            for count in (WITNESSES, round(LASTING_S / stretch_s))
        )
        before_s, after_s = (float(side_s.max()) for side_s in far_s)
        # Stamps that run fast or slow, as a simulation's do, are steady on neither side.
        unsteady_s = max(before_s - np.median(near_s[0]), after_s - np.median(near_s[1]))
        if abs(size_s := after_s - before_s) > max(MIN_STEP_S, 4 * unsteady_s):
            rows = np.arange(firsts[i - WITNESSES], firsts[i + WITNESSES])
            # A clock that is set ahead makes its stamps leap. A backlog that clears does not.
            if size_s < 2 * np.diff(states.time_s[rows]).max():
                higher = rows[each_s[rows] > before_s + size_s / 2]
                row = higher[0] if size_s > 0 else higher[-1] + 1
                yield ClockStep(time_s=float(states.time_s[row]), size_s=size_s, mended=False)
                i += 2 * WITNESSES
        i += 1
