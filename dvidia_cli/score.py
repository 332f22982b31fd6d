"""dvidia score"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say_report


@options.reads_recordings
@options.locks_out_folder
def score(
    read: options.Reader,
    recording: options.Recording,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    profile: options.ProfileName = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    guards: options.GuardsFile = None,
    sim: options.Sim = None,
    twin: options.TwinNamespace = None,
    workers: Annotated[
        int | None, Option(min=1, help="For a folder.", show_default="one for each core")
    ] = None,
) -> None:
    """Replay a recording on the twin, and report how far the two differ. Or a folder of them."""
    from dvidia_cli.comparison import Request
    from dvidia_core.guards.loader import load_guards
    from dvidia_core.progress import Progress
    from dvidia_fidelity import Report
    from dvidia_fidelity.report.document import check_folder
    from dvidia_fidelity.scoring.folders import score_folder
    from dvidia_fidelity.scoring.score import compare
    from dvidia_hw.recordings.formats import kind_of

    check_folder(out)
    chosen = options.profile_named(profile, calibration=calibration)
    watching = load_guards(guards, chosen.arm)
    request = Request(read, chosen, scene, seed, sim, twin)

    def report_on(path: Path, progress: Progress) -> Report:
        return compare(request.run(path, progress), chosen, watching)

    with progress_bar("Scoring") as progress:
        if kind_of(recording):
            report = report_on(recording, progress)
        else:
            report = score_folder(recording, report_on, out, workers, progress)
    say_report(report.data, report.write(out))
    if report.data.get("failed"):
        raise Exit(1)
