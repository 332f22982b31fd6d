"""dvidia score"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.printing import say_report


@options.reads_bags
def score(
    read: options.Reader,
    recording: options.Recording,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    guards: options.GuardsFile = None,
    sim: Annotated[
        Path | None,
        Option(metavar="REC", help="Compare with this recording, on any clock, and do not replay."),
    ] = None,
) -> None:
    """Replay a recording on the twin, and report how far the two differ."""
    import dvidia_fidelity
    from dvidia_fidelity.report.document import check_folder
    from dvidia_hw import read_recording

    check_folder(out)
    real, other = read(recording), read_recording(sim) if sim else None
    report = dvidia_fidelity.score(
        real,
        options.profile_named(profile, calibration=calibration),
        other,
        scene=scene,
        seed=seed,
        guards=guards,
    )
    say_report(report.data, report.write(out))
