import numpy as np
import pytest
from bench import OFF, H, flywheel, kick, linear_gear, watch

from dvidia_hw import InputError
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


WHEEL_KGM2, K_NM_RAD, ERROR_RAD = 0.5, 2000.0, 1e-4
HARMONICS = [("transmission_cos_rad", 200), ("transmission2_sin_rad", 400)]


def coasting(speed_rad_s, key, **changes):
    """A wheel and its rotor, which turn with no drive and no friction."""
    twin = flywheel(WHEEL_KGM2, friction=OFF, ripple={"enabled": True, key: ERROR_RAD}, **changes)
    kick(twin, speed_rad_s)
    twin._states["rotor_rad_s"][5] = speed_rad_s
    return twin


@pytest.mark.parametrize(("key", "cycles"), HARMONICS)
@pytest.mark.parametrize("detuning", [0.3, 1.0, 2.0])
def test_a_transmission_error_shakes_the_link_as_a_moving_support_would(key, cycles, detuning):
    omega, damping = detuning * np.sqrt(K_NM_RAD / WHEEL_KGM2), 8.0
    twin = coasting(
        omega / cycles,
        key,
        stiffness=linear_gear(K_NM_RAD, damping),
        motor={"motor_inertia_kgm2": 1e3},  # It keeps its speed.
    )
    angles = watch(twin, 2500, lambda twin: (twin._states["rotor_rad"][5], twin.data.qpos[5]))
    rotor_rad, link_rad = angles[1000:].T
    waves = np.column_stack([np.cos(cycles * rotor_rad), np.sin(cycles * rotor_rad)])
    found, *_ = np.linalg.lstsq(waves, link_rad - rotor_rad, rcond=None)
    gear = K_NM_RAD + 1j * damping * omega
    gain = abs(gear / (gear - WHEEL_KGM2 * omega**2))
    assert np.hypot(*found) == pytest.approx(ERROR_RAD * gain, rel=0.02)


@pytest.mark.parametrize(("key", "cycles"), HARMONICS)
def test_a_transmission_error_trades_energy_with_the_rotor_and_makes_none(key, cycles):
    twin = coasting(0.3, key, stiffness=linear_gear(K_NM_RAD, 0))
    wave = np.cos if "cos" in key else np.sin

    def energies_j(twin):
        rotor = twin._states[5]
        output_rad = rotor["rotor_rad"] + ERROR_RAD * wave(cycles * rotor["rotor_rad"])
        # The step stores the spring's energy at its middle.
        slip_rad_s = (1 + rotor["ripple"]["slope"]) * rotor["rotor_rad_s"] - twin.data.qvel[5]
        windup_rad = output_rad - twin.data.qpos[5] - H / 2 * slip_rad_s
        return (
            twin.profile.motor.inertia_kgm2[5] * rotor["rotor_rad_s"] ** 2 / 2,
            WHEEL_KGM2 * twin.data.qvel[5] ** 2 / 2,
            K_NM_RAD * windup_rad**2 / 2,
        )

    parts_j = watch(twin, 3000, energies_j)
    assert np.ptp(parts_j.sum(axis=1)) < 0.05 * np.ptp(parts_j[:, 0])


def test_a_transmission_error_that_would_turn_the_output_backwards_is_refused():
    with pytest.raises(InputError, match=r"must not exceed 0\.5"):
        load_profile("ur5e", ripple={"transmission2_cos_rad": 2e-3})
