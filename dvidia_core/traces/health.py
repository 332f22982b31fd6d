"""Counting what is wrong with a stream of joint states."""

from collections import Counter
from itertools import chain

import numpy as np

from dvidia_core.arrays import Flags
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace

SEEN = ("samples", "jittered", "bursts", "gaps", "dropped", "repeated", "frozen")
MENDED = ("reordered", "clock_jumps", "lost")  # Only the reader knows these: `Trace.flaws`.
SKIP_PERIODS = 1.75
MOVING_RAD_S = 0.01
_PERIOD_SAMPLES, _BURST = 100, 3


class Health:
    """Counts a stream's flaws, chunk by chunk. Its first 100 samples give the nominal period."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._period_s: float | None = None
        self._tail, self._counted = Trace("", {}), 0
        self._has_arrivals = self._has_velocity = False

    def update(self, chunk: Trace, *, last: bool = False) -> None:
        self._counts.update(chunk.flaws)
        rows = self._tail = Trace.join([self._tail, chunk.only(Signal.POSITION, Signal.VELOCITY)])
        if Signal.POSITION not in rows:
            return
        position = rows[Signal.POSITION]
        if len(position) >= _PERIOD_SAMPLES or last:
            self._period_s = self._period_s or position[:_PERIOD_SAMPLES].period_s
        if self._period_s is None:
            return
        for name, amounts in self._per_sample(rows, self._period_s).items():
            self._counts[name] += int(amounts[self._counted :].sum())
        kept = slice(-_BURST - 2, None)
        self._tail = Trace("", {signal: rows[signal][kept] for signal in rows.channels})
        self._counted = len(position[kept])

    def counts(self) -> dict[str, int | None]:
        """Return the count of each flaw, or None for one that this stream cannot show."""
        unknown = {"bursts": not self._has_arrivals, "frozen": not self._has_velocity}
        unknown["lost"] = "lost" not in self._counts
        return {n: None if unknown.get(n) else self._counts[n] for n in chain(SEEN, MENDED)}

    def _per_sample(self, rows: Trace, period_s: float) -> dict[str, np.ndarray]:
        position = rows[Signal.POSITION]
        periods = np.diff(position.time_s, prepend=position.time_s[0] - period_s) / period_s
        repeated, skips = periods * period_s <= SAME_INSTANT_S, periods > SKIP_PERIODS
        found = {
            "samples": np.ones(len(position)),
            "jittered": (abs(periods - 1) > 0.25) & ~repeated & ~skips,
            "gaps": skips,
            "dropped": skips * (periods.round() - 1),
            "repeated": repeated,
        }
        if Signal.VELOCITY in rows and len(rows[Signal.VELOCITY]) == len(position):
            self._has_velocity = True
            moving = abs(rows[Signal.VELOCITY].values).max(axis=1) > MOVING_RAD_S
            found["frozen"] = unchanged(position) & moving & ~repeated
        if (arrival_s := position.arrival_s) is not None:
            self._has_arrivals |= bool(abs(arrival_s - position.time_s).max() > SAME_INSTANT_S)
            close = np.diff(arrival_s, prepend=-np.inf) < period_s / 4
            # Count each run of close arrivals once, when it reaches the length of a burst.
            run = np.convolve(close, 2 ** np.arange(_BURST))[: len(close)]
            found["bursts"] = run == 2 ** (_BURST - 1) - 1
        return found


def unchanged(channel: Channel) -> Flags:
    """Return which samples are identical to the one before."""
    return np.append(False, (channel.values[1:] == channel.values[:-1]).all(axis=1))


def health_of(trace: Trace) -> dict[str, int | None]:
    """Return the counts of a whole trace's flaws."""
    health = Health()
    health.update(trace, last=True)
    return health.counts()
