import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from dvidia_hw import write_recording
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.profile.loader import changed
from dvidia_skills.sweeps import runner
from dvidia_skills.sweeps.statistics import causes_of, rate, tail

REACH = ("sweep", "hasty", "--task", "reach", "--profile", "ur5e", "--trials")


def report(folder):
    return json.loads((folder / "report.json").read_text())


def test_threads_and_a_resumed_sweep_all_give_one_result(dvidia, tmp_path, monkeypatch):
    assert dvidia(*REACH, 8, "--workers", 1, "--out", "one")[0] == 0
    ran, run_trial = [], runner.run_trial

    def interrupted(plan, number):
        ran.append(number)
        if len(ran) == 5:
            raise KeyboardInterrupt
        return run_trial(plan, number)

    monkeypatch.setattr(runner, "run_trial", interrupted)
    assert dvidia(*REACH, 8, "--workers", 1, "--out", "resumed")[0] == 130
    (tmp_path / "resumed/trials/00001.json").write_text("{")
    kept = {int(path.stem) for path in (tmp_path / "resumed/trials").glob("0*.json")} - {1}
    first, ran[:] = len(ran), [None] * 5
    assert dvidia(*REACH, 8, "--workers", 3, "--out", "resumed")[0] == 0
    assert (len(kept) >= 3, first < 8, sorted(ran[5:])) == (True, True, sorted({*range(8)} - kept))
    one, resumed = report(tmp_path / "one"), report(tmp_path / "resumed")
    assert one["verdict"].pop("next_step")["command"].startswith("dvidia view one/trials/")
    assert resumed["verdict"].pop("next_step")["command"].startswith("dvidia view resumed/trials/")
    assert one == resumed
    dvidia("gate", "one", "resumed", "--out", "gate")
    assert len(json.loads((tmp_path / "gate/gate.json").read_text())["evidence"]) == 1
    code, _, said = dvidia(*REACH, 8, "--seed", 1, "--out", "one")
    assert (code, "another seed" in said) == (2, True)


def test_it_finds_the_cause_and_more_failures_around_one(dvidia, tmp_path):
    (tmp_path / "p.py").write_text(
        """def Policy(task):
    def act(seen):  # It allows for two periods of delay, and no more.
        if not steps:
            way_m = seen["goal_m"] - seen["tcp_position_m"]
            steps.extend([way_m / 0.2] * 40 + [0 * way_m] * 4)
        return [*steps.pop(0), 0, 0, 0, -1, not steps]
    steps = []
    return act"""
    )
    words = ("sweep", "p.py", "--task", "reach", "--profile", "ur5e")
    assert dvidia(*words, "--trials", 40, "--out", "all")[0] == 0
    found = report(tmp_path / "all")
    clear = [(row["cause"], row["fails_when"]) for row in found["causes"] if row["is_clear"]]
    assert (clear, {*found["endings"]}) == ([("delay_steps", "high")], {"done", "false_claim"})
    trials = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("all/trials/0*"))]
    worst = max(found["failed_trials"], key=lambda n: trials[n]["point"][0])
    assert (
        dvidia(*words, "--trials", 8, "--around", f"all/trials/{worst:05}.json", "--out", "near")[0]
        == 0
    )
    near = report(tmp_path / "near")
    assert near["drawn"]["delay_steps"][0] >= 3
    assert near["success"]["rate"] < found["success"]["rate"]


def test_a_plausible_robot_lies_inside_the_band_and_a_loaded_one_does_not(
    dvidia, commands, tmp_path
):
    plausible = load_profile("ur5e", heat={"start_c": 35})
    for name, robot in (("in", plausible), ("out", changed(plausible, payload={"mass_kg": 3}))):
        write_recording(
            replace(replay(commands, robot, seed=9), name=name), tmp_path / f"{name}.csv"
        )
        assert (
            dvidia("sweep", f"{name}.csv", "--profile", "ur5e", "--trials", 19, "--out", name)[0]
            == 0
        )
    inside, outside = (report(tmp_path / name)["band"] for name in ("in", "out"))
    assert inside["expected_share"] == pytest.approx(0.9)
    assert [inside["signals"][s]["is_inside"] for s in ("position", "current")] == [True, True]
    assert not outside["signals"]["current"]["is_inside"]
    assert outside["signals"]["current"]["by_column"]["shoulder_lift_joint"] < 0.1


def test_a_rate_with_no_failures_has_the_closed_form():
    assert rate([True] * 36)["interval"] == pytest.approx([0.025 ** (1 / 36), 1])


def test_the_tails_bound_takes_59_values_and_holds_as_often_as_it_says():
    assert (tail([*range(58)])["p95_at_most"], tail([*range(59)])["p95_at_most"]) == (None, 58)
    samples = np.random.default_rng(0).standard_normal((400, 200))
    held = np.mean([tail(row.tolist())["p95_at_most"] >= norm.ppf(0.95) for row in samples])
    assert 0.94 < held < 0.995


def test_chance_is_seldom_blamed_and_an_offset_either_way_is():
    random = np.random.default_rng(1)

    def blamed(fails):
        values = random.uniform(-1, 1, (50, 8))
        rows = causes_of(fails(values), [dict(zip("abcdefgh", row, strict=True)) for row in values])
        return [(row["cause"], row["fails_when"]) for row in rows if row["is_clear"]]

    assert sum(bool(blamed(lambda _: random.random(50) < 0.3)) for _ in range(40)) <= 4
    assert blamed(lambda values: abs(values[:, 2]) > 0.7) == [("c", "extreme")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("carefull",), "no such policy"),
        (("gone.csv",), "no such file"),
        (("careful", "--task", "place", "--scene", "table"), "has no body shoe"),
        (("careful", "--scheduler", "nonsense://"), "as a Dask scheduler"),
        (("careful", "--workers", 2, "--scheduler", "nonsense://"), "as a Dask scheduler"),
    ],
)
def test_bad_requests(dvidia, words, cause):
    code, _, said = dvidia("sweep", *words, "--out", "s")
    assert (code, cause in said) == (2, True)


def test_an_arm_of_seven_joints_has_a_band_of_torques(dvidia, tmp_path):
    urdf = Path(__file__).parents[2] / "examples/seven_axis/arm.urdf"
    commands = point_to_point([[0.3] * 7, [0.6] * 7], move_s=0.6, rest_s=0.1)
    write_recording(
        replay(commands, load_profile(urdf, payload={"mass_kg": 3})), tmp_path / "a.csv"
    )
    assert dvidia("sweep", "a.csv", "--profile", urdf, "--trials", 4, "--out", "s")[0] == 0
    torque = report(tmp_path / "s")["band"]["signals"]["torque"]
    assert list(torque["by_column"]) == [f"joint_{j}" for j in range(1, 8)]
    assert torque["by_column"]["joint_2"] < 0.1  # No plausible robot carries 3 kg more.
