"""What all UR arms have in common, as values of `Arm`."""

import math
from typing import Any

from dvidia_core.arm import Arm
from dvidia_hw.ur.joints import JOINTS, LINKS

E_SERIES_PERIOD_S, CB3_PERIOD_S = 0.002, 0.008
# The shares of friction that the driver's program makes up for under torque control.
COULOMB_SHARES, VISCOUS_SHARES = (0.8, 0.8, 0.7, 0.8, 0.8, 0.8), (0.9, 0.9, 0.8, 0.9, 0.9, 0.9)


def ur_layout(has_wrench_sensor: bool) -> dict[str, Any]:
    """Return the values that a UR arm's profile need not state. Only a CB3 has no wrench sensor."""
    return {
        "joint_names": JOINTS,
        "joint_types": ("hinge",) * len(JOINTS),
        "link_names": LINKS,
        "base_rpy_rad": (0.0, 0.0, math.pi),  # `base` is `base_link` after a half turn.
        "tool_link": LINKS[-1],
        "tool0_xyz_m": (0.0, 0.0, 0.0),
        "tool0_rpy_rad": (0.0, 0.0, 0.0),
        "control_period_s": E_SERIES_PERIOD_S if has_wrench_sensor else CB3_PERIOD_S,
        "effort": "current",
    }


def is_ur(arm: Arm) -> bool:
    return arm.joint_names == JOINTS
