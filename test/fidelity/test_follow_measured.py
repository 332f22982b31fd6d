import json
from dataclasses import replace

import pytest

from dvidia_core.traces.targets import TARGETS
from dvidia_fidelity import identify, score
from dvidia_hw import InputError, Signal, write_recording
from dvidia_sim import load_profile


@pytest.fixture
def states(robot):
    channels = {**robot.without(*TARGETS).channels, Signal.TARGET_CURRENT: robot[Signal.CURRENT]}
    return replace(robot, channels=channels)


@pytest.mark.parametrize("command", [score, identify])
def test_the_refusal_names_the_flag(states, ur5e, command):
    with pytest.raises(InputError, match="--follow-measured"):
        command(states, ur5e)


def test_only_current_and_wrench_are_scored(states, ur5e, tmp_path):
    report = score(states, ur5e, follow_measured=True)
    data = report.data
    assert data["follows_measured"]
    for result in (data, data["baselines"]["mirror"], data["baselines"]["on_board"]):
        for block in (result["pooled"], result["moving"], *result["joints"].values()):
            assert block["position"] is None
            assert block["velocity"] is None
    assert data["tcp"] is None
    assert "--follow-measured" in data["not_measured"]["pooled.position"]
    assert data["moving"]["current"]["count"] > data["rest"]["current"]["count"] > 0
    assert data["baselines"]["on_board"]["moving"]["current"]["rmse"] == 0
    assert data["wrench"]
    assert {warning["code"] for warning in data["warnings"]} == {"synthetic", "follows_measured"}
    assert "Mirror" not in report.write(tmp_path).read_text().partition("<h1>")[2][:20_000]


def test_the_right_payload_scores_better(states, ur5e):
    right, wrong = (
        score(states, profile, follow_measured=True).data["moving"]["current"]["rmse"]
        for profile in (load_profile("ur5e", payload={"mass_kg": 0.5}), ur5e)
    )
    assert right < 0.7 * wrong


def test_a_folder_is_summarised(states, tmp_path, dvidia):
    (tmp_path / "logs").mkdir()
    write_recording(states, tmp_path / "logs" / "run.mcap")
    code, _, errors = dvidia(
        "score", "logs", "--profile", "ur5e", "--follow-measured", "--out", "o"
    )
    assert code == 0, errors
    (row,) = json.loads((tmp_path / "o" / "report.json").read_text())["recordings"]
    assert row["position_rmse_rad"] is None
    assert row["current_rmse_a"] > 0


def test_two_recordings_cannot_be_followed(states, ur5e):
    with pytest.raises(InputError, match="leave out --follow-measured"):
        score(states, ur5e, states, follow_measured=True)
