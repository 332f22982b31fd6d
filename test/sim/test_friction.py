import numpy as np
import pytest
from bench import H, flywheel, kick, push, still

from dvidia_sim import Twin, load_profile

FRICTION = {
    "coulomb_nm": 2.0,
    "breakaway_ratio": 1.5,
    "stribeck_rad_s": 0.05,
    "stribeck_exponent": 2,
    "viscous_nms_rad": 1.2,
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
    dry = FRICTION | {"breakaway_ratio": 1, "viscous_nms_rad": 0}
    twin = flywheel(0.05, friction=dry, stiffness={"enabled": compliant})
    kick(twin, 2.0)
    twin._states["rotor_rad_s"][5] = 2.0
    coast = twin.step(still(twin, 1000))[:, 5]
    inertia = 0.05 + ur5e.motor.inertia_kgm2[5]
    assert coast["position_rad"][-1] == pytest.approx(inertia * 2.0**2 / (2 * 2.0), rel=0.005)
    assert not abs(coast["velocity_rad_s"][-300:]).max() > 1e-12


@pytest.mark.parametrize("speed", [-1.0, 0.03, 0.06, 0.5])
def test_current_at_a_steady_speed_traces_the_stribeck_curve(speed):
    profile = load_profile("ur5e", friction=FRICTION)
    twin = Twin(profile)
    targets = still(twin, 1500)
    targets[:, 0, 5] += speed * H * np.arange(1500)
    targets[:, 1, 5] = speed
    twin.reset(qd_rad_s=targets[0, 1])
    torque_nm = twin.step(targets)["current_a"][-1, 5] * profile.motor.torque_nm_a[5]
    expected = (2.0 + np.exp(-((speed / 0.05) ** 2))) * np.sign(speed) + 1.2 * speed
    assert torque_nm == pytest.approx(expected, rel=1e-4)
