"""The nodes that are the same for twin and robot."""

import atexit
import shutil
import signal
import tempfile
from collections.abc import Sequence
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
from dvidia_launch.controllers import Controllers
from dvidia_launch.program import require, require_no_failure
from dvidia_launch.selection import UrControllers

RECORDED = (
    "joint_states",
    r"\w*tcp_pose_broadcaster/pose",
    r"\w*force_torque_sensor_broadcaster/wrench",
    r"\w*speed_scaling_state_broadcaster/speed_scaling",
    r"\w*io_and_status_controller/(robot_mode|safety_mode|robot_program_running|io_states)",
    r"\w+/(controller_state|commands)",
    "(robot_description|provenance|gripper_requests|joint_targets|held_joint_setpoints)",
)
ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
# The manager prints this once its controllers and hardware have shut down.
SHUTDOWN_MESSAGE = b"Shutting down the controller manager."
EXIT_TIMEOUT_S = 0.5
_MANAGER_SERVICES = ("controller_manager/switch_controller", "controller_manager/list_controllers")


def check_installation(arguments: Arguments) -> None:
    require_no_failure()
    if arguments["record"]:
        require("ros2bag", "rosbag2_storage_mcap")


def check_arm(arguments: Arguments, profile: Any) -> str:
    """Return the profile's type of arm, which must agree with `ur_type`."""
    model = str(profile["arm"]["model"])
    if arguments["ur_type"] not in ("", model):
        raise LaunchError(
            f"ur_type:={arguments['ur_type']} conflicts with profile {profile['name']}, "
            f"which is a {model}; leave one of them out"
        )
    return model


def private_folder() -> Path:
    """Return a new folder that only this user can open. It is removed at exit."""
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


def manager_nodes(
    arguments: Arguments,
    urdf: str,
    chosen: Controllers,
    *,
    program_runs: bool,
    tick_socket: Path | None = None,
) -> list[Action]:
    """Return a controller manager, its spawners, and the UR driver's nodes for each UR arm.

    `program_runs` is whether the robot takes commands without someone pressing play. With a
    `tick_socket`, the manager takes its time from the twin there.
    """
    description = {"robot_description": ParameterValue(urdf, value_type=str)}
    parameters = chosen.parameters_file
    if tick_socket:
        manager = node(
            arguments, "dvidia", "lockstep_node", parameters, arguments=[str(tick_socket)]
        )
    else:
        manager = node(arguments, "controller_manager", "ros2_control_node", parameters)
    # Following /clock costs a node every cycle, so the others take their times from messages.
    actions = [
        manager,
        node(arguments, "robot_state_publisher", "robot_state_publisher", description),
    ]
    if chosen.selection.ur_arms:
        actions.insert(0, _interrupt_if_stuck(manager))
    for arm in chosen.selection.ur_arms:
        if arm.status:
            actions.append(_controller_stopper(arguments, arm, program_runs))
        if arm.tool_contact:
            actions.append(_trajectory_until_node(arguments, arm))
    return actions + _spawners(arguments, chosen)


def observers(
    arguments: Arguments, *, sim_time: bool, robot_names: Sequence[str] = ()
) -> list[Action]:
    """Return RViz and the recorder, where asked for. `robot_names` are namespaces below ours."""
    actions: list[Action] = []
    if arguments.flag("launch_rviz"):
        if "rviz2" in get_packages_with_prefixes():
            view = arguments.file("rviz_config_file", "config/cell.rviz")
            clock = {"use_sim_time": sim_time}
            actions.append(node(arguments, "rviz2", "rviz2", clock, arguments=["-d", str(view)]))
        else:
            actions.append(LogInfo(msg="RViz is not installed, so it is not started."))
    if arguments["record"]:
        if (bag := Path(arguments["record"]).expanduser()).exists():
            raise LaunchError(f"record:={bag} exists already; name a new folder")
        robots = f"(({'|'.join(robot_names)})/)?" if robot_names else ""
        topics = f"^({arguments.absolute(robots)}({'|'.join(RECORDED)})|/tf|/tf_static)$"
        command = ["ros2", "bag", "record", "--storage", "mcap", "--output", str(bag)]
        command += ["--regex", topics, "--disable-keyboard-controls"]
        if sim_time:
            command.append("--use-sim-time")
        actions.append(ExecuteProcess(cmd=command, name="record", env=arguments.environment))
    return actions


def _spawners(arguments: Arguments, chosen: Controllers) -> list[Action]:
    options = ["--controller-manager-timeout", arguments["controller_spawner_timeout"]]
    groups = ((chosen.selection.active, []), (chosen.selection.inactive, ["--inactive"]))
    spawners = [
        node(arguments, "controller_manager", "spawner", arguments=[*names, *flags, *options])
        for names, flags in groups
        if names
    ]
    if len(spawners) < 2:
        return list(spawners)
    # In turn, since spawners share a lock that a second one would try only every few seconds.
    first, second = spawners
    then = OnProcessExit(
        target_action=first, on_exit=lambda _, context: None if context.is_shutdown else [second]
    )
    return [first, RegisterEventHandler(then)]


def _controller_stopper(arguments: Arguments, arm: UrControllers, program_runs: bool) -> Node:
    """Return the node that stops this arm's motion controllers when its program stops."""
    parameters = {
        "headless_mode": program_runs,
        "joint_controller_active": arguments.flag("activate_joint_controller"),
        "consistent_controllers": arm.never_stopped,
    }
    names = {
        "io_and_status_controller/robot_program_running": f"{arm.status}/robot_program_running",
        **{name: name for name in _MANAGER_SERVICES},
    }
    return node(
        arguments.within(arm.robot_name) if arm.robot_name else arguments,
        "ur_robot_driver",
        "controller_stopper_node",
        parameters,
        name="controller_stopper",
        remappings=[(old, arguments.absolute(new)) for old, new in names.items()],
    )


def _trajectory_until_node(arguments: Arguments, arm: UrControllers) -> Node:
    """Return the node for guarded moves, which looks for its actions at the root.

    Jazzy's takes its controller as a parameter, and later ones as a remapping.
    """
    controller, contact = arguments.absolute(arm.initial), arguments.absolute(str(arm.tool_contact))
    actions = {
        "/tool_contact_controller/detect_tool_contact": f"{contact}/detect_tool_contact",
        "/motion_controller/follow_joint_trajectory": f"{controller}/follow_joint_trajectory",
    }
    remappings = list(actions.items())
    for old, new in actions.items():  # Jazzy cannot remap an action by its name alone.
        remappings += [(f"{old}/_action/{part}", f"{new}/_action/{part}") for part in ACTION_PARTS]
    return node(
        arguments.within(arm.robot_name) if arm.robot_name else arguments,
        "ur_robot_driver",
        "trajectory_until_node",
        {"motion_controller": controller if arm.robot_name else arm.initial},
        name="trajectory_until_node",
        remappings=remappings,
    )


def _interrupt_if_stuck(manager: Node) -> Action:
    """End a manager that has shut everything down, and then cannot exit.

    The UR driver's freedrive controller never wakes its logging thread, so its destructor blocks.
    A signal ends the process only once rclcpp has removed its own handler, so it is repeated.
    """

    def interrupt(_: LaunchContext, is_first: bool) -> list[Action] | None:
        if manager.return_code is not None:
            return None
        signalling = SignalProcess(
            signal_number=signal.SIGINT, process_matcher=matches_action(manager)
        )
        note = (
            "The controllers and the hardware have shut down. The UR driver's freedrive controller "
            "keeps the manager from exiting, so it is interrupted. That does no harm."
        )
        actions = [EmitEvent(event=signalling), interrupt_later(is_first=False)]
        return [LogInfo(msg=note), *actions] if is_first else actions

    def interrupt_later(*, is_first: bool) -> Action:
        later = [OpaqueFunction(function=interrupt, args=[is_first])]
        return TimerAction(period=EXIT_TIMEOUT_S, actions=later, cancel_on_shutdown=False)

    def on_output(event: Any) -> Action | None:
        return interrupt_later(is_first=True) if SHUTDOWN_MESSAGE in event.text else None

    return RegisterEventHandler(
        OnProcessIO(target_action=manager, on_stdout=on_output, on_stderr=on_output)
    )
