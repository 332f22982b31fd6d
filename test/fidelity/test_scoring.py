from dataclasses import replace

import numpy as np
import pytest

from dvidia_core import poses
from dvidia_core.traces.inspection import Inspection
from dvidia_fidelity import score
from dvidia_hw import Channel, Signal, read_recording
from dvidia_sim import load_profile, replay

FLEXCELL = {
    "mount": {"gravity_base_m_s2": [0, 6.9, -6.95]},
    "tool": {"mass_kg": 1.5, "com_tool0_m": [0, 0, 0.06]},
}


def edited(trace, signal, change, **fields):
    channel = Channel(trace[signal].time_s, change(trace[signal].values))
    return replace(trace, channels={**trace.channels, signal: channel}, **fields)


def codes(data):
    return {warning["code"] for warning in data["warnings"]}


def describe(trace, arm):
    (inspection := Inspection(arm)).add(trace, last=True)
    return inspection.summary()


def test_a_twin_scores_zero_on_itself_and_the_baselines_do_not(commands, ur5e):
    data = score(replay(commands, ur5e), ur5e).data
    assert all(block["max_abs"] < 1e-9 for block in data["pooled"].values())
    rmse = {name: b["pooled"]["position"]["rmse"] for name, b in data["baselines"].items() if b}
    assert rmse["delayed_mirror"] < 0.2 * rmse["mirror"] < rmse["menagerie_ur5e"]
    assert data["baselines"]["delayed_mirror"]["delay_s"] == pytest.approx(0.0005, abs=2e-5)
    assert data["evidence"]["synthetic"]
    assert "synthetic" in codes(data)


def test_a_known_offset_shows_in_its_own_joint_and_at_the_tcp(robot, ur5e):
    turned = edited(robot, Signal.POSITION, lambda q: np.add(q, [1e-3, 0, 0, 0, 0, 0]))
    data = score(turned, ur5e, sim=robot).data
    radius_m = np.linalg.norm(robot[Signal.TCP_POSE].values[:, :2], axis=1)
    assert data["joints"]["shoulder_pan_joint"]["position"]["rmse"] == pytest.approx(1e-3)
    assert data["joints"]["elbow_joint"]["position"]["rmse"] == 0
    assert data["pooled"]["position"]["rmse"] == pytest.approx(1e-3 / np.sqrt(6))
    assert data["tcp"]["from_joints"]["rotation"]["mae"] == pytest.approx(1e-3)
    assert data["tcp"]["from_joints"]["translation"]["mae"] == pytest.approx(1e-3 * radius_m.mean())


def test_a_tool_that_the_profile_lacks_is_named_and_not_absorbed(robot, ur5e):
    tool = poses.from_rpy([0, 0, 0.17], [0, 0, 0])
    data = score(edited(robot, Signal.TCP_POSE, lambda p: poses.compose(p, tool)), ur5e).data
    assert data["tcp"]["translation"]["rmse"] == pytest.approx(0.17, abs=1e-3)
    assert "tool_offset" in codes(data)


def test_a_long_standstill_does_not_hide_the_wrong_arm(robot):
    rows = np.r_[np.zeros(2000, dtype=int), 0 : len(robot[Signal.POSITION])]
    time_s = 0.008 * np.arange(len(rows))
    waiting = replace(
        robot, channels={s: Channel(time_s, c.values[rows]) for s, c in robot.channels.items()}
    )
    assert "kinematics_misfit" in codes(describe(waiting, load_profile("ur10e").arm))
    assert describe(waiting, load_profile("ur5e").arm)["kinematics"]["median_error_m"] < 1e-9
    assert (
        describe(waiting.where(end_s=5), load_profile("ur5e").arm)["kinematics"]["median_error_m"]
        is None
    )


@pytest.mark.parametrize("about", [{"effort_unit": "Nm"}, {}])
def test_newton_metres_are_never_compared_with_amperes(robot, ur5e, about):
    torques = edited(robot, Signal.CURRENT, lambda i: i * ur5e.motor.torque_nm_a, about=about)
    for data in (score(torques, ur5e).data, score(robot, ur5e, sim=torques).data):
        assert data["pooled"]["current"] is None
        assert data["joints"]["elbow_joint"]["current"] is None
        assert "N·m" in data["not_measured"]["pooled.current"]


def test_amperes_of_undeclared_unit_are_scored(robot, ur5e):
    assert score(replace(robot, about={}), ur5e).data["pooled"]["current"]["rmse"] > 0


def test_every_null_has_a_reason(robot, ur5e):
    bare = replace(robot, channels={s: robot[s] for s in (Signal.POSITION, Signal.TARGET_POSITION)})
    data = score(bare, ur5e).data

    def nulls(value, path):
        if isinstance(value, dict):
            return [null for key in value for null in nulls(value[key], (*path, key))]
        return [path] if value is None else []

    for path in nulls(data, ()):
        reasons = {
            ".".join(path),
            path[0],
            f"{path[0]}.*",
            f"pooled.{path[-1]}",
            ".".join(path[:2]),
        }
        assert reasons & data["not_measured"].keys(), path


@pytest.mark.parametrize(
    ("name", "arm", "changes", "baselines", "moving", "pooled"),
    [
        (
            "ur5-ntnu/path_a.csv",
            "ur5",
            {"tool": {"mass_kg": 0.54}},
            (322e-6, 0.452),
            (189e-6, 0.279),
            (170e-6, 0.366),
        ),
        (
            "ur5e-flexcell/tool_a_run2.csv",
            "ur5e",
            FLEXCELL,
            (100e-6, 0.231),
            (92.5e-6, 0.265),
            (58.9e-6, 0.256),
        ),
    ],
)
def test_physical_logs_that_were_not_fitted(
    recordings, name, arm, changes, baselines, moving, pooled
):
    """Each pair is the RMS of position and of current, as docs/measurements.md has them."""
    data = score(read_recording(recordings / name), load_profile(arm, **changes)).data
    mirror = data["baselines"]["mirror"]["pooled"]["position"]["rmse"]
    on_board = data["baselines"]["on_board"]["pooled"]["current"]["rmse"]
    assert (mirror, on_board) == pytest.approx(baselines, rel=0.01)
    for block, (position_rad, current_a) in (("moving", moving), ("pooled", pooled)):
        assert data[block]["position"]["rmse"] < 1.03 * position_rad
        assert data[block]["current"]["rmse"] < 1.03 * current_a
    assert data["evidence"]["provenance"] == "physical"


@pytest.mark.parametrize(
    ("name", "arm", "samples", "provenance", "warnings"),
    [
        ("other/ursim_ur3.csv", "ur3", 453, "simulated", {"copied_positions"}),
        ("other/ur3e_shoulder_sweep.csv", "ur3e", 6887, "physical", {"gaps"}),
        ("other/ros1_in_contact.bag", "ur16e", 1774, "physical", {"gaps", "no_commands"}),
        (
            "ur5e-guided/admittance_500hz.csv",
            "ur5e",
            3034,
            "physical",
            {"gaps", "repeated_stamps", "hand_guided"},
        ),
        (
            "ur5e-guided/freedrive_500hz.csv",
            "ur5e",
            1947,
            "physical",
            {"gaps", "repeated_stamps", "frozen", "copied_positions", "hand_guided"},
        ),
    ],
)
def test_inspecting_other_peoples_logs(recordings, name, arm, samples, provenance, warnings):
    found = describe(read_recording(recordings / name), load_profile(arm).arm)
    assert (found["samples"], found["provenance"], codes(found)) == (samples, provenance, warnings)
