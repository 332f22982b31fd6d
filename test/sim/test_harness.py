import numpy as np
import pytest
from bench import OFF, POWERED, flywheel, hold, kick, mode_of, move, push, watch

from dvidia_hw import InputError
from dvidia_sim import load_profile

BARE = {"enabled": True, "spring_nm_rad": 0, "hysteresis_nm": 0}


def holding_nm(twin, angles_rad):
    """The gear's torque on the last link, after a slow move to each angle."""
    q, found = np.array(twin.profile.arm.home_rad), []
    for angle_rad in angles_rad:
        move(twin, q, q := np.r_[q[:5], angle_rad], 4)
        hold(twin, 0.5, q)
        found.append(twin.truth().gear_nm[5])
    return found


def test_holding_torque_follows_the_spring_plus_the_table():
    table = {"wrist_3_joint": [[-1, -2], [0, 0], [1, 0.5]]}
    harness = BARE | {"spring_nm_rad": 0.4, "rest_rad": 0.25, "table": table}
    found = holding_nm(flywheel(0.01, motor=POWERED, harness=harness), [-2, -0.5, 0.5, 3])
    assert found == pytest.approx([-2.9, -1.3, 0.35, 1.6], abs=2e-3)


def test_its_hysteresis_opposes_the_last_move():
    twin = flywheel(0.01, motor=POWERED, harness=BARE | {"hysteresis_nm": 0.3})
    assert holding_nm(twin, [1, 2, 1, 1.01]) == pytest.approx([0.3, 0.3, -0.3, -0.15], abs=0.01)


def test_a_free_joint_swings_on_its_harness_without_loss(ur5e):
    twin = flywheel(0.1, harness=BARE | {"spring_nm_rad": 200}, friction=OFF, stiffness=OFF)
    kick(twin, 1.0)
    hz, zeta = mode_of(watch(twin, 500, lambda t: t.data.qpos[5])[10:])
    omega = np.sqrt(200 / (0.1 + ur5e.motor.inertia_kgm2[5]))
    assert (hz, zeta) == pytest.approx((omega / (2 * np.pi), 0), abs=1e-3)


@pytest.mark.parametrize("side", [1, -1])
def test_the_stop_lies_ahead_of_the_joint_limit_and_yields_by_its_stiffness(side):
    harness = BARE | {"stop_margin_rad": 0.1, "stop_nm_rad": 5000}
    arm = {"range_rad": [None] * 5 + [[-0.5, 0.5]]}
    twin = flywheel(0.01, harness=harness, arm=arm, friction=OFF)
    push(twin, side * 2.0)
    hold(twin, 4)
    assert twin.data.qpos[5] == pytest.approx(side * (0.4 + 2 / 5000), abs=1e-5)


@pytest.mark.parametrize(
    ("harness", "message"),
    [
        ({"table": {"elbow_joint": [[1, 0], [0, 1]]}}, "must rise"),
        ({"enabled": True, "stop_margin_rad": 4}, "no travel"),
    ],
)
def test_an_impossible_harness(harness, message):
    with pytest.raises(InputError, match=message):
        load_profile(harness=harness)
