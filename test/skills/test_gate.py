"""The evidence here is made up, to reach every outcome. No real data could reach them all."""

import json
from copy import deepcopy
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from dvidia_fidelity import score
from dvidia_hw import write_recording
from dvidia_sim import load_profile, replay

GATE = """
trajectory: {position_rad: 1e-3}
contact: {onset_s: 0.05}
timing: {stopping_s: 0.3, actuation_s: 0.005}
ranking: {mmrv: 0.1}
envelope: {joint_speed_rad_s: 1, payload_kg: [0, 0.2]}
policy: {force_n: 60, min_success: 0.9, drills: [jam]}
min_motion_s: 1
lineage: new
physical: {run.csv: new, rates.csv: new, stop: new}
"""


@pytest.fixture(scope="module")
def eligible(robot, ur5e):
    report = json.loads(json.dumps(score(robot, ur5e).data)) | {"real": "logs/run.csv"}
    report["evidence"] |= {"synthetic": False, "provenance": "physical"}
    report["contact"]["onset_s"] = {"real": 1.0, "sim": 1.01, "difference": -0.01}
    policy, twin = {"name": "<b>*p*", "sha256": "a" * 64}, {"profile_sha256": ur5e.sha256}
    jam = {
        "name": "jam",
        "about": "[x](y)",
        "sha256": "1",
        "is_recorded": True,
        "passed": True,
        "flaws": [],
    }
    documents = {
        "ranking": {
            "table": "rates.csv",
            "synthetic": False,
            "mmrv": 0.02,
            "intervals": {"mmrv": [0, 0.05]},
        },
        "denial": {"id": "stop", "synthetic": False, "standstill_s": 0.2},
        "sweep": {
            "policy": policy,
            "plan": twin | {"around": [], "ensemble": "fit", "task": "press_fit"},
            "success": {"rate": 1, "interval": [0.94, 1]},
            "force_n": {"max": 40},
            "joint_speed_rad_s": 0.9,
        },
        "drills": twin | {"policy": policy, "drills": [jam], "task": "press_fit"},
        "replays": {
            "replays": [{"id": "d1", "verdict": "right", "passed": True, "says": "denied"}]
        },
    }
    return {"report": report} | {k: {"schema": f"dvidia.{k}/v1", **v} for k, v in documents.items()}


@pytest.fixture
def gate(dvidia, tmp_path, eligible):
    def run(path=None, value=None, text=GATE, more=()):
        documents = part = deepcopy(eligible)
        if path:
            *parents, key = (int(word) if word.isdigit() else word for word in path.split("."))
            for word in parents:
                part = part[word]
            part[key] = value
        (tmp_path / "in").mkdir(exist_ok=True)
        for kind, document in documents.items():
            (tmp_path / f"in/{kind}.json").write_text(json.dumps(document))
        (tmp_path / "gate.yaml").write_text(text)
        code, _, said = dvidia(
            "gate", "in", "--profile", "ur5e", "--thresholds", "gate.yaml", "--out", "g", *more
        )
        return (
            (code, json.loads((tmp_path / "g/gate.json").read_text())) if code < 2 else (code, said)
        )

    return run


def test_at_best_it_is_eligible_and_the_note_says_what_changed(gate, tmp_path):
    gate("drills.drills", [], GATE.replace("force_n: 60", "force_n: 50"))
    code, decision = gate(more=("--previous", "g"))
    assert (code, decision["outcome"]) == (0, "eligible for a limited hardware trial")
    assert decision["states"] == {"imported": False, "characterised": False, "measured": True}
    note, junit = (
        (tmp_path / "g/release.md").read_text(),
        ElementTree.parse(tmp_path / "g/junit.xml"),
    )
    for words in (
        "- policy.force_n: 50.0 → 60.0",
        r"- jam (recorded): \[x\](y)",
        "- d1: marked right",
        r"\<b\>\*p\*",
    ):
        assert words in note
    assert "approved" not in note + json.dumps(decision)
    assert (len(junit.findall(".//testcase")), junit.findall(".//failure")) == (
        len(decision["criteria"]),
        [],
    )


@pytest.mark.parametrize(
    ("path", "value", "criterion", "status"),
    [
        ("report.evidence.synthetic", True, "trajectory.position_rad", "inadmissible"),
        ("report.evidence.provenance", "simulated", "trajectory.position_rad", "inadmissible"),
        ("report.evidence.synthetic_fit", True, "contact.onset_s", "inadmissible"),
        ("report.evidence.held_out", False, "trajectory.position_rad", "inadmissible"),
        ("report.evidence.held_out", None, "envelope.payload_kg", "inadmissible"),
        ("report.real", "undeclared.csv", "trajectory.position_rad", "inadmissible"),
        ("report.evidence.profile_sha256", "old", "trajectory.position_rad", "unmeasured"),
        ("report.contact", None, "contact.onset_s", "unmeasured"),
        ("report.conditions.joint_speed_rad_s", 0.8, "envelope.joint_speed_rad_s", "unmeasured"),
        ("report.conditions.payload_kg", 1, "envelope.payload_kg", "unmeasured"),
        ("denial.synthetic", True, "timing.stopping_s", "inadmissible"),
        ("ranking.synthetic", True, "ranking.mmrv", "inadmissible"),
        ("ranking.intervals", {"mmrv": [0, 0.2]}, "ranking.mmrv", "inadmissible"),
        ("sweep.success.interval", [0.7, 1], "policy.min_success", "inadmissible"),
        ("sweep.plan.ensemble", "none", "policy.force_n", "inadmissible"),
        ("sweep.plan.around", [1], "policy.min_success", "unmeasured"),
        ("drills.profile_sha256", "old", "drills.jam", "unmeasured"),
        ("ranking.intervals", None, "ranking.mmrv", "inadmissible"),
        ("sweep.plan.task", "reach", "policy.min_success", "unmeasured"),
        ("report.motion.duration_s", 0.5, "trajectory.min_motion_s", "unmeasured"),
        ("report.motion.duration_s", 0, "contact.onset_s", "inadmissible"),
        ("report.lag.sigma_s", 0.04, "timing.actuation_s", "inadmissible"),
        ("report.lag", {"lag_s": 0.008, "sigma_s": 0.04}, "timing.actuation_s", "inadmissible"),
        ("report.lag", {"lag_s": 0.008, "sigma_s": 0.001}, "timing.actuation_s", "exceeded"),
        ("report.moving.position.rmse", 0.002, "trajectory.position_rad", "exceeded"),
        ("report.contact.onset_s.difference", -0.06, "contact.onset_s", "exceeded"),
        ("report.contact.onset_s.difference", None, "contact.onset_s", "exceeded"),
        ("denial.standstill_s", 0.4, "timing.stopping_s", "exceeded"),
        ("ranking.mmrv", 0.2, "ranking.mmrv", "exceeded"),
        ("sweep.force_n.max", 61, "policy.force_n", "exceeded"),
        ("sweep.success.rate", 0.8, "policy.min_success", "exceeded"),
        ("sweep.joint_speed_rad_s", 1.2, "policy.joint_speed_rad_s", "exceeded"),
        ("drills.drills.0.passed", False, "drills.jam", "exceeded"),
        ("replays.replays.0.passed", False, "replays.d1", "exceeded"),
    ],
)
def test_each_flaw_alone_keeps_it_from_that(gate, tmp_path, path, value, criterion, status):
    code, decision = gate(path, value)
    assert {row["name"]: row["status"] for row in decision["criteria"]}[criterion] == status
    assert (code, decision["outcome"]) == (
        1,
        "reject" if status == "exceeded" else "not enough evidence",
    )
    assert (
        ElementTree.parse(tmp_path / "g/junit.xml").find(f".//failure[@type='{status}']")
        is not None
    )


@pytest.mark.parametrize(
    "text",
    [GATE.replace("run.csv: new", "run.csv: old"), GATE.replace("contact:", "#"), "lineage: x"],
)
def test_an_old_lineage_or_a_missing_budget_is_not_enough(gate, text):
    assert gate(text=text, more=("--physical", "run.csv"))[1]["outcome"] == "not enough evidence"


@pytest.mark.parametrize(
    ("path", "value", "text", "cause"),
    [
        ("drills.policy", {"name": "q", "sha256": "b"}, GATE, "another policy"),
        ("report.evidence", {}, GATE, "missing or invalid content"),
        ("sweep.force_n.max", float("nan"), GATE, "NaN is not a number"),
        ("sweep.schema", "dvidia.sweep/v2", GATE, "newer release"),
        (None, None, GATE.replace("onset_s", "onset"), "did you mean onset_s"),
    ],
)
def test_bad_input(gate, path, value, text, cause):
    code, said = gate(path, value, text)
    assert (code, cause in said) == (2, True)


def test_a_gate_takes_a_scored_folder(dvidia, tmp_path, commands):
    def criteria():
        dvidia("score", "logs", "--profile", "ur5e", "--out", "scores")
        assert dvidia("gate", "scores", "--profile", "ur5e", "--out", "g")[0] == 1
        rows = json.loads((tmp_path / "g/gate.json").read_text())["criteria"]
        return {row["name"]: row for row in rows}

    worn = replay(commands, load_profile("ur5e", friction={"coulomb_nm": 18}), seed=0)
    write_recording(replace(worn, synthetic=False), tmp_path / "logs/monday/worn.csv")
    current = criteria()["trajectory.current_a"]
    assert current["status"] == "exceeded"
    assert "monday/worn.csv" in current["says"]
    (tmp_path / "logs/broken.csv").write_text("nothing")
    assert criteria()["trajectory.scored"]["status"] == "unmeasured"


@pytest.mark.parametrize(("rmse_nm", "status"), [(0.5, "met"), (1.5, "exceeded")])
def test_an_arm_that_reports_torque_is_gated_in_newton_metres(gate, rmse_nm, status):
    text = GATE.replace("position_rad: 1e-3", "torque_nm: 1")
    criteria = gate("report.moving.torque", {"rmse": rmse_nm}, text)[1]["criteria"]
    assert {row["name"]: row["status"] for row in criteria}["trajectory.torque_nm"] == status
