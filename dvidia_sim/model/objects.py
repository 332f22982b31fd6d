"""The scene's first free body, which is the object that a tracker would follow."""

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.robot import Robot


def object_address(robot: Robot) -> int | None:
    """Return where the object's pose is in `qpos`, if there is an object."""
    free = np.flatnonzero(robot.model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    return int(robot.model.jnt_qposadr[free[0]]) if len(free) else None


def object_pose(robot: Robot) -> Floats:
    """Return the object's pose in the robot's `base`."""
    qpos, wxyz = robot.data.qpos[object_address(robot) :][:7], np.empty(4)
    mujoco.mju_mulQuat(wxyz, _base_wxyz(robot) * (-1, 1, 1, 1), qpos[3:])
    return np.array([*robot.in_base(qpos[:3]), *wxyz[1:], wxyz[0]])


def place_object(robot: Robot, base_T_object: Floats) -> None:
    qpos = robot.data.qpos[object_address(robot) :][:7]
    qpos[:3] = robot.world_T_base[:3] + robot._world_R_base @ base_T_object[:3]
    mujoco.mju_mulQuat(qpos[3:], -_base_wxyz(robot), np.roll(base_T_object[3:], 1))


def _base_wxyz(robot: Robot) -> Floats:
    """Return the base's quaternion in MuJoCo's order, rounded so that a half turn is exact."""
    return robot.world_T_base[[6, 3, 4, 5]].round(15)
