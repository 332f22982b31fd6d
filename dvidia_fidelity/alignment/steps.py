"""Where one side's clock was set, or slipped, against the clock of its arrival times."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from dvidia_hw.traces.trace import Channel, Jump

STRETCH_S, WITNESSES = 0.25, 4
LEAST_STEP_S = 0.005


class Step(TypedDict):
    time_s: float
    size_s: float  # what later stamps gained
    mended: bool  # Reading took it out of the stamps.


def steps_of(states: Channel, jumps: Sequence[Jump]) -> list[Step]:
    """A lasting change of the transport's delay looks the same, and is listed too."""
    start_s, end_s = states.time_s[[0, -1]]
    mended = [
        Step(time_s=jump.at_s, size_s=jump.size_s, mended=True)
        for jump in jumps
        if start_s <= jump.at_s <= end_s
    ]
    return sorted([*mended, *_left_in(states)], key=lambda step: step["time_s"])


def _left_in(states: Channel) -> list[Step]:
    if states.arrival_s is None:
        return []
    # The quickest message of each stretch, since jitter only ever delays.
    firsts = np.flatnonzero(np.diff(states.time_s // STRETCH_S, prepend=-np.inf))
    ahead_s = np.maximum.reduceat(states.time_s - states.arrival_s, firsts)
    found, i = [], WITNESSES
    while i + WITNESSES < len(ahead_s):
        before_s, after_s = ahead_s[i - WITNESSES : i], ahead_s[i + 1 : i + 1 + WITNESSES]
        size_s = float(np.median(after_s) - np.median(before_s))
        # Stamps that run fast or slow, as a simulation's do, are steady on neither side.
        if abs(size_s) > max(LEAST_STEP_S, 5 * np.ptp(before_s), 5 * np.ptp(after_s)):
            time_s = float(states.time_s[firsts[i + 1]])
            found.append(Step(time_s=time_s, size_s=size_s, mended=False))
            i += WITNESSES
        i += 1
    return found
