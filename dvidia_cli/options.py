"""Arguments that several commands share."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from dvidia_hw import Trace
    from dvidia_sim import Profile

_BAGS = "For bags"

Recording = Annotated[
    Path, Argument(metavar="REC", help="An RTDE CSV file, a rosbag2 or a ROS 1 bag.")
]
ProfileName = Annotated[
    str | None,
    Option("--profile", metavar="P", help="A YAML file or a bundled name.", show_default="ur5e"),
]
Robot = Annotated[
    str | None,
    Option(metavar="NAMESPACE", help="The robot's namespace.", show_default="the only one"),
]
TfPrefix = Annotated[str | None, Option(help="The arm's joint prefix, if there are several.")]
EffortUnit = Annotated[
    Literal["A", "Nm"] | None,
    Option(help="The unit of JointState.effort.", show_default="A, if it looks like it"),
]
StatesTopic = Annotated[str | None, Option(help="The JointState topic.", rich_help_panel=_BAGS)]
TargetsTopic = Annotated[
    str | None, Option(help="The JointTrajectory topic of targets.", rich_help_panel=_BAGS)
]
PoseTopic = Annotated[
    str | None, Option(help="The PoseStamped topic of the TCP.", rich_help_panel=_BAGS)
]


def profile_named(name: str | None) -> "Profile":
    from dvidia_sim import load_profile

    return load_profile() if name is None else load_profile(name)


def require_ros(command: str) -> None:
    from dvidia_hw import InputError

    if find_spec("rclpy") is None:
        remedy = "source ROS 2 Jazzy, or install dvidia with its [ros-wheels] extra"
        raise InputError(command, "needs rclpy", remedy)


def robot_namespace(text: str | None) -> str | None:
    from dvidia_hw import InputError
    from dvidia_hw.robot.graph import TWIN

    if text is None:
        return None
    namespace = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", namespace, re.ASCII):
        raise InputError(f"--robot {text}", "is no ROS namespace", "write it like /cell_1 or /")
    if namespace == TWIN:
        raise InputError(f"--robot {text}", "is the twin's own namespace", "name the robot's")
    return namespace


def read(path: Path, context: Context) -> "Trace":
    """Read a recording with whichever of the options for bags the running command has."""
    from dvidia_hw import read_recording
    from dvidia_hw.files.bag_reader import BagOptions

    return read_recording(path, **{key: context.params.get(key) for key in vars(BagOptions())})
