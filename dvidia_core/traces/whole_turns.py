"""Joint angles that are whole turns away from their commands, as a wrist's can be."""

from dataclasses import replace

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import Notice, Signal, Trace

TURN_RAD = 2 * np.pi
NEAR_RAD = 1.0  # A difference this near to whole turns is taken to be those turns.


def whole_turns_rad(difference_rad: Floats) -> Floats:
    """Return the whole turns in each difference, or 0 where it is not near any."""
    turns_rad = TURN_RAD * np.round(difference_rad / TURN_RAD)
    return np.where(abs(difference_rad - turns_rad) < NEAR_RAD, turns_rad, 0.0)


def without_turns(trace: Trace, turns_rad: Floats) -> Trace:
    """Subtract `turns_rad` from the joint positions, and add a warning if that changes any."""
    if not turns_rad.any():
        return trace
    position = trace[Signal.POSITION]
    channels = {
        **trace.channels,
        Signal.POSITION: replace(position, values=position.values - turns_rad),
    }
    notices = [
        Notice("whole_turns", f"The position of {joint} is off by whole turns, which were removed.")
        for joint, own_rad in zip(trace.columns(Signal.POSITION), turns_rad.T, strict=True)
        if own_rad.any()
    ]
    return replace(trace, channels=channels, warnings=(*trace.warnings, *notices))


class Unwinder:
    """Moves each position of a stream to the same turn as its command."""

    def __init__(self, is_slide: Flags | bool = False) -> None:
        self._is_slide = is_slide
        self._commanded_rad: Floats | None = None  # the newest, for a chunk that has no commands

    def apply(self, chunk: Trace) -> Trace:
        commanded_rad, states = self._commanded_rad, chunk.channels.get(Signal.POSITION)
        if level := command_level(chunk):
            commands = chunk[level]
            self._commanded_rad = commands.values[-1]
            if states:
                commanded_rad = commands.values[latest(commands.time_s, states.time_s)]
        if not states or commanded_rad is None:
            return chunk
        turns_rad = whole_turns_rad(states.values - commanded_rad)
        return without_turns(chunk, np.where(self._is_slide, 0.0, turns_rad))
