"""ROS messages as bytes. Bags and live topics share this one codec, which needs no ROS."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from dvidia_hw.arrays import Floats
from dvidia_hw.robot.graph import CONTROLLER_STATE

NANOSECONDS = 10**9
# A trajectory controller's state has changed with every distribution, but always starts so.
_STATE_START_TYPE = "dvidia/msg/ControllerStateStart"
_STATE_START = """std_msgs/Header header
string[] joint_names
trajectory_msgs/JointTrajectoryPoint reference"""


@cache
def jazzy_types() -> Typestore:
    types = get_typestore(Stores.ROS2_JAZZY)
    types.register(get_types_from_msg(_STATE_START, _STATE_START_TYPE))
    return types


def message(type_name: str, **fields: Any) -> Any:
    return jazzy_types().types[type_name](**fields)


def serialize(built: Any) -> bytes:
    return bytes(jazzy_types().serialize_cdr(built, built.__msgtype__))


def deserialize(raw: bytes, type_name: str) -> Any:
    if type_name != CONTROLLER_STATE.type:
        return jazzy_types().deserialize_cdr(raw, type_name)
    start = jazzy_types().get_msgdef(_STATE_START_TYPE)
    read = start.deserialize_cdr_le if raw[1] else start.deserialize_cdr_be
    return read(raw[4:], 0, start.cls, jazzy_types())[0]


def nanoseconds(time_s: float) -> int:
    whole = int(time_s // 1)  # Apart, because a float cannot hold epoch time in nanoseconds.
    return whole * NANOSECONDS + round((time_s - whole) * NANOSECONDS)


def header(time_s: float, frame_id: str = "") -> Any:
    sec, nanosec = divmod(nanoseconds(time_s), NANOSECONDS)
    stamp = message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return message("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / NANOSECONDS)


def array(values: Floats | None) -> Floats:
    return np.ascontiguousarray(() if values is None else values, dtype=float)


def vector(values: Iterable[float], type_name: str = "geometry_msgs/msg/Vector3") -> Any:
    return message(type_name, **dict(zip("xyzw", values, strict=False)))


def joint_state(time_s: float, names: Iterable[str], *fields: Any) -> Any:
    """A JointState of position, velocity and effort, any of which may be None."""
    position, velocity, effort = map(array, fields)
    return message(
        "sensor_msgs/msg/JointState",
        header=header(time_s),
        name=list(names),
        position=position,
        velocity=velocity,
        effort=effort,
    )
