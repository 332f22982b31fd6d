"""A verdict names what was made wrong, and nothing else, and its command runs."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dvidia_core import poses
from dvidia_core.traces.targets import TARGETS
from dvidia_fidelity import score
from dvidia_fidelity.report.tables import Column, Estimate, Row, Table
from dvidia_fidelity.report.units import quantities
from dvidia_fidelity.verdicts.next_steps import Invocation
from dvidia_fidelity.verdicts.score_verdict import UR_LIMITS
from dvidia_hw import Channel, Signal, write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point, stand_in_recording
from dvidia_skills.gates.thresholds import load_thresholds

TILTED = {"mount": {"gravity_base_m_s2": [0, 9.81 * np.sin(0.35), -9.81 * np.cos(0.35)]}}
LOADED = {"payload": {"mass_kg": 1.2, "com_tool0_m": [0, 0, 0.05]}}


@pytest.fixture(scope="module")
def tour(ur5e):
    offsets_rad = np.random.default_rng(0).uniform(-0.6, 0.6, (5, 6))
    return point_to_point(ur5e.arm.home_rad + offsets_rad, move_s=1.3, rest_s=0.2, period_s=0.008)


def robot_on(tour, **changes):
    return replay(tour, load_profile("ur5e", **changes), seed=1)


def stamped_late(trace, late_s):
    moved = {
        signal: own if signal in TARGETS else Channel(own.time_s + late_s, own.values)
        for signal, own in trace.channels.items()
    }
    return replace(trace, channels=moved)


def causes_of(verdict):
    return {cause["code"]: cause["message"] for cause in verdict["causes"]}


def number_before(unit, message):
    return float(re.search(rf"([\d.]+) ?{unit}", message)[1])


def test_a_right_twin_has_no_causes(tour, ur5e):
    verdict = score(robot_on(tour), ur5e).data["verdict"]
    assert (verdict["level"], verdict["causes"]) == ("good", [])


@pytest.mark.parametrize(
    ("changes", "code", "unit", "size"),
    [
        (TILTED, "mount", "°", 20),
        ({"mount": {"gravity_base_m_s2": [0, 0, 9.81]}}, "mount", "°", 180),
        (LOADED, "payload", "kg more", 1.2),
        ({"servo": {"delay_s": 0.0025}}, "delay", "ms later", 2),
    ],
)
def test_one_wrong_value_is_named_alone_with_its_size(tour, ur5e, changes, code, unit, size):
    verdict = score(robot_on(tour, **changes), ur5e).data["verdict"]
    causes = causes_of(verdict)
    assert [*causes] == [code]
    assert number_before(unit, causes[code]) == pytest.approx(size, rel=0.1)
    assert verdict["level"] in ("fair", "poor")
    assert verdict["next_step"]["command"].startswith("dvidia identify RECORDING --robot ur5e")


def test_a_payload_that_was_taken_off_is_named(tour):
    causes = causes_of(score(robot_on(tour), load_profile("ur5e", **LOADED)).data["verdict"])
    assert [*causes] == ["payload"]
    assert number_before("kg less", causes["payload"]) == pytest.approx(1.2, rel=0.1)


def test_a_gripper_that_the_robot_lacks_is_named(tour):
    causes = causes_of(score(robot_on(tour), "ur5e_2f85").data["verdict"])
    assert number_before("kg less", causes["payload"]) == pytest.approx(1.0, abs=0.2)


@pytest.mark.parametrize("share", [0.8, 1.25])
def test_weaker_or_stronger_motors_are_not_taken_for_a_payload(tour, ur5e, share):
    motor = {"motor_torque_nm_a": np.multiply(share, ur5e.motor.motor_torque_nm_a).tolist()}
    report = score(robot_on(tour, motor=motor), ur5e).data
    assert report["moving"]["current"]["rmse"] > 0.1
    assert "payload" not in causes_of(report["verdict"])


def test_a_stiff_joint_is_named(tour, ur5e):
    coulomb_nm = np.add(ur5e.friction.coulomb_nm, [0, 0, 4, 0, 0, 0]).tolist()
    verdict = score(robot_on(tour, friction={"coulomb_nm": coulomb_nm}), ur5e).data["verdict"]
    causes = causes_of(verdict)
    assert [*causes] == ["friction"]
    assert "elbow_joint" in causes["friction"]
    assert number_before("N·m more", causes["friction"]) == pytest.approx(4, rel=0.15)


def test_a_wrong_mount_does_not_hide_a_wrong_payload(tour, ur5e):
    verdict = score(robot_on(tour, **TILTED, **LOADED), ur5e).data["verdict"]
    assert [*causes_of(verdict)] == ["mount", "payload"]


@pytest.mark.parametrize(("late_s", "word"), [(0.06, "ms later"), (-0.024, "ms earlier")])
def test_a_late_clock_is_not_taken_for_the_dynamics(tour, ur5e, late_s, word):
    verdict = score(stamped_late(robot_on(tour), late_s), ur5e).data["verdict"]
    causes = causes_of(verdict)
    assert [*causes] == ["clock"]
    assert number_before(word, causes["clock"]) == pytest.approx(1e3 * abs(late_s), rel=0.05)
    assert verdict["next_step"]["command"] == "chronyc tracking"


def test_a_wrong_tcp_is_named(tour, ur5e):
    robot, tool = robot_on(tour), poses.from_rpy([0, 0, 0.17], [0, 0, 0])
    pose = Channel(
        robot[Signal.TCP_POSE].time_s, poses.compose(robot[Signal.TCP_POSE].values, tool)
    )
    robot = replace(robot, channels={**robot.channels, Signal.TCP_POSE: pose})
    verdict = score(robot, ur5e).data["verdict"]
    assert (verdict["level"], [*causes_of(verdict)]) == ("fair", ["tcp_offset"])


def test_an_arm_at_rest_gets_no_verdict(ur5e):
    still = point_to_point([ur5e.arm.home_rad] * 2, move_s=0.5, rest_s=0.1)
    assert score(replay(still, ur5e, seed=1), ur5e).data["verdict"]["level"] == "unknown"


def test_a_physical_arm_on_a_slope_is_found_to_be_tilted_and_loaded(recordings, ur5e):
    verdict = score(recordings / "ur5e-flexcell/tool_a_run2.csv", ur5e).data["verdict"]
    assert verdict["level"] == "poor"
    assert number_before("°", causes_of(verdict)["mount"]) == pytest.approx(45, abs=5)
    assert re.search(r"probably wrong.* kg more", causes_of(verdict)["payload"])


def test_ursim_gets_no_verdict_and_no_causes(recordings):
    verdict = score(recordings / "other/ursim_ur3.csv", "ur3").data["verdict"]
    assert (verdict["level"], verdict["causes"]) == ("unknown", [])


def test_a_hand_on_the_arm_is_not_taken_for_its_mount(recordings):
    verdict = score(recordings / "ur5e-guided/admittance_500hz.csv", "ur5e").data["verdict"]
    assert not causes_of(verdict).keys() & {"mount", "payload", "friction"}
    assert "by hand" in verdict["sentence"]
    assert not verdict["next_step"]["command"].startswith("dvidia identify")


def test_a_slide_joint_is_judged_too():
    profile = load_profile(Path(__file__).parents[1] / "cells/lift_arm.yaml")
    robot = stand_in_recording(profile)
    time_s, q = robot[Signal.POSITION].time_s, robot[Signal.POSITION].values.copy()
    q[:, 0] += 0.002 * time_s
    drifting = replace(robot, channels={**robot.channels, Signal.POSITION: Channel(time_s, q)})
    verdict = score(drifting, profile).data["verdict"]
    (slide,) = (error for error in verdict["errors"] if error["name"] == "position_slide")
    assert (slide["unit"], slide["rmse"] > 0.005) == ("m", True)
    assert verdict["level"] in ("fair", "poor")


def test_a_slow_log_is_not_taken_for_a_delay(tour, ur5e):
    robot = replay(tour, ur5e)
    slow = replace(robot, channels={signal: own[::12] for signal, own in robot.channels.items()})
    assert "delay" not in causes_of(score(slow, ur5e).data["verdict"])


def test_suggested_commands_keep_the_options_and_overwrite_no_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fitted.yaml").touch()
    given = Invocation("a.csv", "ur5", ("--columns=c.yaml",), ("--follow-measured",))
    assert given.identify("")["command"].endswith("c.yaml --follow-measured --out fitted_2.yaml")
    assert "--columns=c.yaml --follow-measured" in given.compare("", "b.yaml")["command"]
    assert "record --rtde" in Invocation("a.csv", "ur5").record("")["command"]
    assert "record --profile so101" in Invocation("bag", "so101").record("")["command"]


def test_the_limits_are_the_bundled_gates():
    gate = load_thresholds().trajectory
    assert UR_LIMITS["position"] == gate.position_rad
    assert UR_LIMITS["current"] == gate.current_a
    assert UR_LIMITS["tcp"] == gate.tcp_m


def test_a_suggested_command_keeps_an_odd_name_whole(dvidia, robot, tmp_path):
    write_recording(robot, tmp_path / (name := "-a b'; $(touch x).csv"))
    printed = dvidia("score", f"./{name}", "--profile", "ur5e", "--out", "before")[1]
    (command,) = re.findall(r"^\$ (.*)", printed, re.MULTILINE)
    echoed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], cwd=tmp_path)
    assert echoed.decode().splitlines()[:3] == ["dvidia", "identify", f"./{name}"]


def test_two_days_are_compared_from_their_reports(dvidia, tour, ur5e, tmp_path):
    for day, changes in (("monday", {}), ("friday", LOADED)):
        score(replace(robot_on(tour, **changes), name=day), ur5e).write(tmp_path / day)
    code, printed, _ = dvidia("compare", "monday", "friday/report.json", "--out", "out")
    assert code == 0
    assert "further off than before" in printed
    assert "The payload is wrong" in printed
    assert "These are two recordings" in printed
    assert "closer than before" in dvidia("compare", "friday", "monday", "--out", "out")[1]
    kept = (tmp_path / "monday/report.json").read_bytes()
    assert "name another --out" in dvidia("compare", "monday", "friday", "--out", "monday")[2]
    assert (tmp_path / "monday/report.json").read_bytes() == kept
    assert "add --on REC" in dvidia("compare", "ur5e", "ur5", "--out", "out")[2]
    (tmp_path / "monday/report.json").write_text('{"schema": "dvidia.report/v1"}')
    assert (
        "has missing or invalid content" in dvidia("compare", "monday", "friday", "--out", "out")[2]
    )


def test_a_column_has_one_unit_and_no_negative_zero():
    columns = [Column("Speed", "rad/s"), Column("x", "m", "Offset"), Column("y", "m", "Offset")]
    rows = [
        Row("a", [2.77e-3, Estimate(-1e-12, 1e-5), Estimate(0.012, 1e-4)]),
        Row("b", [9.16e-4, Estimate(0.004, None), None]),
    ]
    assert Table("", "", "", columns, rows).as_text() == (
        ["Speed, mrad/s", "x, mm", "y, mm"],
        [["2.77", "0.000 ± 0.010", "12.000 ± 0.100"], ["0.92", "4.000 (unobservable)", "–"]],
    )


def test_a_terminals_column_has_one_prefix():
    cells = quantities([2.77e-3, 9.16e-4, None, 0.0, 1.5e-3], ["rad/s"] * 4 + ["m/s"])
    assert cells == ["2.77 mrad/s", "0.92 mrad/s", "–", "0.00 mrad/s", "1.50 mm/s"]
    assert quantities([3.1e-5, 0.16, 2.4], ["s"] * 3)[0] == "0.031 ms"
    assert quantities([0.0, None], ["A", "A"]) == ["0 A", "–"]
