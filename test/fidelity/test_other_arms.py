"""Synthetic arms that are no UR: seven axes with torque, a rail under an arm, and the SO-101."""

import csv
import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from dvidia_core.guards.loader import load_guards
from dvidia_core.io.spool import Spool
from dvidia_fidelity import identify, score
from dvidia_fidelity.experiments.rehearsal import Workspace, chosen, rehearsed
from dvidia_fidelity.monitor.diagnostics import diagnose
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_hw import InputError, Signal, write_recording
from dvidia_sim import Twin, load_profile, replay, write_profile
from dvidia_sim.playback.replayer import Replayer
from dvidia_sim.playback.stand_in import point_to_point, stand_in_recording
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.causes import Ensemble

# Each joint's name, type, axis, largest effort and range.
CHAINS = {
    "seven": [(f"a{j + 1}", "revolute", ("0 0 1", "0 1 0")[j % 2], 100, 2.5) for j in range(7)],
    "railed": [
        ("rail", "prismatic", "1 0 0", 400, 0.6),
        ("shoulder", "revolute", "0 1 0", 80, 2.5),
        ("elbow", "revolute", "0 1 0", 40, 2.5),
    ],
}


def urdf_of(chain):
    parts = ['<robot name="arm"><link name="link0"/>']
    for j, (name, kind, axis, effort, reach) in enumerate(chain):
        parts.append(
            f'<link name="link{j + 1}"><inertial><origin xyz="0.01 0 0.08"/><mass value="2"/>'
            '<inertia ixx="0.01" iyy="0.01" izz="0.005" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="{name}" type="{kind}"><origin xyz="0 0 0.17"/><axis xyz="{axis}"/>'
            f'<parent link="link{j}"/><child link="link{j + 1}"/>'
            f'<limit lower="{-reach}" upper="{reach}" effort="{effort}" velocity="2"/></joint>'
        )
    return "".join(parts) + "</robot>"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arms")
    for name, chain in CHAINS.items():
        (folder / f"{name}.urdf").write_text(urdf_of(chain))
        (folder / f"{name}.yaml").write_text(f"description: {name}.urdf\n")
    return {"so101": "so101", **{name: folder / f"{name}.yaml" for name in CHAINS}}


@pytest.fixture(scope="module")
def arms(files):
    return {name: load_profile(path) for name, path in files.items()}


def tour(profile, moves=2, seed=0):
    low, high = np.transpose(profile.arm.range_rad)
    shares = np.random.default_rng(seed).uniform(0.3, 0.7, (moves + 1, len(low)))
    return point_to_point(low + shares * (high - low), 2.0, 0.1, period_s=0.008)


def shifted(log, signal, offset):
    channel = replace(log[signal], values=log[signal].values + offset)
    return replace(log, channels={**log.channels, signal: channel})


def test_torque_is_current_times_the_torque_constant(commands, ur5e):
    current_a = replay(commands, ur5e)[Signal.CURRENT].values
    log = replay(commands, changed(ur5e, arm={"effort": "torque"}))
    assert Signal.CURRENT not in log
    assert log[Signal.TORQUE].values == pytest.approx(current_a * ur5e.motor.torque_nm_a)


def test_a_torque_arm_is_scored_in_newton_metres_by_its_own_joints(arms):
    seven = arms["seven"]
    log = shifted(replay(tour(seven), seven), Signal.TORQUE, 0.7 * np.eye(7)[6])
    data = score(log, seven).data
    assert [*data["joints"]] == [f"a{j}" for j in range(1, 8)]
    assert data["joints"]["a7"]["torque"]["rmse"] == pytest.approx(0.7, rel=1e-3)
    assert data["pooled"]["torque"]["rmse"] == pytest.approx(0.7 / np.sqrt(7), rel=1e-3)
    assert data["pooled"]["current"] is None
    assert data["baselines"]["menagerie_ur5e"] is None
    assert "most at a7 (700 mN·m)" in " ".join(data["findings"])


def test_amperes_are_not_taken_for_torque(arms):
    seven = arms["seven"]
    log = replay(tour(seven), changed(seven, arm={"effort": "current"}))
    data = score(log, seven).data
    assert data["pooled"]["torque"] is None
    assert "--effort-unit Nm" in data["not_measured"]["pooled.torque"]
    with pytest.raises(InputError, match="this arm reports torque"):
        identify(log, seven)


def test_a_slide_joint_has_its_own_units_and_is_not_pooled_with_hinges(arms):
    railed = arms["railed"]
    log = shifted(replay(tour(railed), railed), Signal.TORQUE, [3.0, 0, 0])
    data = score(log, railed).data
    assert data["units"]["joints"]["rail"] == {"position": "m", "velocity": "m/s", "torque": "N"}
    assert data["units"]["pooled"]["torque"] == "N·m"
    assert data["pooled_slide"]["torque"]["rmse"] == pytest.approx(3, rel=1e-3)
    assert data["moving_slide"]["torque"]["rmse"] == pytest.approx(3, rel=1e-3)
    assert data["pooled"]["torque"]["rmse"] < 0.01
    assert "3 N RMS in force" in " ".join(data["findings"])


def test_joints_are_matched_by_name(arms):
    seven = arms["seven"]
    log = replay(tour(seven), seven)
    backwards = log.with_joint_order(log.joint_names[::-1])
    assert score(backwards, seven).data["joints"] == score(log, seven).data["joints"]
    with pytest.raises(InputError, match="has no joint shoulder_pan_joint"):
        score(log, "ur5e")


@pytest.mark.parametrize(
    ("name", "suffix"), [("seven", "csv"), ("railed", "mcap"), ("so101", "csv")]
)
def test_the_commands_simulate_score_and_export_any_arm(
    dvidia, tmp_path, files, arms, name, suffix
):
    arm, chosen_profile = arms[name].arm, ("--profile", files[name])
    write_recording(replace(tour(arms[name], 1), joint_names=arm.joint_names), tmp_path / "in.mcap")
    log = f"logs/a.{suffix}"
    assert dvidia("simulate", "in.mcap", *chosen_profile, "--seed", 1, "--out", log)[0] == 0
    assert dvidia("score", "logs", *chosen_profile, "--out", "out")[0] == 0
    data = json.loads((tmp_path / f"out/recordings/a.{suffix}/report.json").read_text())
    (row,) = csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines())
    assert tuple(data["joints"]) == arm.joint_names
    assert float(row["torque_rmse_nm"]) == data["pooled"]["torque"]["rmse"]
    assert dvidia("export", "parquet", log, *chosen_profile, "--out", "a.parquet")[0] == 0
    unit = "n" if arm.is_slide[0] else "nm"
    assert f"{arm.joint_names[0]}.torque_{unit}" in pq.read_schema(tmp_path / "a.parquet").names


@pytest.mark.parametrize(("name", "payload_kg"), [("seven", 1.5), ("railed", 1.5), ("so101", 0.25)])
def test_a_fit_recovers_the_payload_and_the_friction(arms, tmp_path, name, payload_kg):
    start = arms[name]
    viscous_nm = 1.5 * np.array(start.friction.viscous_nm)
    true = changed(
        start, payload={"mass_kg": payload_kg}, friction={"viscous_nm": viscous_nm.tolist()}
    )
    log = replay(tour(start, 3), true, seed=0)
    fitted, report = identify(log, start)
    assert fitted.payload.mass_kg == pytest.approx(payload_kg, rel=0.1)
    assert fitted.friction.viscous_nm == pytest.approx(viscous_nm, rel=0.2)
    assert fitted.motor.motor_torque_nm_a == start.motor.motor_torque_nm_a
    assert report.data["units"]["torque"] == "N·m"

    write_profile(fitted, tmp_path / "fitted.yaml")
    other = replay(tour(start, 1, seed=1), true)
    before, after = (score(other, profile).data for profile in (start, tmp_path / "fitted.yaml"))
    assert after["pooled"]["torque"]["rmse"] < 0.3 * before["pooled"]["torque"]["rmse"]
    assert after["evidence"]["relation"] == "new"
    assert score(log, fitted).data["evidence"]["relation"] == "fitted"


@pytest.mark.parametrize("name", ["seven", "railed", "so101"])
def test_experiments_and_the_demo_stay_within_the_joints_ranges(arms, name):
    profile = arms[name]
    guards = load_guards(None, profile.arm)
    cell = Workspace(profile=profile, scene=None, guards=guards, speed=1.0, torque=None)
    low, high = np.transpose(profile.arm.range_rad)
    assert "general" in chosen((), cell)
    ((_, run),) = rehearsed("general", cell, np.array(profile.arm.home_rad))
    for log in (run, stand_in_recording(profile)):
        q_rad = log[Signal.POSITION].values
        assert (np.ptp(q_rad, axis=0) > 0.02).all()
        assert ((low < q_rad) & (q_rad < high)).all()


def test_each_joint_of_an_ensemble_wears_on_its_own(arms):
    ensemble = Ensemble(arms["seven"], "causes")
    member = ensemble.member(ensemble.point(np.random.default_rng(0)), 0).profile
    ratios = np.divide(member.friction.coulomb_nm, arms["seven"].friction.coulomb_nm)
    assert len({*ratios.round(6)}) == 7


def test_the_monitor_takes_the_arm_from_its_shadow(arms, ur5e, tmp_path):
    railed = arms["railed"]
    robot = shifted(replay(tour(railed, 1), railed), Signal.TORQUE, [8.0, 0, 0])
    shadow = Replayer(Twin(railed), reseed=True).feed(robot, last=True)
    with (tmp_path / "spool").open("w+b") as file:
        monitor = Monitor(None, load_guards(None, ur5e.arm), Spool(file), replayed=True)
        monitor.pair(robot, shadow, 0.0)
        monitor.accumulate(0.0, last=True)
        said = {each.name: each.message for each in diagnose(monitor, Thresholds(), 0.0)}
        data = monitor.report().data
    assert said["rail residuals"] == "torque is off by 8 N"
    assert said["elbow residuals"] == "within bounds"
    assert data["joints"] == score(robot, railed).data["joints"]
