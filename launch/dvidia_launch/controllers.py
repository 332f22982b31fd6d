"""Which controllers there are, and how each starts."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml
from launch.frontend.parse_substitution import parse_substitution
from launch.logging import get_logger
from launch.utilities import perform_substitutions

from dvidia_launch import installed
from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.program import require

# These go on when the robot's program stops. Stopping the gripper's would abort its goal.
STEADY = (
    "joint_state_broadcaster",
    "io_and_status_controller",
    "speed_scaling_state_broadcaster",
    "force_torque_sensor_broadcaster",
    "tcp_pose_broadcaster",
    "ur_configuration_controller",
    "friction_model_controller",
    "gravity_update_controller",
)
GRIPPER = ("robotiq_gripper_controller", "robotiq_activation_controller")
GRIPPER_PACKAGES = ("robotiq_description",)
MOVING = (
    "scaled_joint_trajectory_controller",
    "joint_trajectory_controller",
    "forward_position_controller",
    "forward_velocity_controller",
    "forward_effort_controller",
    "passthrough_trajectory_controller",
    "force_mode_controller",
    "freedrive_mode_controller",
    "tool_contact_controller",
    "motion_primitive_forward_controller",
)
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
Parameters = dict[str, Any]


class Controllers(NamedTuple):
    parameters_file: Path
    active: list[str]
    inactive: list[str]


def controllers(
    arguments: Arguments, ur_type: str, gripper: bool, folder: Path, *, sim_time: bool = False
) -> Controllers:
    """Those of the drivers' that the file declares. Others are left for their owner to spawn."""
    rate = arguments.file(
        "update_rate_config_file", f"config/{ur_type}_update_rate.yaml", "ur_robot_driver"
    )
    path = arguments.file("controllers_file", "config/controllers.yaml")
    nodes, manager = _nodes(arguments, path), "/**/controller_manager"
    if manager not in nodes:
        raise LaunchError(f"{path} has no parameters for controller_manager")
    declared = nodes[manager] = _nodes(arguments, rate).get(manager, {}) | nodes[manager]

    declared["use_sim_time"] = sim_time

    if (action := arguments["gripper_action"]) not in GRIPPER_TYPES:
        raise LaunchError(f"gripper_action:={action} is neither {' nor '.join(GRIPPER_TYPES)}")
    if GRIPPER[0] in declared and action != "ParallelGripperCommand":
        declared[GRIPPER[0]]["type"] = GRIPPER_TYPES[action]
    if (initial := arguments["initial_joint_controller"]) not in declared:
        raise LaunchError(f"initial_joint_controller:={initial} is not declared in {path}")

    if not arguments["controllers_file"] and installed.stock_controller_scales():
        nodes["/**/joint_trajectory_controller"] |= _speed_scaling(arguments["tf_prefix"])
    _use_successors(nodes, declared, arguments["tf_prefix"])
    if gripper and GRIPPER[0] in _missing(declared):
        require(ACTION_PACKAGES[action])
    _leave_out_missing(declared, needed=[initial, GRIPPER[0]] if gripper else [initial])

    for name in CLOCKLESS if sim_time else ():
        if name in declared:
            declared[name]["node_options_args"] = ["--param", "use_sim_time:=false"]

    written = folder / "controllers.yaml"
    # A node at a time, or what they share would be written as an alias, which ROS cannot read.
    sections = (yaml.safe_dump({name: {"ros__parameters": p}}) for name, p in nodes.items())
    written.write_text("".join(sections), encoding="utf-8")
    active = [name for name in STEADY + GRIPPER * gripper if name in declared]
    active += [initial] * arguments.flag("activate_joint_controller")
    inactive = [n for n in dict.fromkeys((*MOVING, initial)) if n in declared and n not in active]
    return Controllers(written, active, inactive)


def _use_successors(nodes: dict[str, Parameters], declared: Parameters, tf_prefix: str) -> None:
    """Where a controller's type is gone, start the one that replaced it, under the same name."""
    for name in _missing(declared):
        kind, parameters = declared[name]["type"], nodes.setdefault(f"/**/{name}", {})
        if kind in FORWARD_INTERFACES:
            declared[name]["type"] = "forward_command_controller/ForwardCommandController"
            parameters["interface_name"] = FORWARD_INTERFACES[kind]
        elif kind == installed.SCALED_TYPE:
            declared[name]["type"] = "joint_trajectory_controller/JointTrajectoryController"
            parameters |= _speed_scaling(tf_prefix)
        elif not parameters:
            del nodes[f"/**/{name}"]  # ROS cannot read a node that has no parameters.


def _leave_out_missing(declared: Parameters, needed: list[str]) -> None:
    for name in _missing(declared):
        if name in needed:
            raise LaunchError(f"{name} needs {declared[name]['type']}, which is not installed")
        if name in (*STEADY, *GRIPPER, *MOVING):
            kind = declared[name]["type"]
            get_logger("dvidia").info(f"{name} is left out, since {kind} is not installed.")
            del declared[name]


def _missing(declared: Parameters) -> list[str]:
    """Return the controllers whose type is not installed."""
    available = installed.plugins("controller_interface")
    return [
        name
        for name, entry in declared.items()
        if isinstance(entry, dict) and "type" in entry and entry["type"] not in available
    ]


def _speed_scaling(tf_prefix: str) -> Parameters:
    return {"speed_scaling": {"state_interface": f"{tf_prefix}speed_scaling/speed_scaling_factor"}}


def _nodes(arguments: Arguments, path: Path) -> dict[str, dict[str, Any]]:
    """Each node's parameters, under a name that fits it in any namespace."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = yaml.safe_load(
            perform_substitutions(arguments.context, parse_substitution(text))
        )
        return dict(_flattened(document, ""))
    except Exception as error:  # The substitutions raise errors of their own kinds.
        raise LaunchError(f"{path} is not a ROS parameter file: {error}") from None


def _flattened(document: dict[str, Any], name: str) -> list[tuple[str, dict[str, Any]]]:
    if "ros__parameters" in document:
        leaf = name.rpartition("/")[2]
        return [("/**" if leaf == "**" else f"/**/{leaf}", document["ros__parameters"])]
    return [node for key, inner in document.items() for node in _flattened(inner, key)]
