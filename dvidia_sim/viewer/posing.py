"""Posing one robot of a world for display, from its joints or from its twin."""

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats, Indices
from dvidia_sim.kernel.fingers import driver_rad
from dvidia_sim.model.robotiq import pose_linkage
from dvidia_sim.model.shapes import BASE
from dvidia_sim.robot import Robot


def bodies_of(robot: Robot, model: mujoco.MjModel) -> Flags:
    """Return which bodies are the robot's, in its world's model or in a copy for display."""
    return np.asarray(model.body_rootid == model.body(robot.prefix + BASE).id)


def twin_addresses(robot: Robot) -> Indices:
    """Return where the `qpos` of a twin of this robot and its scene lies in the world's `qpos`."""
    model = robot.model
    is_shared = np.ones(model.nbody, bool)
    for other in robot.world.robots.values():
        is_shared[bodies_of(other, model)] = other is robot
    widths = np.diff(model.jnt_qposadr, append=model.nq)
    return np.flatnonzero(np.repeat(is_shared[model.jnt_bodyid], widths))


def pose_robot(robot: Robot, data: mujoco.MjData, q_rad: Floats, gap_m: float | None) -> None:
    """Set the robot's joints in `data`, and its gripper's if `gap_m` is known."""
    data.qpos[robot.qpos] = q_rad
    if gap_m is not None and robot.profile.gripper.enabled:
        linkage = robot._parameters["gripper"]["fingers"]["addresses"]
        pose_linkage(data.model, data, linkage, driver_rad(gap_m))
    mujoco.mj_kinematics(data.model, data)
