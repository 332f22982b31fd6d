"""Runs guards on one side's stream. How it is cut into chunks does not change the events."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from dvidia_core.guards.guard import Guard, GuardInput, Level
from dvidia_core.guards.space import Clearance, Zone
from dvidia_core.skeleton import ArmWithTool, Skeleton
from dvidia_core.traces.targets import IN_FLIGHT_S, SETPOINTS, is_heeded
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal, Trace

PATIENCE_S = 1.0  # for one topic to catch up with another


class Event(NamedTuple):
    """A guard becomes active, or clears."""

    time_s: float  # when its debounce ran out
    guard: str
    active: bool
    part: str = ""  # the joint, link, axis, pin or mode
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
        self.guard, self.checked_s, self.active = guard, -inf, False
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
    """Turns the chunks of one arm's stream into events.

    Args:
        guards: The guards by name, as `Guards.by_name` has them.
        robot: The arm and its TCP, such as a profile.
        patience_s: How long to wait for one topic to catch up with another.
    """

    def __init__(
        self,
        guards: Mapping[str, Guard],
        robot: ArmWithTool,
        patience_s: float = PATIENCE_S,
    ) -> None:
        self._triggers = {name: _Trigger(name, guard) for name, guard in guards.items()}
        self.skeleton, self._patience_s = Skeleton(robot), patience_s
        self._needs = {Signal.POSITION, *(s for guard in guards.values() for s in guard.needs)}
        self._memory_s = patience_s + max(guard.memory_s or 0.0 for guard in guards.values())
        self._recent, self._has_targets = Trace("", {}), False
        self._setpoints_s, self._latest_s = np.empty(0), -inf

    @property
    def active(self) -> list[str]:
        return [name for name, trigger in self._triggers.items() if trigger.active]

    def lacking(self) -> dict[str, Signal]:
        """Return the guards that could not run, each with a signal that has not come."""
        needs = {name: trigger.guard.needs for name, trigger in self._triggers.items()}
        return {n: s for n, signals in needs.items() for s in signals if s not in self._recent}

    def update(self, chunk: Trace, *, last: bool = False) -> list[Event]:
        """Add a chunk, and return the events that are now certain, in time order."""
        chunk = chunk.with_joint_order(self.skeleton.arm.joint_names)
        streams = (c.time_s[-1] for s, c in chunk.channels.items() if not s.is_held)
        self._latest_s, chunk = max([self._latest_s, *streams]), self._needed_part(chunk)
        self._recent = Trace.join([self._recent, chunk])
        newest_s = {signal: c.time_s[-1] for signal, c in self._recent.channels.items()}
        events: list[Event] = []
        for trigger in self._triggers.values():
            if all(signal in newest_s for signal in trigger.guard.needs):
                known_s = self._complete_until_s(trigger.guard, newest_s, last)
                events += trigger.follow(self._new_level(trigger, chunk, known_s), known_s)
        self._recent = self._recent.tail(self._memory_s)
        return sorted(events)

    def compile(self) -> None:
        """Compile the geometry now, so that the first live sample does not wait for it."""
        home = Channel(np.zeros(1), np.array([self.skeleton.arm.home_rad], float))
        for guard in (trigger.guard for trigger in self._triggers.values()):
            rows = {Signal.POSITION: home}
            if isinstance(guard, Clearance):
                homes_rad = np.concatenate([each.arm.home_rad for each in guard.neighbours])
                rows[Signal.NEIGHBOUR_POSITION] = Channel(home.time_s, homes_rad[None])
            if isinstance(guard, Zone | Clearance):
                guard.level(GuardInput(Trace("", rows), 0.0, self.skeleton))
        self.skeleton.base_T_tcp(home.values)

    def _needed_part(self, chunk: Trace) -> Trace:
        """Return only what the guards need, with commands of any level as targets."""
        channels = dict(chunk.only(*self._needs).channels)
        self._has_targets |= Signal.TARGET_POSITION in chunk
        if self._has_targets or Signal.TARGET_POSITION not in self._needs:
            return Trace(chunk.name, channels)
        before = self._recent.channels.get(Signal.TARGET_POSITION)
        empty = Channel(np.empty(0), np.empty((0, self.skeleton.arm.joint_count)))
        smooth, held = (chunk.channels.get(signal, empty) for signal in SETPOINTS)
        self._setpoints_s = np.r_[self._setpoints_s[-1:], smooth.time_s]
        commands = Channel.join(
            [smooth, held[is_heeded(held.time_s, self._setpoints_s)]]
        ).in_order()
        if commands := commands[commands.time_s >= (before.time_s[-1] if before else -inf)]:
            channels[Signal.TARGET_POSITION] = commands
        return Trace(chunk.name, channels)

    def _complete_until_s(self, guard: Guard, newest_s: dict[Signal, float], last: bool) -> float:
        """Return the time up to which a guard's signals will get no more samples."""
        clock_s = self._latest_s if guard.on_silence else newest_s.get(Signal.POSITION, -inf)
        until_s = inf
        for signal in guard.needs:
            wait_s = IN_FLIGHT_S if signal.is_held else self._patience_s
            until_s = min(until_s, max(newest_s[signal], clock_s if last else clock_s - wait_s))
        if guard.on_silence or guard.needs[0].is_held:
            return until_s
        return min(until_s, newest_s[guard.needs[0]])  # Only a new sample can confirm an event.

    def _new_level(self, trigger: _Trigger, chunk: Trace, known_s: float) -> Level:
        guard = trigger.guard
        if guard.memory_s is None:
            if not all(signal in chunk for signal in guard.needs):
                return Level(np.empty(0), np.empty((0, 1)))
            return guard.level(GuardInput(chunk, known_s, self.skeleton))
        rows = self._recent.only(*guard.needs).since(
            trigger.checked_s - guard.memory_s - SAME_INSTANT_S
        )
        time_s, excess, parts = guard.level(GuardInput(rows, known_s, self.skeleton))
        new = (
            (time_s > trigger.checked_s) & (time_s <= known_s) & (np.diff(time_s, prepend=-inf) > 0)
        )
        trigger.checked_s = time_s[new].max(initial=trigger.checked_s)
        return Level(time_s[new], excess[new], parts)
