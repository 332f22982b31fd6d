import json
from dataclasses import replace

import mujoco
import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from dvidia_core import kinematics
from dvidia_fidelity import score
from dvidia_hw import JOINTS, InputError, Signal, read_recording, write_recording
from dvidia_sim import load_profile, replay, write_profile


@pytest.fixture(scope="module")
def report(robot, ur5e):
    return score(robot, ur5e).data


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_parquet_has_the_reports_residuals(dvidia, log, report, tmp_path):
    assert dvidia("export", "parquet", log, "--profile", "ur5e", "--out", "r.parquet")[0] == 0
    table = pq.read_table(tmp_path / "r.parquet")
    for joint in JOINTS:
        for signal, unit in (("position", "rad"), ("current", "a")):
            expected = report["joints"][joint][signal]["rmse"]
            assert rms(table[f"{joint}.{signal}_{unit}"]) == pytest.approx(expected)
    assert table["gripper.gap_m"].null_count == len(table)
    assert pq.read_metadata(tmp_path / "r.parquet").metadata[b"synthetic"] == b"true"


def test_tum_has_the_reports_tcp_error(dvidia, log, robot, report, tmp_path):
    assert dvidia("export", "tum", log, "--profile", "ur5e", "--out", "tum")[0] == 0
    real, sim = (np.loadtxt(tmp_path / f"tum/{name}.tum") for name in ("real", "sim"))
    assert_allclose(
        real[:, :4], np.c_[(tcp := robot[Signal.TCP_POSE]).time_s, tcp.values[:, :3]], atol=1e-9
    )
    assert_allclose(abs(np.sum(real[:, 4:] * tcp.values[:, 3:], axis=1)), 1)
    error_m = rms(np.linalg.norm((real - sim)[:, 1:4], axis=1))
    assert error_m == pytest.approx(report["tcp"]["translation"]["rmse"], rel=1e-4)


def test_a_paired_file_scores_as_its_recording_did(dvidia, log, report, tmp_path):
    words = ("--profile", "ur5e", "--out")
    assert dvidia("export", "paired", log, "--reviewed", *words, "paired.json")[0] == 0
    assert json.loads((tmp_path / "paired.json").read_text())["provenance"] == "synthetic_fixture"
    assert dvidia("score", "paired.json", *words, "out")[0] == 0
    again = json.loads((tmp_path / "out/report.json").read_text())
    assert again["evidence"]["synthetic"]
    assert again["pooled"]["position"] == pytest.approx(report["pooled"]["position"], rel=1e-3)
    assert again["tcp"]["rotation"] == pytest.approx(report["tcp"]["rotation"], rel=1e-3)


def test_only_a_person_declares_a_replay_physical(dvidia, commands, ur5e, tmp_path, monkeypatch):
    write_recording(replace(replay(commands, ur5e, seed=0), synthetic=False), tmp_path / "log.csv")
    words, out = ("export", "paired", "log.csv", "--profile", "ur5e", "--out"), tmp_path / "p.json"
    for answers, code in (([True, False], 2), ([True, True], 0)):
        monkeypatch.setattr("dvidia_cli.export.confirm", lambda _, own=answers: own.pop(0))
        assert dvidia(*words, out)[0] == code
        assert out.exists() == (code == 0)
    assert json.loads(out.read_text())["provenance"] == "declared_physical_replay"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"t_seconds":0.0,', '"t_seconds":0.001,', "do not rise from 0"),
        ('wxyz":[', 'wxyz":[1,', "at most 4"),
        ("synthetic_fixture", "declared_physical_replay", "not reviewed"),
        ("elbow_joint", "knee", "expected one arm with"),
    ],
)
def test_a_bad_paired_file(request, tmp_path, old, new, message):
    text = (request.config.rootpath / "test/formats/paired.json").read_text()
    (tmp_path / "paired.json").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "paired.json", joint_names=JOINTS)


@pytest.mark.parametrize("name", ["ur5e_2f85", "ur10"])
def test_plain_mujoco_runs_the_exported_twin_from_anywhere(dvidia, tmp_path, name):
    profile = load_profile(name, payload={"mass_kg": 1.5})
    write_profile(profile, tmp_path / "cell.yaml")
    code, said, _ = dvidia("export", "mjcf", "--profile", "cell.yaml", "--out", "mjcf")
    assert code == 0
    assert "hysteresis" in said
    moved = (tmp_path / "mjcf").rename(tmp_path / "elsewhere")
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(moved / "twin.xml")))
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    for joint, goal in zip(JOINTS, goal_rad := np.add(profile.arm.home_rad, 0.1), strict=True):
        data.actuator(joint).ctrl = goal
    mujoco.mj_step(model, data, round(2 / model.opt.timestep))
    assert_allclose(data.qpos[:6], goal_rad, atol=2e-3)
    assert_allclose(model.dof_frictionloss[:6], profile.friction.coulomb_nm, rtol=1e-5)
    base_xyz_m = kinematics.base_T_tool0(profile.arm, data.qpos[None, :6])[0, :3]
    assert_allclose(data.site("tool0").xpos * [-1, -1, 1], base_xyz_m, atol=2e-5)
