"""Bags from a misconfigured graph, or from another middleware."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rosbags import rosbag2

from dvidia_fidelity import score
from dvidia_hw import JOINTS, InputError, Signal, read_recording
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.batches import decode
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode

STATES, TARGETS = graph.JOINT_STATES, graph.JOINT_TARGETS
EPOCH_S = 1.8e9


@pytest.fixture
def rows(robot):
    """Each message's time since the start, topic and bytes."""
    signals = (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, Signal.TARGET_POSITION)
    encoded = encode(robot.only(*signals, Signal.TARGET_VELOCITY), shift_s=0.0)
    return [(t, topic, raw) for t, topic, raw in encoded if topic in (STATES, TARGETS)]


@pytest.fixture
def bag(tmp_path):
    def write(rows):
        path = tmp_path / f"bag{len([*tmp_path.iterdir()])}"
        with rosbag2.Writer(path, version=9) as writer:
            connections = {
                topic: writer.add_connection(
                    topic.under("/"), topic.type, typestore=wire.jazzy_types()
                )
                for topic in (STATES, TARGETS)
            }
            for time_s, topic, raw in sorted(rows, key=lambda row: row[0]):
                writer.write(connections[topic], wire.nanoseconds(EPOCH_S + time_s), raw)
        return path

    return write


def states(times_s, position, ahead_s=0.0, names=JOINTS):
    messages = (wire.joint_state(t + ahead_s, names, position, None, None) for t in times_s)
    return [(t, STATES, wire.serialize(m)) for t, m in zip(times_s, messages, strict=True)]


def restamped(row, ahead_s):
    time_s, topic, raw = row
    message = replace(wire.deserialize(raw, topic.type), header=wire.header(time_s + ahead_s))
    return time_s, topic, wire.serialize(message)


def codes(trace):
    return {notice.code for notice in trace.warnings}


@pytest.mark.parametrize("ahead_s", [0.0, EPOCH_S])
@pytest.mark.parametrize("period_s", [0.1, 0.003])
def test_a_second_publishers_zeros_are_named_and_left_out(bag, rows, robot, ahead_s, period_s):
    read = read_recording(bag(rows + states(np.arange(0.001, 2, period_s), np.zeros(6), ahead_s)))
    assert codes(read) == {"second_publisher"}
    assert_array_equal(read[Signal.POSITION].values, robot[Signal.POSITION].values)


def test_an_arm_that_stands_at_zero_is_kept(bag):
    moved = [states([0.5 + i / 100], np.full(6, i / 100))[0] for i in range(50)]
    read = read_recording(bag(states(np.arange(50) / 100, np.zeros(6)) + moved))
    assert len(read[Signal.POSITION]) == 100


@pytest.mark.parametrize("ahead_s", [-30.0, 0.3, 1000.0])
def test_two_publishers_on_two_clocks_are_named(bag, rows, ahead_s):
    own = [restamped(row, 100.0) for row in rows]
    others = [restamped((t + 1e-3, topic, raw), 100 + ahead_s) for t, topic, raw in rows[::10]]
    with pytest.raises(InputError, match="has two publishers"):
        read_recording(bag(own + others))


def test_two_publishers_of_different_poses_are_named(bag, rows):
    with pytest.raises(InputError, match=r"joint_states has two publishers.*alternates"):
        read_recording(bag(rows + states(np.arange(0.001, 2, 0.1), np.full(6, 0.5))))


@pytest.mark.parametrize("topic", [STATES, TARGETS])
@pytest.mark.parametrize("count", [2, 20])
def test_a_topic_that_starts_on_wall_time(bag, rows, ur5e, topic, count):
    early = [i for i, row in enumerate(rows) if row[1] == topic][:count]
    mixed = [restamped(row, EPOCH_S) if i in early else row for i, row in enumerate(rows)]
    clean, data = (score(read_recording(bag(each)), ur5e).data for each in (rows, mixed))
    assert "clock_switch" in [warning["code"] for warning in data["warnings"]]
    moving_rad = clean["moving"]["position"]["rmse"]
    assert data["moving"]["position"]["rmse"] == pytest.approx(moving_rad, rel=0.1)


def xcdr2_joint_state(message, order, *, sized_names, delimited):
    """Written from the DDS-XTypes standard: nothing is aligned to more than four bytes."""

    def padded(data):
        return data + bytes(-len(data) % 4)

    def sized(data, is_sized=True):
        return struct.pack(f"{order}I", len(data)) + data if is_sized else data

    stamp = struct.pack(f"{order}iI", message.header.stamp.sec, message.header.stamp.nanosec)
    body = padded(sized(sized(stamp, delimited) + sized(b"\0"), delimited))
    names = struct.pack(f"{order}I", len(message.name))
    for name in message.name:
        names = padded(names) + sized(name.encode() + b"\0")
    body = padded(body + sized(names, sized_names))
    for values in (message.position, message.velocity, message.effort):
        body += struct.pack(f"{order}I{len(values)}d", len(values), *values)
    return bytes([0, 6 + 2 * delimited + (order == "<"), 0, 0]) + sized(body, delimited)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("sized_names", "delimited"), [(1, 0), (0, 0), (1, 1)])
def test_xcdr2(bag, rows, robot, order, sized_names, delimited):
    def converted(raw):
        message = wire.deserialize(raw, STATES.type)
        return xcdr2_joint_state(message, order, sized_names=sized_names, delimited=delimited)

    rows = [(t, topic, converted(raw) if topic == STATES else raw) for t, topic, raw in rows]
    read = read_recording(bag(rows))
    for signal in (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT):
        assert_array_equal(read[signal].values, robot[signal].values)
    single = decode(next(raw for _, topic, raw in rows if topic == STATES), STATES.type)
    assert_array_equal(single.effort, robot[Signal.CURRENT].values[0])


def test_a_map_renames_a_bags_joints(bag, tmp_path):
    names = [f"joint_{n}" for n in (3, 2, 1, 4, 5, 6)]
    path = bag(states(np.arange(1, 20) / 100, np.arange(6) / 10, names=names))
    with pytest.raises(InputError, match="rename with --columns"):
        read_recording(path)
    (tmp_path / "map.yaml").write_text(f"joints: {sorted(names)}")
    read = read_recording(path, columns=tmp_path / "map.yaml")
    assert read[Signal.POSITION].values[0].tolist() == [0.2, 0.1, 0.0, 0.3, 0.4, 0.5]


@pytest.mark.parametrize("bug", [ValueError, KeyError, ZeroDivisionError])
def test_a_bug_of_ours_is_not_blamed_on_the_bag(bag, rows, monkeypatch, bug):
    def take(*_, **__):
        raise bug

    monkeypatch.setattr(Decoder, "take", take)
    with pytest.raises(bug):
        read_recording(bag(rows))


def test_debug_keeps_the_traceback(dvidia, tmp_path):
    (tmp_path / "bad.mcap").write_bytes(b"not a bag")
    assert "Traceback" not in dvidia("inspect", "bad.mcap")[2]
    for arguments in (("--debug", "inspect", "bad.mcap"), ("inspect", "bad.mcap", "--debug")):
        code, _, errors = dvidia(*arguments)
        assert code == 2
        assert "mcap_file.py" in errors
