"""dvidia sweep"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options, task_options
from dvidia_cli.terminal import progress_bar, say_report


@options.reads_recordings
@options.locks_out_folder
def sweep(
    read: options.Reader,
    subject: Annotated[
        str,
        Argument(
            metavar="POLICY|REC", help=f"{task_options.POLICIES} Or a recording, or a denial."
        ),
    ],
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder for the results. An existing sweep is resumed."),
    ],
    task: task_options.TaskName = task_options.DEFAULT_TASK,
    group: task_options.Group = "development",
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    trials: Annotated[int, Option(min=2, max=99_999, help="The number of robots to draw.")] = 60,
    ensemble: task_options.Ensemble = None,
    around: Annotated[
        Path | None, Option(metavar="JSON", help="Stay near this trial of an earlier sweep.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed of every random draw.")] = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a policy or a recording on many plausible robots."""
    from dvidia_fidelity.report.document import check_folder
    from dvidia_hw import InputError
    from dvidia_sim.tasks.policies import is_policy
    from dvidia_skills.sweeps.planner import policy_plan, recording_plan
    from dvidia_skills.sweeps.runner import run_sweep
    from dvidia_skills.sweeps.summary import report_of

    check_folder(out)
    if is_policy(subject):
        files = {"task": task, "profile": profile, "world": world, "scene": scene, "guards": guards}
        plan = policy_plan(
            subject,
            task_options.cell_named(task, profile, world, scene),
            guards=guards,
            kind=ensemble,
            group=group,
            around=around,
            seed=seed,
            arguments=files,
        )
    elif world:
        raise InputError("--world", "is for a policy's sweep", "give the recorded arm's --profile")
    else:
        chosen = options.profile_named(profile)
        plan = recording_plan(
            Path(subject),
            chosen,
            read.for_arm(chosen.arm),
            scene=scene,
            guards=guards,
            kind=ensemble,
            around=around,
            seed=seed,
        )
    with progress_bar("Sweeping") as progress:
        done = run_sweep(plan, trials, out, workers=workers, scheduler=scheduler, progress=progress)
    report = report_of(plan, done, out)
    say_report(report.data, report.write(out))
