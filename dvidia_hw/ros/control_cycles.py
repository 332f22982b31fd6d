"""Giving each unstamped command the time of the control cycle that acted on it."""

from dataclasses import replace

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel

# The slowest controller runs at 125 Hz. Joint states that are further apart miss some cycles.
MAX_CYCLE_S = 0.009
_KEPT_CYCLES = 500


class ControlCycles:
    """Tracks the control cycles, whose times are the stamps of the joint states.

    A controller uses a command in the first cycle after it arrives.
    """

    def __init__(self) -> None:
        self._cycles_s: Floats = np.empty(0)
        self._waiting: Channel | None = None

    def add(self, states: Channel) -> None:
        self._cycles_s = np.r_[self._cycles_s[-_KEPT_CYCLES:], states.time_s]

    def stamp(self, commands: Channel | None, *, last: bool) -> Channel | None:
        """Return the commands whose cycle has been seen, and with `last` the others as well."""
        if not (parts := [part for part in (self._waiting, commands) if part]):
            return None
        commands, cycles_s = Channel.join(parts), np.r_[-np.inf, self._cycles_s, np.inf]
        following = np.searchsorted(cycles_s, commands.time_s - SAME_INSTANT_S)
        cycle_s = cycles_s[following]
        is_due = np.isfinite(cycle_s) | last
        self._waiting = commands[~is_due]

        is_known = cycle_s - cycles_s[following - 1] <= MAX_CYCLE_S
        due = replace(commands, time_s=np.where(is_known, cycle_s, commands.time_s))[is_due]
        return due[np.diff(due.time_s, append=np.inf) != 0]  # A cycle sees only the newest.
