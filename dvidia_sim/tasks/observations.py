"""What the sensors report to a task, on the twin and on a robot alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.tasks.arms import ArmSample, TaskArm
from dvidia_sim.tasks.task import Observation

IMAGE = "_image"  # after a camera's name
# Of what a robot's own sensors give. A task's other observations carry their units in their names.
UNITS = {
    "joint_position_rad": "rad",
    "joint_velocity_rad_s": "rad/s",
    "tcp_position_m": "m, in {frame}",
    "tcp_rotation": "{frame}_R_tcp",
    "wrench": "N and N·m, at the TCP and in its axes",
    "gripper_position_rad": "rad",
    "hand_position_rad": "rad",
}
_OTHER_UNITS = {
    "time_s": "s",
    "object_m": "m, in {frame}: where the TCP should grasp, by the drawing",
    "goal_m": "m, in {frame}: where the TCP should end, by the drawing",
}
Capture = Callable[[], NDArray[np.uint8]]


def sensed_by_arms(
    time_s: float, arms: Sequence[TaskArm], samples: Sequence[ArmSample]
) -> Observation:
    sensed: Observation = {"time_s": np.array([time_s])}
    for arm, sample in zip(arms, samples, strict=True):
        prefix = arm.prefix
        sensed[f"{prefix}joint_position_rad"] = np.array(sample.q_rad)
        sensed[f"{prefix}joint_velocity_rad_s"] = np.array(sample.qd_rad_s)
        sensed[f"{prefix}tcp_position_m"], sensed[f"{prefix}tcp_rotation"] = arm.tcp_pose(
            sample.q_rad
        )
        sensed[f"{prefix}wrench"] = np.array(sample.wrench)
        if arm.end_effector:
            sensed[f"{prefix}{arm.end_effector}_position_rad"] = np.array(sample.fingers_rad)
    return sensed


class ObjectObserver:
    """Puts the poses of objects into the task's frame, under their names."""

    def __init__(self, names: Sequence[str], frame_T_world: Floats) -> None:
        self._names, self._origin_m = names, frame_T_world[:3]
        self._frame_R_world = poses.rotation_of(frame_T_world).as_matrix()

    def sensed(self, world_T_objects: Floats) -> Observation:
        sensed: Observation = {}
        for index, name in enumerate(self._names):
            pose = world_T_objects[index]
            mujoco.mju_quat2Mat(matrix := np.empty(9), pose[[6, 3, 4, 5]])
            sensed[f"{name}_position_m"] = self._frame_R_world.dot(pose[:3]) + self._origin_m
            sensed[f"{name}_rotation"] = self._frame_R_world.dot(matrix.reshape(3, 3))
        return sensed


class WithImages(dict[str, Any]):
    """An observation that takes a camera's image only when it is asked for, since that is slow."""

    def __init__(self, observation: Observation, cameras: Mapping[str, Capture]) -> None:
        super().__init__(observation)
        self._cameras = cameras

    def __missing__(self, key: str) -> Any:
        if not key.endswith(IMAGE) or (name := key.removesuffix(IMAGE)) not in self._cameras:
            raise KeyError(key)
        return self.setdefault(key, self._cameras[name]())


def check_observation(observation: Any, task: object) -> None:
    """Raise InputError unless a task's `observe` has returned finite numbers by name."""
    try:
        flawed = [k for k, v in observation.items() if not np.isfinite(np.asarray(v, float)).all()]
    except (AttributeError, TypeError, ValueError):
        cause = f"observes {' '.join(str(observation).split())[:80]}"
        raise InputError(task, cause, "observe must return arrays of numbers by name") from None
    if flawed:
        raise InputError(task, f"observes a {flawed[0]} that is not finite", "correct observe")


def is_of_a_robot(key: str) -> bool:
    """Return whether an observation comes from a robot's own sensors."""
    return key.rpartition("/")[2] in UNITS


def unit_of(key: str, frame: str) -> str:
    units = UNITS | (_OTHER_UNITS if frame == "base" else {"time_s": "s"})
    return units.get(key.rpartition("/")[2], "as its name says").format(frame=frame)
