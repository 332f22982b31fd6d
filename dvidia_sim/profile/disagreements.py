"""Where a description contradicts the profile that it is laid over."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.io.yaml_file import validated
from dvidia_core.kinematics import base_T_tool0
from dvidia_hw.ur.layout import ur_layout
from dvidia_sim.profile.layers import GRAVITY_M_S2, Values

CALIBRATION_M = 0.01  # No calibration moves a joint this far.
# The values that are worth a notice, what they are unless a file sets them, and a tolerance.
_WATCHED = {
    "mount.gravity_base_m_s2": ((0, 0, -GRAVITY_M_S2), GRAVITY_M_S2 * np.radians(1)),
    "tool.mass_kg": (0, 0.05),
    "tool.tcp_xyz_m": (0, 0.002),
    "tool.tcp_rpy_rad": (0, np.radians(1)),
    "gripper.enabled": (False, 0),
    "gripper.mount_xyz_m": (0, 0.002),
    "gripper.mount_rpy_rad": (0, np.radians(1)),
}


class Disagreement(NamedTuple):
    path: str  # As `section.key`.
    is_stated: bool  # Whether the profile's value was anything but the usual one.
    sentence: str


def joint_offset_m(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """Return the largest difference between the joint origins of two `arm` sections."""
    return float(abs(np.subtract(first["origin_xyz_m"], second["origin_xyz_m"])).max())


def kinematic_offset_m(first: Mapping[str, Any], second: Mapping[str, Any]) -> float:
    """Return how far apart two `arm` sections with the same joints are.

    Descriptions of one arm may place its link frames differently. Then the flanges are compared.
    """
    if (offset_m := joint_offset_m(first, second)) < CALIBRATION_M:
        return offset_m
    q_rad = np.random.default_rng(0).uniform(-1, 1, (20, len(first["origin_xyz_m"])))
    unused = {"model": "", "has_wrench_sensor": True, "max_effort_nm": 1, "max_velocity_rad_s": 1}
    arms = (validated(Arm, {**ur_layout(True), **arm, **unused}, "arm") for arm in (first, second))
    flanges = [base_T_tool0(arm, q_rad) for arm in arms]
    return float(poses.distance_m(*flanges).max())


def disagreements(profile: Values, described: Values) -> Iterator[Disagreement]:
    """Yield where a description's values differ from a profile's, for arms with the same joints."""
    if (apart_m := kinematic_offset_m(profile["arm"], described["arm"])) > CALIBRATION_M:
        sentence = (
            f"The description is no {profile['arm']['model']}: its flange is up to "
            f"{1e3 * apart_m:.0f} mm off. The profile's drives may not suit it."
        )
        yield Disagreement("arm.origin_xyz_m", True, sentence)
    for path, (usual, tolerance) in _WATCHED.items():
        section, key = path.split(".")
        old, new = np.array(profile[section][key], float), np.array(described[section][key], float)
        if np.linalg.norm(new - old) <= tolerance:
            continue
        if path != "gripper.enabled":
            old_text, new_text = ((value.round(3) + 0.0).tolist() for value in (old, new))
            sentence = f"{path} is {new_text} in the description, and {old_text} in the profile."
        elif old:
            sentence = "The profile has a gripper, and the description has none."
        else:
            sentence = "The description has a gripper, and the profile has none."
        yield Disagreement(path, bool(np.any(old != usual)), sentence)
