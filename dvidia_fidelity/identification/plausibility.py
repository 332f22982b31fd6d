"""Fitted values that no arm of this type should have. They point to a wrong input."""

from collections.abc import Iterator

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.traces.trace import Notice
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.profile.loader import bundled_profiles, load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.priors import liftable_kg, value_of
from dvidia_sim.randomization.unknowns import GRAVITY, GRAVITY_M_S2

# How many times larger or smaller than the bundled value each may be.
FACTORS = {
    "motor.motor_torque_nm_a": 1.6,
    "motor.motor_inertia_kgm2": 5.0,
    "friction.coulomb_nm": 6.0,
    "friction.viscous_nm": 10.0,
}
GRAVITY_SHARE = 0.05
PAYLOAD_SHARE = 0.6  # of a UR shoulder's largest torque, with the arm stretched out
_ADVICE = "Check the arm's type, the unit of its current, and that nothing touched it."


def implausible_values(profile: Profile) -> Iterator[Notice]:
    """Yield one warning that lists the implausible values, if there are any."""
    if oddities := [*_against_bundled(profile), *_loads(profile)]:
        message = f"Some fitted values are implausible: {'; '.join(oddities)}. {_ADVICE}"
        yield Notice("implausible_values", message)


def _against_bundled(profile: Profile) -> Iterator[str]:
    if profile.arm.model not in bundled_profiles():
        return
    bundled = load_profile(profile.arm.model)
    for path, factor in FACTORS.items():
        if profile.origins[path].interval is None:
            continue
        fitted, usual = np.array(value_of(profile, path)), np.array(value_of(bundled, path))
        if len(fitted) != len(usual):
            return
        ratios = np.divide(fitted, usual, out=np.ones(len(usual)), where=fitted * usual > 0)
        j = int(np.argmax(abs(np.log(ratios))))
        if abs(np.log(ratios[j])) > np.log(factor):
            joint = profile.arm.joint_names[j]
            yield f"{path} of {joint} is {ratios[j]:.2g} times a {bundled.name}'s"


def _loads(profile: Profile) -> Iterator[str]:
    gravity_m_s2 = float(np.linalg.norm(profile.mount.gravity_base_m_s2))
    if profile.origins[GRAVITY].interval and abs(gravity_m_s2 / GRAVITY_M_S2 - 1) > GRAVITY_SHARE:
        yield f"gravity is {gravity_m_s2:.1f} m/s²"
    if profile.payload.mass_kg > _max_payload_kg(profile.arm):
        yield f"a payload of {profile.payload.mass_kg:.1f} kg is more than the arm can carry"


def _max_payload_kg(arm: Arm) -> float:
    if not is_ur(arm):
        return liftable_kg(arm)
    reach_m = float(np.linalg.norm(arm.origin_xyz_m[2:4], axis=1).sum())
    return PAYLOAD_SHARE * arm.max_effort_nm[1] / (GRAVITY_M_S2 * reach_m)
