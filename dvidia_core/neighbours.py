"""The other arms of a cell, and their joint states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Channel, Signal

_MAX_WAITING = 5000  # samples of one arm, while another is silent


class Neighbour(NamedTuple):
    """Another arm, as seen from the arm that is guarded.

    Attributes:
        name: Its name in the world file.
        arm: Its layout.
        tool0_T_tcp: Its TCP.
        base_T_neighbour: The pose of its `base` in that of the guarded arm.
        tf_prefix: What its joints' names start with.
        namespace: Where its `joint_states` topic is. None is the guarded arm's namespace.
    """

    name: str
    arm: Arm
    tool0_T_tcp: Floats
    base_T_neighbour: Floats
    tf_prefix: str = ""
    namespace: str | None = None


class NeighbourMerger:
    """Merges the neighbours' joint positions into one `Signal.NEIGHBOUR_POSITION` channel.

    The channel has the first neighbour's stamps. It stops as soon as any neighbour falls silent,
    so a check for stale data covers them all.
    """

    def __init__(self, count: int) -> None:
        self._kept: list[Channel | None] = [None] * count
        self._merged_s = -np.inf

    def feed(self, positions: Sequence[Channel | None]) -> Channel | None:
        """Take each neighbour's new samples, and return the rows that all of them have reached."""
        for i, new in enumerate(positions):
            if new:
                old = self._kept[i]
                self._kept[i] = Channel.join([old[-_MAX_WAITING:], new]) if old else new
        kept = [channel for channel in self._kept if channel]
        if not kept or len(kept) < len(self._kept):
            return None
        lead, reached_s = kept[0], min(channel.time_s[-1] for channel in kept)
        time_s = lead.time_s[(lead.time_s > self._merged_s) & (lead.time_s <= reached_s)]
        if not len(time_s):
            return None
        self._merged_s = time_s[-1]
        self._kept = [c[max(np.searchsorted(c.time_s, time_s[-1]) - 1, 0) :] for c in kept]
        values = [resample(channel, time_s, Signal.POSITION) for channel in kept]
        return Channel(time_s, np.hstack(values), lead.clock)
