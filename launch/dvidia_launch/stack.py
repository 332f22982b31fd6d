"""The nodes that are the same for twin and robot."""

import atexit
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from ament_index_python import get_packages_with_prefixes
from launch import Action, LaunchContext
from launch.actions import (
    EmitEvent,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.controllers import GRIPPER, STEADY, Controllers
from dvidia_launch.program import require, require_no_failure

RECORDED = (
    "joint_states",
    "tcp_pose_broadcaster/pose",
    "force_torque_sensor_broadcaster/wrench",
    "speed_scaling_state_broadcaster/speed_scaling",
    "io_and_status_controller/(robot_mode|safety_mode|robot_program_running|io_states)",
    r"\w+/(controller_state|commands)",
    "(robot_description|provenance|gripper_requests|joint_targets|held_joint_setpoints)",
)
ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
# The manager prints this once its controllers and hardware have shut down.
SHUT_DOWN = b"Shutting down the controller manager."
EXITING_S = 0.5


def check_installation(arguments: Arguments) -> None:
    require_no_failure()
    if arguments["record"]:
        require("ros2bag", "rosbag2_storage_mcap")


def check_arm(arguments: Arguments, profile: Any) -> str:
    """The arm that both name."""
    model = str(profile["arm"]["model"])
    if arguments["ur_type"] not in ("", model):
        raise LaunchError(
            f"ur_type:={arguments['ur_type']} conflicts with profile {profile['name']}, "
            f"which is a {model}; leave one of them out"
        )
    return model


def private_folder() -> Path:
    """For this user and this launch alone."""
    folder = tempfile.mkdtemp(prefix="dvidia-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def node(
    arguments: Arguments, package: str, executable: str, /, *parameters: Any, **options: Any
) -> Node:
    return Node(
        package=package,
        executable=executable,
        namespace=arguments.namespace,
        parameters=list(parameters),
        env=arguments.environment,
        output="screen",
        **options,
    )


def stack(
    arguments: Arguments, urdf: str, chosen: Controllers, *, sim_time: bool, program_runs: bool
) -> list[Action]:
    """`program_runs` is whether the robot takes commands without someone pressing play."""
    clock = {"use_sim_time": sim_time}
    description = {"robot_description": ParameterValue(urdf, value_type=str)}
    stopper = {
        "headless_mode": program_runs,
        "joint_controller_active": arguments.flag("activate_joint_controller"),
        "consistent_controllers": [*STEADY, *GRIPPER],
    }
    manager = node(arguments, "controller_manager", "ros2_control_node", chosen.parameters_file)
    # Following /clock costs a node every cycle, and the last three take their times from messages.
    actions = [
        _ending_promptly(manager),
        manager,
        node(arguments, "robot_state_publisher", "robot_state_publisher", description),
        node(
            arguments,
            "ur_robot_driver",
            "controller_stopper_node",
            stopper,
            name="controller_stopper",
        ),
        _trajectory_until_node(arguments),
    ]
    options = ["--controller-manager-timeout", arguments["controller_spawner_timeout"]]
    options += ["--param-file", str(chosen.parameters_file)]
    first, second = (
        node(arguments, "controller_manager", "spawner", arguments=[*words, *options])
        for words in (chosen.active, [*chosen.inactive, "--inactive"])
    )
    # In turn, since spawners share a lock that a second one would try only every few seconds.
    actions += [first] * bool(chosen.active)
    if chosen.inactive:
        then = OnProcessExit(
            target_action=first, on_exit=lambda _, c: None if c.is_shutdown else [second]
        )
        actions.append(RegisterEventHandler(then) if chosen.active else second)

    if arguments.flag("launch_rviz"):
        if "rviz2" in get_packages_with_prefixes():
            view = arguments.file("rviz_config_file", "config/cell.rviz")
            actions.append(node(arguments, "rviz2", "rviz2", clock, arguments=["-d", str(view)]))
        else:
            actions.append(LogInfo(msg="RViz is not installed, so it is not started."))
    if arguments["record"]:
        if (bag := Path(arguments["record"]).expanduser()).exists():
            raise LaunchError(f"record:={bag} exists already; name a new folder")
        topics = f"^({arguments.namespace.rstrip('/')}/({'|'.join(RECORDED)})|/tf|/tf_static)$"
        words = ["--storage", "mcap", "--output", str(bag), "--regex", topics]
        words += ["--disable-keyboard-controls", *["--use-sim-time"] * sim_time]
        command = ["ros2", "bag", "record", *words]
        actions.append(ExecuteProcess(cmd=command, name="record", env=arguments.environment))
    return actions


def _trajectory_until_node(arguments: Arguments) -> Node:
    """Jazzy's takes its controller as a parameter, and later ones as a remapping.

    It looks for its actions at the root, whatever its own namespace.
    """
    controller = arguments["initial_joint_controller"]
    contact = "tool_contact_controller/detect_tool_contact"
    actions = {
        f"/{contact}": contact,
        "/motion_controller/follow_joint_trajectory": f"{controller}/follow_joint_trajectory",
    }
    remappings = list(actions.items())
    for old, new in actions.items():  # Jazzy cannot remap an action by its name alone.
        remappings += [(f"{old}/_action/{part}", f"{new}/_action/{part}") for part in ACTION_PARTS]
    return node(
        arguments,
        "ur_robot_driver",
        "trajectory_until_node",
        {"motion_controller": controller},
        name="trajectory_until_node",
        remappings=remappings,
    )


def _ending_promptly(manager: Node) -> Action:
    """End a manager that has shut everything down, and then cannot exit.

    The UR driver's freedrive controller never wakes its logging thread, so its destructor blocks.
    """

    def interrupt(_: LaunchContext) -> list[Action] | None:
        if manager.return_code is not None:
            return None
        signalling = SignalProcess(
            signal_number=signal.SIGINT, process_matcher=matches_action(manager)
        )
        note = (
            "The controllers and the hardware have shut down. The UR driver's freedrive controller "
            "keeps ros2_control_node from exiting, so it is interrupted. That does no harm."
        )
        return [LogInfo(msg=note), EmitEvent(event=signalling)]

    def on_output(event: Any) -> Action | None:
        if SHUT_DOWN not in event.text:
            return None
        later = [OpaqueFunction(function=interrupt)]
        return TimerAction(period=EXITING_S, actions=later, cancel_on_shutdown=False)

    return RegisterEventHandler(
        OnProcessIO(target_action=manager, on_stdout=on_output, on_stderr=on_output)
    )
