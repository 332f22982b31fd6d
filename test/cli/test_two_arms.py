"""One recording of a synthetic two-arm cell, scored an arm at a time."""

import json

import pytest


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def current_a(folder):
    return report_in(folder)["pooled"]["current"]["rmse"]


@pytest.mark.usefixtures("two_arm_cell")
def test_score_takes_an_arms_profile_and_pose_from_the_world(dvidia, tmp_path):
    for out, *words in (
        ("left", "--world", "cell.yaml", "--tf-prefix", "l_"),
        ("right", "--world", "cell.yaml", "--tf-prefix", "r_"),
        ("upright", "--profile", "ur3e", "--tf-prefix", "r_"),
    ):
        code, _, errors = dvidia("score", "cell.mcap", "--out", out, *words)
        assert code == 0, errors
    assert report_in(tmp_path / "right")["evidence"]["arm"] == "ur3e"
    assert current_a(tmp_path / "right") < 1e-3
    assert current_a(tmp_path / "left") > 0.1
    assert current_a(tmp_path / "upright") > 0.1


@pytest.mark.usefixtures("two_arm_cell")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["score", "cell.mcap", "--out", "out"], "choose one with --tf-prefix 'l_' or 'r_'"),
        (["shadow", "--tf-prefix", "left"], "has no robot with tf_prefix 'left'"),
        (["monitor", "--tf-prefix", "l_", "--profile", "ur5e"], "give only one"),
        (["shadow", "--tf-prefix", "l_", "--name", "a/b"], "cannot be part of a ROS name"),
        (["monitor", "--tf-prefix", "l_", "--name", "rtde"], "is taken by /fidelity/rtde"),
    ],
)
def test_an_unclear_choice_of_arm_is_refused(dvidia, words, message):
    code, _, errors = dvidia(*words, "--world", "cell.yaml")
    assert code == 2
    assert message in errors
