import numpy as np
import pytest
from bench import (
    LOCKED,
    UNPOWERED,
    flywheel,
    kick,
    linear_gear,
    mode_of,
    push,
    still,
    watch,
    windup_rad,
)
from hypothesis import given
from hypothesis import strategies as st

from dvidia_sim import Twin, load_profile
from dvidia_sim.kernel.gear import spring_nm, windup_under
from dvidia_sim.profile.loader import ur_profiles

SIZE_20 = {"k1_nm_rad": 7.5e3, "k2_nm_rad": 1.1e4, "k3_nm_rad": 1.4e4, "t1_nm": 7, "t2_nm": 25}


@pytest.mark.parametrize("hz", [10, 20, 35])
@pytest.mark.parametrize("zeta", [0.0, 0.02, 0.1])
def test_a_link_rings_on_a_locked_rotor_as_theory_says(hz, zeta):
    k, omega = 1e4, 2 * np.pi * hz
    inertia = k / omega**2
    twin = flywheel(inertia, stiffness=linear_gear(k, 2 * zeta * omega * inertia), friction=LOCKED)
    kick(twin, 0.05)
    found_hz, found_zeta = mode_of(watch(twin, 200, windup_rad))
    assert found_hz == pytest.approx(hz, rel=0.005)
    assert found_zeta == pytest.approx(zeta, abs=0.001)


@pytest.mark.parametrize("hz", [10, 35])
def test_two_free_masses_ring_with_their_reduced_inertia_and_keep_their_momentum(ur5e, hz):
    link, rotor, omega = 0.3, ur5e.motor.inertia_kgm2[5], 2 * np.pi * hz
    reduced = link * rotor / (link + rotor)
    gear = linear_gear(float(reduced * omega**2), float(2 * 0.03 * omega * reduced))
    twin = flywheel(link, stiffness=gear, friction={"enabled": False})
    kick(twin, 0.05)
    found_hz, found_zeta = mode_of(watch(twin, 200, windup_rad))
    assert found_hz == pytest.approx(hz, rel=0.005)
    assert found_zeta == pytest.approx(0.03, abs=0.001)
    momentum = link * twin.data.qvel[5] + rotor * twin._states["rotor_rad_s"][5]
    assert momentum == pytest.approx(link * 0.05, rel=1e-6)


@pytest.mark.parametrize(
    ("torque_nm", "expected_rad"),
    [(3, 3 / 7.5e3), (-18, -7 / 7.5e3 - 11 / 1.1e4), (39, 7 / 7.5e3 + 18 / 1.1e4 + 14 / 1.4e4)],
)
def test_static_windup_follows_the_three_zones(torque_nm, expected_rad):
    twin = flywheel(0.1, stiffness=SIZE_20 | {"damping_nms_rad": 30}, friction=LOCKED)
    push(twin, torque_nm)
    twin.step(still(twin, 500))
    assert -windup_rad(twin) == pytest.approx(expected_rad, rel=1e-6)


@given(st.floats(-500, 500))
def test_the_spring_is_odd_and_its_inverse_is_exact(ur5e, torque_nm):
    gear = Twin(ur5e)._joints[3]["gear"]
    windup = windup_under(gear, torque_nm)
    assert spring_nm(gear, windup) == pytest.approx(torque_nm, abs=1e-9)
    assert spring_nm(gear, -windup) == -spring_nm(gear, windup)


@pytest.mark.parametrize("name", ur_profiles())
def test_a_bare_undamped_wrist_is_stable_at_one_millisecond(name):
    # Explicit integration would have omega * h near 9 here, and it needs less than 2.
    gear = SIZE_20 | {"damping_nms_rad": 0}
    twin = Twin(load_profile(name, stiffness=gear, friction=LOCKED, motor=UNPOWERED))
    kick(twin, 1.0)
    speeds = watch(twin, 2000, lambda t: t.data.qvel[5])
    assert 0 < abs(speeds[-500:]).max() <= abs(speeds[:500]).max() < 3
