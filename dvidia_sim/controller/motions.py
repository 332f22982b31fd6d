"""The ways that an arm can be told to move. Each gives the command for one cycle at a time."""

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.compiler import quick_entry_point
from dvidia_sim.controller.arm_state import CYCLE_S, ArmState
from dvidia_sim.kernel.records import Mode

BRAKING_RAD_S2 = 4.0
JUMP_RAD_S = 20.0  # The driver's program ignores a setpoint that implies more.
FREEDRIVE_SHARES = (0.6, 0.0)  # of dry and viscous friction that are made up for
YIELDING_1_S, YIELDING_S = 100.0, 0.25


class Motion:
    """`scaling` is the share of the programmed speed that the slider and a pause leave."""

    pace = 1.0  # below 1 where a joint would otherwise be too fast

    def command(self, arm: ArmState, scaling: float) -> None:
        raise NotImplementedError

    def path(self, arm: ArmState, scaling: float, before_rad: Floats) -> Floats:
        """In place of `command` under force mode, return the target of the stiff axes."""
        return np.outer((1.0, 0.0, 0.0), before_rad)


class StopMotion(Motion):
    """Brake along the joints' present direction, then hold."""

    def __init__(self, arm: ArmState, braking_rad_s2: float = BRAKING_RAD_S2) -> None:
        self._from_rad_s = arm.next_target[1]
        self._rate_1_s = braking_rad_s2 / max(abs(self._from_rad_s).max(), 1e-9)
        self.share = 1.0  # of the speed that is left

    def command(self, arm: ArmState, scaling: float) -> None:
        self.share = max(self.share - CYCLE_S * self._rate_1_s, 0.0)
        arm.command(self.share * self._from_rad_s, Mode.VELOCITY)


class DampedMotion(Motion):
    """After a collision: give way like a damper until the force is gone, then hold."""

    def __init__(self, arm: ArmState) -> None:
        self._damping_nms_rad = YIELDING_1_S * arm.profile.motor.inertia_kgm2
        self._left_s = YIELDING_S
        arm.robot.compensate_friction(0, 0)

    def command(self, arm: ArmState, scaling: float) -> None:
        self._left_s -= CYCLE_S
        if self._left_s > 0:
            arm.command(-self._damping_nms_rad * arm.qd_rad_s, Mode.TORQUE)
        else:
            arm.command(0.0, Mode.VELOCITY)


class ServoMotion(Motion):
    """Follow position setpoints, as `servoj` does."""

    def __init__(self, arm: ArmState) -> None:
        self.setpoint_rad = arm.next_target[0]

    def aim(self, arm: ArmState, setpoint_rad: Floats, elapsed_s: float) -> bool:
        """Take a setpoint if it is near the last one or near the arm, and return whether it was."""
        max_rad, setpoint_rad = JUMP_RAD_S * elapsed_s, np.array(setpoint_rad, float)
        if _is_near(setpoint_rad, self.setpoint_rad, max_rad) or _is_near(
            setpoint_rad, arm.q_rad, max_rad
        ):
            self.setpoint_rad = setpoint_rad
            return True
        return False

    def command(self, arm: ArmState, scaling: float) -> None:
        arm.command(self.setpoint_rad, Mode.SETPOINT)

    def path(self, arm: ArmState, scaling: float, before_rad: Floats) -> Floats:
        return super().path(arm, scaling, self.setpoint_rad)


@quick_entry_point
def _is_near(a_rad: Floats, b_rad: Floats, max_rad: float) -> bool:
    is_near = len(a_rad) == len(b_rad)
    for j in range(len(a_rad)):
        is_near = is_near and abs(a_rad[j] - b_rad[j]) <= max_rad
    return is_near


class VelocityMotion(Motion):
    """Follow joint velocities, as `speedj` does."""

    def __init__(self, velocity_rad_s: Floats) -> None:
        self._velocity_rad_s = velocity_rad_s.copy()

    def command(self, arm: ArmState, scaling: float) -> None:
        arm.command(scaling * self._velocity_rad_s, Mode.VELOCITY)


class TorqueMotion(Motion):
    """Apply torques on top of gravity. With no torque, this is freedrive."""

    def __init__(self, arm: ArmState, shares: tuple[Floats | float, Floats | float]) -> None:
        self.shares, self.torque_nm = shares, np.zeros(arm.joint_count)
        arm.robot.compensate_friction(*shares)

    def command(self, arm: ArmState, scaling: float) -> None:
        arm.command(self.torque_nm, Mode.TORQUE)
