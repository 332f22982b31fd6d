"""The twin, and then a controller manager for its robots, or one for each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from launch import Action, LaunchContext
from launch.actions import ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessIO

from dvidia_launch import description, installed
from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.controllers import GRIPPER_PACKAGES, controllers, lab_controllers
from dvidia_launch.fidelity import with_dashboard
from dvidia_launch.moveit import ONE_ARM_ONLY, move_group
from dvidia_launch.program import ask_profile, bundled_profile, dvidia, require
from dvidia_launch.robots import Robot, read_robots
from dvidia_launch.selection import GRIPPER
from dvidia_launch.stack import (
    check_arm,
    check_installation,
    manager_nodes,
    observers,
    private_folder,
)

READY = b"The twin is ready."
_SOCKET, _ROBOTS, _WORLD = "twin.sock", "robots.json", "world.yaml"  # in the private folder
_PEER_SETTINGS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")
_OF_ONE_ARM = ("profile", "ur_type", "tf_prefix", "gripper", "kinematics_params_file")


class _Manager(NamedTuple):
    arguments: Arguments
    urdf: str  # It still names the real drivers.
    robots: list[Robot]


def sim(context: LaunchContext) -> list[Action]:
    arguments, folder = _with_environment(context).kept(), private_folder()
    check_installation(arguments)
    options, urdf = [f"--socket={folder / _SOCKET}", f"--robots-file={folder / _ROBOTS}"], None
    if arguments["world"]:
        options.append(f"--world={arguments.file('world', '')}")
    if arguments["world"] and not arguments["description_file"]:
        for name in _OF_ONE_ARM:
            if arguments[name]:
                raise LaunchError(
                    f"{name} conflicts with world; set it for each robot in that file"
                )
    else:
        urdf, chosen = _description_and_profile(arguments)
        (path := folder / "cell.urdf").write_text(urdf, encoding="utf-8")
        options += [*chosen, f"--description={path}", f"--tf-prefix={arguments['tf_prefix']}"]
        if arguments["description_file"]:
            options.append("--simulate-description")
    if tick_socket := _tick_socket(arguments, folder):
        options.append(f"--tick-socket={tick_socket}")
    if arguments.flag("dashboard"):
        options.append(f"--world-file={folder / _WORLD}")
    twin = ExecuteProcess(
        cmd=[dvidia(), "serve", *options, *_runtime_options(arguments)],
        name="dvidia_twin",
        env=arguments.environment,
        output="screen",
    )
    return [*_once_ready(twin, lambda: _stack(arguments, urdf, folder)), twin]


def _stack(arguments: Arguments, urdf: str | None, folder: Path) -> list[Action]:
    """Return the nodes for the robots that the twin has listed. With no URDF, each gets its own."""
    robots = read_robots(folder / _ROBOTS)
    if urdf is None:
        managers = _manager_for_each_robot(arguments, robots)
    elif arguments["description_file"]:
        managers = [_Manager(arguments, urdf, robots)]
    else:
        managers = [_Manager(arguments, description.placed(urdf, robots[0]), robots)]

    notes, actions, sim_time = [], [], arguments.flag("use_sim_time")
    for number, manager in enumerate(managers):
        (own_folder := folder / f"manager_{number}").mkdir()
        actions += _start_manager(manager, folder, own_folder, notes)
    if arguments.flag("moveit"):
        if len(robots) > 1:
            raise LaunchError(ONE_ARM_ONLY)
        own = managers[0].arguments.overridden(tf_prefix=robots[0].tf_prefix)
        actions += move_group(own, managers[0].urdf, folder, sim_time=sim_time)
    if arguments.flag("dashboard"):
        actions += _dashboards(managers, folder / _WORLD)
    names = [robot.name for robot in robots] if len(robots) > 1 else []
    actions += observers(arguments, sim_time=sim_time, robot_names=names)
    return [*(LogInfo(msg=note) for note in notes), *actions]


def _dashboards(managers: list[_Manager], world: Path) -> list[Action]:
    arms = [(manager.arguments, robot) for manager in managers for robot in manager.robots]
    actions = []
    for number, (own, robot) in enumerate(arms):
        name = robot.name if len(arms) > 1 else ""
        model = [f"--world={world}"]
        actions += with_dashboard(own, model, robot.tf_prefix, name=name, number=number)
    return actions


def _tick_socket(arguments: Arguments, folder: Path) -> Path | None:
    if not arguments.flag("fast_lockstep"):
        return None
    if not arguments.flag("use_sim_time"):
        raise LaunchError("fast_lockstep:=true needs lockstep; add use_sim_time:=true")
    return folder / "ticks.sock"


def _with_environment(context: LaunchContext) -> Arguments:
    environment = dict(context.environment)
    if Arguments(context).flag("localhost_only"):
        for key in _PEER_SETTINGS:
            environment.pop(key, None)
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return Arguments(context, environment)


def _description_and_profile(arguments: Arguments) -> tuple[str, list[str]]:
    """Return the expanded description, and the options that choose a single arm's profile."""
    wanted = arguments.flag("gripper") if arguments["gripper"] else None
    options = [] if wanted is None else ["--gripper" if wanted else "--no-gripper"]
    if arguments["description_file"] and not (arguments["profile"] or arguments["ur_type"]):
        try:
            return description.expanded(arguments, "", wanted), options
        except LaunchError:  # The UR driver's own description has no usable default type.
            return description.expanded(arguments, "ur5e", wanted), options

    ur_type = arguments["ur_type"] or "ur5e"
    name = arguments["profile"] or bundled_profile(ur_type, wanted is not False)
    if not arguments["profile"] and arguments["ur_type"] in ("", *installed.ur_types()):
        # Asking for the profile would take a second.
        model, is_ur, has_gripper = ur_type, True, name.endswith("_2f85")
    else:
        profile = ask_profile(name)["profile"]
        model, has_gripper = check_arm(arguments, profile), profile["gripper"]["enabled"]
        is_ur = description.is_ur(profile["arm"]["joint_names"])
    gripper = has_gripper if wanted is None else wanted
    if not arguments["description_file"]:
        if not is_ur:
            raise LaunchError(_needs_description(f"profile {name}"))
        if gripper:
            require(*GRIPPER_PACKAGES)
    urdf = description.expanded(arguments, model, gripper)
    # With several arms, ur_type is only an argument of the xacro.
    if arguments["profile"] or (description.count_ur_arms(urdf) == 1 and not arguments["world"]):
        options.append(f"--profile={name}")
    return urdf, options


def _manager_for_each_robot(arguments: Arguments, robots: list[Robot]) -> list[_Manager]:
    managers = []
    for robot in robots:
        if not robot.is_ur:
            raise LaunchError(_needs_description(f"robot {robot.name}"))
        if robot.knuckle:
            require(*GRIPPER_PACKAGES)
        own = arguments.overridden(tf_prefix=robot.tf_prefix)
        if len(robots) > 1:
            own = own.within(robot.name)
        urdf = description.expanded(own, robot.model, robot.knuckle is not None)
        managers.append(_Manager(own, description.placed(urdf, robot), [robot]))
    return managers


def _needs_description(subject: str) -> str:
    return f"{subject} is not a UR arm; give its description_file and controllers_file"


def _start_manager(
    manager: _Manager, twins_folder: Path, folder: Path, notes: list[str]
) -> list[Action]:
    """Return the manager and its nodes, and add to `notes` what the user should know."""
    arguments, robots = manager.arguments, manager.robots
    has_gripper, sim_time = description.has_gripper(manager.urdf), arguments.flag("use_sim_time")
    if has_gripper and arguments["gripper"] and not arguments.flag("gripper"):
        raise LaunchError("the description has a gripper and the twin has none; add gripper:=true")
    socket = twins_folder / _SOCKET
    urdf, mocked = description.with_twin(manager.urdf, socket, robots, in_lockstep=sim_time)
    notes += [f"{component} is not part of the twin, so it runs as a mock." for component in mocked]
    first = robots[0]
    if len(robots) == 1 and first.is_ur:
        arguments = arguments.overridden(tf_prefix=first.tf_prefix)
        chosen = controllers(
            arguments,
            first.model,
            has_gripper,
            folder,
            sim_time=sim_time,
            tool_joints=set(first.end_effector_joints),
        )
        if has_gripper and GRIPPER[0] not in chosen.selection.active:
            notes.append(f"The controllers file has no {GRIPPER[0]}, so the gripper has no action.")
    else:
        chosen = lab_controllers(arguments, robots, folder, sim_time=sim_time)
    tick_socket = _tick_socket(arguments, twins_folder)
    return manager_nodes(arguments, urdf, chosen, program_runs=True, tick_socket=tick_socket)


def _runtime_options(arguments: Arguments) -> list[str]:
    unit = "A" if arguments.flag("use_currents_as_efforts") else "Nm"
    options = [f"--namespace={arguments.namespace}", f"--effort-unit={unit}"]
    options += [f"--{name}={arguments[name]}" for name in ("scene", "seed") if arguments[name]]
    if arguments.flag("use_sim_time"):
        options.append(f"--lockstep={arguments['real_time_factor']}")
    if arguments.flag("viewer"):
        options.append("--viewer")
    if arguments.flag("ground_truth"):
        options.append("--ground-truth")
    if not arguments.flag("launch_dashboard_client"):
        options.append("--no-dashboard")
    return options


def _once_ready(twin: ExecuteProcess, rest: Callable[[], list[Action]]) -> list[Action]:
    """Start the rest only once the twin has found its namespaces free."""
    waiting = [rest]

    def on_output(event: Any) -> list[Action] | None:
        return waiting.pop()() if waiting and READY in event.text else None

    def on_exit(_: Any, context: LaunchContext) -> None:
        if waiting and not context.is_shutdown:
            raise LaunchError("the twin did not start; its message is above")

    return [
        RegisterEventHandler(OnProcessIO(target_action=twin, on_stdout=on_output)),
        RegisterEventHandler(OnProcessExit(target_action=twin, on_exit=on_exit)),
    ]
