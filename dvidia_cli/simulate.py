"""dvidia simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import say, say_warnings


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
    from dvidia_hw import InputError, Signal, write_recording
    from dvidia_hw.recordings.formats import check_replaceable, writer_for
    from dvidia_sim import replay

    writer_for(out)
    check_writable(out)
    chosen = options.profile_named(profile, calibration=calibration)
    commands = read.for_arm(chosen.arm)(recording)
    if out.exists() and out.samefile(recording):
        raise InputError(out, "is the recording itself", "choose another name")
    if not overwrite:
        check_replaceable(out)
    response = replay(commands, chosen, scene=scene, seed=seed)
    write_recording(response, out)
    say_warnings([vars(notice) for notice in (*commands.warnings, *response.warnings)])
    say(f"Wrote {len(response[Signal.POSITION])} synthetic samples to {out}")
