"""A synthetic bag in the form that Humble records: SQLite, with no message definitions."""

import sqlite3
from contextlib import closing

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from dvidia_fidelity import score
from dvidia_hw import JOINTS, Channel, Signal, Trace, read_recording
from dvidia_hw.ros import graph, wire
from dvidia_sim import replay

EPOCH_S, STATE = 1.7e9, graph.CONTROLLER_STATE.type
POINTS = ("reference", "feedback", "error", "output", "desired", "actual")
ORDER = [1, 2, 3, 4, 5, 0]  # Humble's broadcaster lists the base joint last.
TABLES = """
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
INSERT INTO schema VALUES (3, 'humble');
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
    timestamp INTEGER NOT NULL, data BLOB NOT NULL);
"""


def controller_states(setpoints):
    types = get_typestore(Stores.ROS2_HUMBLE)
    fields = "".join(f"trajectory_msgs/JointTrajectoryPoint {name}\n" for name in POINTS)
    definition = f"std_msgs/Header header\nstring[] joint_names\n{fields}string[] multi_dof_names"
    types.register(get_types_from_msg(definition, STATE))
    empty, zero = (
        wire.array(None),
        wire.message("builtin_interfaces/msg/Duration", sec=0, nanosec=0),
    )
    for time_s, q_rad in zip(setpoints.time_s, setpoints.values, strict=True):
        point = types.types["trajectory_msgs/msg/JointTrajectoryPoint"](q_rad, *[empty] * 3, zero)
        state = types.types[STATE](wire.header(time_s), list(JOINTS), *[point] * len(POINTS), [])
        yield 2, wire.nanoseconds(time_s), bytes(types.serialize_cdr(state, STATE))


def joint_states(robot):
    columns = [
        robot[s].values[:, ORDER] for s in (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT)
    ]
    for time_s, *values in zip(robot[Signal.POSITION].time_s, *columns, strict=True):
        state = wire.joint_state(time_s, [JOINTS[i] for i in ORDER], *values)
        yield 1, wire.nanoseconds(time_s), wire.serialize(state)


def test_a_humble_bag_with_its_100_hz_controller_state_scores_against_its_own_twin(tmp_path, ur5e):
    time_s = 0.002 * np.arange(1001)
    q_rad = ur5e.arm.home_rad + 0.3 * np.sin(np.pi / 2 * time_s)[:, None] ** 4
    setpoints = Channel(EPOCH_S + time_s, q_rad)
    robot = replay(Trace("commands", {Signal.SETPOINT: setpoints}), ur5e)
    topics = [
        (1, "/joint_states", graph.JOINT_STATES.type),
        (2, "/scaled_joint_trajectory_controller/controller_state", STATE),
    ]
    rows = sorted([*joint_states(robot), *controller_states(setpoints[::5])], key=lambda r: r[1])
    with closing(sqlite3.connect(tmp_path / "run_0.db3")) as bag, bag:
        bag.executescript(TABLES)
        bag.executemany("INSERT INTO topics VALUES (?, ?, ?, 'cdr', '')", topics)
        bag.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)

    data = score(read_recording(tmp_path / "run_0.db3"), ur5e).data
    assert data["pooled"]["position"]["rmse"] < 5e-6
    assert data["baselines"]["mirror"]["pooled"]["position"]["rmse"] > 1e-3
