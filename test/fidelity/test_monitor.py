"""The monitor's work, without ROS."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from dvidia_core import poses
from dvidia_core.guards.loader import load_guards
from dvidia_core.io.spool import Spool
from dvidia_core.traces.trace import Notice
from dvidia_fidelity import score
from dvidia_fidelity.monitor import messages
from dvidia_fidelity.monitor.diagnostics import diagnose
from dvidia_fidelity.monitor.estimators import RecentEstimates
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_fidelity.monitor.thresholds import Thresholds, load_thresholds
from dvidia_fidelity.monitor.trends import Trend
from dvidia_hw import Channel, InputError, Signal, Trace
from dvidia_hw.ros import wire
from dvidia_hw.ros.instance import Instance
from dvidia_sim.playback.stand_in import point_to_point

EPOCH_S = 1.8e9
BASE, TOOL = poses.from_rpy([0.01, 0, 0], [0, 0, 0.02]), poses.from_rpy([0, 0, 0.1], [0, 0, 0])


@pytest.fixture
def monitor(ur5e, tmp_path):
    with (tmp_path / "spool").open("w+b") as file:
        yield Monitor(ur5e, load_guards(None, ur5e.arm), Spool(file), replayed=False)


@pytest.fixture(scope="module")
def sides(ur5e):
    """Synthetic. The first is 35 ms slower, its clock is 120 ms ahead, and its frames are off."""
    random = np.random.default_rng(0)
    waypoints = ur5e.arm.home_rad + random.uniform(-0.5, 0.5, (7, 6))
    tour = point_to_point(waypoints, 1.5, 0.5, 0.005)[Signal.TARGET_POSITION]
    time_s, q = tour.time_s, tour.values

    def side(offset_s, q, pose, force_n):
        values = {Signal.POSITION: q, Signal.TCP_POSE: pose, Signal.WRENCH: force_n + 0 * q}
        values |= {Signal.GRIPPER_POSITION: 0 * q[:, :1] + 0.01 * force_n, Signal.CURRENT: q}
        values[Signal.VELOCITY] = np.gradient(q, time_s, axis=0)
        arrival_s = EPOCH_S + time_s + 2e-4 + random.exponential(5e-4, len(q))
        stamps_s = EPOCH_S + time_s + offset_s
        return Trace(
            "side", {s: Channel(stamps_s, v, arrival_s=arrival_s) for s, v in values.items()}
        )

    late = np.vstack([q[:7], q[:-7]]) + random.normal(0, 2e-5, q.shape)
    seen = poses.compose(poses.compose(BASE, ur5e.base_T_tcp(late)), TOOL)
    return side(0.12, late, seen, 12.0), side(0.0, q, ur5e.base_T_tcp(q), 2.0)


def run(monitor, sides):
    """Returns what was published last, by topic."""
    window, published = RecentEstimates(monitor.spool, replayed=False), {}
    residuals = messages.Residuals(lambda _: True, lambda time_s: time_s)
    for i, (a, b) in enumerate(pairwise(range(0, 2501, 50))):
        chunks = [replace(s, channels={k: c[a:b] for k, c in s.channels.items()}) for s in sides]
        published |= residuals.of(monitor.pair(*chunks, 0.25 * i), monitor.comparison, "")
        monitor.accumulate(0.25 * i)
        if i in (20, 40):
            monitor.use(window.estimate(monitor.spool.size, monitor.profile))
    published |= messages.alignment(monitor.estimate, EPOCH_S, "", Instance())
    published |= [messages.transforms(monitor.estimate, EPOCH_S, "", Instance())]
    return {topic: wire.deserialize(raw, topic.type) for topic, raw in published.items()}


def test_two_namespaces_offset_lag_and_frames_come_out_live_as_in_the_report(monitor, sides):
    said = run(monitor, sides)
    assert said[messages.CLOCK_OFFSET].data == pytest.approx(0.120, abs=2e-4)
    assert said[messages.LAG].data == pytest.approx(0.035, abs=2e-4)
    assert said[messages.OFFSETS["base"]].pose.pose.position.x == pytest.approx(0.01, abs=1e-4)
    assert said[messages.OFFSETS["tool"]].pose.pose.position.z == pytest.approx(0.1, abs=1e-4)
    assert 0 < said[messages.OFFSETS["tool"]].pose.covariance[0] < 1e-8
    links = {t.child_frame_id: t.transform.translation for t in said[messages.graph.TF].transforms}
    assert (
        links["twin_base"].x,
        links["fidelity_base"].x,
        links["fidelity_tcp"].z,
    ) == pytest.approx((0, 0.01, -0.1), abs=1e-4)
    # The offsets are named, and stay in the residuals.
    assert said[messages.WRENCH_RESIDUAL].wrench.force.x == pytest.approx(10)
    assert said[messages.GAP_RESIDUAL].position[0] == pytest.approx(-0.0095, abs=5e-4)
    assert abs(said[messages.TCP_RESIDUAL].pose.position.z) > 0.05
    found = {d.name: d for d in diagnose(monitor, Thresholds(), 12.25)}
    assert "offset is 120 ms; the lag is 35 ms" in found["clock"].message
    assert "TCPs are 100 mm" in found["frames"].message

    data = monitor.report().data
    assert (data["mode"], data["clock"]["source"]) == ("namespaces", "arrivals")
    assert (data["clock"]["offset_s"], data["lag"]["lag_s"]) == pytest.approx(
        (0.120, 0.035), abs=2e-4
    )

    # PlotJuggler names a curve by its path in the message, and a JointState's by joint.
    by_name = {topic.under("/"): message for topic, message in said.items()}
    curves = ElementTree.parse(Path(__file__).parents[2] / "config/plotjuggler.xml").findall(
        ".//curve"
    )
    assert len(curves) == 36
    for curve in curves:
        _, space, topic, *path = curve.get("name").split("/")
        value = by_name[f"/{space}/{topic}"]
        if hasattr(value, "name"):
            value, path = getattr(value, path[1])[value.name.index(path[0])], []
        for part in path:
            value = getattr(value, part)
        assert np.isfinite(value)


def test_levels_follow_the_thresholds_and_go_stale(monitor, sides):
    run(monitor, sides)

    def level(now_s=12.25, **limits):
        given = Thresholds(tcp_m=1, gap_m=1, **limits)
        return next(d.level for d in diagnose(monitor, given, now_s) if d.name == "tool residuals")

    force_n = 10 * np.sqrt(3)
    levels = [level(force_n=share * force_n) for share in (1.01, 0.99, 0.33)]
    assert [*levels, level(15.0)] == [wire.OK, wire.WARN, wire.ERROR, wire.STALE]


@pytest.mark.parametrize("stretches", [30, 3000])
def test_a_slow_rise_is_told_from_scatter_in_bounded_memory(stretches):
    random, trend, alarms = np.random.default_rng(1), Trend(), 0
    for i in range(stretches):
        scale = np.array([1, 1 + i / stretches, 2 - i / stretches]) * random.lognormal(0, 0.08, 3)
        trend.add(10.0, scale * random.normal(0, 1, (500, 3)))
        alarms += trend.growth is not None and trend.growth[[0, 2]].max() > 1.3
    # The middles of the last and the first third.
    assert (alarms, trend.growth[1]) == (0, pytest.approx((1 + 5 / 6) / (1 + 1 / 6), rel=0.1))
    assert len(trend._means) < 64


def test_a_rise_below_every_threshold_is_a_warning(monitor):
    time_s = 0.1 * np.arange(105)
    for i in range(12):
        q = np.outer(np.sin(time_s), np.ones(6))
        sides = [
            {Signal.POSITION: Channel(10.5 * i + time_s, v)}
            for v in (q + 1e-5 * np.array([9, 9, 9 + i, 9, 9, 9]), q)
        ]
        monitor.pair(*(Trace("", side) for side in sides), 10.0 * i)
        monitor.accumulate(10.0 * i)
    warned = [d for d in diagnose(monitor, Thresholds(), 110.0) if d.level == wire.WARN]
    assert [(d.name, "slowly risen" in d.message) for d in warned] == [
        ("elbow_joint residuals", True)
    ]


def test_thresholds_are_read_bare_or_as_ros_parameters(tmp_path):
    path = tmp_path / "a.yaml"
    for text in ("position_rad: 1e-3", "/**:\n  ros__parameters: {position_rad: 0.001}"):
        path.write_text(text)
        assert load_thresholds(path) == Thresholds(position_rad=0.001)
    path.write_text("position: 1")
    with pytest.raises(InputError, match="did you mean position_rad"):
        load_thresholds(path)


@pytest.mark.parametrize("delay_s", [0.005, 0.04])
def test_a_trackers_latency_is_no_frame_offset_and_no_other_arm(sides, ur5e, delay_s):
    sim = sides[1].only(Signal.POSITION, Signal.TCP_POSE)
    late = replace(sim[Signal.TCP_POSE], time_s=sim[Signal.TCP_POSE].time_s + delay_s)
    frames = score(replace(sim, channels={**sim.channels, Signal.TCP_POSE: late}), ur5e, sim).data[
        "frames"
    ]
    assert [cause["code"] for cause in frames["causes"]] == ["pose_delay"]
    assert frames["pose_delay_s"] == pytest.approx(delay_s, abs=1e-4)
    assert np.abs(frames["base"]["xyz_m"]).max() < 1e-4


def test_a_warning_that_comes_with_no_samples_is_in_the_report(monitor, sides):
    warning = Notice("other_publisher", "A second node publishes joint states.")
    monitor.pair(Trace("side", {}, warnings=(warning,)), Trace("side", {}), 0.0)
    run(monitor, sides)
    assert warning.code in [each["code"] for each in monitor.report().data["warnings"]]
