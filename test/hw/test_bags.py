import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from dvidia_hw import JOINTS, InputError, Signal, read_recording, write_recording
from dvidia_hw.robot import graph
from dvidia_hw.traces import wire
from dvidia_hw.traces.encoding import encode

STATES = graph.JOINT_STATES.type


@pytest.fixture
def messages(robot):
    """Topic names and messages, free to be edited."""
    encoded = encode(robot.where(end_s=0.6), shift_s=1.8e9)
    return [(topic.under("/"), wire.deserialize(raw, topic.type)) for _, topic, raw in encoded]


def write_bag(path, messages, storage="mcap"):
    """A bag from rosbags' writers, which share nothing with ours."""
    types, connections = wire.jazzy_types(), {}
    if storage == "ros1":
        writer, store = (
            rosbag1.Writer(path := path.with_suffix(".bag")),
            get_typestore(Stores.ROS1_NOETIC),
        )
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer, store = rosbag2.Writer(path, version=9, storage_plugin=plugin), types
    with writer:
        for i, (name, message) in enumerate(messages):
            kind = message.__msgtype__
            if name not in connections:
                connections[name] = writer.add_connection(name, kind, typestore=store)
            raw = wire.serialize(message)
            raw = types.cdr_to_ros1(raw, kind) if storage == "ros1" else raw
            writer.write(connections[name], 1_800_000_000 * 10**9 + i, raw)
    return path


def of_type(messages, kind=STATES):
    return [message for _, message in messages if message.__msgtype__ == kind]


def assert_holds(read, robot):
    for signal, channel in robot.without(Signal.RTDE_WRENCH).where(end_s=0.6).channels.items():
        np.testing.assert_array_equal(read[signal].values, channel.values)
        assert read[signal].time_s - 1.8e9 == pytest.approx(channel.time_s, abs=1e-6)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_each_storage_gives_the_same_trace(tmp_path, messages, robot, storage):
    read = read_recording(write_bag(tmp_path / "bag", messages, storage))
    assert_holds(read, robot)
    assert read[Signal.POSITION].arrival_s is not None


def test_a_bare_file_with_no_type_definitions(tmp_path, messages, robot):
    (bare,) = write_bag(tmp_path / "bag", messages, "sqlite3").glob("*.db3")
    with sqlite3.connect(bare) as database:
        database.execute("DELETE FROM message_definitions")
        database.execute("UPDATE topics SET type_description_hash = ''")
    assert_holds(read_recording(bare), robot)


def test_our_bag_keeps_its_values_and_its_mark(tmp_path, robot):
    write_recording(robot, tmp_path / "twin.mcap")
    read = read_recording(tmp_path / "twin.mcap")
    assert read.synthetic
    for signal, channel in robot.without(Signal.RTDE_WRENCH).channels.items():
        np.testing.assert_array_equal(read[signal].values, channel.values)


def test_joints_are_matched_by_name_under_any_prefix_and_namespace(tmp_path, messages, robot):
    order = np.argsort(JOINTS)
    for state in of_type(messages):
        state.name = [f"left_{JOINTS[j]}" for j in order]
        for field in ("position", "velocity", "effort"):
            setattr(state, field, getattr(state, field)[order])
    for target in of_type(messages, graph.JOINT_TARGETS.type):
        target.joint_names = [f"left_{name}" for name in JOINTS]
    gripper = ("/joint_states", wire.joint_state(1.8e9, ["finger_joint"], [0.1], None, None))
    moved = [(f"/cell{name}", message) for name, message in [gripper, *messages]]
    assert_holds(read_recording(write_bag(tmp_path / "bag", moved)), robot)


def test_the_robot_is_preferred_to_its_twin_and_two_robots_need_a_flag(tmp_path, messages, robot):
    zeros = wire.joint_state(1.8e9, JOINTS, np.zeros(6), None, None)
    assert_holds(
        read_recording(write_bag(tmp_path / "a", [("/twin/joint_states", zeros), *messages])), robot
    )
    two = write_bag(tmp_path / "b", [("/other/joint_states", zeros), *messages])
    with pytest.raises(InputError, match="--joint-states-topic"):
        read_recording(two)
    assert_holds(read_recording(two, joint_states_topic="joint_states"), robot)
    with pytest.raises(InputError, match="did you mean /joint_states"):
        read_recording(two, joint_states_topic="/joint_state")


def test_a_controllers_input_is_not_taken_for_targets_unless_named(tmp_path, messages):
    renamed = [(name.replace("joint_targets", "jtc/joint_trajectory"), m) for name, m in messages]
    bag = write_bag(tmp_path / "bag", renamed)
    assert Signal.TARGET_POSITION not in read_recording(bag)
    assert Signal.TARGET_POSITION in read_recording(bag, targets_topic="/jtc/joint_trajectory")


def test_effort_is_current_or_torque_as_declared_and_nothing_if_nan(tmp_path, messages):
    read = read_recording(write_bag(tmp_path / "a", messages), effort_unit="Nm")
    assert (Signal.TORQUE in read, Signal.CURRENT in read) == (True, False)
    for state in of_type(messages):
        state.effort = np.full(6, np.nan)
    assert Signal.CURRENT not in read_recording(write_bag(tmp_path / "b", messages))


def test_overtaken_messages_are_put_back_in_order(tmp_path, messages, robot):
    messages[30], messages[36] = messages[36], messages[30]
    read = read_recording(write_bag(tmp_path / "bag", messages))
    assert_holds(read, robot)
    assert [notice.code for notice in read.warnings] == ["reordered"]


@pytest.mark.parametrize(
    ("rows", "change", "message"),
    [
        (slice(None), {"name": list("abcdef")}, "unknown joints .a, b"),
        (slice(5, 6), {"position": np.full(6, np.nan)}, "position of shoulder_pan_joint is nan"),
        (slice(5, 6), {"velocity": np.zeros(2)}, "6 names and 2 values"),
        (slice(40, None), {"header": wire.header(5.0)}, "go back by"),
        (slice(None), {"header": wire.header(0.0)}, "no stamps"),
        (slice(5, 6), {"name": [f"b_{name}" for name in JOINTS]}, "--tf-prefix"),
    ],
)
def test_bad_joint_states(tmp_path, messages, rows, change, message):
    states = of_type(messages)
    states[rows] = [replace(state, **change) for state in states[rows]]
    with pytest.raises(InputError, match=message):
        read_recording(write_bag(tmp_path / "bag", [("/joint_states", s) for s in states]))


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])
def test_a_damaged_bag(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89MCAP0\r\n" + bytes(range(256)))
    with pytest.raises(InputError, match="not a readable bag"):
        read_recording(tmp_path / name)
