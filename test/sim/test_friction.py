import numpy as np
import pytest
from bench import OFF, POWERED, H, flywheel, kick, on_wrist, push, still

from dvidia_sim import Mode, Twin, load_profile
from dvidia_sim.kernel.friction import friction_parts_nm
from dvidia_sim.kernel.friction_curve import friction_curve_nm

FRICTION = {
    "coulomb_nm": 2.0,
    "breakaway_ratio": 1.5,
    "stribeck_rad_s": 0.05,
    "stribeck_exponent": 2,
    "viscous_nm": 1.2,
    "viscous_exponent": 1,
    "load_share": 0,
}


def ramp_to(twin, torque_nm):
    for share in np.linspace(0, 1, 100):
        push(twin, share * torque_nm)
        twin.step(still(twin, 5))


@pytest.mark.parametrize("compliant", [True, False])
def test_the_rotor_does_not_creep_below_breakaway_and_slides_above(compliant):
    twin = flywheel(0.05, friction=FRICTION, stiffness={"enabled": compliant})
    ramp_to(twin, 0.98 * 3.0)
    held = twin.step(still(twin, 10_000))["position_rad"][:, 5]
    assert abs(held).max() < 1e-12
    push(twin, 1.02 * 3.0)
    sliding = twin.step(still(twin, 4000))["velocity_rad_s"][-1, 5]
    assert sliding == pytest.approx((3.06 - 2.0) / 1.2, rel=1e-4)


@pytest.mark.parametrize("compliant", [True, False])
def test_dry_friction_stops_a_coasting_joint_in_the_closed_form_distance(ur5e, compliant):
    dry = FRICTION | {"breakaway_ratio": 1, "viscous_nm": 0}
    twin = flywheel(0.05, friction=dry, stiffness={"enabled": compliant})
    kick(twin, 2.0)
    twin._states["rotor_rad_s"][5] = 2.0
    coast = twin.step(still(twin, 1000))
    inertia = 0.05 + ur5e.motor.inertia_kgm2[5]
    assert coast["position_rad"][-1, 5] == pytest.approx(inertia * 2.0**2 / (2 * 2.0), rel=0.005)
    assert not abs(coast["velocity_rad_s"][-300:, 5]).max() > 1e-12


@pytest.mark.parametrize("speed", [-1.0, 0.03, 0.06, 0.5])
def test_current_at_a_steady_speed_traces_the_stribeck_curve(speed):
    profile = load_profile("ur5e", friction=FRICTION, heat=OFF)
    twin = Twin(profile)
    targets = still(twin, 1500)
    targets[:, 0, 5] += speed * H * np.arange(1500)
    targets[:, 1, 5] = speed
    twin.reset(qd_rad_s=targets[0, 1])
    torque_nm = twin.step(targets)["current_a"][-1, 5] * profile.motor.torque_nm_a[5]
    expected = (2.0 + np.exp(-((speed / 0.05) ** 2))) * np.sign(speed) + 1.2 * speed
    assert torque_nm == pytest.approx(expected, rel=1e-4)


def steady_torque_nm(speed, load_nm=0.0, heat=OFF, **friction):
    twin = flywheel(0.05, friction=FRICTION | friction, motor=POWERED, heat=heat)
    push(twin, -load_nm)
    twin.step(on_wrist([speed] * 1500), Mode.VELOCITY)
    return twin.truth().friction_nm[5]


def test_friction_is_concave_in_speed_and_grows_with_load():
    for speed in (0.5, 1.0, 3.0):
        found_nm = steady_torque_nm(speed, viscous_exponent=0.5)
        assert found_nm == pytest.approx(2 + 1.2 * np.sqrt(speed), rel=1e-4)
    for load_nm in (10, -20):
        found_nm = steady_torque_nm(1.0, load_nm, load_share=0.05)
        assert found_nm == pytest.approx(3.2 + 0.05 * abs(load_nm), rel=1e-4)


def test_warm_grease_is_thinner():
    found_nm = steady_torque_nm(1.0, heat={"start_c": 65, "ambient_c": 65, "viscous_1_k": -0.02})
    assert found_nm == pytest.approx(2 + 1.2 * np.exp(-0.8), rel=1e-3)


def test_a_joint_pulled_through_a_spring_sticks_and_slips_with_the_closed_form_period(ur5e):
    k, pull_rad_s, inertia = 50.0, 0.02, 0.05 + ur5e.motor.inertia_kgm2[5]
    dry = FRICTION | {"stribeck_rad_s": 1e-6, "viscous_nm": 0}
    twin, moving = flywheel(0.05, friction=dry, stiffness=OFF), []
    for step in range(12_000):
        push(twin, k * (pull_rad_s * H * step - twin.data.qpos[5]))
        moving.append(abs(twin.step(still(twin, 1))["velocity_rad_s"][0, 5]) > 1e-9)
    omega, drop_nm = np.sqrt(k / inertia), 1.0
    stick_s = 2 * drop_nm / (k * pull_rad_s)
    slip_s = 2 * (np.pi - np.arctan(omega * drop_nm / (k * pull_rad_s))) / omega
    starts_s = H * np.flatnonzero(np.diff(np.array(moving, int)) == 1)
    assert np.diff(starts_s) == pytest.approx([stick_s + slip_s] * 4, rel=0.01)


def test_the_bundled_friction_is_within_the_ur5es_factory_range(ur5e):
    friction = Twin(ur5e)._joints["friction"]
    for j, slow_nm, fast_nm in ((0, (5, 7), (17, 22)), (5, (1.1, 1.5), (3.4, 4.5))):
        assert slow_nm[0] < sum(friction_parts_nm(friction[j], 0.01, 0.0, 1.0)) < slow_nm[1]
        assert fast_nm[0] < sum(friction_parts_nm(friction[j], 3.2, 0.0, 1.0)) < fast_nm[1]


def test_the_curve_on_arrays_is_the_stribeck_law(ur5e):
    friction = ur5e.friction
    speed_rad_s = np.outer([0, -1e-3, 0.02, 1.5], np.ones(6))
    peak = np.exp(-((abs(speed_rad_s) / friction.stribeck_rad_s) ** friction.stribeck_exponent))
    dry_nm = (np.add(friction.coulomb_nm, 0.1 * 20)) * (1 + 0.5 * peak)
    viscous_nm = 2 * abs(speed_rad_s) ** friction.viscous_exponent * friction.viscous_nm
    found_nm = friction_curve_nm(
        friction, speed_rad_s, load_nm=-20, viscosity=2, load_share=0.1, breakaway_ratio=1.5
    )
    assert found_nm == pytest.approx(dry_nm + viscous_nm, rel=1e-12)


PRESLIDING = FRICTION | {"breakaway_ratio": 1, "viscous_nm": 0, "presliding_rad": 1e-3}


@pytest.mark.parametrize("share", [0.3, 0.6, -0.9])
def test_below_breakaway_a_presliding_rotor_gives_by_dahls_law(share):
    damped = PRESLIDING | {"viscous_nm": 50}
    twin = flywheel(0.05, friction=damped, stiffness=OFF)
    ramp_to(twin, 2.0 * share)
    held_rad = twin.step(still(twin, 3000))["position_rad"][-1, 5]
    assert held_rad == pytest.approx(-1e-3 * np.sign(share) * np.log(1 - abs(share)), rel=0.01)


def test_presliding_changes_nothing_in_a_steady_slide():
    for speed in (0.2, -1.0):
        found_nm = steady_torque_nm(speed, presliding_rad=1e-3)
        assert found_nm == pytest.approx(steady_torque_nm(speed), rel=1e-6)
