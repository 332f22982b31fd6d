"""What causes a protective stop. This imitates a robot's, and protects nobody."""

import numpy as np

from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.controller.arm_state import ArmState
from dvidia_sim.kernel import supervision

OVERSPEED = 1.15
TORQUE_FILTER_S = 0.02
_CAUSES = {
    supervision.FORCE: "the force on the tool is over its limit",
    supervision.TORQUE: "{} needs more torque than expected",
    supervision.DEVIATION: "{} is off its target",
    supervision.SPEED: "{} is too fast",
    supervision.RANGE: "{} is at its limit",
}


class Safety:
    def __init__(self, arm: ArmState) -> None:
        profile, self._limits = arm.profile, arm.profile.safety
        self._joints = joints = supervision.Watched.zeros(6)
        most_nm = self._limits.torque_share * np.array(profile.arm.max_effort_nm)
        joints["most_extra_a"] = most_nm / profile.motor.torque_nm_a
        joints["most_deviation_rad"] = self._limits.deviation_rad
        joints["most_rad_s"] = OVERSPEED * np.array(profile.arm.max_velocity_rad_s)
        ends_rad = [ends or (-np.inf, np.inf) for ends in profile.arm.range_rad]
        joints["low_rad"], joints["high_rad"] = np.transpose(ends_rad)
        self.violation(arm)  # It is compiled now, and not in the first cycle.

    def violation(self, arm: ArmState) -> str | None:
        """Why the arm must stop now, if it must."""
        kind, joint = supervision.first_violation(
            arm.readings, self._joints, self._limits.force_n, arm.cycle_s / TORQUE_FILTER_S
        )
        if kind == supervision.FINE or not self._limits.enabled:
            return None
        self._joints["extra_a"] = 0.0
        return _CAUSES[kind].format(JOINTS[joint])
