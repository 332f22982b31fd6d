import numpy as np
import pytest

from dvidia_sim import Mode, Twin, load_profile

SPEED_RAD_S, PAN = 0.004, np.eye(6)[0]
SMOOTH = {"friction": {"enabled": False}, "heat": {"enabled": False}}


def crawl(**ripple):
    twin = Twin(load_profile("ur5e", **SMOOTH, ripple={"enabled": True, **ripple}))
    twin.reset(qd_rad_s=SPEED_RAD_S * PAN)
    readings, rotor_rad = [], []
    for _ in range(80):
        rotor_rad.append(twin._states["rotor_rad"][0])
        readings.append(twin.step(np.tile(SPEED_RAD_S * PAN, (100, 1)), Mode.VELOCITY)[0])
    return np.array(readings), np.array(rotor_rad), twin.profile.motor.torque_nm_a[0]


def test_at_a_crawl_the_current_makes_up_for_cogging():
    readings, rotor_rad, torque_nm_a = crawl(motor_cycles=404, motor_cos_nm=1.0, gear_sin_nm=0.5)
    expected_nm = -np.cos(404 * rotor_rad) - 0.5 * np.sin(200 * rotor_rad)
    assert torque_nm_a * readings["current_a"][:, 0] == pytest.approx(expected_nm, abs=0.01)


def test_the_gears_error_is_in_the_position_and_the_start_is_where_it_was_asked():
    readings, rotor_rad, _ = crawl(gear_cos_rad=2e-4)
    assert readings["position_rad"][:, 0] - rotor_rad == pytest.approx(
        2e-4 * np.cos(200 * rotor_rad)
    )
    assert readings["position_rad"][0] == pytest.approx(load_profile().arm.home_rad, abs=1e-9)


def test_locked_links_stand_still_and_the_rotor_winds_the_gear_up():
    twin = Twin(load_profile("ur5e", **SMOOTH, hysteresis={"enabled": False}))
    before_rad = twin.truth().link_rad.copy()
    twin.lock_links(True)
    q_rad = twin.step(np.tile(10 * PAN, (3000, 1)), Mode.TORQUE)["position_rad"][-1]
    assert twin.truth().link_rad == pytest.approx(before_rad, abs=1e-7)
    assert q_rad[0] == pytest.approx(10 / twin.profile.stiffness.k1_nm_rad[0], rel=1e-3)
    twin.reset()
    assert twin.step(np.tile(10 * PAN, (300, 1)), Mode.TORQUE)["position_rad"][-1, 0] > 0.05
