"""Replaying whole recordings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from dvidia_core.errors import InputError
from dvidia_core.traces.measured_motion import chunks_with_measured_targets, with_measured_targets
from dvidia_core.traces.targets import COMMANDS, command_level, required_level
from dvidia_core.traces.trace import Sides, Signal, Trace
from dvidia_core.traces.windows import PIECE_S, WHOLE_S, WINDOW_S, pieces, with_last
from dvidia_hw.recordings.formats import read_chunks
from dvidia_hw.ur.servoj_settings import SETTINGS
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.playback.logged_servoj import with_servoj_of_first_chunk
from dvidia_sim.playback.replayer import Replayer
from dvidia_sim.profile.loader import as_profile
from dvidia_sim.profile.schema import Profile, screen_for
from dvidia_sim.twin import Twin

Recording = Trace | str | Path


def replay(
    recording: Recording,
    profile: Profile | str | Path,
    *,
    scene: str | Path | None = None,
    seed: int | None = None,
    follow_measured: bool = False,
) -> Trace:
    """Run the twin on a recording's commands, and return its response.

    The replay is open loop. The twin starts from the robot's first sample, if the recording has
    one, and then gets only the commands. It follows all of them, through any gap or stop.
    The recording's servoj settings are used, unless the profile has its own.

    Args:
        recording: A `Trace`, or the path of anything that `read_recording` reads.
        profile: A `Profile`, a bundled name such as "ur5e", or the path of a YAML file.
        scene: An MJCF file or a bundled scene for the twin to touch.
        seed: The seed of the sensors' noise. Without it, the sensors are exact.
        follow_measured: Give the twin the measured motion, smoothed, in place of any commands.

    Returns:
        A synthetic trace with the commands, and the twin's signals at each command's time.

    Raises:
        InputError: A file cannot be read, or the recording has no commands for this arm.
        DivergenceError: The simulation ran away.
    """
    profile = as_profile(profile)
    given = as_trace(recording, profile)
    if isinstance(recording, Trace):
        given = replace(given, warnings=())  # The caller has seen those of reading it.
    screened = screen_for(profile).apply(given)
    if follow_measured:
        screened = with_measured_targets(screened)
    return Trace.join([*_responses([screened], profile, scene, seed)])


def replay_chunks(
    chunks: Iterable[Trace], profile: Profile, scene: str | Path | None, seed: int | None
) -> Iterator[Trace]:
    """Yield what `replay` returns a chunk at a time, in bounded memory."""
    return _responses(_screened(chunks, profile), profile, scene, seed)


def _responses(
    screened: Iterable[Trace], profile: Profile, scene: str | Path | None, seed: int | None
) -> Iterator[Trace]:
    profile, screened = with_servoj_of_first_chunk(profile, screened)
    replayer, has_commands = Replayer(Twin(profile, scene, seed), fill=False), False
    for chunk, is_last in with_last(screened):
        has_commands |= command_level(chunk) is not None
        if is_last and not has_commands:
            required_level(chunk)
        response = replayer.feed(chunk, last=is_last)
        channels = {
            **response.without(Signal.TEMPERATURE).channels,
            **chunk.only(*COMMANDS).channels,
        }
        settings = {name: chunk.about[name] for name in SETTINGS if name in chunk.about}
        response = replace(
            response,
            channels=channels,
            about={**response.about, **settings},  # They belong to the commands.
            warnings=(*chunk.warnings, *response.warnings),
        )
        yield with_both_wrenches(response, profile.arm, profile.tool0_T_tcp)


def chunks_of(recording: Recording, profile: Profile, **options: Any) -> Iterable[Trace]:
    """Return a recording's chunks in the arm's joint order. A file is read as they are needed."""
    if isinstance(recording, Trace):
        return [recording.with_joint_order(profile.arm.joint_names)]
    return read_chunks(recording, arm=profile.arm, **options)


def as_trace(recording: Recording, profile: Profile) -> Trace:
    """Return `recording`, reading it first if it is a path."""
    return Trace.join([*chunks_of(recording, profile)])


def replay_beside(
    chunks: Iterable[Trace], twin: Twin, *, follow_measured: bool = False
) -> Iterator[Sides]:
    """Yield each piece of a recording, screened, with the twin's response to it.

    The twin is re-seeded after each time that the robot did not follow its commands. With
    `follow_measured`, each piece has its measured motion as its targets.

    Raises:
        InputError: The robot never followed a command.
    """
    return feed_in_pieces(Replayer(twin, reseed=True), chunks, PIECE_S, follow_measured)


def feed_in_pieces(
    replayer: Replayer, chunks: Iterable[Trace], piece_s: float, follow_measured: bool
) -> Iterator[Sides]:
    """Do what `replay_beside` does, for a caller that looks at the twin after each piece."""
    commands, state_count, has_response = Trace("", {}), 0, False
    chunks = _screened(chunks, replayer.twin.profile)
    if follow_measured:
        chunks = chunks_with_measured_targets(chunks)
    for piece, is_last in with_last(pieces(chunks, piece_s)):
        response = replayer.feed(piece, last=is_last)
        commands = replace(piece, channels={**commands.channels, **piece.only(*COMMANDS).channels})
        state_count += len(piece.channels.get(Signal.POSITION, ()))
        has_response |= Signal.POSITION in response
        yield piece, response
    if state_count > 1 and not has_response:
        required_level(commands)
        cause = f"has no commands that the robot followed (the twin is {replayer.state})"
        raise InputError(commands.name, cause, "record while its program runs")


def _screened(chunks: Iterable[Trace], profile: Profile) -> Iterator[Trace]:
    """Screen about half a minute at a time, since a short chunk shows too little of a fault."""
    screen = screen_for(profile)
    held: list[Trace] = []
    starts_s: list[float] = []
    for piece in pieces(chunks):
        held.append(piece)
        lead = piece.only(Signal.POSITION) if Signal.POSITION in piece else piece
        start_s, end_s = lead.span_s
        starts_s.append(start_s)
        if end_s - starts_s[0] > WHOLE_S:
            count = sum(each_s < starts_s[0] + WINDOW_S for each_s in starts_s)
            yield screen.apply(Trace.join(held[:count]))
            del held[:count], starts_s[:count]
    if held:
        yield screen.apply(Trace.join(held))
