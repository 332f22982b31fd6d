"""What causes a protective stop. This imitates a robot's, and protects nobody."""

import numpy as np

from dvidia_hw.robot.joints import JOINTS
from dvidia_sim.controller.sensing import CYCLE_S, Arm

OVERSPEED = 1.15
TORQUE_FILTER_S = 0.02
_CAUSES = ("needs more torque than expected", "is off its target", "is too fast", "is at its limit")


class Safety:
    def __init__(self, arm: Arm) -> None:
        profile, limits = arm.profile, arm.profile.safety
        low_rad, high_rad = np.transpose([e or (-1e9, 1e9) for e in profile.arm.range_rad])
        most_nm = limits.torque_share * np.array(profile.arm.max_effort_nm)
        self._limits, self._centre_rad = limits, 0.5 * (low_rad + high_rad)
        self._most = np.array(
            [
                most_nm / profile.motor.torque_nm_a,
                np.full(6, limits.deviation_rad),
                OVERSPEED * np.array(profile.arm.max_velocity_rad_s),
                0.5 * (high_rad - low_rad),
            ]
        )
        self._seen = np.zeros((4, 6))

    def violation(self, arm: Arm) -> str | None:
        """Why the arm must stop now, if it must."""
        if not self._limits.enabled:
            return None
        reading, seen = arm.reading, self._seen
        target_rad, target_rad_s, _ = reading["target"]
        extra_a = reading["current_a"] - reading["target_current_a"]
        seen[0] += CYCLE_S / TORQUE_FILTER_S * (extra_a - seen[0])
        seen[1], seen[2] = arm.q_rad - target_rad, arm.qd_rad_s
        seen[3] = target_rad - self._centre_rad
        if (over := abs(seen) > self._most).any():
            over[3] &= seen[3] * target_rad_s > 1e-6  # It may stand there, and come back.
            for cause, joint in np.argwhere(over):
                seen[0] = 0.0
                return f"{JOINTS[joint]} {_CAUSES[cause]}"
        fx, fy, fz = reading["wrench"][:3].tolist()
        if (force_n := (fx * fx + fy * fy + fz * fz) ** 0.5) > self._limits.force_n:
            return f"the tool meets {force_n:.0f} N"
        return None
