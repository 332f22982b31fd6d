"""Real rclpy and separate processes, on a graph that conftest.py keeps to this run."""

import json
import signal
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rtde_server import RtdeServer
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from dvidia_core.errors import DamagedDataError
from dvidia_fidelity import score
from dvidia_hw import JOINTS, Channel, InputError, Signal, Trace, read_recording, write_recording
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.streams import Inbox
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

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
        return topics - {"/rosout", "/parameter_events", "/tf"}  # The last needs tf2_msgs.

    spin_until(node, lambda: published() >= expected)
    assert published() == expected


def finish(process):
    printed, errors = process.communicate(timeout=PATIENCE_S)
    return process.returncode, printed, errors


def assert_same_numbers(live, offline):
    for name, block in offline["pooled"].items():
        assert live["pooled"][name]["count"] == block["count"]
        assert live["pooled"][name]["rmse"] == pytest.approx(block["rmse"], rel=0.01)


GUARDS = """guards:
  fast: {kind: joint_speed, max_rad_s: 0.7, hysteresis: 0.1, debounce_s: 0.02}
  far: {kind: joint_position, range_rad: {elbow_joint: [1.4, 2]}}
  behind: {kind: tracking, max_rad: 8e-4, release_s: 0.1}
  stopped: {kind: safety_mode}
"""
FIDELITY = ("joint_residuals", "tcp_residual", "gap_residual", "wrench_residual", "guard_events")
FIDELITY += ("clock_offset", "lag", "base_offset", "tool_offset")


def call(node, kind, name, **fields):
    client = node.create_client(kind, name)
    spin_until(node, client.service_is_ready)
    while True:  # A reply is lost if the server has not yet discovered us in turn.
        asked, asked_s = client.call_async(kind.Request(**fields)), time.monotonic()
        spin_until(node, lambda: asked.done() or time.monotonic() > asked_s + 2)  # noqa: B023
        if asked.done():
            return asked.result()


def test_a_live_run_and_the_bag_recorded_from_it_agree(start, node, robot, tmp_path):
    stop = Channel(np.array([0.0, 1.0, 1.15]), np.array([[1.0], [3.0], [1.0]]))
    write_recording(
        replace(robot, channels={**robot.channels, Signal.SAFETY_MODE: stop}), tmp_path / "log.mcap"
    )
    (tmp_path / "guards.yaml").write_text(GUARDS)
    residuals, events, diagnostics = [], [], []
    node.create_subscription(JointState, "/fidelity/joint_residuals", residuals.append, 1000)
    node.create_subscription(DiagnosticArray, "/fidelity/guard_events", events.append, 1000)
    node.create_subscription(DiagnosticArray, "/diagnostics", diagnostics.append, 100)
    shadow = start("shadow", "--profile", "ur5e")
    monitor = start("monitor", "--out", "live", "--guards", "guards.yaml")
    record, killed = (start("record", "--out", f"{n}.mcap", "--source-group", "g1") for n in "ab")

    measured = {"joint_states", "tcp_pose_broadcaster/pose", "provenance", "robot_status"}
    measured.add("force_torque_sensor_broadcaster/wrench")
    assert_publishes(node, "dvidia_shadow", {f"/twin/{t}" for t in {*measured, "qpos", "contacts"}})
    assert_publishes(
        node, "dvidia_monitor", {"/diagnostics", *(f"/fidelity/{t}" for t in FIDELITY)}
    )
    assert_publishes(node, "dvidia_record", set())
    # It waits for a fifth listener, so that it cannot be gone before it has been seen.
    play = start("play", "log.mcap", "--listeners", 5, "--wait", PATIENCE_S)
    assert_publishes(node, "dvidia_play", {f"/replay/{t}" for t in {*measured, "joint_targets"}})

    names = call(node, ListParameters, "dvidia_monitor/list_parameters").result.names
    ours = [
        name for name in names if name not in ("use_sim_time", "start_type_description_service")
    ]
    described = call(node, DescribeParameters, "dvidia_monitor/describe_parameters", names=ours)
    assert len(ours) >= 10
    assert all(descriptor.description for descriptor in described.descriptors)
    changes = [Parameter("current_a", value=value).to_parameter_msg() for value in (1e-4, -1.0)]
    results = call(node, SetParameters, "dvidia_monitor/set_parameters", parameters=changes).results
    assert [result.successful for result in results] == [True, False]
    node.create_subscription(JointState, "/replay/joint_states", lambda _: None, 1)

    spin_until(
        node, lambda: residuals and diagnostics and diagnostics[-1].status[0].level == b"\x03"
    )
    assert finish(play)[::2] == (0, "")
    stamps_s = robot[Signal.POSITION].time_s

    def sidecar_of(name):
        return json.loads((tmp_path / f"{name}.sidecar.json").read_text())

    spin_until(node, lambda: sidecar_of("b")["stream"]["samples"] == len(stamps_s))
    spin_until(node, lambda: len(residuals) == np.sum((stamps_s < 1) | (stamps_s >= 1.15)))
    killed.kill()
    for process in (shadow, monitor, record):
        process.send_signal(signal.SIGINT)
    ended = [finish(process) for process in (shadow, monitor, record)]
    assert [(code, errors) for code, _, errors in ended] == [(0, "")] * 3
    assert "re-seeded from the robot, after safety mode PROTECTIVE_STOP" in ended[0][1]

    assert residuals[0].name == list(JOINTS)
    assert any(array.status[1].level == b"\x02" for array in diagnostics)  # by the new threshold
    assert diagnostics[-1].status[2].hardware_id == "synthetic robot"
    assert [sidecar_of(name)["complete"] for name in "ab"] == [True, False]
    assert sidecar_of("a")["topics"]["/replay/joint_states"] == {
        "messages": len(stamps_s),
        "lost": 0,
    }
    live = json.loads((tmp_path / "live/report.json").read_text())
    effort_a = np.sqrt(np.mean(np.square([message.effort for message in residuals])))
    assert (live["evidence"]["profile"], live["pooled"]["current"]["rmse"]) == (
        "ur5e",
        pytest.approx(effort_a),
    )
    for name in "ab":
        bag = read_recording(tmp_path / f"{name}.mcap")
        offline = score(bag, load_profile("ur5e"), guards=tmp_path / "guards.yaml").data
        assert (offline["evidence"]["source_group"], offline["evidence"]["synthetic"]) == (
            "g1",
            True,
        )
        assert_same_numbers(live, offline)
        assert live["reseeds"] == offline["reseeds"]
        rows = offline["guards"]["activations"]
        assert {row["outcome"] for row in rows} == {"matched", "missed", "uncompared"}
        assert activations_of(live["guards"]["activations"]) == activations_of(rows)
        assert [row["outcome"] for row in live["guards"]["activations"]] == [
            row["outcome"] for row in rows
        ]
        spin_until(node, lambda rows=rows: len(activations_in(events)) >= len(activations_of(rows)))
        assert activations_in(events) == activations_of(rows)


def activations_in(events):
    stamped = (
        (Time.from_msg(event.header.stamp).nanoseconds / 1e9, event.status[0]) for event in events
    )
    found = sorted((s.hardware_id, s.name, t) for t, s in stamped if s.level == b"\x01")
    return [(side, name, pytest.approx(t, abs=1e-6)) for side, name, t in found]


def activations_of(rows):
    sides = (("robot", "real"), ("twin", "sim"))
    return sorted(
        (name, row["guard"], row[key]["time_s"]) for row in rows for name, key in sides if row[key]
    )


def test_the_demo_measures_a_synthetic_robot_before_and_after_a_fit(start, tmp_path):
    code, printed, errors = finish(start("demo"))
    report = json.loads((tmp_path / "out/demo/report.json").read_text())
    assert (code, errors) == (0, "")
    assert "synthetic robot minus twin" in printed
    assert "out/demo/report.html" in printed
    assert report["evidence"]["synthetic"]
    assert report["duration_s"] == pytest.approx(10, abs=0.01)
    assert 1e-4 < report["gripper"]["gap"]["rmse"] < 2e-3
    assert report["wrench"]["force"]["rmse"] < 1
    assert report["evidence"]["relation"] == "new"
    before = json.loads((tmp_path / "out/demo/before/report.json").read_text())
    assert 0.01 < before["pooled"]["current"]["rmse"] < 0.5
    assert [cause["code"] for cause in before["verdict"]["causes"]] == ["friction", "delay"]
    position = report["verdict"]["errors"][0]
    assert position["rmse"] < position["baseline_rmse"]
    assert report["pooled"]["current"]["rmse"] < 0.1 * before["pooled"]["current"]["rmse"]
    assert "The twin is closer than before" in printed
    assert printed.startswith("The dashboard is at http://127.0.0.1:")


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
    inbox = Inbox(Listener(node, namespace, [graph.JOINT_STATES]), Decoder(namespace))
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


def test_rtde_is_only_read_and_goes_out_with_the_grippers_signals(start, node, robot):
    inbox = Inbox(
        Listener(node, graph.RTDE, [*graph.MEASURED, graph.STATUS], commands=True), Decoder("")
    )
    states = node.create_publisher(JointState, "/joint_states", 10)
    requests = node.create_publisher(JointState, "/gripper_requests", 10)
    with RtdeServer(robot) as server:
        process, chunks = start("rtde", server.host), [Trace("", {})]

        def heard_enough():
            for publisher, position in ((states, 0.25), (requests, 0.5)):
                message = JointState(name=[KNUCKLE], position=[position])
                message.header.stamp = node.get_clock().now().to_msg()
                publisher.publish(message)
            chunks[0] = Trace.join([chunks[0], inbox.take()])
            wanted = (
                Signal.TARGET_POSITION,
                Signal.RTDE_WRENCH,
                Signal.GRIPPER_POSITION,
                Signal.GRIPPER_REQUEST,
            )
            return (
                all(len(chunks[0].channels.get(s, ())) > 50 for s in wanted)
                and Signal.TEMPERATURE in chunks[0]
            )

        spin_until(node, heard_enough)
        process.send_signal(signal.SIGINT)
        assert finish(process)[::2] == (0, "")
    assert server.requests <= {*b"VvOSP"}  # versions, outputs, start and pause: no inputs, no data
    heard = chunks[0]
    for each in (Signal.POSITION, Signal.CURRENT, Signal.TARGET_POSITION, Signal.RTDE_WRENCH):
        assert {*map(tuple, heard[each].values)} <= {*map(tuple, robot[each].values)}
    periods = np.diff(heard[Signal.POSITION].time_s) / 0.008
    assert abs(periods - periods.round()).max() < 1e-3
    assert heard[Signal.TEMPERATURE].values[0].tolist() == [31, 32, 33, 34, 35, 36]
    assert [heard[s].values[-1, 0] for s in (Signal.GRIPPER_POSITION, Signal.GRIPPER_REQUEST)] == [
        0.25,
        0.5,
    ]
    assert (heard[Signal.DIGITAL_INPUTS].values[0, 0], Signal.FREEDRIVE in heard) == (5, False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("record", "--out", "a.bag"), "end it in .mcap"),
        (("record", "--out", "taken.mcap"), "exists already"),
        (("record", "--out", "a.mcap", "--source-group", "a b"), "source group"),
        (("monitor", "--robot", "a", "--twin", "/a/"), "both sides"),
        (("monitor", "--guards", "taken.mcap"), "taken.mcap"),
        (("rtde", "127.0.0.99"), "does not answer over RTDE"),
    ],
)
def test_bad_arguments_lose_nothing(dvidia, tmp_path, words, cause):
    (tmp_path / "taken.mcap").write_text("mine")
    code, _, errors = dvidia(*words)
    assert (code, cause in errors) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


# It is busy from SIGUSR1 until SIGUSR2. SIGSTOP would stop the middleware's threads as well, and
# then the other processes may wait for it, and lose nothing.
PAUSABLE = """from signal import *
pthread_sigmask(SIG_BLOCK, [SIGUSR2])
signal(SIGUSR1, lambda *_: sigwait([SIGUSR2]))
import dvidia_cli.__main__"""


@pytest.mark.parametrize(("paused", "heard"), [("shadow", "/replay"), ("monitor", "/twin")])
def test_loss_in_a_busy_node_is_counted_and_not_charged(start, node, ur5e, tmp_path, paused, heard):
    home = np.array(ur5e.arm.home_rad)
    tour = point_to_point([home, home + 0.3] * 6, move_s=1.2, rest_s=0.1, period_s=0.002)
    # The robot differs by some 5 µrad. A re-seed in motion leaves about 1 µrad of its own.
    robot = replay(tour, load_profile("ur5e", payload={"mass_kg": 0.5}, servo={"delay_s": 5.2e-4}))
    write_recording(robot, tmp_path / "log.mcap")
    residuals, states = [], []
    node.create_subscription(JointState, "/fidelity/joint_residuals", residuals.append, 10)
    nodes = {
        "shadow": start("shadow", "--profile", "ur5e", program=("-c", PAUSABLE)),
        "monitor": start("monitor", program=("-c", PAUSABLE)),
    }
    play = start("play", "log.mcap", "--listeners", 2, "--wait", PATIENCE_S)
    spin_until(node, lambda: len(residuals) > 10)
    nodes[paused].send_signal(signal.SIGUSR1)
    node.create_subscription(JointState, f"{heard}/joint_states", states.append, 1)
    # Its queues hold four seconds.
    spin_until(
        node, lambda: states and states[-1].header.stamp.sec > states[0].header.stamp.sec + 6
    )
    nodes[paused].send_signal(signal.SIGUSR2)
    assert finish(play)[0] == 0
    while residuals:  # until the backlog is through
        residuals.clear()
        deadline_s = time.monotonic() + 2
        spin_until(node, lambda: time.monotonic() > deadline_s)  # noqa: B023
    for process in nodes.values():
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == 0

    live = json.loads((tmp_path / "out/monitor/report.json").read_text())
    truth_rad = score(robot, ur5e).data["pooled"]["position"]["rmse"]
    assert live["pooled"]["position"]["rmse"] < 2 * truth_rad
    assert live["streams"]["sim"]["lost"] > 1000
    codes = [warning["code"] for warning in live["warnings"]]
    if paused == "shadow":
        assert "shadow_lost" in codes
        assert "lost messages" in [reseed["cause"] for reseed in live["reseeds"]]
    else:
        assert "twin_lost" in codes


def test_two_publishers_are_named_by_their_nodes(node):
    name, other = (
        graph.JOINT_STATES.under("/cell"),
        rclpy.create_node("rival", context=node.context),
    )
    publishers = [each.create_publisher(JointState, name, 10) for each in (node, other)]
    inbox = Inbox(Listener(node, "/cell", [graph.JOINT_STATES]), Decoder("/cell"))

    def listen():
        for _ in range(1000):
            for angle_rad, publisher in enumerate(publishers, start=1):
                state = JointState(name=JOINTS, position=[float(angle_rad)] * 6)
                state.header.stamp = node.get_clock().now().to_msg()
                publisher.publish(state)
                time.sleep(0.01)
            inbox.take()

    with pytest.raises(InputError, match=r"two publishers.*from /onlooker and /rival"):
        listen()
    other.destroy_node()


def test_a_loss_is_still_counted_after_a_take_that_failed():
    batches = [[("/commands", graph.CONTROLLER_STATE, [(b"", 0)])], []]
    listener = SimpleNamespace(is_polled=False, lost={"/commands": 3}, take=lambda: batches.pop(0))
    inbox = Inbox(listener, Decoder("/"))
    with pytest.raises(DamagedDataError):
        inbox.take()
    assert inbox.take(last=True).flaws["lost_commands"] == 3


@pytest.mark.usefixtures("two_arm_cell")
def test_two_shadows_and_two_monitors_share_a_graph(start, node, dvidia, tmp_path):
    arms = {"left": ("--tf-prefix", "l_"), "right": ("--tf-prefix", "r_")}
    shadows = [start("shadow", "--world", "cell.yaml", *arm) for arm in arms.values()]
    monitors = [start("monitor", "--world", "cell.yaml", *arm) for arm in arms.values()]
    twin = ("joint_states", "tcp_pose_broadcaster/pose", "provenance", "robot_status")
    twin += ("force_torque_sensor_broadcaster/wrench", "qpos", "contacts")
    for name in arms:
        assert_publishes(node, f"dvidia_shadow_{name}", {f"/twin/{name}/{t}" for t in twin})
        own = {f"/fidelity/{name}/{topic}" for topic in FIDELITY}
        assert_publishes(node, f"dvidia_monitor_{name}", {"/diagnostics", *own})

    play = start("play", "cell.mcap", "--listeners", 4, "--wait", PATIENCE_S)
    assert finish(play)[::2] == (0, "")
    for process in (*shadows, *monitors):
        process.send_signal(signal.SIGINT)
        assert finish(process)[::2] == (0, "")
    for name, arm in arms.items():
        dvidia("score", "cell.mcap", "--world", "cell.yaml", *arm, "--out", name)
        live_a, offline_a = (
            json.loads((folder / name / "report.json").read_text())["pooled"]["current"]["rmse"]
            for folder in (tmp_path / "out/monitor", tmp_path)
        )
        assert live_a == pytest.approx(offline_a, rel=0.01, abs=1e-3)
