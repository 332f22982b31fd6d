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


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def trial_of(sweep):
    return json.loads((sweep / "trials/00001.json").read_text())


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


def test_only_confirmation_on_this_very_task_counts(dvidia, tmp_path, example):
    dvidia("sweep", "teacher", *TASK, "--trials", 2, "--out", "tuning")
    assert "it is on the development group" in dvidia("gate", "tuning", *TASK, "--out", "g")[1]
    dvidia("sweep", "teacher", *TASK, "--trials", 2, "--group", "confirmation", "--out", "s")
    assert "it was made with" not in dvidia("gate", "s", *TASK, "--out", "g")[1]
    tuned, confirmed = (trial_of(tmp_path / name)["causes"] for name in ("tuning", "s"))
    assert all(tuned[name] != confirmed[name] for name in ("wear", "station_x_m"))
    assert "fixture_x_m" not in tuned  # The task has no fixture.
    (tmp_path / "loose.yaml").write_text("guards: {stop: {kind: safety_mode}}")
    assert "other guards" in dvidia("gate", "s", *TASK, "--guards", "loose.yaml", "--out", "g1")[1]
    edit(example / "scene.xml", "0.5 0.05 0", "0.4 0.05 0")
    assert "another scene" in dvidia("gate", "s", *TASK, "--out", "g1")[1]
    create = ("bundle", "create", "teacher", *TASK, "--gate", "g", "--out", "b")
    assert "another scene" in dvidia(*create)[2]
    edit(example / "scene.xml", "0.4 0.05 0", "0.5 0.05 0")
    edit(example / "task.py", "PRESSED_M = 0.003", "PRESSED_M = 0.0")
    assert "another version of the task" in dvidia("gate", "s", *TASK, "--out", "g1")[1]


def test_what_would_pass_without_testing_anything_is_refused(dvidia, tmp_path, example):
    for entries, cause in (
        ("mishap: {kind: emergency_stop, within_m: 0.01}", "has no distance"),
        ("causes: {fixture_x_m: 0.002}", "changes nothing in button"),
    ):
        (tmp_path / "d.yaml").write_text(f"about: A.\nexpect: [person]\nends: held\n{entries}")
        assert cause in dvidia("drill", "d.yaml", *TASK, "--out", "d")[2]
    dropout = "mishap: {kind: wrench_dropout, after_s: 0.2}\nexpect: [silent_wrench]"
    (tmp_path / "d.yaml").write_text(f"about: A.\nends: held\n{dropout}")
    assert dvidia("drill", "d.yaml", *TASK, "--out", "d")[0] == 0


def test_a_task_that_needs_an_unlisted_file_is_not_bundled(dvidia, tmp_path, example):
    (example / "depth.txt").write_text("0.003")
    edit(example / "task.py", "= 0.003", "= np.loadtxt(__file__[:-7] + 'depth.txt')")
    dvidia("drill", "stop_pressed", "person_enters", *TASK, "--out", "d")
    dvidia("gate", "d", *TASK, "--out", "g")
    assert (
        "its FILES" in dvidia("bundle", "create", "teacher", *TASK, "--gate", "g", "--out", "b")[2]
    )
    assert not (tmp_path / "b").exists()


def test_a_failed_trial_is_shown_as_it_went(dvidia, tmp_path, example):
    (tmp_path / "p.py").write_text("def Policy(task):\n    return lambda _: [0, 0, -0.5, 1]")
    dvidia("sweep", "p.py", *TASK, "--trials", 2, "--out", "s")
    trial = trial_of(tmp_path / "s")
    assert trial["ending"] == "protective_stop"
    view = ("view", "s/trials/00001.json", "--size", 32, 32, "--out", "a.gif", "--start")
    printed = dvidia(*view, trial["duration_s"] - 0.1)[1]
    assert f"After {trial['duration_s'] - 0.008:.1f} s it ended: protective stop." in printed
    (tmp_path / "p.py").write_text("")
    assert "was run with another policy" in dvidia(*view, 0)[2]


def test_a_sweep_goes_on_for_as_long_as_a_robot_would(dvidia, tmp_path, example):
    edit(example / "task.py", "> -0.004", "> -0.1")
    code, printed, _ = dvidia("run", "teacher", *TASK, "--dry-run", "--out", "r")
    assert (code, "only looked done" in printed) == (1, True)
    assert "2 false claim" in dvidia("sweep", "teacher", *TASK, "--trials", 2, "--out", "early")[1]

    edit(example / "task.py", "> -0.1", "> 0.02")
    edit(example / "task.py", "0, 0, 0.011", "0, 0, -0.02")
    dvidia("sweep", "teacher", *TASK, "--trials", 2, "--out", "late")
    assert "hard_push" in trial_of(tmp_path / "late")["guards"]


def test_two_arms_and_a_hand_go_through_every_command(dvidia, tmp_path):
    cells = shutil.copytree(CELLS, tmp_path / "cells")
    task = ("--task", cells / "meeting.py")
    for words, expected in (
        (("collect", "teacher", *task, "--episodes", 2, "--out", "d"), 0),
        (("train", "d", *task, "--steps", 2, "--out", "p"), 0),
        (("sweep", "teacher", *task, "--group", "confirmation", "--trials", 2, "--out", "s"), 0),
        (("drill", *task, "--out", "drills"), 0),
        (("gate", "s", "drills", *task, "--out", "g"), 1),
        (("bundle", "create", "teacher", *task, "--gate", "g", "--out", "b"), 0),
        (("bundle", "verify", "b", "--world", CELLS / "meeting.yaml"), 0),
        (("bundle", "verify", "b"), 1),
    ):
        code, printed, said = dvidia(*words)
        assert code == expected, printed + said
    shutil.rmtree(cells)
    code, printed, said = dvidia("run", "b", "--dry-run", "--out", "r")
    assert code == 0, printed + said
    for name in ("run.mcap", "run_right.mcap"):
        q_rad = read_recording(tmp_path / "r" / name)[Signal.POSITION].values
        assert abs(q_rad[-1] - q_rad[0]).max() > 0.1


def test_one_arms_sweep_is_no_evidence_for_two(dvidia, tmp_path):
    robots = "{a: {profile: ur5e_2f85}, b: {profile: ur5e_2f85, xyz_m: [0, 2, 0]}}"
    (tmp_path / "two.yaml").write_text(f"robots: {robots}")
    dvidia("sweep", "teacher", "--task", "reach-v1", "--trials", 2, "--out", "s")
    printed = dvidia("gate", "s", "--task", "reach-v1", "--world", "two.yaml", "--out", "g")[1]
    assert "another profile" in printed
