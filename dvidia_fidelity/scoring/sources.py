"""The two sides of a comparison, chunk by chunk and in step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.targets import COMMANDS, required_level
from dvidia_core.traces.trace import Channel, Sides, Signal, Trace
from dvidia_core.traces.windows import PIECE_S, WHOLE_S, pieces, with_last
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.alignment.timing import timing_of
from dvidia_hw.recordings.paired_json import read_paired
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_hw.ros import graph
from dvidia_sim.playback.follower import Follower
from dvidia_sim.profile.schema import Profile, screen_for
from dvidia_sim.twin import Twin

Chunks = Callable[[], Iterable[Trace]]  # Each call reads a recording from its start.
_NOTHING = Trace("", {})


class Run(NamedTuple):
    sides: Iterable[Sides]
    mode: str  # how they were obtained, as in a report
    clock: Shift | None = None  # roughly, if that had to be found first


def replayed(chunks: Iterable[Trace], twin: Twin) -> Run:
    return Run(_with_replay(chunks, twin), "replay")


def in_namespaces(sides: Iterable[Sides], twin: str) -> Run:
    return Run(sides, "live" if twin == graph.TWIN else "namespaces")


def in_paired_file(path: Path, profile: Profile) -> Run:
    counts, gaps_m = np.transpose(profile.gripper.curve[::-1])
    sides = read_paired(path)
    # The format has no way to say that there is no gripper.
    has_gripper = any(gap_m.any() for _, gap_m in sides)

    def with_knuckle(side: Trace, gap_m: Floats) -> Trace:
        knuckle = replace(
            side[Signal.POSITION], values=knuckle_rad(np.interp(gap_m, gaps_m, counts))[:, None]
        )
        return replace(side, channels={**side.channels, Signal.GRIPPER_POSITION: knuckle})

    real, sim = (with_knuckle(*side) if has_gripper else side[0] for side in sides)
    return Run(zip_longest(pieces([real]), pieces([sim]), fillvalue=_NOTHING), "recordings")


def _with_replay(chunks: Iterable[Trace], twin: Twin) -> Iterator[Sides]:
    follower, commanded, has_states, has_followed = Follower(twin), _NOTHING, False, False
    screen = screen_for(twin.profile)
    for piece, is_last in with_last(pieces(chunks)):
        response = follower.feed(screen.apply(piece), last=is_last)
        commanded = replace(
            piece, channels={**commanded.channels, **piece.only(*COMMANDS).channels}
        )
        has_states |= Signal.POSITION in piece and len(piece[Signal.POSITION]) > 1
        has_followed |= Signal.POSITION in response
        yield piece, response
    if has_states and not has_followed:
        required_level(commanded)
        cause = f"has no commands that the robot followed (the twin is {follower.state})"
        raise InputError(commanded.name, cause, "record while its program runs")


def followed(recording: Trace, twin: Twin) -> Trace:
    return Trace.join([response for _, response in _with_replay([recording], twin)])


def side_by_side(real: Chunks, sim: Chunks) -> Run:
    """Two recordings on any clocks. Long ones are first read for their clocks' rough difference."""
    short = [_if_short(side()) for side in (real, sim)]
    if short[0] and short[1]:
        return Run([(short[0], short[1])], "recordings")
    outlines = [_outline(side()) for side in (real, sim)]
    if not all(Signal.POSITION in side for side in outlines):
        return Run([(outlines[0], outlines[1])], "recordings")
    clock = timing_of(*outlines, replayed=False).clock
    return Run(_in_step(pieces(real()), pieces(sim()), clock), "recordings", clock)


def _if_short(chunks: Iterable[Trace]) -> Trace | None:
    whole = _NOTHING
    for chunk in chunks:
        whole = Trace.join([whole, chunk])
        if Signal.POSITION in whole and np.ptp(whole[Signal.POSITION].time_s) > WHOLE_S:
            return None
    return whole


def _outline(chunks: Iterable[Trace]) -> Trace:
    sample, name = Sample(), ""
    for chunk in chunks:
        name = chunk.name
        if states := chunk.channels.get(Signal.POSITION):
            arrival_s = states.time_s * np.nan if states.arrival_s is None else states.arrival_s
            sample.add(np.column_stack([states.time_s, arrival_s, states.values]))
    if not sample:
        return Trace(name, {})
    time_s, arrival_s = sample.rows[:, :2].T
    known_s = None if np.isnan(arrival_s).any() else arrival_s
    return Trace(name, {Signal.POSITION: Channel(time_s, sample.rows[:, 2:], arrival_s=known_s)})


def _in_step(real: Iterator[Trace], sim: Iterator[Trace], clock: Shift) -> Iterator[Sides]:
    sim_s = -np.inf  # how far it has been read, on the real side's clock
    for chunk in real:
        start_s, end_s = chunk.only(Signal.POSITION).span_s
        while Signal.POSITION in chunk and sim_s < end_s + PIECE_S and (other := next(sim, None)):
            if states := other.channels.get(Signal.POSITION):
                sim_s = float(clock.real_s(states.time_s[-1]))
            yield _NOTHING, other if sim_s > start_s - PIECE_S else other.only()
        yield chunk, _NOTHING
