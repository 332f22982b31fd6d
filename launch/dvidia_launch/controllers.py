"""Which controllers there are, and how each starts."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml
from ament_index_python import get_package_share_path
from launch.frontend.parse_substitution import parse_substitution
from launch.utilities import perform_substitutions

from dvidia_launch.arguments import Arguments, LaunchError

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
)
# The manager hands these the time. Each would also follow /clock, in a thread, for nothing.
CLOCKLESS = (*STEADY, GRIPPER[1], *(name for name in MOVING if "joint_trajectory" not in name))
GRIPPER_TYPES = {
    "ParallelGripperCommand": "parallel_gripper_action_controller/GripperActionController",
    "GripperCommand": "position_controllers/GripperActionController",
}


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
    if not _has_gravity_controller():
        declared.pop("gravity_update_controller", None)

    if (action := arguments["gripper_action"]) not in GRIPPER_TYPES:
        raise LaunchError(f"gripper_action:={action} is neither {' nor '.join(GRIPPER_TYPES)}")
    if GRIPPER[0] in declared and action != "ParallelGripperCommand":
        declared[GRIPPER[0]]["type"] = GRIPPER_TYPES[action]
    if (initial := arguments["initial_joint_controller"]) not in declared:
        raise LaunchError(f"initial_joint_controller:={initial} is not declared in {path}")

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


def _has_gravity_controller() -> bool:
    """It came after the UR driver's 3.8.0."""
    plugins = get_package_share_path("ur_controllers") / "controller_plugins.xml"
    return "GravityUpdateController" in plugins.read_text(encoding="utf-8")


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
