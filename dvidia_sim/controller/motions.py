"""The ways that an arm can be told to move. Each drives it for one cycle at a time."""

from typing import Protocol

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.controller.arm_state import CYCLE_S, ArmState
from dvidia_sim.kernel.records import Mode

BRAKING_RAD_S2 = 4.0
JUMP_RAD_S = 20.0  # The driver's program ignores a setpoint that implies more.
# The shares of friction that the driver's program makes up for, and ours for a hand's push.
COULOMB_SHARES, VISCOUS_SHARES = (0.8, 0.8, 0.7, 0.8, 0.8, 0.8), (0.9, 0.9, 0.8, 0.9, 0.9, 0.9)
FREEDRIVE_SHARES = (0.6, 0.0)
YIELDING_1_S, YIELDING_S = 100.0, 0.25


class Motion(Protocol):
    def drive(self, arm: ArmState, scaling: float) -> None: ...


class StopMotion:
    """Brake along the joints' present direction, then hold."""

    def __init__(self, arm: ArmState, braking_rad_s2: float = BRAKING_RAD_S2) -> None:
        self._from_rad_s = arm.next_target[1]
        self._rate_1_s = braking_rad_s2 / max(abs(self._from_rad_s).max(), 1e-9)
        self.share = 1.0  # of the speed that is left

    def drive(self, arm: ArmState, scaling: float) -> None:
        self.share = max(self.share - arm.cycle_s * self._rate_1_s, 0.0)
        arm.drive(self.share * self._from_rad_s, Mode.VELOCITY)


class DampedMotion:
    """After a collision: give way like a damper until the force is gone, then hold."""

    def __init__(self, arm: ArmState) -> None:
        self._damping_nms_rad = YIELDING_1_S * arm.profile.motor.inertia_kgm2
        self._left_s = YIELDING_S
        arm.twin.compensate_friction(0, 0)

    def drive(self, arm: ArmState, scaling: float) -> None:
        self._left_s -= CYCLE_S
        if self._left_s > 0:
            arm.drive(-self._damping_nms_rad * arm.qd_rad_s, Mode.TORQUE)
        else:
            arm.drive(np.zeros(6), Mode.VELOCITY)


class ServoMotion:
    """servoj"""

    def __init__(self, arm: ArmState) -> None:
        self._setpoint_rad = arm.next_target[0]

    def aim(self, arm: ArmState, setpoint_rad: Floats, elapsed_s: float) -> bool:
        """Returns whether the setpoint is near enough to the last, or to the arm, to be taken."""
        most_rad = JUMP_RAD_S * elapsed_s
        for near_rad in (self._setpoint_rad, arm.q_rad):
            if all(abs(step_rad) <= most_rad for step_rad in (setpoint_rad - near_rad).tolist()):
                self._setpoint_rad = setpoint_rad.copy()
                return True
        return False

    def extrapolate(self, arm: ArmState, elapsed_s: float) -> None:
        self._setpoint_rad = self._setpoint_rad + elapsed_s * arm.reading["target"][1]

    def drive(self, arm: ArmState, scaling: float) -> None:
        arm.drive(self._setpoint_rad, Mode.SETPOINT)


class VelocityMotion:
    """speedj"""

    def __init__(self, velocity_rad_s: Floats) -> None:
        self._velocity_rad_s = velocity_rad_s.copy()

    def drive(self, arm: ArmState, scaling: float) -> None:
        arm.drive(scaling * self._velocity_rad_s, Mode.VELOCITY)


class TorqueMotion:
    """Torque on top of gravity. With none, it is freedrive."""

    def __init__(self, arm: ArmState, shares: tuple[Floats | float, Floats | float]) -> None:
        self.shares, self.torque_nm = shares, np.zeros(6)
        arm.twin.compensate_friction(*shares)

    def drive(self, arm: ArmState, scaling: float) -> None:
        arm.drive(self.torque_nm, Mode.TORQUE)
