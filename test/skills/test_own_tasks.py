"""The commands on tasks of one's own. test/launch/test_tutorial.py goes on to ROS."""

import json
import shutil

import pytest
import tutorial

from dvidia_hw import Signal, read_recording

CELLS = tutorial.ROOT / "test/cells"
TASK = ("--task", "examples/button/task.py")


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "")  # `view` sets it, and this has it restored.
    return shutil.copytree(tutorial.ROOT / "examples/button", tmp_path / "examples/button")


def test_the_tutorial_gives_a_bundle_that_needs_nothing_else(dvidia, tmp_path, example):
    for words in tutorial.commands()[0]:
        code, printed, said = dvidia(*words[1:])
        assert code == (words[1] == "gate"), printed + said
    assert json.loads((tmp_path / "out/sweep/report.json").read_text())["clean"]["rate"] == 1
    assert json.loads((tmp_path / "out/gate/gate.json").read_text())["budgets"]["drills"] == "met"

    (tmp_path / "out/skill").rename(bundle := tmp_path / "elsewhere")
    shutil.rmtree(example)
    shutil.rmtree(tmp_path / "out")
    assert dvidia("run", bundle, "--dry-run", "--out", "a")[0] == 0
    assert "its hash" in dvidia("run", bundle, "--dry-run", "--out", "b", "--sha256", "0" * 64)[2]
    assert "is refused" in dvidia("run", bundle, "--dry-run", "--out", "b", "--profile", "ur3e")[2]
    with (bundle / "task/task.py").open("a") as file:
        file.write("open('was_run', 'w')")
    assert "task/task.py" in dvidia("run", bundle, "--dry-run", "--out", "b")[2]
    assert not (tmp_path / "was_run").exists()


def test_only_confirmation_on_this_very_task_counts(dvidia, example):
    dvidia("sweep", "teacher", *TASK, "--trials", 2, "--out", "tuning")
    assert "it is on the development group" in dvidia("gate", "tuning", *TASK, "--out", "g")[1]
    dvidia("sweep", "teacher", *TASK, "--trials", 2, "--group", "confirmation", "--out", "s")
    assert "stale" not in dvidia("gate", "s", *TASK, "--out", "g")[1]
    scene = example / "scene.xml"
    scene.write_text(scene.read_text().replace("0.5 0.05 0", "0.4 0.05 0"))
    create = ("bundle", "create", "teacher", *TASK, "--gate", "g", "--out", "b")
    assert "another scene" in dvidia(*create)[2]
    task = example / "task.py"
    task.write_text(task.read_text().replace("PRESSED_M = 0.003", "PRESSED_M = 0.0"))
    assert "stale" in dvidia("gate", "s", *TASK, "--out", "g2")[1]


def test_a_failed_trial_is_shown_as_it_went(dvidia, tmp_path, example):
    (tmp_path / "p.py").write_text("def Policy(task):\n    return lambda _: [0, 0, -0.5, 1]")
    dvidia("sweep", "p.py", *TASK, "--trials", 2, "--out", "s")
    trial = json.loads((tmp_path / "s/trials/00001.json").read_text())
    assert trial["ending"] == "protective_stop"
    view = ("view", "s/trials/00001.json", "--size", 32, 32, "--out", "a.gif", "--start")
    printed = dvidia(*view, trial["duration_s"] - 0.1)[1]
    assert f"After {trial['duration_s'] - 0.008:.1f} s it ended: protective stop." in printed
    (tmp_path / "p.py").write_text("")
    assert "was run with another policy" in dvidia(*view, 0)[2]


def test_a_rehearsal_that_only_looks_done_is_no_success(dvidia, example):
    task = example / "task.py"
    task.write_text(task.read_text().replace("> -0.004", "> -0.05").replace("0.3, 10", "0.0, 10"))
    code, printed, _ = dvidia("run", "teacher", *TASK, "--dry-run", "--out", "r")
    assert (code, "only looked done" in printed) == (1, True)


def test_two_arms_and_a_hand_go_through_every_command(dvidia, tmp_path):
    task = ("--task", CELLS / "meeting.py")
    for words, expected in (
        (("collect", "teacher", *task, "--episodes", 2, "--out", "d"), 0),
        (("train", "d", *task, "--steps", 2, "--out", "p"), 0),
        (("sweep", "teacher", *task, "--group", "confirmation", "--trials", 2, "--out", "s"), 0),
        (("drill", *task, "--out", "drills"), 0),
        (("gate", "s", "drills", *task, "--out", "g"), 1),
        (("bundle", "create", "teacher", *task, "--gate", "g", "--out", "b"), 0),
        (("bundle", "verify", "b", "--world", CELLS / "meeting.yaml"), 0),
        (("bundle", "verify", "b"), 1),
        (("run", "b", "--dry-run", "--out", "r"), 0),
    ):
        code, printed, said = dvidia(*words)
        assert code == expected, printed + said
    for name in ("run.mcap", "run_right.mcap"):
        q_rad = read_recording(tmp_path / "r" / name)[Signal.POSITION].values
        assert abs(q_rad[-1] - q_rad[0]).max() > 0.1
