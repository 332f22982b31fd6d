"""`dvidia run PROGRAM.script --dry-run`"""

import json
import re
from pathlib import Path

import pytest

from dvidia_hw import Signal, read_recording

EXAMPLE = Path(__file__).parents[2] / "examples/urscript/pick_and_place.script"
TURN = "movej(get_target_joint_positions() + [1, 0, 0, 0, 0, 0], 1, 2)"


@pytest.fixture
def run(dvidia, tmp_path):
    def dry_run(text, *options, encoding="utf-8"):
        (tmp_path / "job.script").write_text(text, encoding=encoding)
        return dvidia("run", "job.script", "--dry-run", *options)

    return dry_run


def test_the_example_moves_the_shoe_and_its_recording_is_scored(dvidia, tmp_path):
    code, said, _ = dvidia("run", EXAMPLE, "--dry-run", "--scene", "shoe", "--out", "out")
    assert code == 0
    assert "The shoe is in its slot." in said
    assert re.search(r"Contact from 1\.\d+ to 4\.\d+ s", said)
    recording = read_recording(tmp_path / "out/run.mcap")
    assert recording.synthetic
    peak_a = abs(recording[Signal.CURRENT].values[:, 1]).max()
    assert f"shoulder_lift_joint: {peak_a:.2f} A" in said
    assert dvidia("score", "out/run.mcap", "--scene", "shoe", "--out", "score")[0] == 0
    report = json.loads((tmp_path / "score/report.json").read_text())
    assert report["pooled"]["position"]["rmse"] < 1e-4
    assert report["gripper"]["gap"]["max_abs"] < 0.002  # The replay grasps the shoe too.
    assert (report["guards"]["matched"], report["guards"]["missed"]) == (1, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_the_cycle_time_is_the_programs_own(run, encoding):
    code, said, _ = run(f"# 57° each way\r\n{TURN}\r\nsleep(0.5)\r\n", encoding=encoding)
    assert code == 0
    assert float(re.search(r"cycle time is ([\d.]+) s", said)[1]) == pytest.approx(2.5, abs=0.015)
    assert "touched nothing" in said


def test_a_program_waits_for_an_input_that_is_injected(run):
    text = "while not get_digital_in(2): sync() end pause popup('[bold]go', blocking=True)"
    code, said, _ = run(text, "--inject", "digital_input_2=1@0.5")
    assert code == 0
    assert "s: A popup says: Popup: [bold]go" in said
    assert "0.700 s: The program has paused" in said
    code, said, _ = run(text, "--time-limit", 1)
    assert code == 1
    assert "still running" in said


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sleep(0.1)\na = 1 / 0", (), "at line 2, column 7: this divides"),
        ("socket_open('127.0.0.1', 30002)", (), "only `dvidia box` has a network"),
        (
            "\nmovel(pose_add(get_actual_tcp_pose(), p[0, 0, -0.5, 0, 0, 0]))",
            ("--scene", "table"),
            "ended in a protective stop",
        ),
        ("speedj([0, 0, 0, 0, 0, 3.1], 10, 0.5) stopj(10)", (), "stopped the arm for fast_joint"),
        ("popup('No part', error=True) halt", (), "showed an error"),
    ],
)
def test_a_program_that_goes_wrong_says_how_and_exits_with_1(run, text, options, message):
    code, said, _ = run(text, *options)
    assert message in said
    assert code == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sync()\n  mvoej([0])", (), "job.script, line 2, column 3: the twin has no function"),
        ("moveJ([0])", (), "`moveJ`; did you mean movej?"),
        ("stop program", (), "is a command"),
        ("def a(): sync() end def b(): a() end", (), "calls none"),
        ("# nothing", (), "has no statements"),
        ("sync()", ("--profile", "so101"), "runs no URScript"),
        ("sync()", ("--inject", "delay=0.1"), "is not an input"),
    ],
)
def test_bad_input_is_refused(run, text, options, message):
    code, _, error = run(text, *options)
    assert message in error
    assert code == 2


def test_a_script_is_never_sent_to_a_robot(dvidia):
    code, _, error = dvidia("run", EXAMPLE, "--hardware")
    assert "only on the twin" in error
    assert code == 2
