"""dvidia run"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from dvidia_cli import motion_options, options
from dvidia_cli.terminal import say


def run(
    policy: options.PolicyName,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for its bag, and any denial.")],
    task: options.TaskName = "press_fit",
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    playbook: options.PlaybookFile = None,
    speed: motion_options.Speed = None,
    hardware: motion_options.Hardware = False,
    dry_run: motion_options.DryRun = False,
    seed: Annotated[int, Option(min=0, help="The seed of the noise, and of a reach's goal.")] = 0,
    robot: motion_options.Namespace = "/",
    tf_prefix: options.TfPrefix = None,
) -> None:
    """Run a policy through ROS, on the sim or the robot, under its guards."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_hw import InputError, write_recording
    from dvidia_hw.ur.wrenches import peak_force_n
    from dvidia_sim.tasks.goals import task_named
    from dvidia_sim.tasks.policies import policy_named
    from dvidia_skills.drills.records import write_records
    from dvidia_skills.drills.rehearsal import PolicyRun

    check_writable(bag := out / "run.mcap")
    if bag.exists():
        raise InputError(bag, "exists already", "name another folder")
    cell = options.load_cell_rules(profile, guards, playbook)
    job = PolicyRun(
        policy=policy_named(policy), task=task_named(task), cell=cell, scene=scene, seed=seed
    )
    if dry_run:
        _, supervisor, trace = job.at_speed(speed or 1.0).rehearse()
        write_recording(trace, bag)
    else:
        permit = motion_options.permit("run", robot, tf_prefix, hardware, scene, speed)
        from dvidia_skills.nodes import run as node

        supervisor = node.run(job, permit, bag, say)
    for intervention in supervisor.interventions:
        answer = intervention.answer
        say(f"{answer.message} {answer.recovery}" if answer else str(intervention.event), "red")
    if supervisor.interventions:
        seen = supervisor.recording
        quality = {"ending": supervisor.ending, "force_n": peak_force_n(seen)}
        write_records("run", seen, supervisor.interventions[0], quality, cell, out)
    say(f"{job.policy.name} on {task}: {supervisor.account()}.")
    say(f"{'Synthetic recording' if dry_run else 'Recording'}: {bag}", "bold")
    raise Exit(int(supervisor.ending != "done"))
