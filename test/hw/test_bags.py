import sqlite3
from dataclasses import replace

import mcap.writer
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from dvidia_core import poses
from dvidia_core.io import mcap_file
from dvidia_core.io.live_bag import LiveBag
from dvidia_hw import JOINTS, InputError, Signal, read_recording, write_recording
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode

STATES = graph.JOINT_STATES.type


@pytest.fixture
def messages(robot):
    """Topic names and messages, free to be edited."""
    encoded = encode(robot.where(end_s=0.6), shift_s=1.8e9)
    return [(topic.under("/"), wire.deserialize(raw, topic.type)) for _, topic, raw in encoded]


def write_bag(path, messages, storage="mcap", compression=None, first=0):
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
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for i, (name, message) in enumerate(messages, start=first):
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


def transform(time_s, parent, child, pose):
    parts = {"translation": wire.vector(pose[:3]), "rotation": wire.pose(pose).orientation}
    stamped = wire.message(
        "geometry_msgs/msg/TransformStamped",
        header=wire.header(time_s, parent),
        child_frame_id=child,
        transform=wire.message("geometry_msgs/msg/Transform", **parts),
    )
    return wire.message(graph.TF.type, transforms=[stamped])


def test_the_tools_pose_through_a_chain_of_tf_frames(tmp_path, messages, robot):
    world_T_base = poses.from_rpy([1, 2, 3], [0.1, 0.2, 0.3])
    world_T_camera = poses.from_rpy([0, -1, 2], [2, 0, 1])
    marker_T_tcp = poses.from_rpy([0, 0, 0.1], [0, 1, 0])
    tcp = robot.where(end_s=0.6)[Signal.TCP_POSE]
    camera_T_tcp = poses.compose(
        poses.compose(poses.invert(world_T_camera), world_T_base), tcp.values
    )
    seen = zip(
        tcp.time_s + 1.8e9, poses.compose(camera_T_tcp, poses.invert(marker_T_tcp)), strict=True
    )
    messages += [("/tf", transform(time_s, "camera", "marker", pose)) for time_s, pose in seen]
    for link in (
        ("world", "base", world_T_base),
        ("/world", "camera", world_T_camera),
        ("marker", "tip", marker_T_tcp),
    ):
        messages.append(("/tf_static", transform(0.0, *link)))
    bag = write_bag(tmp_path / "bag", messages)
    found = read_recording(bag, tcp_frames="base:tip")[Signal.TCP_POSE].values
    assert poses.distance_m(found, tcp.values).max() < 1e-12
    assert poses.geodesic_rad(found, tcp.values).max() < 1e-12
    for frames, cause in (
        ("base:markr", "did you mean marker"),
        ("base:camera", "no moving"),
        ("base", "two frames"),
    ):
        with pytest.raises(InputError, match=cause):
            read_recording(bag, tcp_frames=frames)


def test_a_live_bag_is_whole_after_each_flush_and_a_cut_one_gives_what_it_can(tmp_path, messages):
    bag, states, sizes = LiveBag(path := tmp_path / "a.mcap"), of_type(messages), []
    definition = wire.jazzy_types().generate_msgdef(STATES, ros_version=2)[0]
    bag.add_topic("/joint_states", STATES, definition, latched=False)
    for count in (25, 50, 75):
        # The recorder takes its topics in turn, so its file is not in order of time either.
        for i in reversed(range(count - 25, count)):
            bag.add("/joint_states", i, wire.serialize(states[i]))
        bag.flush()
        sizes.append(path.stat().st_size)
        read = read_recording(path)
        assert (len(read[Signal.POSITION]), read.warnings) == (count, ())
    bag.close()
    assert len(read_recording(path)[Signal.POSITION]) == 75
    path.write_bytes(path.read_bytes()[: sizes[1] + 200])
    read = read_recording(path)
    assert (len(read[Signal.POSITION]), [notice.code for notice in read.warnings]) == (
        50,
        ["cut_bag"],
    )
    with pytest.raises(InputError, match="name a new file"):
        LiveBag(path)


def test_a_hidden_marker_costs_only_its_own_poses(tmp_path, messages):
    seen = of_type(messages, graph.TCP_POSE.type)
    seen[10].pose.position.x, seen[11].pose.orientation = np.nan, wire.pose(np.zeros(7)).orientation
    read = read_recording(write_bag(tmp_path / "bag", messages))
    assert (len(read[Signal.TCP_POSE]), read.warnings[0].code) == (len(seen) - 2, "not_a_number")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
@pytest.mark.parametrize("has_metadata", [True, False])
def test_compressed_bags(tmp_path, messages, robot, storage, compression, has_metadata):
    bag = write_bag(tmp_path / "bag", messages, storage, compression)
    if not has_metadata:
        (bag / "metadata.yaml").unlink()
    assert_holds(read_recording(bag), robot)


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", "mcap"), ("sqlite3", "db3")])
def test_a_bag_split_into_more_than_ten_files(tmp_path, messages, robot, storage, suffix):
    (bag := tmp_path / "run").mkdir()
    for n, first in enumerate(range(0, len(messages), size := len(messages) // 11)):
        part = write_bag(
            tmp_path / f"part{n}", messages[first : first + size], storage, first=first
        )
        next(part.glob(f"*.{suffix}")).rename(bag / f"run_{n}.{suffix}")
    assert_holds(read_recording(bag), robot)
    listed = f"relative_file_paths: [run_0.{suffix}, run_99.{suffix}]"
    (bag / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{{listed}}}")
    with pytest.raises(InputError, match=f"lacks run_99.{suffix}"):
        read_recording(bag)


def write_mcap(path, messages, others=(), **options):
    """With no type definitions. `others` are a topic, a type and bytes."""
    records = [(name, m.__msgtype__, wire.serialize(m)) for name, m in messages] + [*others]
    with path.open("wb") as file:
        (writer := mcap.writer.Writer(file, **options)).start("ros2")
        channels = {
            name: writer.register_channel(name, "cdr", writer.register_schema(kind, "", b""))
            for name, kind in {name: kind for name, kind, _ in records}.items()
        }
        for ns, (name, _, raw) in enumerate(records, start=1_800_000_000 * 10**9):
            writer.add_message(channels[name], ns, raw, ns)
        writer.finish()
    return path


def test_cameras_and_unknown_types_are_not_decoded(tmp_path, messages, robot):
    others = [("/image", "sensor_msgs/msg/Image", b"no image"), ("/own", "lab/msg/Own", b"\xff")]
    assert_holds(read_recording(write_mcap(tmp_path / "bag.mcap", messages, others)), robot)


@pytest.mark.parametrize("compression", ["NONE", "LZ4", "ZSTD"])
def test_a_bag_cut_within_a_chunk_gives_what_came_before(tmp_path, messages, robot, compression):
    options = {"chunk_size": 5000, "compression": mcap.writer.CompressionType[compression]}
    whole, counts = write_mcap(bag := tmp_path / "bag.mcap", messages, **options).read_bytes(), []
    for share in (0.4, 0.6, 0.8):
        bag.write_bytes(whole[: int(share * len(whole))])
        counts.append(len(position := (read := read_recording(bag))[Signal.POSITION]))
        np.testing.assert_array_equal(position.values, robot[Signal.POSITION].values[: counts[-1]])
        assert [notice.code for notice in read.warnings] == ["cut_bag"]
    assert 10 < counts[0] < counts[1] < counts[2]


def test_a_chunk_that_unpacks_to_too_much(tmp_path, messages, monkeypatch):
    bag = write_mcap(tmp_path / "bag.mcap", messages, [("/own", "lab/msg/Own", bytes(3 << 20))])
    monkeypatch.setattr(mcap_file, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        read_recording(bag)
