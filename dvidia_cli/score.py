"""dvidia score"""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from dvidia_cli import arm_choice, options
from dvidia_cli.terminal import progress_bar, say_report


@options.reads_recordings
@options.locks_out_folder
def score(
    read: options.Reader,
    recording: options.Recording,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    profile: options.ProfileName = None,
    world: options.World = None,
    calibration: options.Calibration = None,
    scene: options.Scene = None,
    seed: options.Seed = None,
    guards: options.GuardsFile = None,
    sim: options.Sim = None,
    twin: options.TwinNamespace = None,
    follow_measured: options.FollowMeasured = False,
    workers: Annotated[
        int | None, Option(min=1, help="For a folder.", show_default="one for each core")
    ] = None,
) -> None:
    """Replay a recording, or a folder of them, on the twin, and report how far the two differ."""
    from dvidia_cli.comparison import Request
    from dvidia_core.guards.loader import load_guards
    from dvidia_core.progress import Progress
    from dvidia_fidelity import Report
    from dvidia_fidelity.report.document import check_folder
    from dvidia_fidelity.scoring.folders import score_folder
    from dvidia_fidelity.scoring.score import compare
    from dvidia_fidelity.verdicts.next_steps import profile_argument
    from dvidia_hw.recordings.formats import kind_of

    check_folder(out)
    arm = arm_choice.choose_arm(world, read.options["tf_prefix"], profile, scene, calibration)
    loaded_guards = load_guards(guards, arm.profile.arm, arm.neighbours)
    read = options.Reader({**read.options, "neighbours": loaded_guards.neighbours})
    # With another recording in the twin's place, the world's own scene is not needed.
    request = Request(
        read,
        arm.profile,
        scene if sim or twin else arm.scene,
        seed,
        sim,
        twin,
        arm.tf_prefix if world else None,
        follow_measured,
    )

    name = profile_argument(profile, arm.profile)

    def report_on(path: Path, progress: Progress) -> Report[Any]:
        invocation = request.invocation(path, name, calibration)
        return compare(request.run(path, progress), arm.profile, loaded_guards, invocation)

    with progress_bar("Scoring") as progress:
        if kind_of(recording):
            report = report_on(recording, progress)
        else:
            report = score_folder(recording, arm.profile.arm, report_on, out, workers, progress)
    say_report(report.data, report.write(out))
    if report.data.get("failed"):
        raise Exit(1)
