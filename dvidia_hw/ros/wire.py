"""ROS messages as bytes. Bags and live topics share this one codec, which needs no ROS."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from dvidia_core.arrays import Floats
from dvidia_hw.ros import graph

NANOSECONDS = 10**9
OK, WARN, ERROR, STALE = range(4)  # a diagnostic's levels
_HEADER = "std_msgs/Header header\n"
_POINT = "trajectory_msgs/JointTrajectoryPoint"
# Of other packages' messages, the fields up to the last that we need. Those have outlived every
# distribution, while the later ones have not.
_STARTS = {
    graph.CONTROLLER_STATE.type: (
        f"{_HEADER}string[] joint_names\n{_POINT} reference\n{_POINT} feedback\n{_POINT} error\n"
        "dvidia/Positions output"
    ),
    graph.SAFETY_MODE.type: "uint8 mode",
    graph.IO_STATES.type: (
        "dvidia/Digital[] digital_in_states\ndvidia/Digital[] digital_out_states\n"
        "dvidia/Digital[] flag_states\ndvidia/Analog[] analog_in_states"
    ),
    graph.INTERFACE_NAMES.type: f"{_HEADER}string[] names\nuint32 names_version",
    graph.INTERFACE_VALUES.type: f"{_HEADER}float64[] values\nuint32 names_version",
}
# A controller's state may end before `output`, or go on with an empty list. It then reads as empty.
PADDING = {graph.CONTROLLER_STATE.type: bytes(4)}


def _start_of(type_name: str) -> str:
    return f"dvidia/msg/{type_name.rpartition('/')[2]}Start"


@cache
def jazzy_types() -> Typestore:
    types = get_typestore(Stores.ROS2_JAZZY)
    types.register(get_types_from_msg("uint8 pin\nbool state", "dvidia/msg/Digital"))
    types.register(get_types_from_msg("float64[] positions", "dvidia/msg/Positions"))
    analog = "uint8 pin\nuint8 domain\nfloat32 state"
    types.register(get_types_from_msg(analog, "dvidia/msg/Analog"))
    for type_name, fields in _STARTS.items():
        types.register(get_types_from_msg(fields, _start_of(type_name)))
    return types


def definition(type_name: str) -> str:
    """Return the definition of a standard ROS type, with all that it uses, as a bag holds it."""
    return jazzy_types().generate_msgdef(type_name, ros_version=2)[0]


def fields_of(type_name: str) -> list[Any]:
    """Return the fields of a type that are read, as rosbags describes them."""
    return jazzy_types().fielddefs[_start_of(type_name) if type_name in _STARTS else type_name][1]


def message(type_name: str, **fields: Any) -> Any:
    return jazzy_types().types[type_name](**fields)


def serialize(built: Any) -> bytes:
    return bytes(jazzy_types().serialize_cdr(built, built.__msgtype__))


def deserialize(raw: bytes, type_name: str) -> Any:
    if type_name not in _STARTS:
        return jazzy_types().deserialize_cdr(raw, type_name)
    start = jazzy_types().get_msgdef(_start_of(type_name))
    read = start.deserialize_cdr_le if raw[1] else start.deserialize_cdr_be
    return read(bytes(raw[4:]) + PADDING.get(type_name, b""), 0, start.cls, jazzy_types())[0]


def nanoseconds(time_s: float) -> int:
    whole = int(time_s // 1)  # Apart, because a float cannot hold epoch time in nanoseconds.
    return whole * NANOSECONDS + round((time_s - whole) * NANOSECONDS)


def stamps(time_s: Floats) -> tuple[Any, Any]:
    """Return the whole seconds and the nanoseconds of each time, rounded as `nanoseconds` does."""
    whole = np.floor(time_s)
    carried, rest = np.divmod(np.rint((time_s - whole) * NANOSECONDS), NANOSECONDS)
    return whole + carried, rest


def header(time_s: float, frame_id: str = "") -> Any:
    sec, nanosec = divmod(nanoseconds(time_s), NANOSECONDS)
    stamp = message("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return message("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def seconds(stamp: Any) -> Any:
    """Return a stamp in seconds: a float, or an array for a batch."""
    return stamp.sec + stamp.nanosec / NANOSECONDS


def array(values: Floats | None) -> Floats:
    return np.ascontiguousarray(() if values is None else values, dtype=float)


def vector(values: Iterable[float], type_name: str = "geometry_msgs/msg/Vector3") -> Any:
    return message(type_name, **dict(zip("xyzw", values, strict=False)))


def pose(a_T_b: Floats) -> Any:
    values = a_T_b.tolist()
    return message(
        "geometry_msgs/msg/Pose",
        position=vector(values[:3], "geometry_msgs/msg/Point"),
        orientation=vector(values[3:], "geometry_msgs/msg/Quaternion"),
    )


def stamped_pose(time_s: float, frame_id: str, a_T_b: Floats) -> Any:
    return message(graph.TCP_POSE.type, header=header(time_s, frame_id), pose=pose(a_T_b))


def wrench(time_s: float, frame_id: str, values: Floats) -> Any:
    force, torque = map(vector, values.reshape(2, 3).tolist())
    return message(
        graph.WRENCH.type,
        header=header(time_s, frame_id),
        wrench=message("geometry_msgs/msg/Wrench", force=force, torque=torque),
    )


def text(data: str) -> bytes:
    return serialize(message("std_msgs/msg/String", data=data))


def floats(values: Floats) -> bytes:
    """Return a Float64MultiArray of the values, row after row."""
    layout = message("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return serialize(message(graph.QPOS.type, layout=layout, data=array(values).ravel()))


def joint_state(time_s: float, names: Iterable[str], *fields: Any) -> Any:
    """Return a JointState of position, velocity and effort, any of which may be None."""
    position, velocity, effort = map(array, fields)
    return message(
        "sensor_msgs/msg/JointState",
        header=header(time_s),
        name=list(names),
        position=position,
        velocity=velocity,
        effort=effort,
    )


def status(level: int, name: str, text: str, hardware: str, /, **values: object) -> Any:
    """Return a DiagnosticStatus."""
    pairs = [
        message("diagnostic_msgs/msg/KeyValue", key=key, value=_written(value))
        for key, value in values.items()
        if value is not None
    ]
    kind = "diagnostic_msgs/msg/DiagnosticStatus"
    return message(kind, level=level, name=name, message=text, hardware_id=hardware, values=pairs)


def diagnostics(time_s: float, statuses: list[Any]) -> bytes:
    return serialize(message(graph.DIAGNOSTICS.type, header=header(time_s), status=statuses))


def _written(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
