"""The catalogue's parameters and priors, adapted to one arm."""

from typing import Any

import numpy as np

from dvidia_core.arm import Arm
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.profile.loader import GRAVITY_M_S2
from dvidia_sim.profile.schema import AS_LOGGED, Profile
from dvidia_sim.randomization.catalogue import PARAMETERS, Excitation, Parameter

_TORQUE_CONSTANT = "motor.motor_torque_nm_a"
_BACKLASH = "backlash.width_rad"
_PAYLOAD_SHARE = 0.3  # The prior's sigma, as a share of the most that the arm could hold.
# The catalogue's bounds for these are what is usual on a UR, and are no limits of the model.
_USUAL_BOUNDS = (
    _TORQUE_CONSTANT,
    "servo.position_gain_1_s",
    "servo.velocity_gain_1_s",
    "servo.integral_gain_1_s",
)
_WIDENING = 5.0
_ONLY_IN_A_CASCADE = (
    "servo.link_gain_1_s",
    "servo.integral_gain_1_s",
    "servo.link_feedforward",
    "servo.rotor_feedforward",
    "servo.friction_feedforward",
    "servo.standstill_share",
    "servo.standstill_fade_s",
)


def parameters_for(profile: Profile) -> list[Parameter]:
    """Return the parameters that can be identified on this arm, with priors of its own size."""
    unused = {path for path, origin in profile.origins.items() if origin.source == AS_LOGGED}
    if profile.arm.effort == "torque":
        unused.add(_TORQUE_CONSTANT)  # It cancels out of a reported torque.
    if profile.servo.law == "position":
        unused.update(_ONLY_IN_A_CASCADE)
    elif set(profile.servo.feedback) == {"link"}:
        unused.add("servo.position_gain_1_s")
    if not (sees_links := "link" in profile.servo.feedback):
        unused.add("servo.link_gain_1_s")
    if profile.fit:  # A stored covariance has a row for each of its unknowns.
        unused -= {name.removeprefix("log(").partition("[")[0] for name in profile.fit.unknowns}
    usable = [
        _with_ordinary_motion(each) if sees_links and each.path == _BACKLASH else each
        for each in PARAMETERS
        if each.path not in unused
    ]
    return usable if is_ur(profile.arm) else [_resized(each, profile) for each in usable]


def value_of(profile: Profile, path: str) -> Any:
    """Return a profile's value at `section.key`."""
    section, key = path.split(".")
    return getattr(getattr(profile, section), key)


def liftable_kg(arm: Arm) -> float:
    """Return a rough estimate of the payload that the arm's strongest joint could hold."""
    reach_m = np.linalg.norm([*arm.origin_xyz_m[1:], arm.tool0_xyz_m], axis=1).sum()
    lever_m = np.where(arm.is_slide, 1.0, max(reach_m, 0.05))  # A slide's effort is a force.
    return float(np.max(arm.max_effort_nm / lever_m) / GRAVITY_M_S2)


def _with_ordinary_motion(parameter: Parameter) -> Parameter:
    return parameter._replace(excited_by=parameter.excited_by | Excitation.FAST)


def _resized(parameter: Parameter, profile: Profile) -> Parameter:
    if parameter.path == "payload.mass_kg":
        sigma_kg = _PAYLOAD_SHARE * liftable_kg(profile.arm)
        most_kg = max(parameter.bounds[1], 2 * profile.payload.mass_kg)
        return parameter._replace(sigma=min(parameter.sigma, sigma_kg), bounds=(0, most_kg))
    if parameter.path == _BACKLASH and max(profile.backlash.width_rad) > parameter.sigma:
        sigma_rad = max(profile.backlash.width_rad) / 2
        return parameter._replace(sigma=sigma_rad, step=0.2, identified_below=0.7)
    if parameter.path in _USUAL_BOUNDS:
        given = [value for value in value_of(profile, parameter.path) if value > 0]
        low = min([parameter.bounds[0], *(value / _WIDENING for value in given)])
        high = max([parameter.bounds[1], *(value * _WIDENING for value in given)])
        return parameter._replace(bounds=(low, high))
    return parameter
