import numpy as np
import pytest
from bench import LOCKED, OFF, POWERED, flywheel, hold, on_wrist

from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.kernel.heat import resistance_ohm

R, K_T = 1.65, 101 * 0.07695  # of the UR5e's wrists
STEADY = {"winding_time_s": 1e9, "housing_time_s": 1e9}


def stalled(**heat):
    return flywheel(0.05, friction=LOCKED, motor=POWERED, heat=heat)


def test_at_85_degrees_resistance_is_up_23_6_percent_and_torque_down_6_6():
    twin = stalled(start_c=85, **STEADY)
    twin.step(on_wrist([2.0] * 50), Mode.CURRENT)
    found_ohm = resistance_ohm(twin._joints[5]["heat"], twin._states[5]["heat"])
    assert found_ohm / R == pytest.approx(1.236, abs=5e-4)
    assert twin.truth().friction_nm[5] / (2 * K_T) == pytest.approx(0.934, abs=1e-4)


def test_a_stalled_motor_settles_where_the_heat_balances_and_its_torque_droops():
    twin = stalled(winding_k_w=2, winding_time_s=0.5, housing_k_w=3, housing_time_s=5)
    readings = twin.step(on_wrist([2 * K_T] * 100_000), Mode.TORQUE)
    # rise = (2 + 3) i² R (1 + 0.00393 rise)
    rise_k = 5 * 4 * R / (1 - 5 * 4 * R * 0.00393)
    truth = twin.truth()
    assert truth.winding_c[5] - 25 == pytest.approx(rise_k, rel=1e-4)
    assert readings["temperature_c"][-1, 5] - 25 == pytest.approx(0.6 * rise_k, rel=1e-4)
    assert truth.friction_nm[5] == pytest.approx(2 * K_T * (1 - 0.0011 * rise_k), rel=1e-4)


def test_the_winding_warms_with_its_time_constant():
    twin = stalled(winding_k_w=2, winding_time_s=3, housing_time_s=1e9, resistance_1_k=0)
    twin.step(on_wrist([2.0] * 3000), Mode.CURRENT)
    assert twin.truth().winding_c[5] - 25 == pytest.approx(2 * 4 * R * (1 - 1 / np.e), rel=1e-3)


def test_friction_warms_the_housing_by_the_energy_that_it_takes():
    heat = {"resistance_ohm": 1e-9, "housing_k_w": 50, "housing_time_s": 5000, "winding_k_w": 50}
    friction = {"coulomb_nm": 2, "viscous_nm": 0, "load_share": 0, "breakaway_ratio": 1}
    twin = flywheel(0.05, motor=POWERED, heat=heat, friction=friction)
    twin.step(on_wrist([3.0] * 2000), Mode.VELOCITY)
    truth = twin.truth()
    assert 100 * (truth.housing_c[5] - 25) == pytest.approx(2 * truth.rotor_rad[5], rel=1e-3)


@pytest.mark.parametrize("start_c", [25, 85])
def test_the_bus_voltage_limits_the_speed(start_c):
    friction = {"coulomb_nm": 5, "viscous_nm": 0, "load_share": 0}
    twin = flywheel(0.05, motor=POWERED, friction=friction, heat={"start_c": start_c, **STEADY})
    speed = twin.step(on_wrist([50.0] * 500), Mode.CURRENT)["velocity_rad_s"][-1, 5]
    k_t, ohm = K_T * (1 - 0.0011 * (start_c - 25)), R * (1 + 0.00393 * (start_c - 25))
    assert speed == pytest.approx((48 - ohm * 5 / k_t) / k_t, rel=1e-5)


def test_a_hot_servo_holds_its_pose_with_more_current():
    cold, hot = (Twin(load_profile("ur5e", heat=heat)) for heat in (OFF, {"start_c": 85}))
    cold_a, hot_a = (hold(twin, 0.2)["current_a"][-1, 1] for twin in (cold, hot))
    assert cold_a / hot_a == pytest.approx(0.934, abs=1e-3)
    assert cold.truth().winding_c.tolist() == [25] * 6
