"""dvidia simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say, say_warnings


@options.reads_recordings
def simulate(
    read: options.Reader,
    recording: options.Recording,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .mcap file to write.")],
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the twin's response to a recording's commands."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_core.traces.stretches import on_disk
    from dvidia_hw import InputError, Signal
    from dvidia_hw.recordings.formats import check_replaceable, write_stretches, writer_for
    from dvidia_sim.kernel.cache import precompile
    from dvidia_sim.playback.recordings import replay_chunks

    writer_for(out)
    check_writable(out)
    chosen = options.profile_named(profile, calibration=calibration)
    if out.exists() and recording.exists() and out.samefile(recording):
        raise InputError(out, "is the recording itself", "choose another name")
    if not overwrite:
        check_replaceable(out)
    precompile()
    with progress_bar("Simulating") as progress:
        commands = read.for_arm(chosen.arm).chunks(recording, progress)
        with on_disk(replay_chunks(commands, chosen, scene, seed)) as response:
            write_stretches(response.outline, response, out)
    say_warnings([vars(notice) for notice in response.outline.warnings])
    say(f"Wrote {response.sample_counts[Signal.POSITION]} synthetic samples to {out}")
