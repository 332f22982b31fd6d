"""Fitted values that no arm of this type should have. They point to a wrong input."""

from collections.abc import Iterator

import numpy as np

from dvidia_core.traces.trace import Notice
from dvidia_sim.profile.loader import bundled_profiles, load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import KINDS
from dvidia_sim.randomization.unknowns import GRAVITY, GRAVITY_M_S2, Unknown, value_of

# How many times larger or smaller than the bundled value each may be.
FACTORS = {
    "motor.motor_torque_nm_a": 1.6,
    "motor.motor_inertia_kgm2": 5.0,
    "friction.coulomb_nm": 6.0,
    "friction.viscous_nm": 10.0,
}
GRAVITY_SHARE = 0.05
PAYLOAD_SHARE = 0.6  # of the shoulder's largest torque, with the arm stretched out
_ADVICE = "Check the arm's type, the unit of its current, and that nothing touched it."


def implausible_values(profile: Profile) -> Iterator[Notice]:
    if oddities := [*_against_bundled(profile), *_loads(profile)]:
        message = f"Some fitted values are implausible: {'; '.join(oddities)}. {_ADVICE}"
        yield Notice("implausible_values", message)


def _against_bundled(profile: Profile) -> Iterator[str]:
    if profile.arm.model not in bundled_profiles():
        return
    bundled = load_profile(profile.arm.model)
    for kind in (kind for kind in KINDS if kind.path in FACTORS):
        if profile.origins[kind.path].interval is None:
            continue
        ratios = np.divide(value_of(profile, kind.path), value_of(bundled, kind.path))
        j = int(np.argmax(abs(np.log(ratios))))
        if abs(np.log(ratios[j])) > np.log(FACTORS[kind.path]):
            joint = Unknown(kind, j).part
            yield f"{kind.path} of {joint} is {ratios[j]:.2g} times a {bundled.name}'s"


def _loads(profile: Profile) -> Iterator[str]:
    gravity_m_s2 = float(np.linalg.norm(profile.mount.gravity_base_m_s2))
    if profile.origins[GRAVITY].interval and abs(gravity_m_s2 / GRAVITY_M_S2 - 1) > GRAVITY_SHARE:
        yield f"gravity is {gravity_m_s2:.1f} m/s²"
    reach_m = float(np.linalg.norm(profile.arm.origin_xyz_m[2:4], axis=1).sum())
    if (
        profile.payload.mass_kg * GRAVITY_M_S2 * reach_m
        > PAYLOAD_SHARE * profile.arm.max_effort_nm[1]
    ):
        yield f"a payload of {profile.payload.mass_kg:.1f} kg is more than the arm can carry"
