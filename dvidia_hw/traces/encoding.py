"""A trace as the messages that a driver would have published."""

import heapq
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.robot.joints import JOINTS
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
    effort = row.get(Signal.CURRENT, row.get(Signal.TORQUE))
    return wire.joint_state(time_s, JOINTS, row[Signal.POSITION], row.get(Signal.VELOCITY), effort)


def _joint_targets(time_s: float, row: Row, frame_prefix: str) -> Any:
    point = wire.message(
        "trajectory_msgs/msg/JointTrajectoryPoint",
        positions=wire.array(row[Signal.TARGET_POSITION]),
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
    x, y, z, qx, qy, qz, qw = row[Signal.TCP_POSE].tolist()
    pose = wire.message(
        "geometry_msgs/msg/Pose",
        position=wire.message("geometry_msgs/msg/Point", x=x, y=y, z=z),
        orientation=wire.message("geometry_msgs/msg/Quaternion", x=qx, y=qy, z=qz, w=qw),
    )
    header = wire.header(time_s, f"{frame_prefix}base")
    return wire.message(graph.TCP_POSE.type, header=header, pose=pose)


# Each topic's builder and signals. The first signal gives the stamps.
_TOPICS: dict[Topic, tuple[Callable[[float, Row, str], Any], tuple[Signal, ...]]] = {
    graph.JOINT_STATES: (
        _joint_states,
        (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, Signal.TORQUE),
    ),
    graph.JOINT_TARGETS: (_joint_targets, (*TARGETS, Signal.TARGET_CURRENT)),
    graph.TCP_POSE: (_tcp_pose, (Signal.TCP_POSE,)),
}


def topics_of(trace: Trace) -> list[Topic]:
    return [topic for topic, (_, signals) in _TOPICS.items() if signals[0] in trace]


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
