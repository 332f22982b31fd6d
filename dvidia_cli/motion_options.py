"""Options of the commands that can move a robot."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dvidia_cli import options
from dvidia_cli.terminal import say

if TYPE_CHECKING:
    from dvidia_fidelity.nodes.arm import Permit

Speed = Annotated[
    float | None,
    Option(min=0.05, max=1, help="A fraction of full speed.", show_default="1; on hardware 0.25"),
]
Hardware = Annotated[bool, Option("--hardware", help="Allow it to move a real robot.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Write the twin's rehearsal from its home pose, with no ROS.")
]
Namespace = Annotated[str, Option(metavar="NAMESPACE", help="The robot's namespace.")]


def permit(
    command: str,
    robot: str,
    tf_prefix: str | None,
    hardware: bool,
    scene: str | None,
    speed: float | None,
) -> "Permit":
    from dvidia_hw import InputError

    options.require_ros(command)
    if find_spec("controller_manager_msgs") is None:
        raise InputError(
            command, "needs ros2_control", "source a ROS that has it, or use --dry-run"
        )
    from dvidia_fidelity.nodes.arm import Permit

    return Permit(
        robot=options.robot_namespace(robot) or "/",
        tf_prefix=tf_prefix,
        hardware=hardware,
        has_scene=scene is not None,
        speed=speed,
        confirm=_confirmed,
    )


def _confirmed(warning: str) -> bool:
    say(warning, "bold red")
    try:
        return input("Type yes to go on: ").strip().lower() == "yes"
    except EOFError:
        return False
