"""Arguments that several commands share."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from importlib.util import find_spec
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from dvidia_cli.terminal import progress_bar

if TYPE_CHECKING:
    import dvidia_sim
    from dvidia_core.arm import Arm
    from dvidia_hw import Trace
    from dvidia_sim import Profile
    from dvidia_sim.world_file import WorldFile
    from dvidia_skills.drills.denials import CellRules

Recording = Annotated[
    Path, Argument(metavar="REC", help="An RTDE log, a ROS bag, a LeRobot dataset or a SAGE run.")
]
ProfileName = Annotated[
    str | None,
    Option(
        "--profile", metavar="P", help="A YAML file or a bundled name.", show_default="ur5e_2f85"
    ),
]
World = Annotated[
    Path | None,
    Option("--world", metavar="FILE", help="A world file, with one or more robots and a scene."),
]
Calibration = Annotated[
    Path | None,
    Option(metavar="FILE", help="ur_calibration's YAML, or the controller's calibration.conf."),
]
Scene = Annotated[
    str | None,
    Option(
        metavar="MJCF", help="A file, or table, press_fit, shoe or shoe_slot.", show_default="none"
    ),
]
Workers = Annotated[
    int | None, Option(min=1, help="The number of threads.", show_default="one for each core")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Seed = Annotated[
    int | None,
    Option(min=0, help="Add the sensors' noise, from this seed.", show_default="no noise"),
]
Gripper = Annotated[
    bool | None,
    Option("--gripper/--no-gripper", help="Fit the 2F-85.", show_default="the profile's"),
]
Description = Annotated[Path | None, Option(metavar="URDF", help="The cell's expanded URDF.")]
Robot = Annotated[
    str | None,
    Option(metavar="NAMESPACE", help="The robot's namespace.", show_default="the only one"),
]
TfPrefix = Annotated[str | None, Option(help="The arm's joint prefix, if there are several.")]
EffortUnit = Annotated[
    Literal["A", "Nm"] | None,
    Option(help="The unit of JointState.effort.", show_default="A, if it looks like it"),
]
TcpFrames = Annotated[
    str | None, Option(metavar="PARENT:CHILD", help="Take the tool's pose from these tf frames.")
]
GuardsFile = Annotated[
    Path | None,
    Option("--guards", metavar="YAML", help="The guards' file.", show_default="the bundled ones"),
]
Thresholds = Annotated[
    Path | None, Option(metavar="YAML", help="The thresholds at which diagnostics warn.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace --out even if it may be a physical recording.")
]
Sim = Annotated[
    Path | None,
    Option(metavar="REC", help="Compare with this recording, on any clock, and do not replay."),
]
TwinNamespace = Annotated[
    str | None,
    Option("--twin", metavar="NAMESPACE", help="Compare with this namespace of the same bag."),
]
FollowMeasured = Annotated[
    bool,
    Option(
        "--follow-measured",
        help="For a log with no commands: replay its measured motion, and compare only current, "
        "torque and wrench.",
    ),
]
PlaybookFile = Annotated[
    Path | None,
    Option(
        "--playbook",
        metavar="YAML",
        help="What the arm does after each guard.",
        show_default="bundled",
    ),
]


@dataclass(frozen=True)
class Reader:
    """Reads recordings with the options that were given."""

    options: dict[str, Any]

    def for_arm(self, arm: "Arm") -> "Reader":
        """Return a reader that looks for this arm's joints, and puts them in its order."""
        return Reader({**self.options, "arm": arm})

    def with_tf_prefix(self, tf_prefix: str | None) -> "Reader":
        """Return a reader that looks for joints with this prefix, which only a bag's can have."""
        return Reader({**self.options, "tf_prefix": tf_prefix})

    def for_robot(self, arm: "Arm", tf_prefix: str | None, path: Path) -> "Reader":
        """Return a reader of one robot's part of `path`. Only a bag's joints carry a prefix."""
        from dvidia_hw.recordings.formats import kind_of

        if tf_prefix is None:
            return self.for_arm(arm)
        return self.for_arm(arm).with_tf_prefix(tf_prefix if kind_of(path) == "bag" else None)

    def as_arguments(self) -> tuple[str, ...]:
        """Return the words that give another command the same options."""
        given = {name: self.options[name] for name in _READING if self.options[name] is not None}
        return tuple(f"--{name.replace('_', '-')}={value}" for name, value in given.items())

    def __call__(self, path: Path) -> "Trace":
        from dvidia_hw import Trace

        with progress_bar("Reading") as progress:
            return Trace.join([*self.chunks(path, progress)])

    def chunks(self, path: Path, progress: Callable[[float], None]) -> Iterator["Trace"]:
        from dvidia_hw.recordings.formats import read_chunks

        return read_chunks(path, progress, **self.options)


def _topic(description: str) -> Any:
    return Annotated[str | None, Option(help=description, rich_help_panel="For bags")]


_DATASETS = "For LeRobot datasets"
_READING = {
    "joint_states_topic": _topic("The JointState topic."),
    "targets_topic": _topic("The topic of commands: targets, controller_state or commands."),
    "tcp_pose_topic": _topic("The PoseStamped topic of the TCP."),
    "tcp_frames": TcpFrames,
    "wrench_topic": _topic("The WrenchStamped topic of the wrist sensor."),
    "imu_topic": _topic("The Imu topic of a sensor on the tool."),
    "object_topic": _topic("The PoseStamped topic of the object, in base."),
    "marker_topic": _topic("The PoseStamped topic of a marker, in a camera's frame."),
    "tf_prefix": TfPrefix,
    "effort_unit": EffortUnit,
    "servoj_gain": Annotated[
        float | None,
        Option(min=100, max=2000, help="The gain that servoj ran with.", show_default="as logged"),
    ],
    "servoj_lookahead_time": Annotated[
        float | None,
        Option(
            min=0.01,
            max=0.2,
            help="The lookahead that servoj ran with, in seconds.",
            show_default="as logged",
        ),
    ],
    "columns": Annotated[
        Path | None, Option(metavar="YAML", help="A map of a table's columns, or a bag's joints.")
    ],
    "adapter": Annotated[
        Path | None,
        Option(metavar="YAML", help="A dataset's names and units.", rich_help_panel=_DATASETS),
    ],
    "episode": Annotated[
        int | None, Option(min=0, help="The episode to read.", rich_help_panel=_DATASETS)
    ],
}


def profile_named(
    name: str | None, gripper: bool | None = None, calibration: Path | None = None
) -> "Profile":
    """Load a profile by name or path, and print its notices."""
    from dvidia_sim.profile.calibrated import with_calibration
    from dvidia_sim.profile.loader import DEFAULT_PROFILE, load_profile

    changes = {} if gripper is None else {"gripper": {"enabled": gripper}}
    profile = load_profile(DEFAULT_PROFILE if name is None else name, **changes)
    print_notices(profile)
    return with_calibration(profile, calibration) if calibration else profile


def robots_named(world: Path | None, profile: str | None, scene: str | None = None) -> "WorldFile":
    """Read `--world`, or else `--profile` as a world of one robot. `--scene` replaces the scene."""
    from dvidia_hw import InputError
    from dvidia_sim.world_file import WorldFile, read_world

    if world is None:
        return WorldFile({"": profile_named(profile)}, {"": ""}, scene)
    if profile is not None:
        raise InputError("--world", "and --profile each name the arm's profile", "give only one")
    robots = read_world(world)
    print_notices(*robots.profiles.values())
    return robots if scene is None else robots._replace(scene=scene)


def world_named(world: Path | None, profile: str | None, scene: str | None) -> "dvidia_sim.World":
    """Build the simulation of `robots_named`."""
    return robots_named(world, profile, scene).build()


def print_notices(*profiles: "Profile") -> None:
    """Print each of the profiles' notices once, to standard error."""
    from dvidia_core.errors import one_line
    from dvidia_sim.profile.schema import notices_of

    messages = [notice.message for profile in profiles for notice in notices_of(profile)]
    for message in dict.fromkeys(messages):
        print(f"dvidia: warning: {one_line(message)}", file=sys.stderr)


def load_cell_rules(profile: str | None, guards: Path | None, playbook: Path | None) -> "CellRules":
    from dvidia_sim.tasks.playbook import load_playbook, task_guards
    from dvidia_skills.drills.denials import CellRules

    chosen = profile_named(profile)
    return CellRules(chosen, task_guards(guards, chosen.arm), load_playbook(playbook))


def check_file(path: Path, what: str, *suffixes: str) -> None:
    """Check an output's name before any work is done, so that a typo overwrites no recording."""
    from dvidia_core.io.atomic import check_writable
    from dvidia_hw import InputError

    if path.suffix.lower() not in suffixes:
        raise InputError(path, f"is not a valid name for {what}", f"end it in {suffixes[0]}")
    check_writable(path)


def check_profile_file(path: Path) -> None:
    check_file(path, "a profile", ".yaml", ".yml")


def ending_by_signal() -> Callable[[], bool]:
    """Catch Ctrl-C and SIGTERM from now on, and return a function that says if one came."""
    came: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: came.append(number))
    return lambda: bool(came)


def require_extra(what: str, module: str, extra: str) -> None:
    from dvidia_hw import InputError

    if find_spec(module) is None:
        raise InputError(what, f"needs {module}", f"install dvidia with its [{extra}] extra")


def require_ros(command: str) -> None:
    from dvidia_hw import InputError

    if find_spec("rclpy") is None:
        remedy = "source ROS 2 Jazzy, or install dvidia with its [ros-wheels] extra"
        raise InputError(command, "needs rclpy", remedy)


def ros_name(text: str) -> str:
    from dvidia_hw import InputError

    name = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", name, re.ASCII):
        raise InputError(text, "is not a ROS namespace or topic", "write it like /cell_1 or /")
    return name


def robot_namespace(text: str | None) -> str | None:
    from dvidia_hw import InputError
    from dvidia_hw.ros.graph import is_twin

    if text is not None and is_twin(ros_name(text)):
        raise InputError(text, "is the shadow's own namespace", "name the robot's")
    return None if text is None else ros_name(text)


def locks_out_folder(command: Callable[..., None]) -> Callable[..., None]:
    """Lock the folder in a command's `out` parameter while the command runs."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        from dvidia_core.io.atomic import locked

        with locked(arguments["out"]):
            command(**arguments)

    return run


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `read` parameter with the options for reading, and pass it a reader."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in _READING}
        command(read=Reader(chosen), **arguments)

    own = [p for p in signature(command).parameters.values() if p.name != "read"]
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    run.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    return run
