"""dvidia compare"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say_report

if TYPE_CHECKING:
    from dvidia_fidelity.scoring.changes import NamedScore

_SIDE = "A score's folder or its report.json. With --on, a profile."


@options.reads_recordings
@options.locks_out_folder
def compare(
    read: options.Reader,
    before: Annotated[str, Argument(help=_SIDE)],
    after: Annotated[str, Argument(help=_SIDE)],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    on: Annotated[
        Path | None, Option(metavar="REC", help="Score both profiles on this recording.")
    ] = None,
    scene: options.Scene = None,
    calibration: options.Calibration = None,
    follow_measured: options.FollowMeasured = False,
) -> None:
    """Compare two scores, to see what a fit or maintenance has changed."""
    from dvidia_cli.comparison import Request
    from dvidia_core.guards.loader import load_guards
    from dvidia_fidelity.report.document import FILES, check_folder
    from dvidia_fidelity.scoring import score
    from dvidia_fidelity.scoring.changes import NamedScore, compare_scores
    from dvidia_hw import InputError

    check_folder(out)
    scores = []
    if on is None:
        if scene or calibration or follow_measured or read.as_arguments():
            cause = "takes options for a recording only with --on"
            raise InputError("compare", cause, "add --on REC, or leave them out")
        for name in (before, after):
            path = Path(name, FILES[0]) if Path(name).is_dir() else Path(name)
            if path.resolve().parent == out.resolve():
                raise InputError(out, "holds one of the reports to compare", "name another --out")
            scores.append(_read(name, path))
    else:
        profiles = [
            options.profile_named(name, calibration=calibration) for name in (before, after)
        ]
        for name, profile in zip((before, after), profiles, strict=True):
            request = Request(read, profile, scene, None, None, None, None, follow_measured)
            with progress_bar("Scoring") as progress:
                run, guards = request.run(on, progress), load_guards(None, profile.arm)
                invocation = request.invocation(on, name, calibration)
                report = score.compare(run, profile, guards, invocation)
            scores.append(NamedScore.of(name, report.data))
    compared = compare_scores(*scores)
    say_report(compared.data, compared.write(out))


def _read(name: str, path: Path) -> "NamedScore":
    from dvidia_core.io.json_file import as_written, read_json
    from dvidia_fidelity.report.document import SCHEMA
    from dvidia_fidelity.scoring.changes import NamedScore
    from dvidia_hw import InputError

    if path.suffix.lower() != ".json":
        remedy = "give a score's folder, or add --on REC to compare two profiles"
        raise InputError(name, "is not a score's report", remedy)
    with as_written(path):
        return NamedScore.of(name, read_json(path, SCHEMA))
