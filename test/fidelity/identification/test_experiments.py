from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dvidia_core.guards.loader import load_guards
from dvidia_fidelity.experiments import rehearsal
from dvidia_fidelity.experiments.motions import BY_POSITION
from dvidia_fidelity.experiments.plan import PERIOD_S
from dvidia_fidelity.experiments.rehearsal import Workspace, rehearsed
from dvidia_hw import JOINTS, InputError, Signal, read_recording
from dvidia_sim import load_profile

ARM = load_profile("ur5e")
HOME = np.array(ARM.arm.home_rad)
CELL = Workspace(profile=ARM, scene=None, guards=load_guards(None, ARM.arm), speed=1, torque=None)


@settings(max_examples=40)
@given(
    st.sampled_from([*BY_POSITION]),
    st.floats(0.05, 1),
    st.floats(-3.1, 3.1),
    st.sets(st.sampled_from(JOINTS[1:4])),
)
def test_plans_keep_within_range_and_speed_and_end_where_they_began(name, speed, elbow_rad, others):
    start_rad, cell = (
        np.r_[HOME[:2], elbow_rad, HOME[3:]],
        replace(CELL, speed=speed, joints={JOINTS[0], *others}),
    )
    (plan,) = rehearsal._plans(name, cell, start_rad, 1.0)
    assert plan.q_rad[[0, -1]] == pytest.approx(np.array([start_rad] * 2), abs=1e-5)
    assert abs(plan.q_rad[:, 2]).max() <= max(np.pi - rehearsal.MARGIN_RAD, abs(elbow_rad)) + 1e-9
    assert not np.ptp(plan.q_rad[:, ~np.isin(JOINTS, [*cell.joints])], axis=0).any()
    if plan.controller == "trajectory":
        assert abs(np.diff(plan.q_rad, axis=0)).max() / PERIOD_S <= speed * np.pi


def test_a_plan_shrinks_to_clear_the_scene_or_the_guards_and_else_is_refused(tmp_path):
    def reach_rad(cell):
        ((plan, run),) = rehearsed("holding", replace(cell, joints=JOINTS[:1]), HOME)
        assert not run.warnings
        return np.ptp(plan.q_rad[:, 0]) / 2

    def post(angle_rad):
        x, y = 0.5 * np.cos(angle_rad), 0.5 * np.sin(angle_rad)
        geom = f'<geom type="cylinder" pos="{x} {y} 0.5" size="0.02 0.5"/>'
        (tmp_path / "a.xml").write_text(f"<mujoco><worldbody>{geom}</worldbody></mujoco>")
        return replace(CELL, scene=tmp_path / "a.xml")

    (tmp_path / "g.yaml").write_text(
        "guards: {a: {kind: joint_position, range_rad: {shoulder_pan_joint: [-0.25, 1]}}}"
    )
    assert reach_rad(CELL) == pytest.approx(0.6)
    assert reach_rad(
        replace(CELL, guards=load_guards(tmp_path / "g.yaml", ARM.arm))
    ) == pytest.approx(0.21)
    assert reach_rad(post(1.0)) < 0.4
    with pytest.raises(InputError, match="touches"):
        reach_rad(post(0.5))


def test_a_dry_run_writes_marked_bags_and_never_overwrites(dvidia, tmp_path):
    words = (
        "excite",
        "steps",
        "gripper",
        "torque_chirp",
        "--torque",
        0.1,
        "--joint",
        JOINTS[2],
        "--dry-run",
        "--out",
        "b",
    )
    assert dvidia(*words)[0] == 0
    bags = {path.stem: read_recording(path) for path in (tmp_path / "b").iterdir()}
    assert {(name, bag.about["experiment"], bag.synthetic) for name, bag in bags.items()} == {
        ("steps", "steps", True),
        ("gripper", "gripper", True),
        ("torque_chirp_elbow", "torque_chirp", True),
    }
    assert np.ptp(bags["gripper"][Signal.GRIPPER_POSITION].values) > 0.75
    assert np.ptp(bags["torque_chirp_elbow"][Signal.VELOCITY].values[:, 2]) > 0.1
    assert "exists already" in dvidia(*words)[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("locked",), "--torque"),
        (("locked", "sweep", "--torque", 0.3), "run it alone"),
        (("swep",), "did you mean sweep"),
        (("--joint", "elbow"), "is not a joint of this arm"),
        (("gripper", "--profile", "ur5e"), "has no gripper"),
    ],
)
def test_bad_requests(dvidia, words, cause):
    code, _, said = dvidia("excite", *words, "--out", "b")
    assert (code, cause in said) == (2, True)
