"""dvidia identify"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say, say_report


@options.reads_recordings
def identify(
    read: options.Reader,
    recordings: Annotated[
        list[Path], Argument(metavar="REC...", help="Recordings of one robot, with one tool.")
    ],
    robot: Annotated[
        str,
        Option(metavar="TYPE", help="A bundled name, or a profile to start from, fitted or not."),
    ],
    out: Annotated[Path, Option(metavar="YAML", help="The fitted profile.")],
    holdout: Annotated[
        list[Path] | None,
        Option(
            metavar="REC",
            help="Validate the fit on this. Repeatable.",
            show_default="a quarter of the moves",
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="The report's folder.", show_default="OUT_report")
    ] = None,
    scene: options.Scene = None,
    calibration: options.Calibration = None,
    residual: Annotated[
        bool, Option("--residual", help="Also learn a bounded correction of the current.")
    ] = False,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Fit a recording that contradicts the profile, without its impossible signals.",
        ),
    ] = False,
    follow_measured: options.FollowMeasured = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit the twin to a robot's recordings."""
    import dvidia_fidelity
    from dvidia_fidelity.report.document import check_folder
    from dvidia_fidelity.verdicts.fit_verdict import fit_verdict
    from dvidia_fidelity.verdicts.next_steps import Invocation, replay_arguments
    from dvidia_sim.profile.writer import write_profile

    options.check_profile_file(out)
    check_folder(report := report or out.with_name(f"{out.stem}_report"))
    start = options.profile_named(robot, calibration=calibration)
    read = read.for_arm(start.arm)
    logs, judges = ([read(path) for path in paths or ()] for paths in (recordings, holdout))
    with progress_bar("Fitting") as progress:
        profile, summary = dvidia_fidelity.identify(
            logs,
            start,
            name=out.stem,
            holdout=judges,
            scene=scene,
            residual=residual,
            force=force,
            follow_measured=follow_measured,
            progress=progress,
            workers=workers,
            scheduler=scheduler,
        )
    write_profile(profile, out)
    replaying = replay_arguments(scene, follow_measured, calibration)
    invocation = Invocation(None, robot, read.as_arguments(), replaying)
    summary.data["verdict"] = fit_verdict(summary.data, invocation, str(out))
    say_report(summary.data, summary.write(report))
    say(f"Profile: {out}", "bold")
