"""The two sides of a comparison, chunk by chunk and in step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.trace import Channel, Sides, Signal, Trace
from dvidia_core.traces.whole_turns import whole_turns_rad, without_turns
from dvidia_core.traces.windows import PIECE_S, WHOLE_S, Window, pieces, windows
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.alignment.timing import timing_of
from dvidia_fidelity.alignment.tracker import Tracker
from dvidia_fidelity.report.schema import REPLAYED, Mode
from dvidia_hw.recordings.paired_json import read_paired
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_hw.ros import graph
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.playback.logged_servoj import with_servoj_of_first_chunk
from dvidia_sim.playback.recordings import replay_beside
from dvidia_sim.profile.schema import Profile, screen_for
from dvidia_sim.twin import Twin

Chunks = Callable[[], Iterable[Trace]]  # Each call reads a recording from its start.
_NOTHING = Trace("", {})


class Run(NamedTuple):
    """The two sides of a comparison, and how they were obtained."""

    sides: Iterable[Sides]
    mode: Mode
    clock: Shift | None = None  # the rough offset, if it had to be found beforehand


def replayed(
    chunks: Iterable[Trace],
    profile: Profile,
    scene: str | Path | None,
    seed: int | None,
    *,
    follow_measured: bool = False,
) -> Run:
    """Return a recording beside the twin's replay of it.

    Only the twin gets the recording's servoj settings. A report names the profile as it was given.
    """
    if not follow_measured:
        profile, chunks = with_servoj_of_first_chunk(profile, chunks)
    twin = Twin(profile, scene, seed)
    return Run(replay_beside(chunks, twin, follow_measured=follow_measured), "replay")


def in_namespaces(sides: Iterable[Sides], twin: str) -> Run:
    """Return two namespaces of one bag. `twin` is that of the simulated side."""
    return Run(sides, "live" if graph.is_twin(twin) else "namespaces")


def in_paired_file(path: Path, profile: Profile) -> Run:
    """Return the two sides of a paired-fidelity file."""
    counts, gaps_m = np.transpose(profile.gripper.curve[::-1])
    sides = read_paired(path, profile.arm.joint_names)
    # The format has no way to say that there is no gripper.
    has_gripper = any(gap_m.any() for _, gap_m in sides)

    def with_knuckle(side: Trace, gap_m: Floats) -> Trace:
        knuckle = replace(
            side[Signal.POSITION], values=knuckle_rad(np.interp(gap_m, gaps_m, counts))[:, None]
        )
        return replace(side, channels={**side.channels, Signal.GRIPPER_POSITION: knuckle})

    real, sim = (with_knuckle(*side) if has_gripper else side[0] for side in sides)
    return Run(zip_longest(pieces([real]), pieces([sim]), fillvalue=_NOTHING), "recordings")


def followed(recording: Trace, twin: Twin) -> Trace:
    """Return the whole of the twin's response, as `score` would compare it."""
    return Trace.join([response for _, response in replay_beside([recording], twin)])


def prepared_windows(run: Run, profile: Profile, tracker: Tracker) -> Iterator[Window]:
    """Yield the run's windows, with both sides checked and ready to be paired."""
    real_screen, sim_screen = screen_for(profile), screen_for(profile)
    for window in windows(run.sides, tracker.ahead_s):
        real, sim = window.real, window.sim
        if run.mode != "replay":  # A replay has screened the recording on its way to the twin.
            real = real_screen.apply(real)
        if run.mode not in REPLAYED:
            sim = _on_the_same_turns(sim_screen.apply(sim), real)
        elif Signal.GRIPPER_REQUEST not in real:
            sim = sim.without(Signal.GRIPPER_POSITION)
        real = with_both_wrenches(real, profile.arm, profile.tool0_T_tcp)
        sim = with_both_wrenches(sim, profile.arm, profile.tool0_T_tcp)
        yield window._replace(real=real, sim=sim)
        del window, real, sim  # Free this window before the next is read.


def _on_the_same_turns(sim: Trace, real: Trace) -> Trace:
    if Signal.POSITION not in real or Signal.POSITION not in sim:
        return sim
    real_rad, sim_rad = (np.median(side[Signal.POSITION].values, axis=0) for side in (real, sim))
    return without_turns(sim, whole_turns_rad(sim_rad - real_rad))


def side_by_side(real: Chunks, sim: Chunks) -> Run:
    """Return two recordings, on any clocks.

    Long ones are first read once, to estimate the offset between their clocks.
    """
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
