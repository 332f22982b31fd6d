"""Putting a stream's samples in order, and removing the jumps of its clock."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import GAP_PERIODS
from dvidia_core.traces.trace import Channel, Jump, Notice

JUMP_S = 0.1  # A smaller step forward passes for a gap.
_JITTER_S = 0.005
_CONFIRMING_SAMPLES = 3  # samples that must stay on the new clock
_HISTORY = 128
_REAL_TIME = 1.2  # Stamps that outrun their arrivals by more come from a simulation or a backlog.
_MOVING_RAD_S = 0.02


def unmended(time_s: Floats, jumps: Sequence[Jump]) -> Floats:
    """Return corrected stamps as they were on the clock that jumped."""
    return np.asarray(time_s + sum(jump.size_s * (time_s > jump.at_s) for jump in jumps))


class Ordering:
    """Orders one stream. Streams of one clock share `jumps`, and so stay in step.

    A `held` stream is too sparse to show a jump, and none of its samples may be dropped.
    If the rows hold more than joint angles, those come first, and `joint_count` says how many.
    """

    def __init__(
        self, jumps: list[Jump], *, held: bool = False, joint_count: int | None = None
    ) -> None:
        self._jumps, self._held, self._joint_count = jumps, held, joint_count
        self._undone: set[int] = set()
        self._recent: deque[Channel] = deque(maxlen=_HISTORY)  # as stamped
        self._waiting: Channel | None = None
        self._newest_s = -np.inf
        self.flaws: Counter[str] = Counter()

    def feed(self, chunk: Channel, *, last: bool = False) -> Channel:
        """Return the samples that are ready. After a leap, a few wait to see whether it lasts."""
        if self._is_plain(chunk):
            self._recent.append(chunk)
            self._newest_s = chunk.time_s[-1]
            return chunk
        chunk = self._corrected(chunk)
        if last and self._waiting:
            self.flaws["reordered"] += len(self._waiting)
        newest_s = np.maximum.accumulate(np.maximum(chunk.time_s, self._newest_s))
        if (late := np.count_nonzero(newest_s > chunk.time_s)) and self._held:
            chunk = replace(chunk, time_s=newest_s)
        elif late:
            self.flaws["reordered"] += int(late)
            chunk = chunk.in_order()
            chunk = chunk[chunk.time_s >= self._newest_s]
        self._newest_s = newest_s[-1] if len(newest_s) else self._newest_s
        return chunk

    def _is_plain(self, chunk: Channel) -> bool:
        """Return whether a short chunk needs no correction. This fast path avoids NumPy."""
        if self._jumps or self._waiting or len(chunk) > _HISTORY:
            return False
        stamps_s = pairwise([self._newest_s, *chunk.time_s.tolist()])
        return all(0 <= after - before <= JUMP_S for before, after in stamps_s)

    def _corrected(self, chunk: Channel) -> Channel:
        first = sum(map(len, self._recent))
        rows = Channel.join([*self._recent, *filter(None, [self._waiting]), chunk])
        self._waiting = None
        self._remember(rows)
        offset_s = sum(self._jumps[n].size_s for n in self._undone)
        steps_s = np.diff(rows.time_s)
        leaps = np.flatnonzero((steps_s > JUMP_S) | (steps_s < -_JITTER_S)) + 1
        leaps = leaps[leaps >= first] if not self._held else leaps[:0]
        if not len(leaps) and len(self._undone) == len(self._jumps):
            return replace(rows[first:], time_s=rows.time_s[first:] - offset_s)

        corrected = replace(rows, time_s=rows.time_s - offset_s)
        self._undo_while_silent(corrected, first)
        kept, period_s = np.ones(len(rows), bool), _period_s(corrected.time_s)
        min_jump_s = max(JUMP_S, GAP_PERIODS * period_s)
        for i in leaps.tolist():
            step_s = corrected.time_s[i] - corrected.time_s[i - 1]
            counts = abs(step_s) > min_jump_s or _is_taken(corrected.time_s[: i + 1], period_s)
            if not (counts and kept[i - 1 : i + 1].all()):
                continue
            near_s = min(min_jump_s, abs(step_s) / 2 + period_s)
            known = (n for n, jump in enumerate(self._jumps) if abs(step_s - jump.size_s) < near_s)
            if (n := next((n for n in known if n not in self._undone), None)) is not None:
                self._undo(n, corrected, i)
                continue
            recent = corrected[max(i - _HISTORY, 0) : i + 1]
            angles = replace(recent, values=recent.values[:, : self._joint_count])
            elapsed_s = _elapsed_s(angles, period_s)
            following_s = (
                corrected.time_s[i + 1 : i + 1 + _CONFIRMING_SAMPLES] - corrected.time_s[i - 1]
            )
            comes_back = np.diff(following_s, prepend=step_s) / step_s < -0.5 - period_s / abs(
                step_s
            )
            if len(back := np.flatnonzero(comes_back)):
                kept[i : i + 1 + back[0]] = False  # These were outliers: the stream resumes.
                self.flaws["reordered"] += 1 + int(back[0])
            elif elapsed_s is not None and len(following_s) < _CONFIRMING_SAMPLES:
                kept[i:], self._waiting = False, rows[i:]
            elif elapsed_s is not None:
                arrival_s = np.nan if rows.arrival_s is None else rows.arrival_s[i]
                at_s = corrected.time_s[i - 1] + elapsed_s - period_s / 2
                self._jumps.append(Jump(float(at_s), float(step_s - elapsed_s), float(arrival_s)))
                self._undo(len(self._jumps) - 1, corrected, i)
        self._remember(rows[kept])
        return corrected[first:][kept[first:]]

    def _remember(self, rows: Channel) -> None:
        self._recent.clear()
        self._recent.append(rows[-_HISTORY:])

    def _undo_while_silent(self, rows: Channel, first: int) -> None:
        """Remove the jumps that other streams showed while this one was silent."""
        if (arrival_s := rows.arrival_s) is None:
            return
        for n, jump in enumerate(self._jumps):
            i = max(int(np.searchsorted(arrival_s, jump.arrival_s)), first)
            if n in self._undone or i == len(rows):
                continue
            if self._held or i == 0 or arrival_s[i - 1] < jump.arrival_s - JUMP_S:
                self._undo(n, rows, i)

    def _undo(self, n: int, rows: Channel, start: int) -> None:
        rows.time_s[start:] -= self._jumps[n].size_s
        self._undone.add(n)
        self.flaws["clock_jumps"] += 1


def _period_s(time_s: Floats) -> float:
    period_s = Channel(time_s, time_s).period_s
    return period_s if period_s and len(time_s) > _CONFIRMING_SAMPLES else 0.0


def _is_taken(time_s: Floats, period_s: float) -> bool:
    """Return whether the last stamp repeats an earlier one. A late sample fills a hole instead."""
    before_s = time_s[-_HISTORY:-1]
    overlapped = np.sum(before_s > time_s[-1])
    return bool(overlapped > 1 and abs(before_s - time_s[-1]).min() < 0.6 * period_s)


def _elapsed_s(rows: Channel, period_s: float) -> float | None:
    """Return how long the last step really took, or None if its stamps may be right."""
    before, step_s = rows[:-1], rows.time_s[-1] - rows.time_s[-2]
    if rows.arrival_s is None:
        return period_s if step_s < 0 or _went_straight_on(rows, period_s) else None
    since_s = rows.arrival_s[-1] - rows.arrival_s[:-1]
    if step_s > 0:
        outruns = np.ptp(before.time_s) > _REAL_TIME * np.ptp(since_s)
        if len(before) < 16 or outruns or rows.time_s[-1] < max(before.time_s + since_s) + JUMP_S:
            return None
    return float(since_s[-1]) if since_s[-1] > JUMP_S + period_s else period_s


def _went_straight_on(angles: Channel, period_s: float) -> bool:
    """Return whether a moving arm made one ordinary step across a gap in the stamps."""
    if len(angles) < 3:
        return False
    usual, last = np.diff(angles.values[-3:], axis=0)
    size = np.linalg.norm(usual)
    return bool(size > _MOVING_RAD_S * period_s and np.linalg.norm(last - usual) < 0.5 * size)


def notices(flaws: Counter[str]) -> list[Notice]:
    """Return the warnings for the flaws that were corrected."""
    found = []
    if flaws["reordered"]:
        found.append(Notice("reordered", "Some samples came out of order."))
    if flaws["clock_jumps"]:
        message = "The clock jumped. Later stamps were moved, so that time goes on evenly."
        found.append(Notice("clock_jump", message))
    return found
