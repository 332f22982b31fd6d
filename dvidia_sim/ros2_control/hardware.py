"""The controllers of a world's robots, and the ros2_control systems that each offers."""

from collections.abc import Callable

from dvidia_core.arrays import Floats
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.controller.control_box import ControlBox, reset_together
from dvidia_sim.ros2_control.arm_system import ArmSystem
from dvidia_sim.ros2_control.end_effector_system import EndEffectorSystem, TouchSystem
from dvidia_sim.ros2_control.robotiq_system import RobotiqSystem
from dvidia_sim.ros2_control.system import System
from dvidia_sim.ur.system import UrSystem
from dvidia_sim.world import World


def control_boxes(world: World, warn: Callable[[str], None]) -> list[ControlBox]:
    """Return a controller for each robot. Among several, a warning starts with the robot's name."""
    if len(world.robots) == 1:
        return [ControlBox(next(iter(world.robots.values())), warn)]
    boxes = [ControlBox(robot, named(name, warn)) for name, robot in world.robots.items()]
    reset_together(boxes)
    return boxes


def named(name: str, log: Callable[[str], None]) -> Callable[[str], None]:
    return lambda sentence: log(f"{name}: {sentence}")


def systems_of(
    box: ControlBox,
    *,
    gripper_prefix: str | None = None,
    effort_in_amperes: bool = True,
    on_grip: Callable[[list[float]], None] = lambda _: None,
    on_setpoint: Callable[[Floats], None] = lambda _: None,
) -> list[System]:
    """Return the arm's system, and then those of whatever it carries.

    Args:
        box: The robot's controller.
        gripper_prefix: Of a 2F-85's joint, if it is not the robot's own prefix.
        effort_in_amperes: Whether a UR's efforts are currents, as its driver's are.
        on_grip: Is given each new request to a 2F-85.
        on_setpoint: Is given each position command that a UR follows.
    """
    robot, systems = box.twin, list[System]()
    profile, prefix = robot.profile, robot.tf_prefix
    if is_ur(profile.arm):
        systems.append(
            UrSystem(box, prefix, effort_in_amperes=effort_in_amperes, on_setpoint=on_setpoint)
        )
    else:
        systems.append(ArmSystem(box, prefix))
    if profile.gripper.enabled:
        knuckle_prefix = prefix if gripper_prefix is None else gripper_prefix
        systems.append(RobotiqSystem(robot.gripper, knuckle_prefix, on_grip, box.warn))
    if profile.end_effector:
        systems.append(EndEffectorSystem(robot))
        if robot.end_effector.touch_names:
            systems.append(TouchSystem(box))
    for system in systems:
        system.robot_name = robot.name
    return systems
