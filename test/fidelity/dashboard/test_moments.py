"""What the dashboard shows, against the reports and against closed forms. No browser is needed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from image_bags import bag_with_images, image_message

from dvidia_core.guards.loader import load_guards
from dvidia_core.traces.targets import TARGETS
from dvidia_fidelity import score
from dvidia_fidelity.dashboard import statuses
from dvidia_fidelity.dashboard.live import LiveView
from dvidia_fidelity.dashboard.moments import MOMENT_S, RESIDUAL_CURVES, curves_of
from dvidia_fidelity.dashboard.page import macros
from dvidia_fidelity.dashboard.recorded_cameras import read_cameras
from dvidia_fidelity.dashboard.recordings import replay_recording
from dvidia_fidelity.dashboard.timeline import moment_at, worst_moments
from dvidia_fidelity.monitor import messages
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_hw import Channel, InputError, Signal, Trace, read_recording
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.instance import Instance
from dvidia_sim import Mode, Twin, World, load_profile, replay
from dvidia_sim.model.contacts import contacts_of
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.viewer.posing import twin_addresses
from dvidia_skills.sweeps.planner import planned_again
from dvidia_skills.sweeps.playback import replay_trial

POSITION = RESIDUAL_CURVES[Signal.POSITION]


def played(recording, profile, guards=None, **options):
    loaded = load_guards(guards, profile.arm)
    return replay_recording([recording], Twin(profile), loaded, Thresholds(), **options)


def with_error(recording, joint, start_s, end_s, size_rad):
    states = recording[Signal.POSITION]
    values = states.values.copy()
    values[(start_s <= states.time_s) & (states.time_s < end_s), joint] += size_rad
    channels = {**recording.channels, Signal.POSITION: replace(states, values=values)}
    return replace(recording, channels=channels)


def test_a_recording_has_the_peaks_and_guard_events_of_its_report(robot, ur5e, tmp_path):
    guards = tmp_path / "guards.yaml"
    guards.write_text("guards:\n  fast: {kind: joint_speed, max_rad_s: 0.7}")
    playback, report = played(robot, ur5e, guards), score(robot, ur5e, guards=guards).data
    for signal in (Signal.POSITION, Signal.CURRENT):
        peaks = [m.peaks.get(RESIDUAL_CURVES[signal], np.zeros(6)) for m in playback.moments]
        expected = [joint[signal]["max_abs"] for joint in report["joints"].values()]
        assert np.max(peaks, axis=0) == pytest.approx(expected, rel=1e-9)
    assert report["guards"]["matched"] == 2
    for side in ("robot", "twin"):
        assert ["is active" in e.text for e in playback.events if e.side == side] == [
            True,
            False,
        ] * 2
    assert all(moment.is_synthetic for moment in playback.moments)


def test_the_worst_moment_is_where_a_single_sample_was_spoilt(robot, ur5e):
    playback = played(with_error(robot, 2, 1.199, 1.201, 0.002), ur5e)
    worst = next(worst_moments(playback))
    assert 1.2 <= worst.time_s < 1.2 + 2 * MOMENT_S
    assert float(worst.text.split()[1]) == pytest.approx(2, abs=0.02)
    assert worst.text.endswith("mrad")


def test_a_constant_error_fills_its_gauge_and_moves_the_ghost(commands, ur5e):
    last = played(with_error(replay(commands, ur5e), 4, 0.01, 9, 0.008), ur5e).moments[-1]
    gauge = statuses.gauges(last.statuses)["wrist_2_joint"]["position"]
    assert (gauge.rms, gauge.threshold) == pytest.approx((0.008, 0.005), rel=0.01)
    assert gauge.threshold_text == "5.000 mrad"
    assert gauge._replace(rms=1e-9).rms_text == "< 0.001 mrad"
    assert statuses.faults(last.statuses)[0].name == "wrist_2_joint residuals"
    assert last.real.residual_rad == pytest.approx(0.008 * np.eye(6)[4], abs=1e-6)


def test_the_lag_and_a_longer_tool_are_known_from_the_first_moment(commands, ur5e):
    late = {"delay_s": ur5e.servo.delay_s[0] + 0.004}
    longer = load_profile("ur5e", servo=late, tool={"tcp_xyz_m": [0, 0, 0.02]})
    found = dict(statuses.offsets(played(replay(commands, longer), ur5e).moments[0].statuses))
    assert float(found["Lag"].removesuffix(" ms")) == pytest.approx(4, abs=0.1)
    assert float(found["Tool offset"].partition(" mm")[0]) == pytest.approx(20, abs=1)


def test_while_the_robot_is_stopped_nothing_is_compared(ur5e):
    home = np.array(ur5e.arm.home_rad)
    run = replay(point_to_point([home, home + 0.1], move_s=1, rest_s=3, period_s=0.008), ur5e)
    stop = Channel(np.array([0.0, 1.0]), np.array([[1.0], [3.0]]))
    moments = played(
        replace(run, channels={**run.channels, Signal.SAFETY_MODE: stop}), ur5e
    ).moments
    assert moments[10].stale is None
    assert "paused by" in moments[-1].stale
    assert moments[-1].real.residual_rad is None


def test_the_figures_before_a_gap_do_not_come_from_beyond_it(commands, ur5e):
    run = with_error(replay(commands, ur5e), 0, 0.01, 1.3, 0.008)
    later = run.where(1.3).channels.items()
    later = replace(run, channels={s: replace(c, time_s=c.time_s + 8) for s, c in later})
    moments = played(Trace.join([run.where(end_s=1.3), later]), ur5e).moments
    before, inside = moment_at(moments, 1.3), moment_at(moments, 5.0)
    gauge = statuses.gauges(before.statuses)["shoulder_pan_joint"]["position"]
    assert gauge.rms == pytest.approx(0.008, rel=0.02)
    assert before.stale is None
    assert (inside.time_s, inside.real.residual_rad) == (5.0, None)
    assert "no joint states here" in inside.stale


def test_the_worst_finding_comes_first_even_of_a_joint_that_is_named_tool(tmp_path):
    rod = '<body pos="0 0 .2"><joint name="{}" axis="0 0 1" range="-90 90"/><geom size=".05"/>'
    rods = rod.format("pan") + rod.format("tool") + "</body></body>"
    arm = f"<mujoco><worldbody>{rods}</worldbody></mujoco>"
    (tmp_path / "arm.xml").write_text(arm)
    profile = load_profile(tmp_path / "arm.xml")
    move = point_to_point([[0, 0], [0.2, 0.2]], move_s=1, rest_s=0.1, period_s=0.008)
    run = replay(replace(move, joint_names=("pan", "tool")), profile)
    run = with_error(with_error(run, 0, 0.01, 9, 0.006), 1, 0.01, 9, 0.009)
    faults = statuses.faults(played(run, profile).moments[-1].statuses)
    assert [fault.name for fault in faults[:2]] == ["joint tool residuals", "pan residuals"]


def test_a_followed_recording_shows_no_residual_of_motion(robot, ur5e):
    playback = played(robot.without(*TARGETS), ur5e, follow_measured=True)
    names = [curve.gauge_name for curve in curves_of(playback.moments)]
    assert names == ["current", "force"]
    assert [*statuses.gauges(playback.moments[-1].statuses)["elbow_joint"]] == ["current"]


def camera_of(bag, profile):
    (camera,) = read_cameras(bag)
    camera.synchronise(played(read_recording(bag), profile))
    return camera


def number_at(camera, time_s):
    return round(camera.picture_at(time_s)[0][..., 0].mean() / 10)


@pytest.mark.parametrize(("encoding", "is_compressed"), [("bgr8", True), ("png", False)])
def test_a_moment_has_the_picture_of_its_time(robot, ur5e, tmp_path, encoding, is_compressed):
    stamps_s = 0.53 + 0.1 * np.arange(10)
    bag = bag_with_images(tmp_path / "bag", robot, encoding, stamps_s, is_compressed=is_compressed)
    camera = camera_of(bag, ur5e)
    assert [number_at(camera, time_s) for time_s in (0.55, 0.7, 0.85, 1.6)] == [0, 0, 2, 8]
    assert camera.picture_at(0.55)[1] == "/image"
    assert camera.picture_at(0.03) == (None, "/image begins 0.5 s later.")
    assert camera.picture_at(9.33) == (None, "/image has had no picture for 8.0 s.")
    with pytest.raises(InputError, match="did you mean /image"):
        read_cameras(bag, ["/imag"])


def test_pictures_with_no_stamps_are_placed_by_their_arrival(robot, ur5e, tmp_path):
    messages = [(0.5 * n, wire.serialize(image_message(n, 0.0, "bgr8"))) for n in range(4)]
    camera = camera_of(bag_with_images(tmp_path / "bag", robot, messages=messages), ur5e)
    assert [number_at(camera, time_s) for time_s in (0.1, 0.9, 1.1)] == [0, 1, 2]
    assert "by arrival times" in camera.picture_at(0.1)[1]


def test_an_image_that_cannot_be_read_gives_way_to_the_next(robot, ur5e, tmp_path):
    good, nothing = image_message(7, 100.05, "bgr8"), np.empty(0, np.uint8)
    bad = [replace(good, data=nothing), replace(good, width=0, height=0, data=nothing)]
    raws = [wire.serialize(good)[:40], *map(wire.serialize, bad), wire.serialize(good)]
    bag = bag_with_images(tmp_path / "bag", robot, messages=[(0.05, raw) for raw in raws])
    assert number_at(camera := camera_of(bag, ur5e), 0.1) == 7
    assert camera.flaw == "/image has a damaged message."


@pytest.mark.parametrize(
    ("encoding", "cause"), [("16UC1", "has the encoding 16UC1"), ("depth png", "has depth images")]
)
def test_a_topic_that_is_not_drawn_says_why(robot, ur5e, tmp_path, encoding, cause):
    camera = camera_of(bag_with_images(tmp_path / "bag", robot, encoding), ur5e)
    colour, caption = camera.picture_at(0.5)
    assert colour is None
    assert cause in caption


def test_contacts_carry_a_resting_parts_weight(tmp_path):
    (scene := tmp_path / "scene.xml").write_text(
        """<mujoco><worldbody><geom type="box" size=".1 .1 .01" pos="1.5 0 -.01"/>
        <body pos="1.5 0 .02"><freejoint/><geom type="box" size=".02 .02 .02" mass=".3"/></body>
        </worldbody></mujoco>"""
    )
    twin = Twin("ur5e", scene)
    twin.step(np.tile(twin.profile.arm.home_rad, (500, 1)), Mode.SETPOINT)
    contacts = contacts_of(twin.data)
    assert abs(contacts[:, 3:].sum(axis=0)) == pytest.approx([0, 0, 0.3 * 9.81], abs=0.01)
    assert contacts[:, :3].mean(axis=0) == pytest.approx([1.5, 0, 0], abs=1e-3)


def test_a_twins_pose_goes_to_its_own_robot_and_the_scene():
    far = load_profile("ur5e_2f85", mount={"xyz_m": [0, 2, 0]})
    world = World({"left": "ur5e", "right": far}, "press_fit")
    addresses, twin = twin_addresses(world.robots["right"]), Twin(far, "press_fit")
    assert world.data.qpos[addresses] == pytest.approx(twin.data.qpos, abs=1e-6)
    assert addresses[0] == world.robots["right"].qpos.start


def test_a_trial_has_the_peaks_and_guards_that_its_file_states(dvidia, tmp_path):
    assert dvidia("sweep", "careless", "--trials", 2, "--out", "sweep")[0] == 0
    stored = json.loads((path := tmp_path / "sweep/trials/00000.json").read_text())
    playback = replay_trial(*planned_again(path, {}))
    peaks = {
        c.title: max(m.peaks[c][0] for m in playback.moments) for c in playback.moments[0].peaks
    }
    assert peaks["twin's wrist force"] == stored["force_n"]
    assert peaks["twin's joint speed"] == stored["joint_speed_rad_s"]
    active = [event.text.split()[0] for event in playback.events if "is active" in event.text]
    assert [*dict.fromkeys(active)] == stored["guards"]
    (fault,) = statuses.faults(playback.moments[0].statuses)
    assert "a guard would have stopped it (hard_push)" in fault.message
    last = playback.moments[-1]
    assert fault.message in macros().banner(playback.title, [], last, [fault], is_live=False)
    assert fault.message in macros().status(last.statuses, [fault], [], [], [], is_stale=False)
    guards = [each.text for each in worst_moments(playback) if each.text.endswith("is active")]
    assert guards[0] == "twin: hard_push is active"
    assert "trials/00000.json" in dvidia("dashboard", "sweep")[2]


def test_a_trial_plots_the_speed_of_a_slide_apart_from_that_of_the_hinges(dvidia, tmp_path):
    profile = Path(__file__).parents[2] / "cells/lift_arm.yaml"
    (tmp_path / "lift.py").write_text(f"""from dvidia_sim import Task
class Lift(Task):
    profile, scene, action, duration_s, rate_hz = {str(profile)!r}, "empty.xml", "joint", 1.0, 50
    def is_success(self, state):
        return False
    def teacher(self):
        return lambda seen: [rate * seen["time_s"].item() for rate in (0.1, -0.4, 0, 0, 0)]
""")
    (tmp_path / "empty.xml").write_text("<mujoco/>")
    code, *said = dvidia("sweep", "teacher", "--task", "lift.py", "--trials", 2, "--out", "sweep")
    assert code == 0, said
    playback = replay_trial(*planned_again(tmp_path / "sweep/trials/00000.json", {}))
    midway = moment_at(playback.moments, 0.7).peaks
    speeds = {curve.unit: peak[0] for curve, peak in midway.items() if "speed" in curve.title}
    assert speeds == pytest.approx({"m/s": 0.1, "rad/s": 0.4}, rel=0.2)


def test_a_live_view_names_whichever_source_is_silent(robot, ur5e):
    view, nothing = LiveView(Twin(ur5e), Instance("left")), Trace("", {})
    found = [*played(robot, ur5e).moments[-1].statuses.values()]

    def status_of(name):
        topic, raw = messages.diagnostics(found, True, 0.0, Instance(name))
        return {topic: [wire.deserialize(raw, topic.type)]}

    state = wire.joint_state(0.0, ur5e.arm.joint_names, -1e-3 * np.ones(6), None, None)
    paired = {messages.JOINT_RESIDUALS: [state]}
    assert "The robot has published no joint states yet" in view.add(0.0, nothing, {}).stale
    assert "No monitor" in view.add(1.0, robot, status_of("right")).stale
    assert "paired no samples yet" in view.add(2.0, robot, status_of("left")).stale
    fresh = view.add(3.0, robot, status_of("left") | paired)
    assert (fresh.stale, fresh.is_synthetic) == (None, True)
    assert fresh.peaks[POSITION] == pytest.approx([1e-3] * 6)
    assert statuses.gauges(fresh.statuses) == statuses.gauges({d.name: d for d in found})
    late = view.add(8.0, robot, status_of("left"))
    assert "paired no samples for 5 s" in late.stale
    assert late.real.residual_rad is None
    assert [moment.time_s for moment in view.recent] == [0, 1, 2, 3, 8]

    view.add(
        12.5, robot, {graph.QPOS: [wire.deserialize(wire.floats(np.ones(99)), graph.QPOS.type)]}
    )
    assert "--scene" in view.notes[0]
    assert view.recent[0].time_s == 3
    view.compare_with_shadow({"profile": ur5e.model_dump(mode="json"), "has_scene": False})
    assert view.notes == []
    view.compare_with_shadow({"profile": load_profile("ur10e").model_dump(), "has_scene": True})
    assert len(view.notes) == 2
