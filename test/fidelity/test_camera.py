"""A camera's pose and timing, from synthetic poses of a marker."""

from dataclasses import replace

import numpy as np
import pytest

from dvidia_core import poses
from dvidia_core.kinematics import base_T_tool0
from dvidia_fidelity import score
from dvidia_fidelity.alignment.hand_eye import HandEye
from dvidia_hw import Channel, Signal, Trace, write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

UR5E = load_profile("ur5e")
HOME = np.array(UR5E.arm.home_rad)
CAMERAS = {
    "tool0": poses.from_rpy((0.02, -0.07, 0.04), (0.1, -0.05, 1.5)),
    "base": poses.from_rpy((-1.0, 0.2, 0.6), (-1.8, 0.1, -1.7)),
}
MARKERS = {
    "tool0": poses.from_rpy((-0.5, -0.1, 0), (0, 0, 0.4)),
    "base": poses.from_rpy((0, 0.05, 0.1), (1, 0, 0)),
}


def waving(time_s, joints=range(6)):
    waves = 0.25 * np.sin(np.outer(time_s, [0.9, 1.3, 1.7, 2.1, 2.6, 3.1]))
    return HOME + waves * np.isin(np.arange(6), joints)


def seen(link, time_s, q_rad, late_s, seed=0):
    """A detector with 0.5 mm and 3 mrad of noise."""
    flange = base_T_tool0(UR5E.arm, q_rad)
    camera, marker = CAMERAS[link], MARKERS[link]
    if link == "tool0":
        camera = poses.compose(flange, camera)
    else:
        marker = poses.compose(flange, marker)
    errors = np.random.default_rng(seed).normal(0, np.repeat([5e-4, 3e-3], 3), (len(time_s), 6))
    values = poses.compose(poses.compose(poses.invert(camera), marker), poses.from_rotvec(errors))
    return Channel(time_s + late_s, values, arrival_s=time_s + 0.06)


def fitted(link, late_s, seed=0, joints=range(6), edit=lambda marker: marker):
    joint_s, frame_s = np.arange(0, 20, 0.008), np.arange(0.3, 19.5, 1 / 30)
    channels = {
        Signal.POSITION: Channel(joint_s, waving(joint_s, joints), arrival_s=joint_s + 0.001),
        Signal.MARKER_POSE: edit(seen(link, frame_s, waving(frame_s, joints), late_s, seed)),
    }
    (hand_eye := HandEye(UR5E)).add(Trace("", channels))
    return hand_eye.summary()


@pytest.mark.parametrize("link", CAMERAS)
@pytest.mark.parametrize("late_s", [0.0, 0.047, -0.31])
def test_the_pose_and_the_timing_are_found(link, late_s):
    camera = fitted(link, late_s)
    found = poses.from_rpy(camera["pose"]["xyz_m"], camera["rpy_rad"])
    assert camera["link"] == link
    assert poses.distance_m(found, CAMERAS[link]) < 1e-3
    assert poses.geodesic_rad(found, CAMERAS[link]) < 1e-3
    assert camera["stamp_offset_s"] == pytest.approx(late_s, abs=5e-4)
    assert camera["latency_s"] == pytest.approx(0.059, abs=5e-4)


def test_the_sigmas_are_the_size_of_the_errors():
    scores = []
    for camera in (fitted("tool0", 0.02, seed) for seed in range(8)):
        errors = [
            *(camera["pose"]["xyz_m"] - CAMERAS["tool0"][:3]),
            camera["stamp_offset_s"] - 0.02,
        ]
        scores.append(
            np.divide(errors, [*camera["pose"]["xyz_sigma_m"], camera["stamp_offset_sigma_s"]])
        )
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.4


def test_a_few_wild_detections_do_not_move_the_fit():
    def flipped(marker):
        values = marker.values.copy()
        values[::25] = poses.compose(values[::25], poses.from_rpy((0, 0, 0), (0.6, 0, 0)))
        return replace(marker, values=values)

    camera = fitted("tool0", 0.03, edit=flipped)
    assert np.linalg.norm(camera["pose"]["xyz_m"] - CAMERAS["tool0"][:3]) < 1e-3
    assert camera["stamp_offset_s"] == pytest.approx(0.03, abs=5e-4)


def test_what_the_motion_does_not_show_is_not_given():
    assert fitted("tool0", 0.02, joints=()) is None
    assert fitted("tool0", 3.0) is None
    assert None in fitted("tool0", 0.02, joints=(0,))["pose"]["xyz_sigma_m"]


def test_a_bag_is_scored_against_the_profiles_camera(tmp_path):
    waypoints = waving(np.arange(6) * 0.9)
    robot = replay(point_to_point(waypoints, move_s=0.8, rest_s=0.1, period_s=0.008), UR5E)
    frames = robot[Signal.POSITION][::4]
    marker = replace(seen("tool0", frames.time_s, frames.values, 0.025), arrival_s=None)
    channels = {**robot.channels, Signal.MARKER_POSE: marker}
    write_recording(replace(robot, channels=channels), tmp_path / "run.mcap")
    declared = {"xyz_m": [0.02, -0.07, 0.05], "rpy_rad": [0.1, -0.05, 1.5]}
    report = score(tmp_path / "run.mcap", load_profile("ur5e", cameras={"wrist": declared}))
    assert report.data["camera"]["declared"]["translation_m"] == pytest.approx(0.01, abs=1e-3)
    assert report.data["camera"]["stamp_offset_s"] == pytest.approx(0.025, abs=1e-3)
    assert any("Camera wrist is" in sentence for sentence in report.data["findings"])
    report.write(tmp_path / "out")
    assert "Its optical frame in tool0" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("late_s", [0.005, 0.01, 0.015, -0.01])
def test_a_delay_that_is_too_short_for_the_rough_search_is_found_too(late_s):
    camera = fitted("tool0", late_s)
    assert camera["stamp_offset_s"] == pytest.approx(late_s, abs=5e-4)
    assert camera["pose"]["xyz_m"] == pytest.approx(CAMERAS["tool0"][:3], abs=1e-3)
