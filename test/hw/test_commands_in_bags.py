"""Setpoints, wrenches and the gripper, as the drivers' topics carry them."""

from itertools import groupby

import numpy as np
import pytest
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from dvidia_fidelity import score
from dvidia_hw import JOINTS, Channel, InputError, Signal, Trace, read_recording
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode
from dvidia_sim import replay

STATE = graph.CONTROLLER_STATE.type
POINTS = {
    "jazzy": ("reference", "feedback", "error", "output"),
    "humble": ("reference", "feedback", "error", "output", "desired", "actual"),
    "early humble": ("desired", "actual", "error"),
    "foxy": ("desired", "actual", "error"),
}
HOME = np.array([0, -1.5708, 1.5708, -1.5708, -1.5708, 0])
EPOCH_S = 1.8e9


@pytest.fixture
def bag(tmp_path):
    """Write rows of time, topic and message, beside a second of an arm that stands at home."""

    def write(rows, types=None, names=JOINTS, extra=()):
        types, connections = types or wire.jazzy_types(), {}
        for t in 0.002 * np.arange(500):
            position = np.r_[HOME, extra(t) if extra else []]
            rows.append(
                (t, "/joint_states", wire.joint_state(EPOCH_S + t, names, position, None, None))
            )
        with rosbag2.Writer(tmp_path / "bag", version=9) as writer:
            for t, name, message in sorted(rows, key=lambda row: row[0]):
                kind = message.__msgtype__
                if name not in connections:
                    connections[name] = writer.add_connection(name, kind, typestore=types)
                raw = types.serialize_cdr(message, kind)
                writer.write(connections[name], wire.nanoseconds(EPOCH_S + t), raw)
        return tmp_path / "bag"

    return write


def controller_states(layout="jazzy", output_lead_s=None):
    """With no `output_lead_s`, the output has the zeros that a controller starts with."""
    name = "/scaled_joint_trajectory_controller/controller_state"
    types, fields = get_typestore(Stores.ROS2_JAZZY), POINTS[layout]
    definition = "std_msgs/Header header\nstring[] joint_names\n"
    definition += "".join(f"trajectory_msgs/JointTrajectoryPoint {field}\n" for field in fields)
    ending = {"jazzy": [1.0], "foxy": []}.get(layout, [[]])
    definition += {"jazzy": "float64 speed_scaling_factor", "foxy": ""}.get(
        layout, "string[] multi_dof_joint_names"
    )
    types.register(get_types_from_msg(definition, STATE))

    def point(positions):
        empty = dict.fromkeys(("velocities", "accelerations", "effort"), wire.array(None))
        zero = wire.message("builtin_interfaces/msg/Duration", sec=0, nanosec=0)
        kind = "trajectory_msgs/msg/JointTrajectoryPoint"
        return wire.message(kind, positions=wire.array(positions), time_from_start=zero, **empty)

    def state(t):
        points = [point((HOME + 0.1 * t)[::-1])] + [point(np.zeros(6))] * (len(fields) - 1)
        if output_lead_s is not None:
            points[3] = point((HOME + 0.1 * (t + output_lead_s))[::-1])
        return types.types[STATE](wire.header(EPOCH_S + t), list(JOINTS[::-1]), *points, *ending)

    return [(t, name, state(t)) for t in 0.02 * np.arange(50)], types


def forward(t, values, controller="forward_position_controller"):
    layout = wire.message("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    message = wire.message(graph.FORWARD_COMMANDS.type, layout=layout, data=wire.array(values))
    return t, f"/{controller}/commands", message


@pytest.mark.parametrize("layout", POINTS)
def test_a_controller_with_no_output_has_its_reference_for_a_setpoint(bag, layout):
    setpoint = read_recording(bag(*controller_states(layout)))[Signal.SETPOINT]
    assert setpoint.values == pytest.approx(
        HOME + 0.1 * (setpoint.time_s[:, None] - EPOCH_S), abs=1e-6
    )


@pytest.mark.parametrize(("layout", "lead_s"), [("jazzy", 0.008), ("humble", 0.0)])
def test_the_setpoint_is_what_a_trajectory_controller_commanded(bag, ur5e, layout, lead_s):
    rows, types = controller_states(layout, lead_s)
    expected_rad = HOME + 0.1 * (0.02 * np.arange(50)[:, None] + lead_s)
    live = Decoder("live")
    for t, _, message in rows:
        raw = bytes(types.serialize_cdr(message, STATE))
        live.add(graph.CONTROLLER_STATE, wire.deserialize(raw, STATE), EPOCH_S + t)
    for read in (read_recording(bag(rows, types)), live.take(last=True)):
        assert read[Signal.SETPOINT].values == pytest.approx(expected_rad, abs=1e-12)


@pytest.mark.parametrize("chunk_s", [0.001, 0.007, 1.0])
def test_a_forward_command_counts_from_the_next_cycle_and_only_a_cycles_newest(chunk_s):
    rows = [forward(t, HOME + t) for t in (0.0171, 0.0411, 0.0452, 0.1301)]
    rows = [(t, graph.FORWARD_COMMANDS, message) for t, _, message in rows]
    for t in np.delete(0.008 * np.arange(25), [16, 17]):  # The last command's cycle is missing.
        rows.append(
            (t, graph.JOINT_STATES, wire.joint_state(EPOCH_S + t, JOINTS, HOME, None, None))
        )
    decoder, chunks = Decoder("live"), []
    for _, group in groupby(sorted(rows), key=lambda row: row[0] // chunk_s):
        for t, topic, message in group:
            decoder.add(topic, message, EPOCH_S + t)
        chunks.append(decoder.take())
    held = Trace.join([*chunks, decoder.take(last=True)])[Signal.HELD_SETPOINT]
    assert held.time_s - EPOCH_S == pytest.approx([0.024, 0.048, 0.1301], abs=1e-6)
    assert held.values[:, 0] == pytest.approx([0.0171, 0.0452, 0.1301])


def test_the_twins_stamped_commands_replace_the_unstamped_ones(bag):
    stamped = Trace("", {Signal.HELD_SETPOINT: Channel(np.array([EPOCH_S + 0.2]), HOME[None])})
    message = wire.deserialize(next(encode(stamped)).raw, graph.HELD_SETPOINTS.type)
    rows = [forward(0.1, HOME), (0.3, "/held_joint_setpoints", message), forward(0.4, HOME)]
    live = Decoder("live")
    for t, name, each in rows:
        live.add(graph.command_source(name, each.__msgtype__)[1], each, EPOCH_S + t)
    for read in (read_recording(bag(rows)), live.take(last=True)):
        assert read[Signal.HELD_SETPOINT].time_s - EPOCH_S == pytest.approx([0.2], abs=1e-6)


def test_forward_commands_are_held_from_their_arrival_to_the_robots_last_sample(bag, ur5e):
    rows = [forward(0.1, HOME), forward(0.3, HOME + 0.02), forward(0.4, [1, 2, 3])]
    rows.append(forward(0.5, np.ones(6), "forward_velocity_controller"))
    read = read_recording(bag(rows))
    assert read[Signal.HELD_SETPOINT].time_s - EPOCH_S == pytest.approx([0.1, 0.3], abs=1e-6)
    data = score(read, ur5e).data
    assert (data["duration_s"], data["pooled"]["position"]["p95"]) == pytest.approx(
        (0.898, 0.02), abs=1e-3
    )


def test_forward_commands_beside_a_running_trajectory_controller_do_not_count(bag, ur5e):
    rows, types = controller_states()
    path = bag([*rows, forward(0.5, HOME + 1)], types)
    data = score(read_recording(path), ur5e).data
    assert (data["reseeds"], data["pooled"]["position"]["max_abs"] < 0.1) == ([], True)
    with pytest.raises(InputError, match="--targets-topic"):
        replay(read_recording(path), ur5e)
    chosen = read_recording(path, targets_topic="forward_position_controller/commands")
    assert (Signal.HELD_SETPOINT in chosen, Signal.SETPOINT in chosen) == (True, False)


def test_targets_make_setpoints_needless_and_a_gripper_controller_is_not_the_arms():
    types = {"/jtc/controller_state": STATE, "/jtc/state": STATE}
    types["/gripper_position_controller/commands"] = graph.FORWARD_COMMANDS.type
    assert graph.command_topics(types) == {"/": {"/jtc/controller_state": graph.CONTROLLER_STATE}}
    types["/joint_targets"] = graph.JOINT_TARGETS.type
    assert graph.command_topics(types) == {"/": {"/joint_targets": graph.JOINT_TARGETS}}


def test_the_knuckle_and_the_wrench_are_read_and_their_first_nans_are_left_out(bag):
    def wrench(t):
        parts = {
            "force": wire.vector([np.nan if t < 0.1 else 1, 2, 3]),
            "torque": wire.vector([4, 5, 6]),
        }
        parts = wire.message("geometry_msgs/msg/Wrench", **parts)
        return wire.message(graph.WRENCH.type, header=wire.header(EPOCH_S + t), wrench=parts)

    rows = [(t, graph.WRENCH.under("/"), wrench(t)) for t in (0.0, 0.2, 0.4)]
    read = read_recording(
        bag(rows, names=(*JOINTS, KNUCKLE), extra=lambda t: [0.3 if t else np.nan])
    )
    assert read[Signal.WRENCH].values.tolist() == [[1, 2, 3, 4, 5, 6]] * 2
    assert read[Signal.GRIPPER_POSITION].values.tolist() == [[0.3]] * 499
    assert [notice.code for notice in read.warnings] == ["not_a_number"] * 2


def test_a_knuckle_in_counts_is_refused(bag):
    with pytest.raises(InputError, match="convert counts"):
        read_recording(bag([], names=(*JOINTS, KNUCKLE), extra=lambda t: [230]))


def test_forward_commands_are_brought_onto_the_robots_clock(bag, monkeypatch):
    header = wire.header
    monkeypatch.setattr(wire, "header", lambda time_s: header(3 * (time_s - EPOCH_S) + 10))
    read = read_recording(bag([forward(0.1, HOME), forward(0.301, HOME)]))
    assert read[Signal.HELD_SETPOINT].time_s == pytest.approx([10.3, 10.906], abs=1e-5)
    assert [notice.code for notice in read.warnings] == ["commands_restamped"]


@pytest.mark.parametrize(
    ("frame", "signal", "warned"),
    [
        ("a_tool0_controller", Signal.WRENCH, 0),
        ("base", Signal.RTDE_WRENCH, 0),
        ("ati", Signal.WRENCH, 1),
    ],
)
def test_a_wrenchs_frame_is_heeded(bag, frame, signal, warned):
    parts = dict.fromkeys(("force", "torque"), wire.vector([1, 2, 3]))
    parts = wire.message("geometry_msgs/msg/Wrench", **parts)
    message = wire.message(graph.WRENCH.type, header=wire.header(EPOCH_S, frame), wrench=parts)
    read = read_recording(bag([(0, "/wrench", message)]))
    assert (signal in read, len(read.warnings)) == (True, warned)
