"""dvidia excite"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dvidia_cli import options
from dvidia_cli.printing import say


def excite(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for a bag of each experiment.")],
    experiments: Annotated[
        list[str] | None,
        Argument(
            help="general, sweep, holding, chirp, steps, gripper, torque_chirp or locked.",
            show_default="the first six",
        ),
    ] = None,
    profile: options.ProfileName = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    joint: Annotated[
        list[str] | None, Option(help="Move only this one. Repeatable.", show_default="all")
    ] = None,
    speed: Annotated[
        float | None,
        Option(min=0.05, max=1, help="A share of full speed.", show_default="1; on hardware 0.25"),
    ] = None,
    torque: Annotated[
        float | None,
        Option(
            min=0.01,
            max=0.8,
            metavar="SHARE",
            help="Allow torque control, up to this share of a joint's largest.",
        ),
    ] = None,
    hardware: Annotated[bool, Option("--hardware", help="Allow it to move a real robot.")] = False,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Write the twin's rehearsal from its home pose, with no ROS."),
    ] = False,
    seed: options.Seed = None,
    robot: Annotated[str, Option(metavar="NAMESPACE", help="The robot's namespace.")] = "/",
    tf_prefix: options.TfPrefix = None,
    topic: Annotated[list[str] | None, Option(help="Record this too, such as an IMU's.")] = None,
) -> None:
    """Run the bench experiments that `identify` learns most from, and record them."""
    import numpy as np

    from dvidia_fidelity.experiments.rehearsing import Cell, chosen, rehearsed
    from dvidia_hw import JOINTS, InputError, write_recording
    from dvidia_hw.files.atomic import check_writable
    from dvidia_hw.files.recorder import new_source_group
    from dvidia_hw.guards.loading import load_guards

    cell = Cell(
        profile=options.profile_named(profile),
        scene=scene,
        guards=load_guards(guards),
        speed=speed or 1.0,
        torque=torque,
        joints=joint or JOINTS,
        seed=seed,
    )
    names = chosen(experiments or (), cell)
    check_writable(out / "general.mcap")
    if taken := [path for name in names for path in out.glob(f"{name}*.mcap")]:
        raise InputError(taken[0], "exists already", "name another folder")
    if dry_run:
        home_rad = np.array(cell.profile.arm.home_rad)
        for plan, run in [each for name in names for each in rehearsed(name, cell, home_rad)]:
            write_recording(run, path := out / f"{plan.name}.mcap")
            say(f"Wrote {plan.duration_s:.0f} s of synthetic data to {path}")
        return

    options.require_ros("excite")
    if find_spec("controller_manager_msgs") is None:
        raise InputError(
            "excite", "needs ros2_control", "source a ROS that has it, or use --dry-run"
        )
    from dvidia_fidelity.nodes import excite as node

    settings = node.Settings(
        robot=options.robot_namespace(robot) or "/",
        tf_prefix=tf_prefix,
        folder=out,
        source_group=new_source_group(),
        hardware=hardware,
        speed=speed,
        others=[options.ros_name(name) for name in topic or ()],
    )
    node.excite(names, cell, settings, say, _confirmed)
    say(f"Recordings: {out}", "bold")


def _confirmed(warning: str) -> bool:
    say(warning, "bold red")
    try:
        return input("Type yes to go on: ").strip().lower() == "yes"
    except EOFError:
        return False
