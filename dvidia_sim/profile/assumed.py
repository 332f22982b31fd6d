"""Assumed limits and drives for an arm of which only the description is known.

Each drive is a UR5e's base joint, scaled. A slide is such a joint acting through a lever.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats

GRAVITY_M_S2 = 9.81
LEVER_M = 0.2
SOURCE = "a UR5e's base joint, scaled to this joint's effort limit and load"
# A limit beyond these is a placeholder.
MAX_VELOCITY_RAD_S, MAX_EFFORT_NM = 50.0, 1e6

_REFERENCE_NM = 150.0
_PAYLOAD_SHARE = 0.15  # Of the arm's mass. It lies that share of the reach beyond the last link.
_ACCELERATION_RAD_S2 = 5.0
_MAX_OVERSIZE = 10.0  # A drive is at most this many times as strong as its load needs.
_MAX_INERTIA_RATIO = 3.0  # Of the load to the rotor. The servo's gains are well damped up to here.
_ROTOR_KGM2 = 1.9

# The reference joint's values, and the powers of size and of the lever that scale them.
_SCALED = {
    "stiffness.k1_nm_rad": (20800, 1, -1),
    "stiffness.k2_nm_rad": (30600, 1, -1),
    "stiffness.k3_nm_rad": (38900, 1, -1),
    "stiffness.damping_nms_rad": (30.6, 1, -1),
    "motor.motor_inertia_kgm2": (_ROTOR_KGM2, 1, -1),
    "stiffness.t1_nm": (19.4, 1, 0),
    "stiffness.t2_nm": (69.4, 1, 0),
    "hysteresis.lost_motion_rad": (0.000436, 0, 1),
    "harness.spring_nm_rad": (0.3, 1, -1),
    "harness.hysteresis_nm": (0.1, 1, 0),
    "harness.hysteresis_rad": (0.02, 0, 1),
    "harness.stop_margin_rad": (0.05, 0, 1),
    "harness.stop_nm_rad": (2000, 1, -1),
    "servo.deadband_rad": (5e-5, 0, 1),
    "servoj.max_acceleration_rad_s2": (40, 0, 1),
    "position_sensor.noise": (1.8e-5, 0, 1),
}
# These are shares of the drive's effort, so that a weak drive is not held by its own friction.
_SHARES_OF_EFFORT = {
    "friction.coulomb_nm": 5.6 / _REFERENCE_NM,
    "friction.viscous_nm": 6.9 / _REFERENCE_NM,
    "current_sensor.noise": 0.65 / _REFERENCE_NM,
}


class _Loads(NamedTuple):
    """Upper bounds, over all poses, on what each joint carries."""

    inertia_kgm2: Floats
    effort_nm: Floats


def assumed_effort_nm(arm: Arm) -> list[float]:
    """Return effort limits that suit the arm's links, with a margin of two."""
    return _short(2 * _loads(arm).effort_nm)


def assumed_velocity_rad_s(arm: Arm) -> list[float]:
    """Return speed limits that are usual for a collaborative arm."""
    return [1.0 if is_slide else math.pi for is_slide in arm.is_slide]


def assumed_drives(arm: Arm) -> dict[str, dict[str, Any]]:
    """Return the sections of a profile that give each joint a stable drive."""
    loads, lever_m = _loads(arm), np.where(arm.is_slide, LEVER_M, 1.0)
    effort_nm = np.minimum(arm.max_effort_nm, _MAX_OVERSIZE * loads.effort_nm)
    for_inertia = loads.inertia_kgm2 * lever_m / (_MAX_INERTIA_RATIO * _ROTOR_KGM2)
    size = np.maximum(effort_nm / _REFERENCE_NM, for_inertia)

    # With a ratio of 1 and 1 N·m/A, a current in A is the joint's torque in N·m.
    values: dict[str, Any] = {
        "motor.gear_ratio": 1,
        "motor.motor_torque_nm_a": 1,
        "motor.max_current_a": list(arm.max_effort_nm),
        "heat.enabled": False,
        "heat.resistance_ohm": _short(0.003 * (_REFERENCE_NM / effort_nm) ** (4 / 3)),
    }
    for path, (value, size_power, lever_power) in _SCALED.items():
        values[path] = _short(value * size**size_power * lever_m**lever_power)
    for path, share in _SHARES_OF_EFFORT.items():
        values[path] = _short(share * effort_nm)

    sections: dict[str, dict[str, Any]] = {}
    for path, value in values.items():
        section, key = path.split(".")
        sections.setdefault(section, {"source": SOURCE})[key] = value
    return sections


def _loads(arm: Arm) -> _Loads:
    """Bound the loads by taking the arm as stretched out level, with a payload at its end."""
    travel_m = [max(map(abs, ends or (0.5,))) for ends in arm.range_rad] * arm.is_slide
    along_m = np.cumsum(np.linalg.norm(arm.origin_xyz_m, axis=1) + travel_m)
    centres_m = along_m + np.linalg.norm(arm.com_m, axis=1)
    end_m = max(centres_m[-1], along_m[-1] + float(np.linalg.norm(arm.tool0_xyz_m)))
    centres_m = np.append(centres_m, end_m + _PAYLOAD_SHARE * max(end_m - along_m[0], 0.1))
    mass_kg = np.append(arm.mass_kg, _PAYLOAD_SHARE * sum(arm.mass_kg))
    own_kgm2 = np.linalg.eigvalsh(arm.link_inertias_kgm2)[:, -1]

    inertia_kgm2, effort_nm = np.zeros((2, arm.joint_count))
    for j, is_slide in enumerate(arm.is_slide):
        if is_slide:
            inertia_kgm2[j] = mass_kg[j:].sum()
            effort_nm[j] = inertia_kgm2[j] * (GRAVITY_M_S2 + _ACCELERATION_RAD_S2 * LEVER_M)
        else:
            radius_m = centres_m[j:] - along_m[j]
            inertia_kgm2[j] = mass_kg[j:] @ radius_m**2 + own_kgm2[j:].sum()
            weight_nm = GRAVITY_M_S2 * mass_kg[j:] @ radius_m
            effort_nm[j] = weight_nm + _ACCELERATION_RAD_S2 * inertia_kgm2[j]
    return _Loads(inertia_kgm2, effort_nm)


def _short(values: Floats) -> list[float]:
    return [float(f"{value:.3g}") for value in values]
