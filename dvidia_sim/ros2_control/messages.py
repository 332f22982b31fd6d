"""The serialised messages that a served twin publishes itself. The controllers publish the rest."""

import struct
from collections.abc import Iterator

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode
from dvidia_hw.ros.graph import Topic
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot
from dvidia_sim.sensors.truth import Truth

CLOCK = Topic("clock", "rosgraph_msgs/msg/Clock")
PUSH = Topic("push", "geometry_msgs/msg/Wrench")
TRUE_JOINTS = Topic("ground_truth/joint_states", graph.JOINT_STATES.type)
TRUE_TCP = Topic("ground_truth/tcp_pose", graph.TCP_POSE.type)
_CLOCK_CDR = struct.Struct("<4siI")  # By hand, since it goes out every cycle.


def topics(profile: Profile, ground_truth: bool) -> list[Topic]:
    published = [graph.PROVENANCE, graph.HELD_SETPOINTS]
    if profile.gripper.enabled:
        published.append(graph.GRIPPER_REQUESTS)
    if ground_truth:
        published += [TRUE_JOINTS, TRUE_TCP]
    return published


def clock(now_ns: int) -> bytes:
    return _CLOCK_CDR.pack(b"\0\1\0\0", *divmod(now_ns, wire.NANOSECONDS))


def grip(now_ns: int, request: list[float]) -> tuple[Topic, bytes]:
    message = wire.joint_state(
        now_ns / wire.NANOSECONDS, [KNUCKLE], *([value] for value in request)
    )
    return graph.GRIPPER_REQUESTS, wire.serialize(message)


def held_setpoint(
    now_ns: int, setpoint_rad: Floats, joints: tuple[str, ...]
) -> tuple[Topic, bytes]:
    channel = Channel(np.array([now_ns / wire.NANOSECONDS]), setpoint_rad[None])
    trace = Trace("", {Signal.HELD_SETPOINT: channel}, joint_names=joints)
    return graph.HELD_SETPOINTS, next(encode(trace)).raw


def truth(now_ns: int, now: Truth, robot: Robot) -> Iterator[tuple[Topic, bytes]]:
    time_s, prefix = now_ns / wire.NANOSECONDS, robot.tf_prefix
    names = [prefix + joint for joint in robot.joint_names]
    links = wire.joint_state(time_s, names, now.link_rad, now.link_rad_s, now.gear_nm)
    yield TRUE_JOINTS, wire.serialize(links)
    tcp = Trace("", {Signal.TCP_POSE: Channel(np.array([time_s]), now.base_T_tcp[None])})
    yield TRUE_TCP, next(encode(tcp, frame_prefix=prefix)).raw
