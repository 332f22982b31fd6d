"""dvidia sweep"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.terminal import progress_bar, say_report


@options.reads_recordings
@options.locks_out_folder
def sweep(
    read: options.Reader,
    subject: Annotated[
        str,
        Argument(
            metavar="POLICY|REC",
            help="careful, hasty, careless or FILE.py[:NAME]; a recording; or a denial's JSON.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder. A sweep in it is resumed.")],
    task: options.TaskName = "press_fit",
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    trials: Annotated[int, Option(min=2, max=99_999, help="The number of robots to draw.")] = 60,
    ensemble: Annotated[
        Literal["causes", "fit", "none"] | None,
        Option(help="What to draw them from.", show_default="fit, if the profile is fitted"),
    ] = None,
    around: Annotated[
        Path | None, Option(metavar="JSON", help="Stay near this trial of an earlier sweep.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed of every random draw.")] = 0,
    workers: Annotated[
        int | None, Option(min=1, help="The number of threads.", show_default="a core each")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Run a policy or a recording on many plausible robots."""
    from dvidia_fidelity.report.document import check_folder
    from dvidia_skills.sweeps.planner import plan_of
    from dvidia_skills.sweeps.runner import run_sweep
    from dvidia_skills.sweeps.summary import report_of

    check_folder(out)
    chosen = options.profile_named(profile)
    plan = plan_of(
        subject,
        chosen,
        read.for_arm(chosen.arm),
        task=task,
        scene=scene,
        guards=guards,
        kind=ensemble,
        around=around,
        seed=seed,
    )
    with progress_bar("Sweeping") as progress:
        done = run_sweep(plan, trials, out, workers=workers, scheduler=scheduler, progress=progress)
    report = report_of(plan, done)
    say_report(report.data, report.write(out))
