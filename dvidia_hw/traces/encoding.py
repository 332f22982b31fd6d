"""A trace as the messages that a driver would have published."""

import heapq
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.robot.robotiq import KNUCKLE
from dvidia_hw.traces import wire
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.targets import TARGETS
from dvidia_hw.traces.trace import Signal, Trace

PROVENANCE_SCHEMA = "dvidia.provenance/v1"

Row = Mapping[Signal, Floats]


class Encoded(NamedTuple):
    time_s: float
    topic: Topic
    raw: bytes


def _joint_states(time_s: float, row: Row, frame_prefix: str) -> Any:
    names, effort = JOINTS, row.get(Signal.CURRENT, row.get(Signal.TORQUE))
    fields = [row[Signal.POSITION], row.get(Signal.VELOCITY), effort]
    if Signal.GRIPPER_POSITION in row:  # Its driver reports a velocity of zero, and no effort.
        knuckle = zip(fields, (float(row[Signal.GRIPPER_POSITION][0]), 0.0, np.nan), strict=True)
        fields = [None if arm is None else np.append(arm, own) for arm, own in knuckle]
        return wire.joint_state(time_s, (*names, KNUCKLE), *fields)
    return wire.joint_state(time_s, names, *fields)


def _gripper_requests(time_s: float, row: Row, frame_prefix: str) -> Any:
    return wire.joint_state(time_s, [KNUCKLE], *row[Signal.GRIPPER_REQUEST][:, None])


def _one_point(time_s: float, row: Row, frame_prefix: str) -> Any:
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
        joint_names=list(JOINTS),
        points=[point],
    )


def _tcp_pose(time_s: float, row: Row, frame_prefix: str) -> Any:
    values = row[Signal.TCP_POSE].tolist()
    pose = wire.message(
        "geometry_msgs/msg/Pose",
        position=wire.vector(values[:3], "geometry_msgs/msg/Point"),
        orientation=wire.vector(values[3:], "geometry_msgs/msg/Quaternion"),
    )
    header = wire.header(time_s, f"{frame_prefix}base")
    return wire.message(graph.TCP_POSE.type, header=header, pose=pose)


def _wrench(time_s: float, row: Row, frame_prefix: str) -> Any:
    ((signal, values),) = row.items()
    force, torque = map(wire.vector, values.reshape(2, 3).tolist())
    frame = "tool0_controller" if signal is Signal.WRENCH else "base"
    return wire.message(
        graph.WRENCH.type,
        header=wire.header(time_s, frame_prefix + frame),
        wrench=wire.message("geometry_msgs/msg/Wrench", force=force, torque=torque),
    )


# Each topic's builder and signals. The first signal gives the stamps.
_TOPICS: dict[Topic, tuple[Callable[[float, Row, str], Any], tuple[Signal, ...]]] = {
    graph.GRIPPER_REQUESTS: (_gripper_requests, (Signal.GRIPPER_REQUEST,)),
    graph.JOINT_STATES: (
        _joint_states,
        (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, Signal.TORQUE, Signal.GRIPPER_POSITION),
    ),
    graph.JOINT_TARGETS: (_one_point, (*TARGETS, Signal.TARGET_CURRENT)),
    graph.JOINT_SETPOINTS: (_one_point, (Signal.SETPOINT,)),
    graph.HELD_SETPOINTS: (_one_point, (Signal.HELD_SETPOINT,)),
    graph.TCP_POSE: (_tcp_pose, (Signal.TCP_POSE,)),
    graph.WRENCH: (_wrench, (Signal.WRENCH,)),
    graph.RTDE_WRENCH: (_wrench, (Signal.RTDE_WRENCH,)),
}


def topics_of(trace: Trace) -> list[Topic]:
    topics = [topic for topic, (_, signals) in _TOPICS.items() if signals[0] in trace]
    return [t for t in topics if t != graph.RTDE_WRENCH or graph.WRENCH not in topics]


def encode(trace: Trace, shift_s: float = 0.0, frame_prefix: str = "") -> Iterator[Encoded]:
    """Every message, in time order, with `shift_s` added to its stamp."""

    def stream(topic: Topic) -> Iterator[Encoded]:
        build, signals = _TOPICS[topic]
        time_s = trace[signals[0]].time_s
        columns = {s: resample(trace[s], time_s, s) for s in signals if s in trace}
        for i, stamp_s in enumerate((time_s + shift_s).tolist()):
            built = build(stamp_s, {s: values[i] for s, values in columns.items()}, frame_prefix)
            yield Encoded(stamp_s, topic, wire.serialize(built))

    return heapq.merge(*map(stream, topics_of(trace)), key=lambda encoded: encoded.time_s)


def encode_provenance(trace: Trace) -> bytes:
    """What the standard messages cannot say of a trace."""
    about = {**trace.about, "schema": PROVENANCE_SCHEMA, "synthetic": trace.synthetic}
    about.setdefault("source", trace.name)
    if Signal.TORQUE in trace:
        about["effort_unit"] = "Nm"
    return wire.serialize(wire.message(graph.PROVENANCE.type, data=json.dumps(about)))
