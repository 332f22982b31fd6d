"""Recordings of arms that are not a UR, and of several arms at once."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arms import arm_with, write_bag

from dvidia_core.neighbours import Neighbour
from dvidia_hw import JOINTS, Channel, InputError, Signal, Trace, read_recording, write_recording
from dvidia_hw.recordings.lerobot import SO101_JOINTS
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.batches import decode
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode, encode_provenance
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ur.controllers import moving_controllers

SEVEN = tuple(f"A{j}" for j in range(1, 8))
TWELVE = ("rail, x", *(f"Axis-{j}" for j in range(11)))
TIME_S = 5 + np.arange(50) / 100


def waves(names):
    phase = TIME_S[:, None] + np.arange(len(names))
    values = {
        Signal.POSITION: np.sin(phase),
        Signal.VELOCITY: np.cos(phase),
        Signal.TORQUE: 20 * np.sin(phase),
        Signal.SETPOINT: np.sin(phase + 0.01),
        Signal.TEMPERATURE: 30 + phase,
    }
    channels = {signal: Channel(TIME_S, own) for signal, own in values.items()}
    return Trace("waves", channels, synthetic=True, joint_names=names)


def test_the_released_columns_are_a_urs():
    assert Signal.POSITION.columns == JOINTS
    assert Signal.POSITION.columns_for(SEVEN) == SEVEN
    assert Signal.GYRO.columns_for(SEVEN) == ("x", "y", "z")


@pytest.mark.parametrize("suffix", [".csv", ".mcap"])
@pytest.mark.parametrize("names", [SEVEN, SO101_JOINTS, TWELVE, ("only",), JOINTS])
def test_a_round_trip_keeps_names_and_values(tmp_path, names, suffix):
    trace, path = waves(names), tmp_path / f"run{suffix}"
    write_recording(trace, path)
    read = read_recording(path)
    assert read.joint_names == names
    assert read.synthetic
    assert read.about["effort_unit"] == "Nm"
    assert read.channels.keys() == trace.channels.keys()
    backwards = read_recording(path, joint_names=names[::-1])
    for signal, channel in trace.channels.items():
        assert np.array_equal(read[signal].values, channel.values)
        assert np.array_equal(backwards[signal].values, channel.values[:, ::-1])
    with pytest.raises(InputError, match="profile"):
        read_recording(path, joint_names=["a", "b", "c"])


def test_a_retyped_header_still_names_the_joints(tmp_path):
    write_recording(waves(SEVEN), log := tmp_path / "run.csv")
    log.write_text(log.read_text().replace("joint_0=", "Joint 0="))
    assert read_recording(log).joint_names == SEVEN


def test_joints_are_ordered_by_name_or_counted():
    trace = waves(SEVEN)
    picked = trace.with_joint_order(["A3", "A1"])
    assert np.array_equal(picked[Signal.TORQUE].values, trace[Signal.TORQUE].values[:, [2, 0]])
    unnamed = replace(trace, joint_names=())
    assert unnamed.with_joint_order(SEVEN).joint_names == SEVEN
    with pytest.raises(InputError, match="of 7 joints, and not of 6"):
        unnamed.with_joint_order(JOINTS)
    assert repr(trace) == "Trace('waves', 0.490 s, 7 joints, 5 signals, synthetic)"
    assert repr(trace[Signal.TORQUE]) == "Channel(50 x 7, 0.490 s, clock='unknown')"


def log_of(path, values, first=0, unit=""):
    titles = [f"actual_q_{first + j}{unit}" for j in range(values.shape[1])]
    header = ",".join(["timestamp", *titles])
    np.savetxt(path, np.c_[TIME_S, values], delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize("first", [0, 1])
def test_a_log_without_names_takes_the_arms(tmp_path, first):
    q_rad = waves(SEVEN)[Signal.POSITION].values
    log = log_of(tmp_path / "log.csv", q_rad, first)
    assert read_recording(log).joint_names == ()
    named = read_recording(log, joint_names=SEVEN)
    assert named.joint_names == SEVEN
    assert named[Signal.POSITION].values == pytest.approx(q_rad)
    with pytest.raises(InputError, match="an arm of 6 joints"):
        read_recording(log, joint_names=JOINTS)


def test_only_bounded_hinges_reveal_degrees(tmp_path):
    names = ("rail", "turret", "elbow")
    arm = arm_with(
        names, joint_types=["slide", "hinge", "hinge"], range_rad=[[0, 12], None, [-3, 3]]
    )
    values = np.tile([9.0, 20.0, 1.0], (len(TIME_S), 1))
    read = read_recording(log_of(tmp_path / "rad.csv", values), arm=arm)
    assert read[Signal.POSITION].values[0].tolist() == [9, 20, 1]
    read = read_recording(log_of(tmp_path / "deg.csv", values * [1, 9, 90]), arm=arm)
    assert read[Signal.POSITION].values[0] == pytest.approx([9, np.pi, np.pi / 2])


def two_arms(time_s):
    names = [f"{side}_{name}" for name in SEVEN for side in ("left", "right")]
    values = np.arange(14.0) / 10
    yield graph.JOINT_STATES, wire.joint_state(time_s, names, values, None, 10 * values)
    layout = wire.message("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    for side, own in (("left", values[::2]), ("right", values[1::2])):
        topic = Topic(f"{side}_forward_position_controller/commands", graph.FORWARD_COMMANDS.type)
        yield topic, wire.message(topic.type, layout=layout, data=wire.array(own))
        yield graph.WRENCH.of_arm(f"{side}_"), wire.wrench(time_s, "", own[:6])


@pytest.mark.parametrize(("prefix", "first"), [("left_", 0), ("right_", 1)])
def test_the_prefix_chooses_an_arm_and_its_topics(tmp_path, prefix, first):
    bag = write_bag(tmp_path / "cell.mcap", TIME_S, two_arms)
    read = read_recording(bag, arm=arm_with(SEVEN), tf_prefix=prefix)
    expected = np.arange(first, 14, 2) / 10
    assert read.joint_names == SEVEN
    assert Signal.CURRENT not in read
    assert read[Signal.POSITION].values[0] == pytest.approx(expected)
    assert read[Signal.TORQUE].values[0] == pytest.approx(10 * expected)
    assert read[Signal.HELD_SETPOINT].values[-1] == pytest.approx(expected)
    assert read[Signal.WRENCH].values[0] == pytest.approx(expected[:6])
    with pytest.raises(InputError, match=r"several arms.*--tf-prefix"):
        read_recording(bag, joint_names=SEVEN)


def neighbour(**changes):
    pose = np.array([0.0, 0, 0, 0, 0, 0, 1])
    return Neighbour("right", arm_with(SEVEN), pose, pose, "right_")._replace(**changes)


def test_a_neighbour_on_the_same_topic_is_read_and_kept(tmp_path):
    bag, options = write_bag(tmp_path / "cell.mcap", TIME_S, two_arms), {"joint_names": SEVEN}
    read = read_recording(bag, tf_prefix="left_", neighbours=[neighbour()], **options)
    write_recording(read, tmp_path / "copy.mcap")
    for trace in (read, read_recording(tmp_path / "copy.mcap")):
        assert trace[Signal.NEIGHBOUR_POSITION].time_s == pytest.approx(TIME_S)
        assert trace[Signal.NEIGHBOUR_POSITION].values[0] == pytest.approx(np.arange(1, 14, 2) / 10)
    absent = read_recording(
        bag, tf_prefix="left_", neighbours=[neighbour(tf_prefix="x")], **options
    )
    assert [notice.code for notice in absent.warnings] == ["no_neighbour"]
    with pytest.raises(InputError, match="namespaces"):
        read_recording(bag, tf_prefix="right_", neighbours=[neighbour()], **options)


def test_a_neighbour_in_another_namespace(tmp_path):
    def apart(time_s):
        for namespace, angle_rad in (("a", 0.1), ("b", 0.2)):
            state = wire.joint_state(time_s, SEVEN, np.full(7, angle_rad), None, None)
            yield graph.JOINT_STATES.of_arm(f"{namespace}/"), state

    other = neighbour(tf_prefix="", namespace="/a")
    read = read_recording(
        write_bag(tmp_path / "c.mcap", TIME_S, apart), joint_names=SEVEN, neighbours=[other]
    )
    assert np.all(read[Signal.POSITION].values == 0.2)
    assert np.all(read[Signal.NEIGHBOUR_POSITION].values == 0.1)


def test_the_enforcer_stops_only_its_own_arms_controllers():
    interfaces = {f"{p}jtc": [f"{p}{j}/position" for j in SEVEN] for p in ("", "a_", "aa_")}
    assert moving_controllers(interfaces, "a_", SEVEN) == ["a_jtc"]
    assert moving_controllers(interfaces, "", SEVEN) == ["jtc"]
    assert moving_controllers(interfaces, None, SEVEN) == ["a_jtc", "aa_jtc", "jtc"]


def test_a_live_decoder_learns_the_joints_from_the_provenance():
    trace, decoder = waves(SEVEN), Decoder("/")
    assert decoder.take().joint_names == ()
    decoder.add(graph.PROVENANCE, decode(encode_provenance(trace), graph.PROVENANCE.type), 0.0)
    for time_s, topic, raw in encode(trace):
        decoder.add(topic, decode(raw, topic.type), time_s)
    chunk = decoder.take()
    assert chunk.joint_names == SEVEN
    assert np.array_equal(chunk[Signal.TORQUE].values, trace[Signal.TORQUE].values)


@pytest.fixture
def so101_dataset(tmp_path):
    """A synthetic dataset with LeRobot's names: five joints in degrees, and the jaw in per cent."""
    feature = {"shape": [6], "names": [f"{name}.pos" for name in SO101_JOINTS]}
    info = {"codebase_version": "v3.0", "fps": 30, "features": {"s": feature, "action": feature}}
    (tmp_path / "meta").mkdir()
    (tmp_path / "data").mkdir()
    (tmp_path / "meta/info.json").write_text(json.dumps(info))
    rows = [[90.0, -90.0, 45.0, 0.0, 180.0, 25.0]] * 3
    table = {"episode_index": [0] * 3, "frame_index": range(3), "s": rows, "action": rows}
    pq.write_table(pa.table(table), tmp_path / "data/0.parquet")

    def with_adapter(keys="spans: {gripper: {values: [0, 100], rad: [-0.2, 1.8]}}"):
        (tmp_path / "meta/dvidia_adapter.yaml").write_text(
            f"state: {{feature: s, unit: deg, {keys}}}\n"
            f"action: {{feature: action, unit: deg, level: held_setpoint, {keys}}}"
        )
        return tmp_path

    return with_adapter


def test_an_so101_dataset(so101_dataset):
    expected = [np.pi / 2, -np.pi / 2, np.pi / 4, 0, np.pi, 0.3]
    read = read_recording(so101_dataset())
    assert read.joint_names == SO101_JOINTS
    assert read[Signal.POSITION].values[0] == pytest.approx(expected)
    backwards = read_recording(so101_dataset(), joint_names=SO101_JOINTS[::-1])
    assert backwards[Signal.HELD_SETPOINT].values[0] == pytest.approx(expected[::-1])
    with pytest.raises(InputError, match=r"has the joints shoulder_pan, .* the arm has"):
        read_recording(so101_dataset(), joint_names=JOINTS)
    with pytest.raises(InputError, match="did you mean gripper"):
        read_recording(so101_dataset("spans: {griper: {values: [0, 1], rad: [0, 1]}}"))
