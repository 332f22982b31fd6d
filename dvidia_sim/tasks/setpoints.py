"""One arm's setpoint as a policy steers it. Each tick's step is compiled."""

import math
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.compiler import quick_entry_point, with_fixed_types
from dvidia_core.inverse_kinematics import Workspace, damped_step, shorten
from dvidia_core.kinematics import locate_tcp
from dvidia_sim.tasks.arms import TaskArm

TICK_HZ = 100  # of the setpoints and the guards, whatever the policy's own rate
TICK_S = 1 / TICK_HZ
MAX_JOINT_RAD_S = 2.0
_DAMPING = 1e-6  # It only matters within millimetres of a singularity.


class ArmCommand:
    """One arm's setpoint, which moves on every tick, and its end effector's command."""

    def __init__(self, arm: TaskArm, start_rad: Floats) -> None:
        self.max_rad_s = MAX_JOINT_RAD_S
        self.arm, self.setpoint_rad = arm, np.array(start_rad, float)
        self.fingers: Floats = arm.control_range[:, 0]
        if arm.end_effector == "hand":
            self.fingers = np.clip(0.0, *arm.control_range.T)
        self._rad_s, self._wanted_rad_s = np.zeros((2, len(start_rad)))
        self._twist_base, self._follows_twist, self._max_rad_s2 = np.zeros(6), True, math.inf
        self._workspace, self._jacobian = Workspace.zeros(1), np.zeros((len(start_rad), 6))

    def move(self, twist_base: Floats, max_rad_s2: float = math.inf) -> None:
        self._twist_base[:], self._follows_twist, self._max_rad_s2 = twist_base, True, max_rad_s2

    def ramp(self, goal_rad: Floats, ticks: int, max_rad_s: float, max_rad_s2: float) -> None:
        self._follows_twist, self._max_rad_s2 = False, max_rad_s2
        way_rad, duration_s = goal_rad - self.setpoint_rad, ticks * TICK_S
        if longest_rad := abs(way_rad).max():
            stoppable_rad_s = math.sqrt(2 * max_rad_s2 * longest_rad)
            duration_s = max(duration_s, longest_rad / min(max_rad_s, stoppable_rad_s))
        self._wanted_rad_s[:] = way_rad / duration_s

    def advance(self) -> None:
        before_rad = self.setpoint_rad
        self.setpoint_rad = np.empty(len(before_rad))  # Logs keep the one before.
        _advance(
            self.arm.chain,
            self._workspace,
            self._jacobian,
            self._follows_twist,
            self._twist_base,
            float(self.max_rad_s),
            float(self._max_rad_s2),
            self._wanted_rad_s,
            self._rad_s,
            before_rad,
            self.setpoint_rad,
        )


@with_fixed_types
@quick_entry_point
def _advance(
    chain: Any,
    workspace: Any,
    jacobian: Floats,
    follows_twist: bool,
    twist_base: Floats,
    max_rad_s: float,
    max_rad_s2: float,
    wanted_rad_s: Floats,
    qd_rad_s: Floats,
    before_rad: Floats,
    q_rad: Floats,
) -> None:
    """Bring `qd_rad_s` towards what is wanted, and store the next setpoint in `q_rad`."""
    if follows_twist:
        # The Jacobian midway through a step like the last keeps the TCP from drifting sideways.
        for j in range(len(q_rad)):
            q_rad[j] = before_rad[j] + 0.5 * TICK_S * qd_rad_s[j]
        work = workspace[0]
        locate_tcp(chain, q_rad, work.xyz_m, work.base_R_tcp, jacobian)
        damped_step(work, jacobian, twist_base, _DAMPING, wanted_rad_s)
        shorten(wanted_rad_s, max_rad_s)
    largest_rad_s = 0.0
    for j in range(len(q_rad)):
        largest_rad_s = max(largest_rad_s, abs(wanted_rad_s[j] - qd_rad_s[j]))
    left = max(1 - max_rad_s2 * TICK_S / largest_rad_s, 0.0) if largest_rad_s else 0.0
    for j in range(len(q_rad)):
        qd_rad_s[j] = wanted_rad_s[j] - left * (wanted_rad_s[j] - qd_rad_s[j])
        q_rad[j] = before_rad[j] + TICK_S * qd_rad_s[j]
