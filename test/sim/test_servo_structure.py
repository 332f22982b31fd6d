"""What a cascade feeds forward, and the current that a replay starts with."""

import numpy as np
import pytest
from bench import OFF, POWERED, H, flywheel, still

from dvidia_hw import Signal
from dvidia_sim import load_profile, replay
from dvidia_sim.playback.stand_in import point_to_point

WHEEL_KGM2, DRY_NM, RAD_S2 = 0.5, 2.0, 1.5
DRY = {"coulomb_nm": DRY_NM, "breakaway_ratio": 1, "viscous_nm": 0, "load_share": 0}


@pytest.mark.parametrize("part", ["link", "rotor", "friction"])
def test_with_no_integral_the_joint_trails_by_the_torque_that_is_not_fed_forward(part):
    def error_rad(share):
        servo = {f"{part}_feedforward": share, "integral_gain_1_s": 0}
        twin = flywheel(WHEEL_KGM2, friction=DRY, stiffness=OFF, motor=POWERED, servo=servo)
        targets, time_s = still(twin, 1000), H * np.arange(1000)
        targets[:, :, 5] += RAD_S2 * np.column_stack([time_s**2 / 2, time_s, time_s**0])
        return targets[-1, 0, 5] - twin.step(targets)["position_rad"][-1, 5]

    profile = load_profile("ur5e")
    rotor_kgm2, servo = profile.motor.inertia_kgm2[5], profile.servo
    torque_nm = {"link": WHEEL_KGM2 * RAD_S2, "rotor": rotor_kgm2 * RAD_S2, "friction": DRY_NM}
    stiffness_nm_rad = rotor_kgm2 * servo.velocity_gain_1_s[5] * servo.position_gain_1_s[5]
    extra_rad = error_rad(0.25) - error_rad(1.0)
    assert extra_rad == pytest.approx(0.75 * torque_nm[part] / stiffness_nm_rad, rel=0.01)


def first_current_a(extra_nm, **changes):
    """How much of an extra torque in the log's first sample the twin has a little later."""
    profile = load_profile("ur5e", friction=DRY | changes.pop("friction", {}), **changes)
    home_rad = profile.arm.home_rad
    log = replay(point_to_point([home_rad, home_rad], 0.2, 0.1), profile)
    usual_a = log[Signal.CURRENT].values[0].copy()
    log[Signal.CURRENT].values[0] += np.divide(extra_nm, profile.motor.torque_nm_a)
    response = replay(log, profile)
    assert np.ptp(response[Signal.POSITION].values, axis=0).max() < 1e-6
    return (response[Signal.CURRENT].values[-1] - usual_a) * profile.motor.torque_nm_a


@pytest.mark.parametrize("presliding_rad", [0, 2e-4])
def test_a_replay_starts_with_as_much_of_the_first_current_as_friction_holds(presliding_rad):
    extra_nm = np.array([0.5, -1.5, 0, 1, 30, -30])
    found_nm = first_current_a(
        extra_nm, servo={"starts_from_current": True}, friction={"presliding_rad": presliding_rad}
    )
    assert found_nm == pytest.approx(extra_nm.clip(-0.95 * DRY_NM, 0.95 * DRY_NM), abs=0.02)


def test_an_arm_that_reports_torque_starts_from_that():
    profile = load_profile("ur5e", arm={"effort": "torque"}, servo={"starts_from_current": True})
    home_rad = profile.arm.home_rad
    log = replay(point_to_point([home_rad, home_rad], 0.2, 0.1), profile)
    log[Signal.TORQUE].values[0] += 0.5
    found_nm = replay(log, profile)[Signal.TORQUE].values[-1]
    assert found_nm == pytest.approx(log[Signal.TORQUE].values[0], abs=0.02)


def test_a_profile_that_does_not_ask_for_the_first_current_ignores_it():
    found_nm = first_current_a(np.ones(6), servo={"starts_from_current": False})
    assert found_nm == pytest.approx(np.zeros(6), abs=1e-9)
