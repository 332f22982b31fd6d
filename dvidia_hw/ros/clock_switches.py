"""Topics that start on another clock than the rest, as a node does before it hears `/clock`."""

from collections.abc import Container

import numpy as np

from dvidia_core.traces.trace import Channel, Notice, Signal

OTHER_CLOCK_S = 60.0  # Wall time and simulated time are much further apart than this.
SAME_CLOCK_S = 1.0


def without_early_clocks(
    found: dict[Signal, Channel], started: Container[Signal], notices: list[Notice]
) -> dict[Signal, Channel]:
    """Leave out a new stream's first samples, if it then leaps to a clock that another kept."""
    for signal, channel in found.items():
        if signal in started or not (first := _after_last_leap(channel)):
            continue
        if any(_is_on_clock_of(other, channel[first : first + 1]) for other in found.values()):
            message = (
                f"The first {first} samples of {signal} are stamped on another clock than the "
                "rest, and were left out. Check that every node has the same use_sim_time."
            )
            notices.append(Notice("clock_switch", message))
            found[signal] = channel[first:]
    return found


def _after_last_leap(channel: Channel) -> int:
    """Return the first sample after the last change of clock, or 0 if there is none."""
    assert channel.arrival_s is not None
    leaps = np.flatnonzero(abs(np.diff(channel.time_s - channel.arrival_s)) > OTHER_CLOCK_S)
    return int(leaps[-1]) + 1 if len(leaps) else 0


def _is_on_clock_of(other: Channel, sample: Channel) -> bool:
    """Return whether `other` was already on the sample's clock when the sample arrived."""
    assert other.arrival_s is not None
    assert sample.arrival_s is not None
    if _after_last_leap(other) or other.arrival_s[0] > sample.arrival_s[0]:
        return False
    stamp_s = np.interp(sample.arrival_s[0], other.arrival_s, other.time_s)
    return bool(abs(stamp_s - sample.time_s[0]) < SAME_CLOCK_S)
