"""The twin's robots, as `dvidia serve --robots-file` describes them."""

import json
from pathlib import Path
from typing import NamedTuple


class Robot(NamedTuple):
    """Its joints and sensors are named as on ROS, with their prefix."""

    name: str  # Empty for a robot that is alone.
    tf_prefix: str
    model: str
    is_ur: bool
    rate_hz: int
    xyz_m: list[float]
    rpy_rad: list[float]
    joints: list[str]
    knuckle: str | None  # The joint of its 2F-85.
    end_effector_joints: list[str]
    touch_sensors: list[str]

    @property
    def tool_joints(self) -> set[str]:
        return {self.knuckle} if self.knuckle else set(self.end_effector_joints)


def read_robots(path: Path) -> list[Robot]:
    return [Robot(**entry) for entry in json.loads(path.read_text(encoding="utf-8"))["robots"]]
