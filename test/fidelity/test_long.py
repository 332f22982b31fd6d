"""Recordings that are scored a window at a time, and folders of them."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dvidia_core.traces import windows
from dvidia_fidelity import score
from dvidia_hw import Signal, write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

SPIKE_RAD = 0.0123


@pytest.fixture(scope="module")
def long_commands(ur5e):
    poses_rad = ur5e.arm.home_rad + np.random.default_rng(1).uniform(-0.4, 0.4, (24, 6))
    return point_to_point([*poses_rad], move_s=2.1, rest_s=1.0, period_s=0.008)


@pytest.fixture(scope="module")
def long_robot(long_commands):
    """Over 70 s, with one wrong sample."""
    robot = replay(long_commands, load_profile("ur5e", payload={"mass_kg": 0.5}))
    robot[Signal.POSITION].values[4321, 2] += SPIKE_RAD
    return robot


def test_windows_give_the_whole_recordings_figures_and_its_spike(long_robot, ur5e, monkeypatch):
    report = score(long_robot, ur5e)
    monkeypatch.setattr(windows, "WHOLE_S", 1e3)
    windowed, whole = report.data, score(long_robot, ur5e).data
    for signal, block in whole["pooled"].items():
        assert windowed["pooled"][signal] | {"p95": 0} == pytest.approx(block | {"p95": 0})
        assert windowed["pooled"][signal]["p95"] == pytest.approx(block["p95"], rel=0.003)
    assert windowed["streams"] == whole["streams"]
    assert windowed["guards"]["activations"] == whole["guards"]["activations"]
    assert [move["start_s"] for move in windowed["moves"]] == [m["start_s"] for m in whole["moves"]]
    assert len(whole["moves"]) > 20
    assert windowed["pooled"]["position"]["max_abs"] == pytest.approx(SPIKE_RAD, rel=0.02)
    figure = next(f for f in report._page.figures if f.section == "Residuals over time")
    drawn_urad = figure.spec["data"][2]["y"]
    assert len(drawn_urad) < 2000
    assert max(drawn_urad) == pytest.approx(1e6 * SPIKE_RAD, rel=0.02)


def test_two_long_recordings_on_different_clocks(long_robot, long_commands, ur5e):
    sim = replay(long_commands, ur5e).where(7.0).only(Signal.POSITION, Signal.CURRENT)
    shifted = {s: replace(c, time_s=c.time_s - 1234.5) for s, c in sim.channels.items()}
    data = score(long_robot, ur5e, replace(sim, channels=shifted)).data
    assert data["clock"]["offset_s"] == pytest.approx(1234.5, abs=1e-3)
    assert data["duration_s"] == pytest.approx(np.ptp(sim.span_s), abs=0.1)
    assert data["pooled"]["position"]["p95"] < 2e-4


def test_one_bad_file_does_not_stop_a_folder(start, log, robot, tmp_path):
    (folder := tmp_path / "runs/monday").mkdir(parents=True)
    shutil.copy(log, folder.parent / "=1+1 <i>.csv")
    write_recording(robot, folder / "run.mcap")
    (folder / "broken.db3").write_text("no bag")
    assert start("score", "runs", "--profile", "ur5e", "--out", "out").wait(120) == 1
    rows = json.loads((tmp_path / "out/report.json").read_text())["recordings"]
    assert [bool(row["error"]) for row in rows] == [False, True, False]
    assert rows[0]["current_rmse_a"] == pytest.approx(rows[2]["current_rmse_a"])
    assert (tmp_path / "out/recordings/monday/run.mcap/report.html").exists()
    with (tmp_path / "out/summary.csv").open() as file:
        assert next(csv.DictReader(file))["recording"] == "'=1+1 <i>.csv"
    assert "=1+1 &lt;i&gt;.csv" in (tmp_path / "out/report.html").read_text()
