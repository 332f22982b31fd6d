"""Scoring setpoints, the gripper and the wrench."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from dvidia_core.traces.targets import SETPOINTS, TARGETS
from dvidia_fidelity import score
from dvidia_hw import Channel, Signal, Trace, read_recording, write_recording
from dvidia_sim import Twin, load_profile, replay
from dvidia_sim.playback.replayer import Replayer

GRIPS = Channel(np.array([0.304, 1.4]), np.array([[0.5, 0.15, 60], [0.1, 0.1, 60]]))


def codes(data):
    return {warning["code"] for warning in data["warnings"]}


def ros_robot(commands, level=Signal.SETPOINT, **changes):
    """A synthetic robot as a bag would show it: with setpoints, and no targets."""
    asked = {level: commands[Signal.TARGET_POSITION], Signal.GRIPPER_REQUEST: GRIPS}
    return replay(Trace("robot", asked), load_profile(**changes)).without(*TARGETS)


@pytest.mark.parametrize("level", SETPOINTS)
@pytest.mark.parametrize("name", ["a.csv", "a.mcap"])
def test_a_twin_scores_zero_on_its_own_file_with_a_warning_for_servoj(
    commands, tmp_path, level, name
):
    write_recording(ros_robot(commands, level), tmp_path / name)
    data = score(read_recording(tmp_path / name), load_profile()).data
    assert data["pooled"]["position"]["max_abs"] < 1e-6
    assert data["gripper"]["gap"]["rmse"] < 1e-9
    assert data["wrench"]["force"]["rmse"] < 0.01
    assert data["baselines"]["delayed_mirror"]["delay_s"] == pytest.approx(0.0345, abs=0.004)
    assert "servoj_assumed" in codes(data)


def test_the_warning_goes_with_fitted_values_or_with_targets(commands, robot):
    fitted = {"origin": "fitted", "delay_s": 0.004, "gain_1_s2": 2000, "lookahead_s": 0.03}
    assert "servoj_assumed" not in codes(
        score(ros_robot(commands), load_profile(servoj=fitted)).data
    )
    assert "servoj_assumed" not in codes(score(robot, load_profile()).data)


@pytest.mark.parametrize("level", SETPOINTS)
def test_chunks_of_setpoints_and_requests_give_what_the_whole_gives(commands, level):
    log = ros_robot(commands, level)
    log = replace(log, channels={**log.channels, level: log[level][:150:5]})
    whole, replayer = (
        Replayer(Twin(load_profile())).feed(log, last=True),
        Replayer(Twin(load_profile())),
    )
    cuts_s = [-1, *np.sort(np.random.default_rng(0).uniform(0, 2.2, 40)), 9]
    chunks = [replayer.feed(log.where(a, b)) for a, b in pairwise(cuts_s)]
    pieced = Trace.join([*chunks, replayer.feed(Trace("", {}), last=True)])
    for signal, channel in whole.channels.items():
        np.testing.assert_array_equal(pieced[signal].values, channel.values)


def test_a_slower_gripper_shows_in_the_gap_by_its_delay_times_its_speed(commands):
    data = score(ros_robot(commands, gripper={"delay_s": 0.1}), load_profile()).data
    assert data["gripper"]["gap"]["max_abs"] == pytest.approx(0.04 * 0.145, rel=0.1)
    assert any("gripper" in sentence for sentence in data["findings"])


def test_a_gripper_whose_requests_are_unknown_is_not_scored_in_a_replay(commands):
    robot = ros_robot(commands).without(Signal.GRIPPER_REQUEST)
    data = score(robot, load_profile()).data
    assert data["gripper"]["gap"] is None
    assert "no gripper requests" in data["not_measured"]["gripper.gap"]
    assert score(robot, load_profile(), sim=robot).data["gripper"]["gap"]["max_abs"] == 0


def test_a_sensor_that_was_not_zeroed_is_named_and_not_absorbed(commands):
    robot = ros_robot(commands, wrench_sensor={"bias": [3, 4, 0, 0, 0, 0]})
    for real in (robot, robot.without(Signal.WRENCH)):
        data = score(real, load_profile()).data
        assert data["wrench"]["force"]["mae"] == pytest.approx(5, abs=1e-3)
        assert data["wrench"]["torque"]["mae"] == pytest.approx(5 * 0.1558, abs=1e-3)
        assert "wrench_offset" in codes(data)


def test_an_arm_with_no_sensor_has_no_wrench_to_score(robot):
    data = score(robot, load_profile("ur5")).data
    assert (data["wrench"], data["not_measured"]["wrench"]) == (
        None,
        "the simulated side has no wrench",
    )


def test_a_replay_that_hits_its_scene_says_so(robot, tmp_path):
    ball = '<mujoco><worldbody><geom size="0.05" pos="0.48 0.3 0.42"/></worldbody></mujoco>'
    (tmp_path / "ball.xml").write_text(ball)
    assert "contact" in codes(score(robot, load_profile(), scene=tmp_path / "ball.xml").data)
    assert "contact" not in codes(score(robot, load_profile(), scene="table").data)


def test_noise_is_added_only_when_asked_for(commands, ur5e):
    clean, noisy = (replay(commands, ur5e, seed=seed)[Signal.CURRENT].values for seed in (None, 3))
    assert np.std(noisy - clean, axis=0) == pytest.approx(ur5e.current_sensor.noise, rel=0.15)
