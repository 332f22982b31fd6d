"""A trace as the messages that a driver would have published."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.stretches import Stretch
from dvidia_core.traces.targets import TARGETS
from dvidia_core.traces.time_order import unmended
from dvidia_core.traces.trace import STATUS, Jump, Signal, Trace
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.fields import status_names
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.joints import published_joint_names
from dvidia_hw.ros.templates import serialize_rows
from dvidia_hw.ur.joints import JOINTS

PROVENANCE_SCHEMA = "dvidia.provenance/v1"
_ROWS_AT_ONCE = 1000

Row = Mapping[Signal, Floats]


class Encoded(NamedTuple):
    time_s: float
    topic: Topic
    raw: bytes


class _Names(NamedTuple):
    joints: tuple[str, ...]
    frame_prefix: str


def _joint_states(time_s: float, row: Row, names: _Names) -> Any:
    effort = row.get(Signal.CURRENT, row.get(Signal.TORQUE))
    fields = [row[Signal.POSITION], row.get(Signal.VELOCITY), effort]
    if Signal.GRIPPER_POSITION in row:  # Its driver reports a velocity of zero, and no effort.
        knuckle = zip(fields, (float(row[Signal.GRIPPER_POSITION][0]), 0.0, np.nan), strict=True)
        fields = [None if arm is None else np.append(arm, own) for arm, own in knuckle]
        return wire.joint_state(time_s, (*names.joints, KNUCKLE), *fields)
    return wire.joint_state(time_s, names.joints, *fields)


def _gripper_requests(time_s: float, row: Row, names: _Names) -> Any:
    return wire.joint_state(time_s, [KNUCKLE], *row[Signal.GRIPPER_REQUEST][:, None])


def _neighbour_states(time_s: float, row: Row, names: _Names) -> Any:
    q_rad = row[Signal.NEIGHBOUR_POSITION]
    return wire.joint_state(
        time_s, [f"neighbour_{j}" for j in range(len(q_rad))], q_rad, None, None
    )


def _one_point(time_s: float, row: Row, names: _Names) -> Any:
    point = wire.message(
        "trajectory_msgs/msg/JointTrajectoryPoint",
        positions=wire.array(next(iter(row.values()))),
        velocities=wire.array(row.get(Signal.TARGET_VELOCITY)),
        accelerations=wire.array(row.get(Signal.TARGET_ACCELERATION)),
        effort=wire.array(row.get(Signal.TARGET_CURRENT)),
        time_from_start=wire.message("builtin_interfaces/msg/Duration", sec=0, nanosec=0),
    )
    return wire.message(
        graph.JOINT_TARGETS.type,
        header=wire.header(time_s),
        joint_names=list(names.joints),
        points=[point],
    )


def _status(time_s: float, row: Row, names: _Names) -> Any:
    ((signal, values),) = row.items()
    return wire.joint_state(time_s, status_names(signal, names.joints), values, None, None)


def _pose(time_s: float, row: Row, names: _Names) -> Any:
    ((signal, values),) = row.items()
    frame = "camera_color_optical_frame" if signal is Signal.MARKER_POSE else "base"
    return wire.stamped_pose(time_s, names.frame_prefix + frame, values)


def _wrench(time_s: float, row: Row, names: _Names) -> Any:
    ((signal, values),) = row.items()
    frame = "tool0_controller" if signal is Signal.WRENCH else "base"
    return wire.wrench(time_s, names.frame_prefix + frame, values)


def _imu(time_s: float, row: Row, names: _Names) -> Any:
    unknown = np.r_[-1.0, np.zeros(8)]  # how the message says that a part is absent
    return wire.message(
        graph.IMU.type,
        header=wire.header(time_s, f"{names.frame_prefix}imu"),
        orientation=wire.vector((0, 0, 0, 1), "geometry_msgs/msg/Quaternion"),
        orientation_covariance=unknown,
        angular_velocity=wire.vector(row[Signal.GYRO].tolist()),
        angular_velocity_covariance=np.zeros(9),
        linear_acceleration=wire.vector((0, 0, 0)),
        linear_acceleration_covariance=unknown,
    )


class _Stream(NamedTuple):
    topic: Topic
    build: Callable[[float, Row, _Names], Any]
    signals: tuple[Signal, ...]  # The first gives the stamps.


_STATES = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, Signal.TORQUE, Signal.GRIPPER_POSITION)
_STREAMS = (
    *(_Stream(graph.STATUS, _status, (signal,)) for signal in STATUS),
    _Stream(graph.GRIPPER_REQUESTS, _gripper_requests, (Signal.GRIPPER_REQUEST,)),
    _Stream(graph.JOINT_STATES, _joint_states, _STATES),
    _Stream(graph.JOINT_TARGETS, _one_point, (*TARGETS, Signal.TARGET_CURRENT)),
    _Stream(graph.JOINT_SETPOINTS, _one_point, (Signal.SETPOINT,)),
    _Stream(graph.HELD_SETPOINTS, _one_point, (Signal.HELD_SETPOINT,)),
    _Stream(graph.NEIGHBOUR_STATES, _neighbour_states, (Signal.NEIGHBOUR_POSITION,)),
    _Stream(graph.TCP_POSE, _pose, (Signal.TCP_POSE,)),
    _Stream(graph.OBJECT_POSE, _pose, (Signal.OBJECT_POSE,)),
    _Stream(graph.MARKER_POSE, _pose, (Signal.MARKER_POSE,)),
    _Stream(graph.WRENCH, _wrench, (Signal.WRENCH,)),
    _Stream(graph.RTDE_WRENCH, _wrench, (Signal.RTDE_WRENCH,)),
    _Stream(graph.IMU, _imu, (Signal.GYRO,)),
)


def _streams_of(trace: Trace) -> list[_Stream]:
    needless = graph.RTDE_WRENCH if Signal.WRENCH in trace else None
    return [s for s in _STREAMS if s.signals[0] in trace and s.topic != needless]


def topics_of(trace: Trace) -> list[Topic]:
    """Return the topics that `encode` uses for a trace."""
    return list(dict.fromkeys(stream.topic for stream in _streams_of(trace)))


def encode(
    trace: Trace,
    shift_s: float = 0.0,
    frame_prefix: str = "",
    jumps: Sequence[Jump] = (),
) -> Iterator[Encoded]:
    """Yield every message in time order. Its stamp has `shift_s` added, and `jumps` put back."""
    names = _Names(published_joint_names(trace), frame_prefix)

    def messages(stream: _Stream) -> Iterator[Encoded]:
        time_s = trace[stream.signals[0]].time_s
        signals = tuple(signal for signal in stream.signals if signal in trace)
        columns = [resample(trace[signal], time_s, signal) for signal in signals]
        stamps_s = unmended(time_s, jumps) + shift_s
        for first in range(0, len(time_s), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            raws = serialize_rows(
                _message, (stream, signals, names), stamps_s[rows], [c[rows] for c in columns]
            )
            yield from map(Encoded, (time_s[rows] + shift_s).tolist(), repeat(stream.topic), raws)

    return heapq.merge(*map(messages, _streams_of(trace)), key=attrgetter("time_s"))


def encode_stretches(stretches: Iterable[Stretch], shift_s: float = 0.0) -> Iterator[Encoded]:
    """Yield what `encode` would for the whole recording."""
    for trace, start_s, end_s in stretches:
        for encoded in encode(trace, shift_s):
            if start_s + shift_s <= encoded.time_s < end_s + shift_s:
                yield encoded


def _message(
    time_s: float, stream: _Stream, signals: tuple[Signal, ...], names: _Names, *values: Floats
) -> Any:
    return stream.build(time_s, dict(zip(signals, values, strict=True)), names)


def encode_provenance(trace: Trace) -> bytes:
    """Return a message with what the standard messages cannot say about a trace."""
    about = {**trace.about, "schema": PROVENANCE_SCHEMA, "synthetic": trace.synthetic}
    for key in ("lost", "polled"):  # Whoever hears these messages finds that out for themselves.
        about.pop(key, None)
    about.setdefault("source", trace.name)
    if (
        Signal.TORQUE in trace
    ):  # A joint state has one effort, which is the current if there is one.
        about["effort_unit"] = "A" if Signal.CURRENT in trace else "Nm"
    if (joint_names := published_joint_names(trace)) != JOINTS:
        about["joint_names"] = joint_names
    return wire.text(json.dumps(about))
