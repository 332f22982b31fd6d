"""dvidia enforce"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from dvidia_cli import arm_choice, options
from dvidia_cli.terminal import say


def enforce(
    guards: Annotated[Path, Option(metavar="YAML", help="The guards that stop the arm.")],
    profile: options.ProfileName = None,
    world: options.World = None,
    robot: Annotated[str, Option(metavar="NAMESPACE", help="The robot's namespace.")] = "/",
    tf_prefix: options.TfPrefix = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for denied actions.")] = Path(
        "out/denied"
    ),
    wait: Annotated[
        float, Option(min=0, help="Stop the arm if its data has not come in this many seconds.")
    ] = 10.0,
) -> None:
    """Stop the arm when a guard says so, until reset. This is NOT safety-rated."""
    options.require_ros("enforce")
    from dvidia_core.guards.loader import load_guards
    from dvidia_core.io.atomic import check_writable
    from dvidia_hw import InputError
    from dvidia_hw.nodes import enforce as node

    arm = arm_choice.choose_arm(world, tf_prefix, profile)
    loaded = load_guards(guards, arm.profile.arm, arm.neighbours)
    check_writable(out / "denial.json")
    if find_spec("controller_manager_msgs") is None:
        raise InputError(
            "enforce", "needs controller_manager_msgs", "source a ROS with ros2_control"
        )
    say("This is not safety-rated. It replaces no emergency stop or safety setting.", "bold")
    namespace = options.robot_namespace(robot) or "/"
    node.enforce(
        loaded,
        arm.profile,
        say,
        robot=namespace,
        tf_prefix=arm.tf_prefix,
        folder=out,
        wait_s=wait,
        is_one_of_several=bool(arm.neighbours),
    )
