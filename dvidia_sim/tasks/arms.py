"""What a task knows of each arm: its kinematics in the task's frame, and its newest sample."""

from typing import Literal, NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import Tcp, chain_of, tcp_at
from dvidia_sim.robot import Robot
from dvidia_sim.tasks.task import Task
from dvidia_sim.world import World

EndEffector = Literal["gripper", "hand"] | None
NOTHING = np.empty(0)


class ArmSample(NamedTuple):
    """The newest readings of one arm, on the twin or on a robot."""

    q_rad: Floats
    qd_rad_s: Floats
    wrench: Floats
    fingers_rad: Floats  # a 2F-85's knuckle, or a hand's joints


class TaskArm:
    """The nominal kinematics and the names of one robot. It holds nothing that changes."""

    def __init__(self, robot: Robot, frame_T_base: Floats | None, *, claims: bool) -> None:
        profile = robot.profile
        self.name, self.prefix, self.arm = robot.name, robot.prefix, profile.arm
        self.chain = chain_of(profile.arm, profile.tool0_T_tcp)
        self.frame_R_base, self._base_m = np.eye(3), None
        if frame_T_base is not None:
            self.frame_R_base = poses.rotation_of(frame_T_base).as_matrix()
            self._base_m = frame_T_base[:3]
        self.end_effector: EndEffector = None
        self.finger_joints: tuple[str, ...] = ()
        self.actuators: tuple[str, ...] = ()
        self.control_range: Floats = np.empty((0, 2))
        # A task with claims has the same eight numbers in its action, whatever the robot.
        if profile.gripper.enabled or claims:
            self._add("gripper", ("gripper",), ("grip",), np.array([[-1.0, 1.0]]))
        elif profile.end_effector:
            hand = robot.end_effector
            self._add("hand", hand.joint_names, hand.actuator_names, hand.control_range)

    def _add(
        self, kind: EndEffector, joints: tuple[str, ...], actuators: tuple[str, ...], ends: Floats
    ) -> None:
        self.end_effector, self.finger_joints, self.actuators = kind, joints, actuators
        self.control_range = np.where(np.isinf(ends), np.sign(ends) * np.pi, ends)

    def in_base(self, q_rad: Floats) -> Tcp:
        return tcp_at(self.chain, q_rad)

    def tcp_pose(self, q_rad: Floats) -> tuple[Floats, Floats]:
        """Return the TCP's position and rotation matrix in the task's frame."""
        xyz_m, base_R_tcp, _ = tcp_at(self.chain, q_rad)
        if self._base_m is None:
            return xyz_m, base_R_tcp
        return self.frame_R_base.dot(xyz_m) + self._base_m, self.frame_R_base.dot(base_R_tcp)


def frame_T_world(task: Task, world: World) -> Floats:
    """Return the pose of the world in the frame of the task's observations and actions."""
    first = next(iter(world.robots.values()))
    return poses.invert(first.world_T_base) if task.frame == "base" else np.eye(7)[6]


def arms_of(task: Task, world: World) -> list[TaskArm]:
    arms: list[TaskArm] = []
    for robot in world.robots.values():
        frame_T_base = None
        if arms or task.frame != "base":
            frame_T_base = poses.compose(frame_T_world(task, world), robot.world_T_base)
        arms.append(TaskArm(robot, frame_T_base, claims=task.claims))
    return arms
