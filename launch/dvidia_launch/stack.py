"""The nodes that are the same for twin and robot."""

import atexit
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix, get_packages_with_prefixes
from launch import Action
from launch.actions import ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.controllers import GRIPPER, STEADY, Controllers

RECORDED = (
    "joint_states",
    "tcp_pose_broadcaster/pose",
    "force_torque_sensor_broadcaster/wrench",
    "speed_scaling_state_broadcaster/speed_scaling",
    "io_and_status_controller/(robot_mode|safety_mode|robot_program_running|io_states)",
    r"\w+/(controller_state|commands)",
    "(robot_description|provenance|gripper_requests|joint_targets)",
)
# trajectory_until_node looks for this action at the root, whatever its own namespace.
TOOL_CONTACT = [
    f"tool_contact_controller/detect_tool_contact/_action/{part}"
    for part in ("send_goal", "cancel_goal", "get_result", "feedback", "status")
]


def dvidia() -> str:
    return str(Path(get_package_prefix("dvidia"), "lib/dvidia/dvidia"))


def ask_profile(*words: str) -> Any:
    done = subprocess.run([dvidia(), "profile", *words], capture_output=True, text=True)
    if done.returncode:
        raise LaunchError(done.stderr.strip().rpartition("\n")[2])
    return json.loads(done.stdout)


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
    until = {"motion_controller": arguments["initial_joint_controller"]}
    # Following /clock costs a node every cycle, and the last three take their times from messages.
    actions = [
        node(arguments, "controller_manager", "ros2_control_node", chosen.parameters_file),
        node(arguments, "robot_state_publisher", "robot_state_publisher", description),
        node(
            arguments,
            "ur_robot_driver",
            "controller_stopper_node",
            stopper,
            name="controller_stopper",
        ),
        node(
            arguments,
            "ur_robot_driver",
            "trajectory_until_node",
            until,
            name="trajectory_until_node",
            remappings=[(f"/{name}", name) for name in TOOL_CONTACT],
        ),
    ]
    timeout = ["--controller-manager-timeout", arguments["controller_spawner_timeout"]]
    first, second = (
        node(arguments, "controller_manager", "spawner", arguments=[*words, *timeout])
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
