"""The shadow twin and the monitor, beside a running stack or a bag."""

import signal
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import EmitEvent, ExecuteProcess, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events import matches_action
from launch.events.process import SignalProcess

from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.program import dvidia, require_no_failure

_BOTH = {
    "profile": ("", "The twin's profile: a YAML file or a bundled name. By default ur5e_2f85."),
    "scene": ("", "The twin's scene: an MJCF file, or table, press_fit, shoe or shoe_slot."),
    "guards": ("", "A YAML file of guards. By default the bundled ones."),
    "thresholds": ("", "A YAML file that says when the diagnostics warn."),
    "tf_prefix": ("", "The arm's joint prefix, if there are several arms."),
    "effort_unit": ("", "A or Nm. By default A, if it looks like it."),
    "tcp_pose_topic": ("", "The tool's pose from another PoseStamped topic, such as a tracker's."),
    "tcp_frames": ("", "The tool's pose from tf, as PARENT:CHILD."),
    "dashboard": ("false", "Show the comparison in a browser. The address is printed."),
}
SHADOW = {
    "robot": ("/", "The namespace of the robot, of the sim, or of a bag that is playing."),
    "robot_ip": ("", "The control box's address, to read its own targets over RTDE."),
    "rtde_hz": ("", "By default the controller's own rate. A lower one spares a small host."),
    **_BOTH,
    "world": ("", "A world file, in place of profile. tf_prefix chooses its arm."),
    "name": ("", "Goes into the names of topics and nodes, to run one launch for each arm."),
    "out": ("out/shadow", "The folder for the report, which is written on Ctrl-C."),
    "record": ("", "A new .mcap file, for a bag of what is compared."),
    "source_group": ("", "That bag's source group. By default a new one."),
}
SCORE = {
    "bag": ("", "Any recording that `dvidia score` reads."),
    "rate": ("1.0", "The playback speed, as a multiple of real time."),
    **_BOTH,
    "out": ("out/score", "The folder for the report."),
}
_NEEDED = ("Libraries", "ROS")  # These nodes run without ros2_control or the drivers.
_READING = ("tf_prefix", "effort_unit", "tcp_pose_topic", "tcp_frames")
_FIRST_PORT = 8080
_REPORTING_S = "3600"  # Launch must not kill a monitor that is writing a long run's report.


def shadow(context: LaunchContext) -> list[Action]:
    """Return the actions of shadow.launch.py."""
    require_no_failure(*_NEEDED)
    arguments, robot = Arguments(context), f"--robot={context.launch_configurations['robot']}"
    actions: list[Action] = []
    if arguments["robot_ip"]:
        relay = ["rtde", arguments["robot_ip"], robot]
        actions = [_command(arguments, relay, "tf_prefix", "rtde_hz", "name")]
        robot = f"--robot=/fidelity/rtde/{arguments['name']}".rstrip("/")
    arm = ("profile", "world", "tf_prefix", "name")
    actions.append(_command(arguments, ["shadow", robot], "scene", *arm))
    monitoring = ("guards", "thresholds", "out", *_READING[1:])
    actions.append(_command(arguments, ["monitor", robot], *monitoring, *arm))
    if arguments["record"]:
        topics = [arguments["tcp_pose_topic"], arguments["tcp_frames"] and "/tf"]
        words = [f"--out={Path(arguments['record']).expanduser()}"]
        words += [f"--topic={name}" for name in topics if name]
        actions.append(_command(arguments, ["record", robot, *words], "source_group"))
    handlers = _watched([*actions])
    if arguments.flag("dashboard"):  # If it fails, the comparison goes on.
        actions.append(_command(arguments, ["dashboard", robot], "scene", *arm))
    return [*handlers, *actions]


def score(context: LaunchContext) -> list[Action]:
    """Return the actions of score.launch.py."""
    require_no_failure(*_NEEDED)
    arguments, robot = Arguments(context), "--robot=/replay"
    listeners = f"--listeners={3 if arguments.flag('dashboard') else 2}"
    playing = ["play", str(Path(arguments["bag"]).expanduser()), listeners, "--wait=120"]
    chain = [
        _command(arguments, playing, "profile", "rate", *_READING),
        _command(arguments, ["shadow", robot], "profile", "scene"),
        _command(arguments, ["monitor", robot], "profile", "guards", "thresholds", "out"),
    ]
    if arguments.flag("dashboard"):
        chain.append(_command(arguments, ["dashboard", robot], "profile", "scene"))

    # Each is stopped after the one before it, so that the last samples get through.
    handlers = []
    for first, then in pairwise(chain):
        stop = SignalProcess(signal_number=signal.SIGTERM, process_matcher=matches_action(then))
        handlers.append(OnProcessExit(target_action=first, on_exit=[EmitEvent(event=stop)]))
    return [*map(RegisterEventHandler, handlers), *_watched(chain), *chain]


def with_dashboard(
    arguments: Arguments,
    model: Sequence[str],
    tf_prefix: str,
    *,
    name: str = "",
    number: int = 0,
    shadow_options: Sequence[str] = (),
) -> list[Action]:
    """Return a shadow, a monitor and a dashboard for one arm of the stack that is being launched.

    `model` has the options that give the arm's profile. `name` and `number` tell it from other
    arms. None of these processes ends the stack if it fails.
    """
    words = [f"--robot={arguments.namespace}", f"--name={name}", *model]
    if tf_prefix or name:
        words.append(f"--tf-prefix={tf_prefix}")
    return [
        _command(arguments, ["shadow", *words, *shadow_options]),
        _command(arguments, ["monitor", *words]),
        _command(arguments, ["dashboard", *words, f"--port={_FIRST_PORT + number}"]),
    ]


def _command(arguments: Arguments, words: list[str], *passed: str) -> ExecuteProcess:
    options = [
        f"--{name.replace('_', '-')}={arguments[name]}" for name in passed if arguments[name]
    ]
    return ExecuteProcess(
        cmd=[dvidia(), *words, *options],
        name=f"dvidia_{words[0]}",
        output="screen",
        env=arguments.environment,
        additional_env={"PYTHONUNBUFFERED": "1"},
        sigterm_timeout=_REPORTING_S if words[0] == "monitor" else "15",
    )


def _watched(processes: Sequence[Action]) -> list[Action]:
    """Return a handler that fails the launch if any of the processes fails."""

    def on_exit(event: Any, context: LaunchContext) -> None:
        if event.returncode and not context.is_shutdown:
            raise LaunchError(f"dvidia {event.cmd[1]} failed; its message is above")

    handler = OnProcessExit(target_action=lambda action: action in processes, on_exit=on_exit)
    return [RegisterEventHandler(handler)]
