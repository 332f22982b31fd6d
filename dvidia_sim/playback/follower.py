"""A replay that stops when the robot does, and starts again from where the robot then is."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from dvidia_core.traces.interpolation import first_in_each_tenth
from dvidia_core.traces.trace import Signal, Trace
from dvidia_core.traces.whole_turns import Unwinder
from dvidia_sim.playback.interruptions import SILENCE_S, Break, Interruptions
from dvidia_sim.playback.replayer import SEED_PATIENCE_S, SEEDS, Replayer
from dvidia_sim.twin import Twin

FOLLOWING, NO_COMMANDS = "following", "no commands"


class Follower:
    """A `Replayer` for each unbroken stint. The response's `about` lists every re-seed."""

    def __init__(self, twin: Twin) -> None:
        self.twin, self._replayer, self._interruptions = twin, Replayer(twin), Interruptions()
        self._identity = self._replayer.feed(Trace("", {}))
        self._recent = Trace("", {})  # what a new stint starts from
        self._commanded = False  # in this stint
        self._answered_s = -inf
        self._cause: str | None = None  # of the re-seed that is due
        self._reseeds: list[dict[str, Any]] = []
        self._unwinder, self._lost = Unwinder(), 0

    @property
    def state(self) -> str:
        """In a few words, what the twin is doing."""
        if Signal.POSITION not in self._recent:
            return FOLLOWING if self._commanded else NO_COMMANDS
        now_s = self._recent[Signal.POSITION].time_s[-1]
        if cause := self._interruptions.halted(now_s):
            return f"paused by {cause}"
        return FOLLOWING if now_s < self._answered_s + 4 * SILENCE_S else NO_COMMANDS

    def feed(self, chunk: Trace, *, last: bool = False) -> Trace:
        chunk = self._unwinder.apply(chunk)
        self._lost += chunk.flaws.get("lost_commands", 0)
        commands, breaks = self._interruptions.feed(chunk)
        given = Trace(chunk.name, chunk.only(*SEEDS, Signal.GRIPPER_REQUEST).channels)
        self._recent = Trace.join([self._recent, given])
        responses, start_s = [self._identity], -inf
        for end_s, cause in [*breaks, Break(inf, "")]:
            piece = Trace.join([given.where(end_s=end_s), commands.where(start_s, end_s)])
            self._commanded |= any(signal in piece for signal in commands.channels)
            ends = self._commanded and (last or bool(cause))
            responses.append(self._noted(self._replayer.feed(piece, last=ends)))
            if cause:
                self._cause = self._cause or (cause if self._commanded else None)
                self._replayer, self._commanded = Replayer(self.twin), False
                given, start_s = self._recent.since(end_s - SEED_PATIENCE_S), end_s
        self._recent = self._recent.since(self._recent.span_s[1] - SEED_PATIENCE_S)
        response = Trace.join(responses)
        history = {"reseeds": list(self._reseeds), "lost_commands": self._lost}
        return replace(response, about={**response.about, **history})

    def _noted(self, response: Trace) -> Trace:
        if Signal.POSITION not in response:
            return response
        time_s = response[Signal.POSITION].time_s
        if self._cause:
            self._reseeds.append({"time_s": float(time_s[0]), "cause": self._cause})
        heat = response[Signal.TEMPERATURE][first_in_each_tenth(time_s, self._answered_s)]
        channels = {**response.channels, Signal.TEMPERATURE: heat}
        # The stint before may have been answered a little beyond the break.
        response = replace(response, channels=channels).where(np.nextafter(self._answered_s, inf))
        self._cause, self._answered_s = None, max(time_s[-1], self._answered_s)
        return response
