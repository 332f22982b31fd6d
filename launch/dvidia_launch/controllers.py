"""Reading a controllers file, and adapting it to what is installed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from launch.logging import get_logger

from dvidia_launch import installed
from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.program import require
from dvidia_launch.robots import Robot
from dvidia_launch.selection import (
    GRIPPER,
    MOVING,
    STEADY,
    Declared,
    Selection,
    select_by_name,
    select_by_type,
)

GRIPPER_PACKAGES = ("robotiq_description",)
# The manager hands these the time. Each would also follow /clock, in a thread, for nothing.
CLOCKLESS = (*STEADY, GRIPPER[1], *(name for name in MOVING if "joint_trajectory" not in name))
GRIPPER_TYPES = {
    "ParallelGripperCommand": "parallel_gripper_action_controller/GripperActionController",
    "GripperCommand": "position_controllers/GripperActionController",
}
ACTION_PACKAGES = {
    "ParallelGripperCommand": "parallel_gripper_controller",
    "GripperCommand": "gripper_controllers",
}
# Lyrical has only the general forward controller, which is told its interface.
FORWARD_INTERFACES = {
    "position_controllers/JointGroupPositionController": "position",
    "velocity_controllers/JointGroupVelocityController": "velocity",
    "effort_controllers/JointGroupEffortController": "effort",
}
MANAGER, MAX_RATE_HZ = "/**/controller_manager", 500
_SCALING_INTERFACE = "speed_scaling/speed_scaling_factor"
Parameters = dict[str, Any]


class Controllers(NamedTuple):
    parameters_file: Path
    selection: Selection


def controllers(
    arguments: Arguments,
    ur_type: str,
    gripper: bool,
    folder: Path,
    *,
    sim_time: bool = False,
    tool_joints: set[str] | None = None,
) -> Controllers:
    """Return a lone UR's controllers. Any that are not the drivers' are their owner's to spawn."""
    rate = arguments.file(
        "update_rate_config_file", f"config/{ur_type}_update_rate.yaml", "ur_robot_driver"
    )
    path = arguments.file("controllers_file", "config/controllers.yaml")
    nodes = _read(arguments, path, _nodes(arguments, rate).get(MANAGER, {}))
    declared, tf_prefix = nodes[MANAGER], arguments["tf_prefix"]

    if (action := arguments["gripper_action"]) not in GRIPPER_TYPES:
        raise LaunchError(f"gripper_action:={action} is neither {' nor '.join(GRIPPER_TYPES)}")
    if GRIPPER[0] in declared and action != "ParallelGripperCommand":
        declared[GRIPPER[0]]["type"] = GRIPPER_TYPES[action]
    if (initial := arguments["initial_joint_controller"]) not in declared:
        raise LaunchError(f"initial_joint_controller:={initial} is not declared in {path}")

    if not arguments["controllers_file"] and installed.stock_controller_scales():
        nodes["/**/joint_trajectory_controller"] |= _speed_scaling(tf_prefix + _SCALING_INTERFACE)
    _use_successors(nodes, declared, tf_prefix)
    if gripper and GRIPPER[0] in _missing(declared):
        require(ACTION_PACKAGES[action])
    for name in _missing(declared):
        if name == initial or (gripper and name == GRIPPER[0]):
            raise LaunchError(f"{name} needs {declared[name]['type']}, which is not installed")
        if name in (*STEADY, *GRIPPER, *MOVING):
            _leave_out(declared, name)
    selection = select_by_name(arguments, _declared(nodes), gripper, tool_joints or set())
    return Controllers(_write(nodes, selection, folder, sim_time, CLOCKLESS), selection)


def lab_controllers(
    arguments: Arguments, robots: list[Robot], folder: Path, *, sim_time: bool
) -> Controllers:
    """Return the controllers of several arms on one manager, or of an arm that is not a UR."""
    if not arguments["controllers_file"]:
        arms = "several arms" if len(robots) > 1 else "an arm that is not a UR"
        raise LaunchError(f"the description has {arms}; give its controllers_file")
    defaults = {"update_rate": max(robot.rate_hz for robot in robots)}
    if arguments["update_rate_config_file"]:
        rate = arguments.file("update_rate_config_file", "")
        defaults |= _nodes(arguments, rate).get(MANAGER, {})
    nodes = _read(arguments, arguments.file("controllers_file", ""), defaults)
    declared = nodes[MANAGER]
    if isinstance(rate_hz := declared["update_rate"], int) and rate_hz > MAX_RATE_HZ:
        note = f"update_rate is lowered from {rate_hz} Hz to the twin's {MAX_RATE_HZ} Hz."
        get_logger("dvidia").info(note)
        declared["update_rate"] = MAX_RATE_HZ
    _use_successors(nodes, declared, arguments["tf_prefix"])
    for name in _missing(declared):
        _leave_out(declared, name)
    by_name = _declared(nodes)
    clockless = [
        name for name, each in by_name.items() if each.is_steady or name.endswith(CLOCKLESS)
    ]
    selection = select_by_type(arguments, by_name, robots)
    return Controllers(_write(nodes, selection, folder, sim_time, clockless), selection)


def _read(arguments: Arguments, path: Path, defaults: Parameters) -> dict[str, Parameters]:
    nodes = _nodes(arguments, path)
    if MANAGER not in nodes:
        raise LaunchError(f"{path} has no parameters for controller_manager")
    nodes[MANAGER] = defaults | nodes[MANAGER]
    return nodes


def _declared(nodes: dict[str, Parameters]) -> dict[str, Declared]:
    return {
        name: Declared(entry["type"], nodes.get(f"/**/{name}", {}))
        for name, entry in nodes[MANAGER].items()
        if isinstance(entry, dict) and "type" in entry
    }


def _write(
    nodes: dict[str, Parameters],
    selection: Selection,
    folder: Path,
    sim_time: bool,
    clockless: Iterable[str],
) -> Path:
    declared, path = nodes[MANAGER], folder / "controllers.yaml"
    declared["use_sim_time"] = sim_time
    # A spawner's --param-file would set these by a new service client for each controller. That
    # takes 0.1 s, and the spawner waits for ever if the middleware drops the reply.
    for name in (*selection.active, *selection.inactive):
        own = nodes.get(f"/**/{name}", {})
        declared[name] |= {key: own[key] for key in ("type", "fallback_controllers") if key in own}
        declared[name]["params_file"] = [str(path)]
    for name in clockless:
        if sim_time and name in declared:
            declared[name]["node_options_args"] = ["--param", "use_sim_time:=false"]
    # A node at a time, or what they share would be written as an alias, which ROS cannot read.
    sections = (yaml.safe_dump({name: {"ros__parameters": p}}) for name, p in nodes.items())
    path.write_text("".join(sections), encoding="utf-8")
    return path


def _use_successors(nodes: dict[str, Parameters], declared: Parameters, tf_prefix: str) -> None:
    """Where a controller's type is gone, start the one that replaced it, under the same name."""
    for name in _missing(declared):
        kind, parameters = declared[name]["type"], nodes.setdefault(f"/**/{name}", {})
        if kind in FORWARD_INTERFACES:
            declared[name]["type"] = "forward_command_controller/ForwardCommandController"
            parameters["interface_name"] = FORWARD_INTERFACES[kind]
        elif kind == installed.SCALED_TYPE:
            declared[name]["type"] = "joint_trajectory_controller/JointTrajectoryController"
            interface = parameters.get("speed_scaling_interface_name")
            parameters |= _speed_scaling(interface or tf_prefix + _SCALING_INTERFACE)
        elif not parameters:
            del nodes[f"/**/{name}"]  # ROS cannot read a node that has no parameters.


def _leave_out(declared: Parameters, name: str) -> None:
    kind = declared.pop(name)["type"]
    get_logger("dvidia").info(f"{name} is left out, since {kind} is not installed.")


def _missing(declared: Parameters) -> list[str]:
    """Return the controllers whose type is not installed."""
    available = installed.plugins("controller_interface")
    return [
        name
        for name, entry in declared.items()
        if isinstance(entry, dict) and "type" in entry and entry["type"] not in available
    ]


def _speed_scaling(interface: str) -> Parameters:
    return {"speed_scaling": {"state_interface": interface}}


def _nodes(arguments: Arguments, path: Path) -> dict[str, dict[str, Any]]:
    """Return each node's parameters, under a name that fits it in any namespace."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = yaml.safe_load(arguments.substituted(text))
        return dict(_flattened(document, ""))
    except Exception as error:  # The substitutions raise errors of their own kinds.
        raise LaunchError(f"{path} is not a ROS parameter file: {error}") from None


def _flattened(document: dict[str, Any], name: str) -> list[tuple[str, dict[str, Any]]]:
    if "ros__parameters" in document:
        leaf = name.rpartition("/")[2]
        return [("/**" if leaf == "**" else f"/**/{leaf}", document["ros__parameters"])]
    return [node for key, inner in document.items() for node in _flattened(inner, key)]
