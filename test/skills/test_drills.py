import json
from pathlib import Path

import numpy as np
import pytest

from dvidia_fidelity import score
from dvidia_hw import Channel, Signal, Trace, read_recording
from dvidia_sim import load_profile
from dvidia_sim.model.scenes import scene_path
from dvidia_sim.tasks import playbook
from dvidia_sim.tasks.arms import ArmSample
from dvidia_sim.tasks.playbook import load_playbook, task_guards
from dvidia_sim.tasks.task_cell import cell_of
from dvidia_skills.drills.denials import CellRules
from dvidia_skills.drills.records import KINDS, check_records
from dvidia_skills.drills.rehearsal import PolicyRun

PROFILE = load_profile()
CELL = CellRules(PROFILE, task_guards(None, PROFILE.arm), load_playbook())
GUARDS, PLAYBOOK = (
    (Path(playbook.__file__).parent / f"{n}.yaml").read_text() for n in ("guards", "playbook")
)


def job(policy, task="press_fit"):
    cell, file = cell_of(task).with_policy(policy)
    return PolicyRun(policy=file, cell=cell, guards=[CELL.guards], playbook=CELL.playbook, seed=0)


@pytest.fixture(scope="module")
def pressed():
    return job("careful").rehearse()[2]


def test_a_jam_leaves_linked_records_that_can_be_judged_replayed_and_kept(dvidia, tmp_path):
    assert dvidia("drill", "fixture_offset", "--out", "d")[0] == 0
    folder = tmp_path / "d/records/fixture_offset"
    records = {kind: json.loads((folder / f"{kind}.json").read_text()) for kind in KINDS}
    (name,) = {record["denial"] for record in records.values()}
    assert records["proposal"]["action"]["vz"] < 0
    assert 0 < records["response"]["detection_s"] < records["response"]["stopping_s"] < 0.1
    assert records["quality"]["miss_m"] > 0.02
    run = read_recording(tmp_path / "d" / records["quality"]["replay"])
    tcp_m = CELL.profile.base_T_tcp(run[Signal.POSITION].values)[:, :3]
    assert tcp_m[-1] == pytest.approx(CELL.playbook.recovery_m, abs=0.002)
    leaving_m = tcp_m[
        (run[Signal.POSITION].time_s > records["proposal"]["time_s"]) & (tcp_m[:, 2] < 0.14)
    ]
    assert np.ptp(leaving_m[:, :2], axis=0).max() < 0.001

    (tmp_path / "lax.yaml").write_text(GUARDS.replace("max_n: 60", "max_n: 150"))
    assert "[unmarked]" in dvidia("denied", "list", "d")[1]
    for verdict, codes in (("right", [0, 1]), ("wrong", [1, 0])):
        assert dvidia("denied", "mark", "d", "fixture", verdict, "--note", "[b]why")[0] == 0
        assert [
            dvidia("denied", "replay", "d", *more)[0] for more in ((), ("--guards", "lax.yaml"))
        ] == codes
    assert "[wrong [b]why]" in dvidia("denied", "list", "d/denied")[1]

    keep = ("denied", "keep", f"d/denied/{name}.json", "--out", "own/jam.yaml")
    assert "expects approach, contact, hard_push" in dvidia(*keep)[1]
    assert "exists already" in dvidia(*keep)[2]
    assert dvidia("drill", "own", "--out", "e")[0] == 0
    code, printed, _ = dvidia("drill", "own", "--guards", "lax.yaml", "--out", "e")
    assert (code, "no action was denied" in printed) == (1, True)

    # The fixture is in its place in the twin, so no member jams, and the recording is unlike them.
    assert dvidia("sweep", f"d/denied/{name}.json", "--trials", 2, "--out", "s")[0] == 0
    found = json.loads((tmp_path / "s/report.json").read_text())
    assert (found["guards"]["hard_push"]["count"], found["force_n"]["max"] < 40) == (0, True)

    (folder / "proposal.json").unlink()
    (folder / "response.json").write_text(json.dumps(records["response"] | {"denial": "other"}))
    with (tmp_path / "d" / records["quality"]["replay"]).open("ab") as bag:
        bag.write(b"0")
    flaws = " ".join(check_records("fixture_offset", name, CELL, tmp_path / "d"))
    assert all(
        words in flaws for words in ("proposal record is missing", "another denial", "not the one")
    )


@pytest.mark.parametrize(
    ("policy", "order", "ending"),
    [
        ("careful", "approach, contact, hard_push", "held"),
        ("careless", "approach, hard_push, contact, robot_stopped", "halted"),
    ],
)
def test_a_drill_fails_on_order_ending_force_and_a_missing_record(
    dvidia, tmp_path, policy, order, ending
):
    (tmp_path / "p.yaml").write_text(PLAYBOOK.replace("  hard_push:", "  renamed:"))
    (tmp_path / "own.yaml").write_text(
        "about: x\ncauses: {fixture_y_m: 0.012}\nexpect: [contact, approach, hard_push]\n"
        "ends: retreated\nmax_force_n: 60"
    )
    code, printed, _ = dvidia(
        "drill", "own.yaml", "--policy", policy, "--playbook", "p.yaml", "--out", "d"
    )
    for words in (
        f"in the order {order}; expected",
        f"ending was '{ending}'",
        "the limit is 60 N",
        "operator record is missing",
    ):
        assert (code, words in printed) == (1, True)


def test_a_person_who_enters_ends_a_retreat():
    q_rad = np.array([CELL.profile.arm.home_rad])
    episode, supervisor = job("careful").start()
    supervisor.policy = lambda _: np.array([0, 0, -0.1, 0, 0, 0, 1, -1.0])
    low = ArmSample(q_rad[0] + [0, 0.5, 0, 0, 0, 0], np.ones(6), np.zeros(6), np.zeros(1))
    (command,), heights_m, grips = episode.adapter.commands, [], []
    heights_m.append(command.arm.in_base(command.setpoint_rad).xyz_m[2])
    for i, (force_n, pins) in enumerate([(0, 0), (70, 0), (70, 0), (0, 0), (0, 1), (0, 0)]):
        rows = {
            Signal.POSITION: q_rad,
            Signal.WRENCH: [[force_n] + [0] * 5],
            Signal.DIGITAL_INPUTS: [[pins]],
        }
        chunk = Trace(
            "", {s: Channel(np.array([0.01 * i]), np.array(v, float)) for s, v in rows.items()}
        )
        supervisor.decide([chunk], [low], episode.observation)
        episode.adapter.advance()
        heights_m.append(command.arm.in_base(command.setpoint_rad).xyz_m[2])
        grips += command.fingers.tolist()
    assert np.sign(np.diff(heights_m)).tolist() == [-1, -1, 1, 1, 0, 0]
    assert grips == [1] * 6  # It never lets go.


def test_depth_alone_is_not_completion(pressed):
    def shortfall(run):
        goal_m = np.array(pressed.about["goal_m"])
        return CELL.playbook.completion["press_fit"].shortfall(run, goal_m, CELL.profile.base_T_tcp)

    wrench = pressed[Signal.WRENCH]
    empty_handed = Trace(
        "", {**pressed.channels, Signal.WRENCH: Channel(wrench.time_s, 0.02 * wrench.values)}
    )
    assert shortfall(pressed) is None
    assert "went in with 1 N" in shortfall(empty_handed)
    assert "mm from the goal" in shortfall(pressed.where(end_s=6))


def test_a_slowed_policy_takes_the_same_path():
    quick, slow = (job("careful", "reach").at_speed(speed).rehearse() for speed in (1, 0.3))
    assert [supervisor.ending for _, supervisor, _ in (quick, slow)] == ["done"] * 2
    setpoints = [run[Signal.HELD_SETPOINT].values for *_, run in (quick, slow)]
    assert setpoints[1][::4][:50] == pytest.approx(setpoints[0][:50], abs=1e-4)


def test_the_report_measures_contact_only_with_a_scene_and_sees_a_wrong_one(pressed, tmp_path):
    text = scene_path("press_fit").read_text().replace("table.xml", str(scene_path("table")))
    (tmp_path / "low.xml").write_text(text.replace('pos="0.5 -0.1 0"', 'pos="0.5 -0.1 -0.003"'))
    none, own, low = (
        score(pressed, CELL.profile, scene=s).data
        for s in (None, "press_fit", tmp_path / "low.xml")
    )
    assert {*none["contact"].values()} == {None}
    assert "no scene" in none["not_measured"]["contact.*"]
    assert abs(own["contact"]["onset_s"]["difference"]) < 0.01
    assert abs(own["contact"]["peak_force_n"]["difference"]) < 2
    assert own["contact"]["object"]["translation"]["max_abs"] < 1e-4
    assert low["contact"]["onset_s"]["difference"] == pytest.approx(-0.003 / 0.012, abs=0.02)

    # A tracker that sees the peg ride up in the grip by 2 mm.
    seen = pressed[Signal.OBJECT_POSE]
    risen = seen.values + np.outer(np.interp(seen.time_s, [3.5, 4], [0, 0.002]), np.eye(7)[2])
    slipping = Trace("", {**pressed.channels, Signal.OBJECT_POSE: Channel(seen.time_s, risen)})
    contact = score(slipping, CELL.profile, pressed).data["contact"]
    assert contact["slip_m"]["difference"] == pytest.approx(0.002, abs=3e-4)
    assert contact["object"]["translation"]["max_abs"] == pytest.approx(0.002, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("about: x\nexpect: [hard_psh]\nends: held", "did you mean hard_push"),
        ("about: x\nexpect: [person]", "needs `ends`"),
        (
            "about: x\nexpect: [person]\nends: held\ncauses: {fixture_x: 1}",
            "did you mean fixture_x_m",
        ),
        (
            "about: x\nexpect: [person]\nends: held\ncauses: {fixture_x_m: 12}",
            "less than or equal to 0.2",
        ),
        (
            "about: x\nexpect: [person]\nends: held\nmishap: {kind: digital_input, within_m: 1}",
            "needs a pin",
        ),
        ("about: x\nexpect: [person]\nrecording: gone.mcap", "no such file"),
    ],
)
def test_bad_drills(dvidia, tmp_path, text, cause):
    (tmp_path / "own.yaml").write_text(text)
    code, _, said = dvidia("drill", "own.yaml", "--out", "d")
    assert (code, cause in said) == (2, True)
