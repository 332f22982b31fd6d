"""Recordings that are wrong in some way must give the right figure, or say why there is none."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

from dvidia_core.traces.inspection import Inspection
from dvidia_core.traces.targets import TARGETS
from dvidia_fidelity import identify, score
from dvidia_fidelity.identification.segments import segments_of
from dvidia_hw import Channel, InputError, Signal, Trace, read_recording, write_recording
from dvidia_sim import Twin, load_profile, replay
from dvidia_sim.playback.replayer import Replayer
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.schema import screen_for


def edited(trace, signal, change):
    channel = replace(trace[signal], values=change(trace[signal].values.copy()))
    return replace(trace, channels={**trace.channels, signal: channel})


def later(trace, by_s):
    moved = {s: replace(c, time_s=c.time_s + by_s) for s, c in trace.channels.items()}
    return replace(trace, channels=moved)


def codes(data):
    return {warning["code"] for warning in data["warnings"]}


def rmse(data, block="pooled", signal="position"):
    return data[block][signal]["rmse"]


@pytest.fixture(scope="module")
def clean(robot, ur5e):
    return score(robot, ur5e).data


@pytest.mark.parametrize(
    ("signal", "change", "code", "words"),
    [
        (Signal.CURRENT, lambda a: 1000 * a, "impossible_current", "milliamperes"),
        (Signal.CURRENT, lambda a: 20 * a, "impossible_current", "N·m"),
        (Signal.CURRENT, lambda a: 0 * a, "always_zero", "always zero"),
        (Signal.CURRENT, lambda a: a * [1, 0, 1, 1, 1, 1], "frozen_current", "shoulder_lift"),
        (Signal.VELOCITY, lambda v: 0 * v, "wrong_rate", "is zero while"),
        (Signal.VELOCITY, lambda v: v * [1, 1, -1, 1, 1, 1], "wrong_rate", "elbow_joint"),
    ],
)
def test_an_impossible_signal_is_named_and_not_scored(
    dvidia, tmp_path, robot, clean, signal, change, code, words
):
    write_recording(edited(robot, signal, change), tmp_path / "log.mcap")
    assert words in dvidia("inspect", "log.mcap", "--profile", "ur5e")[1]
    assert dvidia("score", "log.mcap", "--profile", "ur5e", "--out", "out")[0] == 0
    data = json.loads((tmp_path / "out/report.json").read_text())
    assert codes(data) - codes(clean) == {code}
    assert data["pooled"][signal] is None
    assert data["moving"][signal] is None
    assert rmse(data) == pytest.approx(rmse(clean), rel=0.01)


def test_torque_within_the_limits_is_found_by_the_robots_own_model(robot, ur5e):
    torque = edited(robot, Signal.CURRENT, lambda a: 6 * a)
    both = {**torque.channels, Signal.TARGET_CURRENT: robot[Signal.CURRENT]}
    screened = screen_for(ur5e).apply(replace(robot, channels=both))
    assert Signal.CURRENT not in screened
    assert "6 times the target_current" in screened.warnings[0].message


def test_a_second_sides_zero_effort_is_unmeasured(robot, ur5e):
    data = score(robot, ur5e, edited(robot, Signal.CURRENT, np.zeros_like)).data
    assert data["not_measured"]["pooled.current"] == "the simulated side has no current"
    assert "N·m" not in str(data["warnings"])


def test_zero_target_rates_are_estimated(robot, ur5e, clean):
    for signal in TARGETS[1:]:
        robot = edited(robot, signal, np.zeros_like)
    data = score(robot, ur5e).data
    assert "wrong_rate" in codes(data)
    assert rmse(data) == pytest.approx(rmse(clean), rel=0.05)


def test_no_sound_physical_log_loses_a_signal(recordings):
    logs = {"ur5": "ur5-ntnu/*.csv", "ur5e": "ur5e-[fs]*/*.csv", "ur3e": "other/ur3e*.csv"}
    for arm, pattern in logs.items():
        for path in recordings.glob(pattern):
            log = read_recording(path)
            assert screen_for(load_profile(arm)).apply(log).warnings == log.warnings, path


@pytest.mark.parametrize("turns", [1, -3])
def test_a_wrist_offset_by_whole_turns(robot, ur5e, clean, turns):
    wound = edited(robot, Signal.POSITION, lambda q: q + np.eye(6)[5] * 2 * np.pi * turns)
    data = score(wound, ur5e).data
    assert "whole_turns" in codes(data)
    assert rmse(data) == pytest.approx(rmse(clean), rel=1e-3)
    measured = (side.only(Signal.POSITION) for side in (wound, robot))
    assert rmse(score(next(measured), ur5e, next(measured)).data) < 1e-9


@pytest.mark.parametrize("gap_s", [3, 7200])
def test_a_gap_of_any_length_reseeds(robot, ur5e, clean, gap_s):
    data = score(Trace.join([robot, later(robot, robot.span_s[1] + gap_s)]), ur5e).data
    assert [reseed["cause"] for reseed in data["reseeds"]] == ["a time with no commands"]
    assert rmse(data) == pytest.approx(rmse(clean), rel=0.01)
    assert data["motion"]["duration_s"] == pytest.approx(2 * clean["motion"]["duration_s"])


def test_a_held_command_does_not_outlast_a_gap_of_hours(commands, ur5e):
    held = Trace("held", {Signal.HELD_SETPOINT: commands[Signal.TARGET_POSITION]})
    run = replay(held, ur5e).without(*TARGETS)
    data = score(Trace.join([run, later(run, 7200)]), ur5e).data
    assert [reseed["cause"] for reseed in data["reseeds"]] == ["a gap in the recording"]
    assert rmse(data) < 1e-6


def test_commands_that_the_middleware_lost_are_not_guessed(robot, ur5e):
    replayer = Replayer(Twin(ur5e), reseed=True)
    replayer.feed(robot.where(end_s=0.5))
    response = replayer.feed(replace(robot.where(0.7), flaws={"lost_commands": 25}), last=True)
    assert response.about["reseeds"] == [{"time_s": pytest.approx(0.704), "cause": "lost messages"}]
    assert Signal.POSITION not in response.where(0.5, 0.7)


def test_standstill_does_not_dilute_the_figures_in_motion(ur5e):
    home = np.array(ur5e.arm.home_rad)
    worn = load_profile("ur5e", friction={"viscous_nm": [3 * v for v in ur5e.friction.viscous_nm]})
    logs = (
        replay(point_to_point([home, home + 0.5, home], move_s=1, rest_s=s, period_s=0.008), worn)
        for s in (0.2, 8)
    )
    brisk, idle = (score(log, ur5e).data for log in logs)
    assert rmse(idle, "pooled", "current") < 0.5 * rmse(brisk, "pooled", "current")
    assert rmse(idle, "moving", "current") == pytest.approx(rmse(brisk, "moving", "current"), 0.05)
    assert idle["motion"]["duration_s"] == pytest.approx(2, abs=0.15)
    for part in (idle, idle["baselines"]["mirror"]):
        moving, rest, pooled = (part[key]["position"] for key in ("moving", "rest", "pooled"))
        assert moving["count"] + rest["count"] == pooled["count"]
        squares = sum(block["count"] * block["rmse"] ** 2 for block in (moving, rest))
        assert squares == pytest.approx(pooled["count"] * pooled["rmse"] ** 2)


def test_one_shared_instant_is_refused(ur5e):
    time_s, still = np.arange(50) / 8, np.tile(ur5e.arm.home_rad, (50, 1))
    first, second = (
        Trace("side", {Signal.POSITION: Channel(time_s + start_s, still)})
        for start_s in (0, time_s[-1])
    )
    with pytest.raises(InputError, match="shares only one instant"):
        score(first, ur5e, second)


def test_a_common_move_is_found_behind_a_long_idle_time(ur5e):
    time_s, home = np.arange(3000) / 125, np.array(ur5e.arm.home_rad)

    def side(start_s):
        phase = np.clip((time_s - start_s) / 3, 0, 1)[:, None]
        q_rad = home + 0.3 * np.sin(np.pi * phase**1.5) ** 2 * np.arange(1, 7) / 6
        return Trace("side", {Signal.POSITION: Channel(time_s, q_rad)})

    assert score(side(20.5), ur5e, side(0.5)).data["clock"]["offset_s"] == pytest.approx(20, 1e-4)


def test_an_insignificant_lag_is_not_removed(recordings):
    log = read_recording(recordings / "other/ur3e_all_joints_20hz.csv")
    data = score(log, load_profile("ur3e")).data
    assert not data["lag"]["removed"]
    assert rmse(data["aligned"]) == pytest.approx(rmse(data))


def test_no_error_bar_is_finer_than_the_stamps(robot, ur5e):
    side = robot.only(Signal.POSITION)
    clock = score(later(side, 1.8e9), ur5e, side).data["clock"]
    assert clock["offset_sigma_s"] >= np.spacing(1.8e9)


@pytest.mark.parametrize("signals", [(), (Signal.CURRENT,)])
def test_an_unmarked_noise_free_simulation_is_not_physical(robot, ur5e, signals):
    unmarked = replace(robot.without(*signals), synthetic=False)
    assert score(unmarked, ur5e).data["evidence"]["provenance"] == "simulated"


@pytest.mark.parametrize(
    "change", [lambda a: a.round(1), lambda a: a * (np.arange(len(a)) > len(a) / 6)[:, None]]
)
def test_a_rounded_current_or_motors_off_is_not_simulated(recordings, change):
    log = edited(read_recording(recordings / "ur5-ntnu/path_a.csv"), Signal.CURRENT, change)
    inspection = Inspection(load_profile("ur5").arm)
    inspection.add(log, last=True)
    assert inspection.provenance != "simulated"


def test_a_latin_1_name_in_a_folder(dvidia, tmp_path, robot):
    (tmp_path / "logs").mkdir()
    for name in (b"M\xfcller.csv", b"M\xfcller.mcap"):
        write_recording(robot, tmp_path / "logs" / os.fsdecode(name))
    assert dvidia("score", "logs", "--profile", "ur5e", "--out", "out")[0] == 0
    assert json.loads((tmp_path / "out/report.json").read_text())["failed"] == 0


def test_an_idle_lead_in_is_no_copy(recordings):
    log = read_recording(recordings / "ur5-ntnu/path_a.csv")
    log = log.where(end_s=log[Signal.POSITION].time_s[700])
    assert segments_of([log], load_profile("ur5"), contact=False)


def test_identify_refuses_what_the_data_contradicts(dvidia, log, robot, ur5e):
    code, _, errors = dvidia("identify", log, "--robot", "ur10e", "--out", "cell.yaml")
    assert code == 2
    assert "--robot ur5e" in errors
    with pytest.raises(InputError, match="milliamperes"):
        identify([edited(robot, Signal.CURRENT, lambda a: 1000 * a)], ur5e)


def test_a_forced_fit_warns_of_its_values_and_finds_the_tcp(commands, ur5e):
    tool = {"tcp_xyz_m": [0.01, 0, 0.2], "tcp_rpy_rad": [0, 0, 0.5]}
    log = replay(commands, load_profile("ur5e", tool=tool), seed=0)
    wrong = edited(edited(log, Signal.CURRENT, lambda a: 2.5 * a), Signal.VELOCITY, lambda v: 9 * v)
    with pytest.raises(InputError, match="--force"):
        identify([wrong], ur5e)
    profile, report = identify([wrong], ur5e, force=True)
    assert {"impossible_speed", "implausible_values", "tcp_moved"} <= codes(report.data)
    assert profile.tool.tcp_xyz_m == pytest.approx(tool["tcp_xyz_m"], abs=2e-4)
    assert profile.tool.tcp_rpy_rad == pytest.approx(tool["tcp_rpy_rad"], abs=2e-4)


def test_a_gripper_with_its_tcp_at_the_flange_is_warned_of(dvidia, log, tmp_path):
    (tmp_path / "p.yaml").write_text("extends: ur10e\ngripper: {enabled: true}")
    assert "TCP is at the flange" in dvidia("inspect", log, "--profile", "p.yaml")[2]


def test_simulate_replaces_only_a_synthetic_file(dvidia, log, robot, tmp_path):
    write_recording(replace(robot, synthetic=False), physical := tmp_path / "physical.csv")
    before = physical.read_bytes()
    assert dvidia("simulate", log, "--out", physical)[0] == 2
    assert physical.read_bytes() == before
    assert dvidia("simulate", log, "--out", physical, "--overwrite")[0] == 0
    assert dvidia("simulate", log, "--out", physical)[0] == 0
