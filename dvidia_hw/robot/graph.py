"""The topics that a robot's signals travel on, relative to its namespace."""

from collections.abc import Mapping
from typing import NamedTuple

from dvidia_hw.errors import InputError, suggest

REPLAY = "/replay"
TWIN = "/twin"
FIDELITY = "/fidelity"


class Topic(NamedTuple):
    name: str
    type: str

    def under(self, namespace: str) -> str:
        return "/" + "/".join(part for part in (namespace.strip("/"), self.name) if part)


# The UR driver's.
JOINT_STATES = Topic("joint_states", "sensor_msgs/msg/JointState")
TCP_POSE = Topic("tcp_pose_broadcaster/pose", "geometry_msgs/msg/PoseStamped")
# Ours: no driver topic carries RTDE's targets, or says that its data is synthetic.
JOINT_TARGETS = Topic("joint_targets", "trajectory_msgs/msg/JointTrajectory")
PROVENANCE = Topic("provenance", "std_msgs/msg/String")


def namespaces_with(topic: Topic, types: Mapping[str, str]) -> list[str]:
    """The namespaces that have `topic`, given each topic's type. A twin's counts only if alone."""
    found = sorted(
        name.removesuffix(f"/{topic.name}") or "/"
        for name, type_name in types.items()
        if type_name == topic.type and name.endswith(f"/{topic.name}")
    )
    return [namespace for namespace in found if namespace != TWIN] or found


def named_topic(name: str, topic: Topic, types: Mapping[str, str], source: object) -> str:
    """The user's `name` for `topic`, checked against the topics that exist."""
    name = "/" + name.lstrip("/")
    fitting = [other for other, type_name in types.items() if type_name == topic.type]
    if name not in fitting:
        remedy = suggest(name, fitting) if fitting else "it has none of that type"
        raise InputError(source, f"has no {topic.type} topic {name}", remedy)
    return name
