"""Real rclpy and separate processes, on a graph that conftest.py keeps to this run."""

import json
import signal
import time

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from dvidia_fidelity import score
from dvidia_hw import JOINTS, Signal, read_recording
from dvidia_hw.nodes.streams import Inbox
from dvidia_hw.robot import graph
from dvidia_hw.traces.decoding import Decoder
from dvidia_sim import load_profile, replay

PATIENCE_S = 120


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node("onlooker", context=context)
    node.spinner = SingleThreadedExecutor(context=context)
    node.spinner.add_node(node)
    yield node
    node.destroy_node()
    context.shutdown()


def spin_until(node, done):
    deadline_s = time.monotonic() + PATIENCE_S
    while not done():
        assert time.monotonic() < deadline_s
        node.spinner.spin_once(timeout_sec=0.02)


def assert_publishes(node, name, expected):
    """Discovery brings a node and each of its topics separately, in any order."""

    def published():
        if name not in node.get_node_names():
            return set()
        topics = {topic for topic, _ in node.get_publisher_names_and_types_by_node(name, "/")}
        return topics - {"/rosout", "/parameter_events"}

    spin_until(node, lambda: published() >= expected)
    assert published() == expected


def finish(process):
    printed, errors = process.communicate(timeout=PATIENCE_S)
    return process.returncode, printed, errors


def assert_same_numbers(live, offline):
    for name, block in offline["pooled"].items():
        assert live["pooled"][name]["count"] == block["count"]
        assert live["pooled"][name]["rmse"] == pytest.approx(block["rmse"], rel=0.05)


def test_the_three_commands_by_hand(start, node, log, robot, tmp_path):
    residuals, diagnostics = [], []
    node.create_subscription(JointState, "/fidelity/joint_residuals", residuals.append, 1000)
    node.create_subscription(DiagnosticArray, "/diagnostics", diagnostics.append, 100)
    shadow, monitor = start("shadow", "--profile", "ur5"), start("monitor", "--out", "live")
    spin_until(node, lambda: {"dvidia_shadow", "dvidia_monitor"} <= set(node.get_node_names()))
    measured = {"joint_states", "tcp_pose_broadcaster/pose", "provenance"}
    assert_publishes(node, "dvidia_shadow", {f"/twin/{t}" for t in measured})
    assert_publishes(node, "dvidia_monitor", {"/fidelity/joint_residuals", "/diagnostics"})
    # It waits for a third listener, so that it cannot be gone before it has been seen.
    play = start("play", log, "--listeners", 3, "--wait", PATIENCE_S)
    played = {*measured, "joint_targets", "rtde_wrench"}
    assert_publishes(node, "dvidia_play", {f"/replay/{t}" for t in played})
    node.create_subscription(JointState, "/replay/joint_states", lambda _: None, 1)
    spin_until(node, lambda: len(residuals) == len(robot[Signal.POSITION]))
    spin_until(node, lambda: diagnostics[-1].status[0].level == b"\x03")
    for process in (shadow, monitor):
        process.send_signal(signal.SIGINT)
    assert [finish(process)[::2] for process in (play, shadow, monitor)] == [(0, "")] * 3

    profile = load_profile("ur5")
    expected = robot[Signal.CURRENT].values - replay(robot, profile)[Signal.CURRENT].values
    assert residuals[0].name == list(JOINTS)
    assert np.median(abs([message.effort for message in residuals] - expected)) < 1e-3
    assert any(array.status[0].level == b"\x00" for array in diagnostics)
    assert diagnostics[-1].status[2].hardware_id == "synthetic robot"
    live = json.loads((tmp_path / "live/report.json").read_text())
    assert live["evidence"]["profile"] == "ur5"
    assert_same_numbers(live, score(robot, profile).data)


def test_the_demo_calls_its_robot_synthetic(start, tmp_path):
    code, printed, errors = finish(start("demo"))
    report = json.loads((tmp_path / "out/demo/report.json").read_text())
    assert (code, errors) == (0, "")
    assert "synthetic robot minus twin" in printed
    assert "out/demo/report.html" in printed
    assert report["evidence"]["synthetic"]
    assert report["duration_s"] == pytest.approx(10, abs=0.01)
    assert 1e-4 < report["gripper"]["gap"]["rmse"] < 2e-3
    assert report["wrench"]["force"]["rmse"] < 1
    assert 0.01 < report["pooled"]["current"]["rmse"] < 0.5


def test_a_physical_log_played_live_gives_the_offline_rmse(start, recordings, tmp_path):
    path = recordings / "ur5-ntnu/path_a.csv"
    assert finish(start("demo", path, "--profile", "ur5"))[::2] == (0, "")
    live = json.loads((tmp_path / "out/demo/report.json").read_text())
    offline = score(read_recording(path), load_profile("ur5")).data
    assert_same_numbers(live, offline)
    assert live["baselines"]["on_board"]["pooled"]["current"] == pytest.approx(
        offline["baselines"]["on_board"]["pooled"]["current"]
    )
    assert not live["evidence"]["synthetic"]


def test_a_shadow_that_diverges_is_never_scored(start, node, log, tmp_path):
    (tmp_path / "p.yaml").write_text("extends: ur5e\nmount: {gravity_base_m_s2: [0, 0, -9810]}")
    listeners = start("shadow", "--profile", "p.yaml"), start("monitor", "--robot", "/replay")
    start("play", log, "--listeners", 2, "--wait", PATIENCE_S)
    for code, _, errors in map(finish, listeners):
        assert (code, len(errors.splitlines())) == (2, 1)
        assert "diverged" in errors
    assert not (tmp_path / "out").exists()


def test_a_monitor_that_heard_nothing_writes_nothing(start, tmp_path):
    code, _, errors = finish(start("monitor", "--duration", 0.2))
    assert (code, "heard nothing" in errors) == (2, True)
    assert not (tmp_path / "out").exists()


def test_two_robots_are_not_guessed_between(start, node):
    for name in ("/joint_targets", "/replay/joint_targets"):
        node.create_publisher(JointTrajectory, name, 1)
    code, _, errors = finish(start("shadow"))
    assert (code, "--robot" in errors) == (2, True)


@pytest.mark.parametrize("namespace", ["/cell", "/twin"])
def test_a_best_effort_volatile_publisher_is_heard(node, namespace):
    name = graph.JOINT_STATES.under(namespace)
    publisher = node.create_publisher(JointState, name, qos_profile_sensor_data)
    inbox = Inbox(node, namespace, [graph.JOINT_STATES], Decoder(namespace))
    state = JointState(name=JOINTS[::-1], position=np.arange(6.0).tolist())
    deadline_s = time.monotonic() + PATIENCE_S
    while Signal.POSITION not in (heard := inbox.take()) and time.monotonic() < deadline_s:
        state.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(state)
        time.sleep(0.02)
    assert heard[Signal.POSITION].values[0].tolist() == [5, 4, 3, 2, 1, 0]


def test_the_shadow_follows_a_forward_controllers_commands(start, node, ur5e):
    twin, home = [], list(ur5e.arm.home_rad)
    node.create_subscription(JointState, "/twin/joint_states", twin.append, 1000)
    states = node.create_publisher(JointState, "/joint_states", 10)
    commands = node.create_publisher(Float64MultiArray, "/forward_position_controller/commands", 10)

    def report():
        state = JointState(name=JOINTS, position=home)
        state.header.stamp = node.get_clock().now().to_msg()
        states.publish(state)

    node.create_timer(0.008, report)
    start("shadow")
    spin_until(node, lambda: commands.get_subscription_count() and states.get_subscription_count())
    while not twin:
        commands.publish(Float64MultiArray(data=np.add(home, 0.1).tolist()))
        sent_s = time.monotonic()
        spin_until(node, lambda sent_s=sent_s: twin or time.monotonic() > sent_s + 1)
    spin_until(node, lambda: len(twin) > 400)
    assert twin[0].position[:6] == pytest.approx(home, abs=1e-6)
    assert twin[-1].position[:6] == pytest.approx(np.add(home, 0.1), abs=1e-4)
