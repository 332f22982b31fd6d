"""Which of a file's controllers are started, and which arm each belongs to."""

from typing import Any, NamedTuple

from dvidia_launch import installed
from dvidia_launch.arguments import Arguments, LaunchError
from dvidia_launch.robots import Robot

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
    "motion_primitive_forward_controller",
)
_STATUS_TYPE, _CONTACT_TYPE = "/GPIOController", "/ToolContactController"
_STEADY_TYPES = (
    "Broadcaster",
    _STATUS_TYPE,
    "/URConfigurationController",
    "/FrictionModelController",
    "/GravityUpdateController",
    "/RobotiqActivationController",
)


class Declared(NamedTuple):
    """One controller of a file."""

    kind: str
    parameters: dict[str, Any]

    @property
    def joints(self) -> set[str]:
        named = self.parameters.get("joints") or self.parameters.get("joint") or []
        return {named} if isinstance(named, str) else set(named)

    @property
    def is_steady(self) -> bool:
        return self.kind.endswith(_STEADY_TYPES)

    def is_ur_controller_of(self, robot: Robot) -> bool:
        has_prefix = self.parameters.get("tf_prefix", "") == robot.tf_prefix
        return robot.is_ur and has_prefix and self.kind.startswith("ur_controllers/")

    def moves(self, robot: Robot) -> bool:
        if self.is_steady:
            return False
        if self.joints:
            return not self.joints.isdisjoint(robot.joints)
        return bool(self.parameters) and self.is_ur_controller_of(robot)


class UrControllers(NamedTuple):
    """What the UR driver's helper nodes must know about one arm's controllers."""

    robot_name: str  # Empty unless the arm shares its manager.
    initial: str
    status: str | None
    tool_contact: str | None
    never_stopped: list[str]


class Selection(NamedTuple):
    active: list[str]
    inactive: list[str]
    ur_arms: list[UrControllers]


def select_by_name(
    arguments: Arguments, declared: dict[str, Declared], gripper: bool, tool_joints: set[str]
) -> Selection:
    """Select for a lone UR: the drivers' own controllers, and those of an end effector."""
    initial = arguments["initial_joint_controller"]
    of_tool = _first_for(tool_joints, declared)
    steady = [*STEADY, *GRIPPER] if gripper else STEADY
    active = [name for name in steady if name in declared] + of_tool
    if arguments.flag("activate_joint_controller"):
        active.append(initial)
    inactive = [n for n in dict.fromkeys((*MOVING, initial)) if n in declared and n not in active]
    never_stopped = [*STEADY, *GRIPPER, *of_tool]
    arm = UrControllers(
        "", initial, "io_and_status_controller", "tool_contact_controller", never_stopped
    )
    return Selection(active, inactive, [arm])


def select_by_type(
    arguments: Arguments, declared: dict[str, Declared], robots: list[Robot]
) -> Selection:
    """Select for several arms or another make, where a lab chooses the controllers' names."""
    active = [name for name, controller in declared.items() if controller.is_steady]
    loaded, ur_arms = [], []
    for robot in robots:
        moving = {name: each for name, each in declared.items() if each.moves(robot)}
        loaded += moving
        active += _first_for(robot.tool_joints, declared)
        if not moving:
            continue
        initial = _initial_controller(arguments, robot, moving)
        if arguments.flag("activate_joint_controller"):
            # A joint that the first one leaves out, such as a jaw, may have its own.
            active += [initial, *_first_for(set(robot.joints) - moving[initial].joints, moving)]
        if robot.is_ur:
            own = {n: each for n, each in declared.items() if each.is_ur_controller_of(robot)}
            status, contact = (
                next((name for name, each in own.items() if each.kind.endswith(kind)), None)
                for kind in (_STATUS_TYPE, _CONTACT_TYPE)
            )
            never_stopped = [name for name in declared if name not in moving]
            ur_arms.append(UrControllers(robot.name, initial, status, contact, never_stopped))
    inactive = [name for name in dict.fromkeys(loaded) if name not in active]
    return Selection(list(dict.fromkeys(active)), inactive, ur_arms)


def _initial_controller(arguments: Arguments, robot: Robot, moving: dict[str, Declared]) -> str:
    """Return the one that the argument names, with or without the arm's prefix."""
    wanted = arguments["initial_joint_controller"]
    for name in map(str.strip, wanted.split(",")):
        for candidate in (robot.tf_prefix + name, name):
            if candidate in moving:
                return candidate
    if wanted == installed.default_controller():
        return max(moving, key=lambda name: len(moving[name].joints & set(robot.joints)))
    raise LaunchError(
        f"initial_joint_controller:={wanted} names no controller of {robot.name or 'the arm'}; "
        f"add one of {', '.join(moving)}, with commas between those of different arms"
    )


def _first_for(joints: set[str], declared: dict[str, Declared]) -> list[str]:
    """Return the first controllers in the file that share out these joints between them."""
    chosen, free = [], set(joints)
    for name, controller in declared.items():
        if controller.joints and controller.joints <= free and not controller.is_steady:
            chosen.append(name)
            free -= controller.joints
    return chosen
