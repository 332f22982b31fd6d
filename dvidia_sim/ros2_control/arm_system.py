"""Any arm that is not a UR, behind ros2_control's standard joint interfaces."""

from collections.abc import Set
from math import inf

import numpy as np

from dvidia_core.arrays import Flags
from dvidia_core.modes import SafetyMode
from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.ros2_control.system import Interfaces, System, joint_interfaces, wrench_interfaces


class ArmSystem(System):
    """Controllers claim the joints one by one, and a joint that none claims holds still.

    A position command is approached at no more than the joint's speed limit. Efforts are in N·m,
    or N for a slide, and an effort command adds to the gravity compensation.

    After a protective stop, the arm ignores its commands until a controller is started again.
    """

    part, paces_the_world = "arm", True

    def __init__(self, box: ControlBox, prefix: str) -> None:
        super().__init__()
        self._box, profile = box, box.twin.profile
        joints = joint_interfaces([prefix + name for name in profile.arm.joint_names])
        self._has_wrench = profile.arm.has_wrench_sensor
        sensors = {"protective_stop": [f"{prefix}safety/protective_stop"]}
        if self._has_wrench:
            sensors["wrench"] = wrench_interfaces(f"{prefix}tcp_fts_sensor")
        self.states, self.commands = Interfaces(joints | sensors), Interfaces(joints)
        self.required = {f"state {name}" for name in joints["position"]}
        self._torque_nm_a = np.array(profile.motor.torque_nm_a)
        self._max_velocity_rad_s = np.array(profile.arm.max_velocity_rad_s)
        self._claimed: set[str] = set()
        self._by_position = self._by_velocity = self._by_effort = self._joints_in("position", set())
        self._setpoint_rad = box.arm.q_rad.copy()
        self._stale_rad = np.full_like(self._setpoint_rad, np.nan)  # Commands from before a reset.

    def activate(self) -> None:
        self._setpoint_rad = self._box.arm.q_rad.copy()
        self.write_back("position", self._setpoint_rad)
        self.write_back("velocity", 0.0)
        self.write_back("effort", 0.0)
        self._resume()

    def deactivate(self) -> None:
        self._set_claims(set())
        self._box.stop()

    def restart(self) -> None:
        """Stay at home after a reset, until the controller asks for another position."""
        self._stale_rad = self.commands["position"].copy()
        self._setpoint_rad = self._box.arm.q_rad.copy()

    def prepare(self, start: Set[str], stop: Set[str]) -> None:
        claimed = (self._claimed - stop) | start
        by_effort = self._joints_in("effort", claimed)
        by_motion = self._joints_in("position", claimed) | self._joints_in("velocity", claimed)
        if by_effort.any() and by_motion.any():
            raise Refusal("effort commands cannot run together with position or velocity commands")
        if by_effort.any() and not by_effort.all():
            raise Refusal(f"all {len(by_effort)} joints must be under effort commands together")

    def perform(self, start: Set[str], stop: Set[str]) -> None:
        changed = (start | stop) & set(self.commands.names)
        if not changed:
            return
        was_servoing = self._by_position.any()
        self._set_claims((self._claimed - stop) | (start & changed))
        was_stopped = self._box.safety_mode != SafetyMode.NORMAL
        if was_stopped or not was_servoing:
            self._setpoint_rad = self._box.arm.q_rad.copy()
        if not (was_servoing and self._by_position.any()):
            self._box.idle()
        # Until a new controller writes its first command, its joints stay where they are.
        for kind, resting in (("position", self._setpoint_rad), ("velocity", 0), ("effort", 0)):
            is_switched = self._joints_in(kind, changed) | was_stopped
            self.write_back(kind, np.where(is_switched, resting, self.commands[kind]))
        if start & changed:
            self._resume()

    def obey(self, elapsed_s: float) -> None:
        box = self._box
        if self._by_effort.any():
            box.direct_torque(self.commands["effort"])
            return
        limit_rad_s = self._max_velocity_rad_s
        velocity_rad_s = np.where(self._by_velocity, self.commands["velocity"], 0.0)
        velocity_rad_s = np.nan_to_num(velocity_rad_s.clip(-limit_rad_s, limit_rad_s))
        if self._by_position.any():
            wanted_rad = self.commands["position"]
            self._stale_rad[wanted_rad != self._stale_rad] = np.nan
            follows = self._by_position & np.isfinite(wanted_rad) & np.isnan(self._stale_rad)
            step_rad = np.where(
                follows, wanted_rad - self._setpoint_rad, elapsed_s * velocity_rad_s
            )
            self._setpoint_rad += step_rad.clip(-elapsed_s * limit_rad_s, elapsed_s * limit_rad_s)
            box.servoj(self._setpoint_rad, inf)  # The step is limited already, so it is no jump.
        elif self._by_velocity.any():
            box.speedj(velocity_rad_s)

    def report(self) -> None:
        arm, states = self._box.arm, self.states
        states["position"], states["velocity"] = arm.q_rad, arm.qd_rad_s
        states["effort"] = arm.reading["current_a"] * self._torque_nm_a
        states["protective_stop"] = self._box.safety_mode != SafetyMode.NORMAL
        if self._has_wrench:
            states["wrench"] = arm.reading["wrench"]

    def _resume(self) -> None:
        self._box.unlock()
        self._box.play()

    def _set_claims(self, claimed: set[str]) -> None:
        """A joint whose position and velocity are both claimed follows the position."""
        self._claimed = claimed
        self._by_position = self._joints_in("position", claimed)
        self._by_velocity = self._joints_in("velocity", claimed) & ~self._by_position
        self._by_effort = self._joints_in("effort", claimed)

    def _joints_in(self, kind: str, names: Set[str]) -> Flags:
        return np.array([name in names for name in self.commands.names_of(kind)])
