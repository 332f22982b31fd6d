"""The arm, behind the interfaces of ur_robot_driver's hardware plugin."""

from collections.abc import Callable, Set
from itertools import combinations

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.modes import RobotMode, SafetyMode
from dvidia_sim.controller.control_box import CB3, ControlBox, Refusal
from dvidia_sim.ros2_control.system import System
from dvidia_sim.ur.interfaces import ur_commands, ur_states
from dvidia_sim.ur.measured_states import MeasuredStates
from dvidia_sim.ur.passthrough import Passthrough
from dvidia_sim.ur.requests import Requests

# Each mode, by the commands that its controller claims.
MODES = {
    "position": "position",
    "velocity": "velocity",
    "effort": "effort",
    "passthrough": "point",
    "force mode": "force_off",
    "freedrive": "freedrive_answer",
    "tool contact": "contact",
}
COMPATIBLE = [
    {"force mode", "passthrough"},
    *({"tool contact", mode} for mode in ("position", "velocity", "effort", "passthrough")),
]
RELEASE_TIMEOUT_S = 2.0
# Tool contact's handshake.
_BEGIN, _BEGUN, _NOT_BEGUN, _END, _ENDED = 2, 3, 4, 5, 6
_TOUCHED, _ABORTED, _UNDECIDED = 0, 1, 3


class UrSystem(System):
    """A UR arm. `on_setpoint` is given each position command that it follows."""

    part, paces_the_world = "arm", True

    def __init__(
        self,
        box: ControlBox,
        prefix: str,
        *,
        effort_in_amperes: bool = True,
        on_setpoint: Callable[[Floats], None] = lambda _: None,
    ) -> None:
        super().__init__()
        self._on_setpoint = on_setpoint
        self._box, self.states, self.commands = box, ur_states(prefix), ur_commands(prefix)
        self.required = {
            f"{side} {name}"
            for side, interfaces in (("state", self.states), ("command", self.commands))
            for key in ("position", "velocity")
            for name in interfaces.names_of(key)
        }
        effort_per_a = np.ones(6) if effort_in_amperes else box.twin.profile.motor.torque_nm_a
        self._measured = MeasuredStates(self.states, effort_per_a)
        self._measured.report(box.arm)  # No plugin is to wait for the compiler.
        self._requests, self._passthrough = Requests(self, box), Passthrough(self, box)
        self._modes: set[str] = set()
        self._orphaned_modes: set[str] = set()  # Their controllers outlived a deactivation.
        self._release_wait_s = 0.0  # The time left for a stopped program's controllers to stop.
        self._status: object = None
        self.states.values[:] = 0.0
        self.states["initialized"], self.states["version"] = 1.0, box.version
        self.states["contact_result"] = _UNDECIDED

    def activate(self) -> None:
        self._requests.clear()
        self._write_resting_commands()
        self.restart()
        for key in ("transfer", "abort", "contact"):
            self.write_back(key, 0.0)
        if self._box.robot_mode == RobotMode.RUNNING and self._box.safety_mode == SafetyMode.NORMAL:
            self._box.resend_program()

    def deactivate(self) -> None:
        self._orphaned_modes, self._modes = self._orphaned_modes | self._modes, set()
        self._box.stop()

    @property
    def claimed_modes(self) -> Set[str]:
        return set() if self._release_wait_s > 0 else self._modes

    def restart(self) -> None:
        """Report the program as stopped until its controllers have been stopped too."""
        self._release_wait_s = RELEASE_TIMEOUT_S if self._modes or self._orphaned_modes else 0.0

    def prepare(self, start: Set[str], stop: Set[str]) -> None:
        starting = self._modes_of(start)
        for pair in combinations(sorted(self._modes - self._modes_of(stop) | starting), 2):
            if set(pair) not in COMPATIBLE:
                raise Refusal(f"{pair[0]} and {pair[1]} cannot run together")
        for mode in starting:
            if not set(self._claimed_for(mode)) <= start:
                raise Refusal(f"all six joints must start {mode} together")
        if "effort" in starting and self._box.version == CB3:
            raise Refusal("a CB3 arm has no torque control")

    def perform(self, start: Set[str], stop: Set[str]) -> None:
        starting, stopping = self._modes_of(start), self._modes_of(stop)
        self._modes = self._modes - stopping | starting
        self._orphaned_modes -= stopping
        if starting and self._orphaned_modes:  # This is a new manager.
            self._orphaned_modes, self._release_wait_s = set(), 0.0
        if "force mode" in stopping:
            self._box.end_force_mode()
        if "tool contact" in stopping:
            self._box.end_tool_contact()
            self.states["contact_result"] = _UNDECIDED
        if "passthrough" in starting | stopping:
            self._passthrough.cancel()
            self.write_back("transfer", 0.0)
            self.write_back("abort", 0.0)
        if (starting | stopping) - {"force mode", "tool contact"}:
            self._box.idle()
            self._write_resting_commands()

    def obey(self, elapsed_s: float) -> None:
        box, modes = self._box, self._modes
        self._requests.serve()
        if not box.runs_drivers_program:
            self.restart()
        elif self._release_wait_s > 0:
            is_held = modes or self._orphaned_modes
            self._release_wait_s = self._release_wait_s - elapsed_s if is_held else 0.0
        elif "position" in modes:
            box.servoj(self.commands["position"], elapsed_s)
            self._on_setpoint(self.commands["position"])
        elif "velocity" in modes:
            box.speedj(self.commands["velocity"])
        elif "effort" in modes:
            box.direct_torque(self.commands["effort"])
        if "passthrough" in modes:
            self._passthrough.exchange()
        if "tool contact" in modes:
            self._watch_for_contact()

    def report(self) -> None:
        box, arm, states = self._box, self._box.arm, self.states
        self._measured.report(arm)
        states["payload"] = box.payload
        states["scaling"][0] = 0.0 if self._release_wait_s > 0 else box.speed_scaling

        pins, connected = box.pins, box.runs_drivers_program and self._release_wait_s <= 0
        modes = (box.robot_mode, box.safety_mode, connected)
        levels = (*pins.digital_in, *pins.digital_out, *pins.analog_out, *pins.analog_out_domains)
        analog_inputs = (*pins.analog_in, *pins.analog_in_domains)
        if (status := (modes, box.program, pins.tool_v, levels, analog_inputs)) == self._status:
            return
        self._status, states["modes"] = status, (*modes, box.tool_mode)
        states["robot_bits"], states["safety_bits"] = box.robot_bits, box.safety_bits
        states["digital_in"], states["digital_out"] = pins.digital_in, pins.digital_out
        states["analog_out"], states["analog_domains"] = pins.analog_out, pins.analog_out_domains
        states["analog_in"], states["analog_in_domains"] = pins.analog_in, pins.analog_in_domains
        states["tool_voltage"] = pins.tool_v

    def _write_resting_commands(self) -> None:
        """Hold the joints still until a new controller writes its first command."""
        self.write_back("position", self._box.arm.q_rad)
        self.write_back("velocity", 0.0)
        self.write_back("effort", 0.0)

    def _claimed_for(self, mode: str) -> list[str]:
        return self.commands.names_of(MODES[mode])

    def _modes_of(self, names: Set[str]) -> set[str]:
        return {mode for mode in MODES if not names.isdisjoint(self._claimed_for(mode))}

    def _watch_for_contact(self) -> None:
        box, states, asked = self._box, self.states, self.commands["contact"][0]
        if asked == _END:
            box.end_tool_contact()
            states["contact_state"] = _ENDED
        elif asked != _BEGIN:
            states["contact_state"] = asked
        elif states["contact_state"][0] == _BEGUN:
            if box.tool_contact is None or box.tool_contact.finished:
                states["contact_result"] = _TOUCHED if box.tool_contact else _ABORTED
        elif box.is_moving_program:
            box.start_tool_contact()
            states["contact_state"], states["contact_result"] = _BEGUN, _UNDECIDED
        else:
            states["contact_state"] = _NOT_BEGUN
