"""How each side starts and ends each move."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from dvidia_core.arm import Arm
from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.interpolation import longest_step_s
from dvidia_core.traces.trace import Channel
from dvidia_fidelity.report.schema import Move, MoveResponse
from dvidia_fidelity.scoring.pairs import Paired

MAX_LISTED = 1000
REST_S, SETTLING_WINDOW_S, MAX_MOVE_S = 0.2, 2.0, 30.0
BAND_RAD = 2e-4  # some ten times an encoder's noise
ONSET_RAD, MIN_MOVE_RAD = 1e-3, 5e-3
_MIN_RINGING_RAD, _SAMPLES_PER_CYCLE = 1e-5, 4


class Moves:
    """Finds the moves of a run. It keeps each window's end, for a move that spans two."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self.first: list[Move] = []
        self.count, self._held, self._ended_s = 0, list[Floats](), -np.inf

    def add(self, position: Paired, commanded_rad: Floats | None, *, last: bool) -> None:
        parts = [*position, position.sim if commanded_rad is None else commanded_rad]
        if self._held:
            parts = [np.concatenate(both) for both in zip(self._held, parts, strict=True)]
        time_s = parts[0]
        settled_s = np.inf if last else time_s[-1] - SETTLING_WINDOW_S - REST_S
        for move in moves(Paired(*parts[:3]), parts[3], self._arm):
            if self._ended_s < move["start_s"] and move["end_s"] < settled_s:
                if self.count < MAX_LISTED:
                    self.first.append(move)
                self.count, self._ended_s = self.count + 1, move["end_s"]
        kept = time_s > max(self._ended_s - REST_S, time_s[-1] - MAX_MOVE_S)
        self._held = [part[kept] for part in parts]


def moves(position: Paired, commanded_rad: Floats | None, arm: Arm) -> list[Move]:
    """Return the report's `moves`. With no commands, the simulated side is the reference."""
    time_s = position.time_s
    reference = position.sim if commanded_rad is None else commanded_rad
    channel = Channel(time_s, reference)
    gaps = np.diff(time_s) > longest_step_s(channel)
    found = []
    for before, after in pairwise(_rests(channel)):
        rows = slice(
            max(before.start, np.searchsorted(time_s, time_s[before.stop - 1] - REST_S)),
            min(after.stop, np.searchsorted(time_s, time_s[after.start] + SETTLING_WINDOW_S)),
        )
        travel_rad = np.ptp(reference[rows], axis=0)
        if travel_rad.max() < MIN_MOVE_RAD or gaps[rows.start : rows.stop - 1].any():
            continue
        move = _Transition(time_s[rows], before.stop - rows.start, after.start - rows.start)
        start_s, end_s = move.onset_s(reference[rows]), move.settled_s(reference[rows])
        if start_s is None or end_s is None:
            continue
        joint = int(travel_rad.argmax())
        same_kind = arm.is_slide == arm.is_slide[joint]
        real, sim = (
            move.response(q[rows], reference[rows], start_s, end_s, same_kind)
            for q in (position.real, position.sim)
        )
        found.append(
            Move(
                start_s=start_s,
                end_s=max(start_s, end_s),
                joint=arm.joint_names[joint],
                travel_rad=float(travel_rad[joint]),
                real=real,
                sim=sim,
            )
        )
    return found


def _rests(reference: Channel) -> list[slice]:
    """Return the rows in which no joint leaves the band for `REST_S`."""
    size = 2 * max(round(REST_S / 2 / (reference.period_s or 1.0)), 1) + 1
    highest, lowest = (
        f(reference.values, size, axis=0) for f in (maximum_filter1d, minimum_filter1d)
    )
    middles = np.r_[False, (highest - lowest).max(axis=1) < BAND_RAD, False]
    starts, ends = np.flatnonzero(np.diff(middles)).reshape(-1, 2).T
    starts, ends = (starts - size // 2).clip(min=0), (ends + size // 2).clip(max=len(reference))
    return [slice(start, end) for start, end in zip(starts, ends, strict=True)]


class _Transition:
    """One move from rest to rest.

    The rows before `leaves` and from `arrives` on are at rest. Each side is measured from its own
    rest positions.
    """

    def __init__(self, time_s: Floats, leaves: int, arrives: int) -> None:
        self._time_s, self._leaves, self._arrives = time_s, leaves, arrives
        self._last = slice(len(time_s) - max((len(time_s) - arrives) // 4, 1), None)

    def onset_s(self, q: Floats) -> float | None:
        """Return when a joint first leaves its rest position, if one does."""
        away_rad = abs(q - np.median(q[: self._leaves], axis=0)).max(axis=1)
        gone = np.flatnonzero(away_rad > ONSET_RAD)
        return self._crossing_s(away_rad, gone[0] - 1, ONSET_RAD) if len(gone) and gone[0] else None

    def settled_s(self, q: Floats) -> float | None:
        """Return when every joint has settled, or None if the next move comes first."""
        away_rad = abs(self._error_rad(q)).max(axis=1)
        out = np.flatnonzero(away_rad > BAND_RAD)
        if not len(out) or out[-1] >= self._last.start:
            return None
        return self._crossing_s(away_rad, out[-1], BAND_RAD)

    def response(
        self, q: Floats, reference: Floats, start_s: float, end_s: float, joints: Flags
    ) -> MoveResponse:
        """Return one side's figures. The overshoot is the largest among `joints`."""
        onset_s, settled_s = self.onset_s(q), self.settled_s(q)
        # Each joint's last direction, and what follows its last stretch of travel.
        to_go_rad = -self._error_rad(reference)
        far = abs(to_go_rad) > ONSET_RAD
        last_far = len(q) - 1 - far[::-1].argmax(axis=0)
        direction = np.sign(to_go_rad[last_far, np.arange(q.shape[1])]) * far.any(axis=0)
        beyond_rad = self._error_rad(q) * direction * (np.arange(len(q))[:, None] >= last_far)
        return {
            "onset_delay_s": None if onset_s is None else onset_s - start_s,
            "overshoot_rad": float(max(beyond_rad[:, joints].max(), 0.0)),
            "settling_s": None if settled_s is None else max(settled_s - end_s, 0.0),
            "ringing_hz": self._ringing_hz(q),
        }

    def _error_rad(self, q: Floats) -> Floats:
        return np.asarray(q - np.median(q[self._last], axis=0))

    def _crossing_s(self, values: Floats, before: int, level: float) -> float:
        share = (level - values[before]) / (values[before + 1] - values[before])
        return float(self._time_s[before] + share * np.diff(self._time_s[before : before + 2])[0])

    def _ringing_hz(self, q: Floats) -> float | None:
        """Return the frequency of the joint that oscillates most often above its noise."""
        time_s, error_rad = self._time_s[self._arrives :], self._error_rad(q)[self._arrives :]
        if len(time_s) < 3 * _SAMPLES_PER_CYCLE:
            return None
        # White noise's sigma, from second differences, in which slower motion hardly shows.
        noise_rad = 0.6 * np.median(abs(np.diff(error_rad, 2, axis=0)), axis=0)
        swings_s = max(
            (
                _zero_crossings_s(time_s, column, max(4 * noise, _MIN_RINGING_RAD))
                for column, noise in zip(error_rad.T, noise_rad, strict=True)
            ),
            key=len,
        )
        if len(swings_s) < 3:
            return None
        period_s = float(np.median(swings_s[2:] - swings_s[:-2]))
        return 1 / period_s if period_s > _SAMPLES_PER_CYCLE * np.median(np.diff(time_s)) else None


def _zero_crossings_s(time_s: Floats, values: Floats, threshold: float) -> Floats:
    """Return the zero crossings that lead from beyond `threshold` to beyond its negative."""
    clear = np.flatnonzero(abs(values) > threshold)
    turns = np.flatnonzero(np.diff(values[clear] > 0))
    a, b = clear[turns], clear[turns + 1]
    return np.asarray(time_s[a] + (time_s[b] - time_s[a]) * values[a] / (values[a] - values[b]))
