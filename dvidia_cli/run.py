"""dvidia run"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from dvidia_cli import motion_options, options, task_options
from dvidia_cli.run_script import SUFFIXES, run_script
from dvidia_cli.terminal import say

if TYPE_CHECKING:
    from dvidia_skills.drills.rehearsal import PolicyRun


def run(
    policy: Annotated[
        str,
        Argument(
            metavar="POLICY",
            help=f"{task_options.POLICIES} Or a bundle, or a URScript PROGRAM.script.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for its bag, and any denial. A policy needs one."),
    ] = None,
    task: task_options.OptionalTask = None,
    profile: options.ProfileName = None,
    world: options.World = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
    speed: motion_options.Speed = None,
    hardware: motion_options.Hardware = False,
    dry_run: motion_options.DryRun = False,
    seed: Annotated[int, Option(min=0, help="The seed of the noise, and of a reach's goal.")] = 0,
    robot: motion_options.Namespace = "/",
    tf_prefix: options.TfPrefix = None,
    object_frames: Annotated[
        str | None,
        Option(metavar="PREFIX", help="The prefix of the objects' tf frames."),
    ] = None,
    sha256: Annotated[str | None, Option(help="The hash that a bundle must have.")] = None,
    time_limit: Annotated[
        float, Option(min=0.01, max=3600, metavar="S", help="Stop a script after this long.")
    ] = 300.0,
    inject: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Repeatable: a script's input, like digital_input_0=1@2.5."),
    ] = None,
) -> None:
    """Run a policy on the sim or the robot, under its guards, or a URScript program on the twin."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_hw import InputError, write_recording
    from dvidia_hw.ur.wrenches import peak_force_n
    from dvidia_sim.tasks.attempts import recordings_of
    from dvidia_sim.tasks.task import defines
    from dvidia_skills.bundles.manifest import FILE
    from dvidia_skills.drills.records import write_records
    from dvidia_skills.drills.rehearsal import shortfall_of

    if bag := out and out / "run.mcap":
        check_writable(bag)
        if bag.exists():
            raise InputError(bag, "exists already", "name another folder")
    if policy.lower().endswith(SUFFIXES):
        if not dry_run:
            remedy = "add --dry-run, or send it to port 30002 of `dvidia box`"
            raise InputError(policy, "is a script, which dvidia runs only on the twin", remedy)
        if speed or playbook or world:
            raise InputError(policy, "takes no --speed, --playbook or --world", "leave them out")
        is_clean = run_script(
            Path(policy),
            bag,
            profile=profile,
            scene=scene,
            guards=guards,
            seed=seed,
            limit_s=time_limit,
            inputs=inject or [],
        )
        raise Exit(int(not is_clean))
    if out is None or bag is None:
        raise InputError(policy, "needs a folder for its bag", "give --out DIR")
    if inject:
        raise InputError("--inject", "is only for a script", "leave it out")
    if (Path(policy) / FILE).exists():
        if task or guards or playbook:
            remedy = "leave out --task, --guards and --playbook"
            raise InputError(policy, "holds its own task, guards and playbook", remedy)
        job = _bundled_job(Path(policy), profile, world, scene, sha256, seed)
    elif sha256:
        raise InputError("--sha256", "is only for a bundle", "leave it out")
    else:
        cell = task_options.cell_named(task or task_options.DEFAULT_TASK, profile, world, scene)
        job = task_options.job_of(*cell.with_policy(policy), guards, playbook, seed)
    own = job.cell.task
    if not own.claims and not defines(own, "looks_done"):
        cause = "cannot tell from its sensors when it is done"
        raise InputError(own.name, cause, "define looks_done in the task's class")
    bags = [bag, *(out / f"run_{name}.mcap" for name in [*job.cell.profiles][1:])]
    if dry_run:
        plan, supervisor, _ = job.at_speed(speed or 1.0).rehearse()
        shortfall = shortfall_of(plan, supervisor)
        for trace, path in zip(recordings_of(supervisor), bags, strict=True):
            write_recording(trace, path)
    else:
        permit = motion_options.permit("run", robot, tf_prefix, hardware, scene, speed)
        from dvidia_skills.nodes import run as node

        supervisor = node.run(job, permit, bags, object_frames, say)
        shortfall = None if supervisor.ending == "done" else supervisor.account()
    for intervention in supervisor.interventions:
        answer = intervention.answer
        say(f"{answer.message} {answer.recovery}" if answer else str(intervention.event), "red")
    if supervisor.interventions:
        arm = supervisor.arm_at_fault
        seen = supervisor.recordings[arm]
        quality = {"ending": supervisor.ending, "force_n": peak_force_n(seen)}
        write_records("run", seen, supervisor.interventions[0], quality, job.rules(arm), out)
    say(f"{job.policy.name} on {own.name}: {shortfall or supervisor.account()}.")
    say(f"{'Synthetic recording' if dry_run else 'Recording'}: {', '.join(map(str, bags))}", "bold")
    raise Exit(int(shortfall is not None))


def _bundled_job(
    folder: Path,
    profile: str | None,
    world: Path | None,
    scene: str | None,
    sha256: str | None,
    seed: int,
) -> "PolicyRun":
    from dvidia_skills.bundles.contents import GUARDS, PLAYBOOK, open_bundle

    robots = options.robots_named(world, profile) if profile or world else None
    (manifest, _, _, warnings), cell, policy = open_bundle(folder, robots, scene, sha256)
    for warning in warnings:
        say(f"Warning: {warning}", "yellow")
    say(f"The bundle is unchanged. Its gate said: {manifest.evidence.outcome}.")
    return task_options.job_of(cell, policy, folder / GUARDS, folder / PLAYBOOK, seed)
