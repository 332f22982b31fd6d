"""What causes a protective stop. This imitates a robot's safety system, and protects nobody."""

import numpy as np

from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.kernel import supervision
from dvidia_sim.robot import Robot

OVERSPEED = 1.15
TORQUE_FILTER_S = 0.02
_CAUSES = {
    supervision.FORCE: "the force on the tool is over its limit",
    supervision.TORQUE: "{} needs more torque than expected",
    supervision.DEVIATION: "{} is off its target",
    supervision.SPEED: "{} is too fast",
    supervision.RANGE: "{} is at its limit",
}


class SafetyMonitor:
    """Sets the limits that the kernel checks each cycle, and says what it has found."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._checks = robot, robot._state["supervision"]
        profile, settings, limits = robot.profile, robot.profile.safety, robot._joints["limits"]
        max_nm = settings.torque_share * np.array(profile.arm.max_effort_nm)
        limits["max_extra_a"] = max_nm / profile.motor.torque_nm_a
        limits["max_deviation_rad"] = settings.deviation_rad
        limits["max_rad_s"] = OVERSPEED * np.array(profile.arm.max_velocity_rad_s)
        ends_rad = [ends or (-np.inf, np.inf) for ends in profile.arm.range_rad]
        limits["low_rad"], limits["high_rad"] = np.transpose(ends_rad)
        own = robot._parameters["safety"]
        own["cycle_steps"] = round(CYCLE_S / profile.step_s)
        own["max_force_n"] = settings.force_n
        own["filter_response"] = CYCLE_S / TORQUE_FILTER_S
        self.enable(True)

    def enable(self, enabled: bool) -> None:
        self._checks["enabled"] = enabled and self._robot.profile.safety.enabled

    def take_violation(self) -> str | None:
        """Return why the arm must stop now, if it must, and forget it."""
        kind = self._checks["violation"]
        if kind == supervision.FINE:
            return None
        self._checks["violation"], self._robot._states["extra_a"] = supervision.FINE, 0.0
        return _CAUSES[kind].format(self._robot.joint_names[self._checks["violating_joint"]])
