"""Runs guards on one side's stream. How it is cut into chunks does not change the events."""

from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.guard import Guard, GuardInput, Level
from dvidia_core.joints import JOINTS
from dvidia_core.traces.targets import IN_FLIGHT_S, SETPOINTS, is_heeded
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace

PATIENCE_S = 1.0  # for one topic to catch up with another


class Event(NamedTuple):
    time_s: float  # when its debounce ran out
    guard: str
    active: bool
    part: str = ""  # the joint, axis, pin or mode
    excess: float | None = None  # beyond the limit at the first sample, in `unit`
    unit: str = ""

    def __str__(self) -> str:
        if not self.active:
            return f"{self.guard} is clear"
        amount = "" if self.excess is None else f"{self.excess:.3g} {self.unit} beyond its limit"
        detail = ", ".join(filter(None, (self.part, amount)))
        return f"{self.guard} is active" + (f": {detail}" if detail else "")


class _Trigger:
    """One guard's hysteresis and debounce."""

    def __init__(self, name: str, guard: Guard) -> None:
        self.guard, self.judged_s, self.active = guard, -inf, False
        self._raw = Event(-inf, name, False)  # the last crossing, which may not last

    def follow(self, level: Level, known_s: float) -> Iterator[Event]:
        guard, worst = self.guard, level.excess.max(axis=1)
        rows = np.flatnonzero((worst > 0) | (worst <= -guard.margin))
        for i in rows[np.diff(worst[rows] > 0, prepend=self._raw.active)]:
            yield from self._confirm(level.time_s[i])
            self._raw = Event(float(level.time_s[i]), self._raw.guard, bool(worst[i] > 0))
            if self._raw.active:
                part, excess = level.parts[level.excess[i].argmax()], float(worst[i])
                self._raw = self._raw._replace(
                    part=part, excess=excess if guard.unit else None, unit=guard.unit
                )
        yield from self._confirm(known_s)

    def _confirm(self, now_s: float) -> Iterator[Event]:
        raw = self._raw
        due_s = raw.time_s + (self.guard.debounce_s if raw.active else self.guard.release_s)
        if raw.active != self.active and now_s >= due_s - SAME_INSTANT_S:
            self.active = raw.active
            yield raw._replace(time_s=due_s)


class Engine:
    def __init__(
        self,
        guards: Mapping[str, Guard],
        base_T_tcp: Callable[[Floats], Floats],
        patience_s: float = PATIENCE_S,
    ) -> None:
        self._triggers = {name: _Trigger(name, guard) for name, guard in guards.items()}
        self._base_T_tcp, self._patience_s = base_T_tcp, patience_s
        self._needs = {Signal.POSITION, *(s for guard in guards.values() for s in guard.needs)}
        self._memory_s = patience_s + max(guard.memory_s or 0.0 for guard in guards.values())
        self._recent, self._has_targets = Trace("", {}), False
        self._setpoints_s, self._latest_s = np.empty(0), -inf

    @property
    def active(self) -> list[str]:
        return [name for name, trigger in self._triggers.items() if trigger.active]

    def lacking(self) -> dict[str, Signal]:
        """The guards that have judged nothing, and a signal that each has not had."""
        needs = {name: trigger.guard.needs for name, trigger in self._triggers.items()}
        return {n: s for n, signals in needs.items() for s in signals if s not in self._recent}

    def update(self, chunk: Trace, *, last: bool = False) -> list[Event]:
        """The events that are now certain, in time order."""
        streams = (c.time_s[-1] for s, c in chunk.channels.items() if not s.is_held)
        self._latest_s, chunk = max([self._latest_s, *streams]), self._chosen(chunk)
        self._recent = Trace.join([self._recent, chunk])
        newest_s = {signal: c.time_s[-1] for signal, c in self._recent.channels.items()}
        events: list[Event] = []
        for trigger in self._triggers.values():
            guard = trigger.guard
            if all(signal in newest_s for signal in guard.needs):
                clock_s = (
                    self._latest_s if guard.on_silence else newest_s.get(Signal.POSITION, -inf)
                )
                known_s = min(self._known_s(s, newest_s[s], clock_s, last) for s in guard.needs)
                if not (guard.on_silence or guard.needs[0].is_held):  # Only samples confirm it.
                    known_s = min(known_s, newest_s[guard.needs[0]])
                events += trigger.follow(self._new_level(trigger, chunk, known_s), known_s)
        self._recent = self._recent.tail(self._memory_s)
        return sorted(events)

    def _chosen(self, chunk: Trace) -> Trace:
        """Just what the guards need, with commands of any level as targets."""
        channels = dict(chunk.only(*self._needs).channels)
        self._has_targets |= Signal.TARGET_POSITION in chunk
        if self._has_targets or Signal.TARGET_POSITION not in self._needs:
            return Trace(chunk.name, channels)
        before, none = self._recent.channels.get(Signal.TARGET_POSITION), np.empty((0, len(JOINTS)))
        smooth, held = (chunk.channels.get(s, Channel(none[:, 0], none)) for s in SETPOINTS)
        self._setpoints_s = np.r_[self._setpoints_s[-1:], smooth.time_s]
        commands = Channel.join(
            [smooth, held[is_heeded(held.time_s, self._setpoints_s)]]
        ).in_order()
        if commands := commands[commands.time_s >= (before.time_s[-1] if before else -inf)]:
            channels[Signal.TARGET_POSITION] = commands
        return Trace(chunk.name, channels)

    def _known_s(self, signal: Signal, newest_s: float, clock_s: float, last: bool) -> float:
        """Up to when a signal will get no more samples."""
        wait_s = 0.0 if last else IN_FLIGHT_S if signal.is_held else self._patience_s
        return max(newest_s, clock_s - wait_s)

    def _new_level(self, trigger: _Trigger, chunk: Trace, known_s: float) -> Level:
        guard = trigger.guard
        if guard.memory_s is None:
            if not all(signal in chunk for signal in guard.needs):
                return Level(np.empty(0), np.empty((0, 1)))
            return guard.level(GuardInput(chunk, known_s, self._base_T_tcp))
        rows = self._recent.only(*guard.needs).since(
            trigger.judged_s - guard.memory_s - SAME_INSTANT_S
        )
        time_s, excess, parts = guard.level(GuardInput(rows, known_s, self._base_T_tcp))
        new = (
            (time_s > trigger.judged_s) & (time_s <= known_s) & (np.diff(time_s, prepend=-inf) > 0)
        )
        trigger.judged_s = time_s[new].max(initial=trigger.judged_s)
        return Level(time_s[new], excess[new], parts)
