"""Finding the times at which a robot did not follow its commands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.modes import MOVABLE, safety_name
from dvidia_core.traces.health import SKIP_PERIODS
from dvidia_core.traces.interpolation import GAP_PERIODS, latest
from dvidia_core.traces.targets import IN_FLIGHT_S, SETPOINTS, TARGETS, is_heeded
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace
from dvidia_sim.controller.motions import JUMP_RAD_S

FREEDRIVE_S = 1.0  # The driver's controller ends it unless it is asked again within this.
SILENCE_S = 0.5  # Over a longer gap in the commands, nothing tells what the robot was asked to do.
RECORDING_GAP_S = 10.0  # A held command is not assumed to outlast such a gap in the joint states.
LOST = "lost messages"
LEAP_RAD, LEFT_RAD = 0.1, 0.01
# The controller's own targets already show these.
_OF_SETPOINTS = (Signal.PROGRAM_RUNNING, Signal.SPEED_SCALING)


class Break(NamedTuple):
    """A time at which a replay must start again, and why."""

    time_s: float
    cause: str


@dataclass
class _Halt:
    signal: Signal
    cause: str
    start_s: float
    end_s: float = inf


class Interruptions:
    """Takes a robot's chunks, and finds the commands that it followed."""

    def __init__(self) -> None:
        self._halts: list[_Halt] = []
        self._has_targets = False
        self._setpoint_s = self._broken_s = self._reached_s = -inf
        self._state_s = inf  # the newest joint state's stamp
        self._period_s: dict[Signal, float] = {}  # between commands, lately
        self._previous: tuple[Signal, Channel] | None = None  # the last two commands

    def halted(self, time_s: float) -> str | None:
        """Return why the robot was not following its commands at that time, if it was not."""
        return next(
            (h.cause for h in self._relevant_halts() if h.start_s <= time_s < h.end_s), None
        )

    def feed(self, chunk: Trace) -> tuple[Trace, list[Break]]:
        """Return the commands of `chunk` that were followed, and the breaks in them."""
        self._has_targets |= Signal.TARGET_POSITION in chunk
        known = len(self._halts)
        for signal in chunk.channels.keys() & _HALTS.keys():
            self._update_halts(signal, chunk[signal])
        breaks = [Break(h.start_s, h.cause) for h in self._relevant_halts(known)]

        given = chunk.only(*(TARGETS if self._has_targets else SETPOINTS)).channels
        followed = {s: rows for s, c in given.items() if (rows := c[self._follows(s, c, given)])}
        if Signal.SETPOINT in given:
            self._setpoint_s = given[Signal.SETPOINT].time_s[-1]
        breaks += self._departures(chunk, followed) + self._recording_gaps(chunk)
        has_lost = bool(chunk.flaws.get("lost_commands"))
        breaks = sorted(breaks + self._discontinuities(followed, has_lost))
        self._broken_s = max([self._broken_s, *(each.time_s for each in breaks)])
        commanded_s = self._previous[1].time_s[-1] if self._previous else -inf
        self._halts = [halt for halt in self._halts if halt.end_s > commanded_s]
        return Trace(chunk.name, followed), breaks

    def _relevant_halts(self, first: int = 0) -> list[_Halt]:
        ignored = _OF_SETPOINTS if self._has_targets else ()
        return [halt for halt in self._halts[first:] if halt.signal not in ignored]

    def _update_halts(self, signal: Signal, channel: Channel) -> None:
        values, lapses = channel.values[:, 0], signal is Signal.FREEDRIVE
        kept = lapses | (np.diff(values, prepend=np.nan) != 0)
        for time_s, value in zip(channel.time_s[kept].tolist(), values[kept].tolist(), strict=True):
            cause = _HALTS[signal](value)
            halt = next((h for h in self._halts if h.signal is signal and h.end_s > time_s), None)
            if cause and not halt:
                halt = _Halt(signal, cause, time_s)
                self._halts.append(halt)
            if halt and cause:
                halt.end_s = time_s + FREEDRIVE_S if lapses else inf
            elif halt:
                halt.end_s = time_s

    def _follows(self, signal: Signal, channel: Channel, given: Mapping[Signal, Channel]) -> Flags:
        time_s = channel.time_s
        follows = time_s >= self._broken_s
        for halt in self._relevant_halts():
            follows &= (time_s < halt.start_s) | (time_s >= halt.end_s)
        if signal is Signal.HELD_SETPOINT:
            setpoints_s = given[Signal.SETPOINT].time_s if Signal.SETPOINT in given else ()
            follows &= is_heeded(time_s, np.r_[self._setpoint_s, setpoints_s])
        return follows

    def _departures(self, chunk: Trace, followed: dict[Signal, Channel]) -> list[Break]:
        """Return a break wherever the arm leaves a forward command that it had reached.

        Such a command has no expiry, so only this shows that it no longer holds.
        """
        before = [self._previous] if self._previous else []
        runs = [(level, run[-1:]) for level, run in before] + _runs(followed)
        if Signal.POSITION not in chunk or not any(level.is_held for level, _ in runs):
            return []
        commands, states = Channel.join([run for _, run in runs]), chunk[Signal.POSITION]
        is_held = np.concatenate([np.full(len(run), level.is_held) for level, run in runs])
        rows, breaks = latest(commands.time_s, states.time_s), []
        quiet = is_held[rows] & (states.time_s > commands.time_s[rows] + SILENCE_S)
        for row in np.unique(rows[quiet]):
            own, given_s = states[quiet & (rows == row)], float(commands.time_s[row])
            away_rad = abs(own.values - commands.values[row]).max(axis=1)
            arrived = np.maximum.accumulate(away_rad < LEFT_RAD / 2) | (self._reached_s == given_s)
            self._reached_s = given_s if arrived[-1] else self._reached_s
            if (left := arrived & (away_rad > LEFT_RAD)).any() and self._broken_s <= given_s:
                breaks.append(Break(own.time_s[left.argmax()], "a move that was not commanded"))
        return breaks

    def _recording_gaps(self, chunk: Trace) -> list[Break]:
        if Signal.POSITION not in chunk:
            return []
        time_s = chunk[Signal.POSITION].time_s
        after_s = time_s[np.diff(time_s, prepend=self._state_s) > RECORDING_GAP_S]
        self._state_s = time_s[-1]
        is_held = Signal.HELD_SETPOINT in chunk or (self._previous and self._previous[0].is_held)
        if not is_held:  # Other commands show the gap themselves.
            return []
        return [
            Break(each_s - IN_FLIGHT_S, "a gap in the recording") for each_s in after_s.tolist()
        ]

    def _discontinuities(self, followed: dict[Signal, Channel], has_lost: bool) -> list[Break]:
        """Return the breaks at leaps, silences and changes of controller.

        `has_lost` says that the middleware dropped some of these commands.
        """
        breaks = []
        for level, run in _runs(followed):
            if self._previous and self._previous[0] is level:
                old, run = len(self._previous[1]), Channel.join([self._previous[1], run])
            else:
                old = 1
                if self._previous:
                    breaks.append(Break(run.time_s[0], "a change of controller"))
            self._previous = level, run[-2:]
            step_s = np.diff(run.time_s)
            causes = np.full(len(step_s), "", object)
            if not level.is_held:
                usual_s = self._usual_steps_s(level, step_s)
                leap_rad = abs(np.diff(run.values, axis=0)).max(axis=1)
                causes[leap_rad > LEAP_RAD + JUMP_RAD_S * step_s] = "a leap in the commands"
                silent = step_s > np.maximum(SILENCE_S, GAP_PERIODS * usual_s)
                causes[silent] = "a time with no commands"
                if has_lost:
                    causes[step_s > SKIP_PERIODS * usual_s] = LOST
            elif has_lost and len(step_s) >= old:
                causes[old - 1 + step_s[old - 1 :].argmax()] = LOST
            breaks += [
                Break(run.time_s[i + 1], causes[i]) for i in np.flatnonzero(causes) if i + 1 >= old
            ]
        return breaks

    def _usual_steps_s(self, level: Signal, step_s: Floats) -> Floats:
        """Return the interval before each one. A repeated stamp makes none."""
        known_s = np.r_[self._period_s.get(level, inf), step_s]
        rows = np.arange(len(known_s)) * (known_s > SAME_INSTANT_S)
        usual_s = known_s[np.maximum.accumulate(rows)]
        self._period_s[level] = usual_s[max(len(usual_s) - 2, 0)]
        return np.asarray(usual_s[:-1])


def _runs(followed: dict[Signal, Channel]) -> list[tuple[Signal, Channel]]:
    """Return the commands in time order, cut wherever another kind takes over."""
    levels = [s for s in (Signal.TARGET_POSITION, *SETPOINTS) if s in followed]
    if len(levels) < 2:
        return [(level, followed[level]) for level in levels]
    runs = []
    for level, other in (levels, levels[::-1]):
        turn = np.searchsorted(followed[other].time_s, followed[level].time_s)
        runs += [(level, followed[level][turn == each]) for each in np.unique(turn)]
    return sorted(runs, key=lambda run: run[1].time_s[0])


# For each status signal, the reason why a robot with that value ignores its commands, or None.
_HALTS: dict[Signal, Callable[[float], str | None]] = {
    Signal.SAFETY_MODE: lambda mode: (
        None if mode in MOVABLE else f"safety mode {safety_name(mode)}"
    ),
    Signal.PROGRAM_RUNNING: lambda running: None if running else "a stop of the program",
    Signal.SPEED_SCALING: lambda factor: None if factor > 0 else "a speed scaling of zero",
    Signal.FREEDRIVE: lambda enabled: "freedrive" if enabled else None,
}
