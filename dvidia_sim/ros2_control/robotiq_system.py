"""The gripper, behind the interfaces of robotiq_driver's hardware plugin."""

import math
from collections.abc import Callable

from dvidia_hw.robotiq import registers
from dvidia_hw.robotiq.registers import KNUCKLE, Activation, Fault
from dvidia_sim.end_effectors.robotiq import GripperPort
from dvidia_sim.ros2_control.system import WAITING, Interfaces, System

ACTIVATION_TIMEOUT_S = 10.0


class RobotiqSystem(System):
    """A 2F-85. As with the real driver, its velocity is always zero, and it has no effort.

    Like that driver, it resets and activates the gripper whenever it is activated itself. The
    driver reads no position while the fingers close and open for that, so the last one stands.
    """

    part, is_polled = "gripper", True

    def __init__(
        self,
        port: GripperPort,
        prefix: str,
        on_request: Callable[[list[float]], None],
        warn: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._port, self._on_request, joint = port, on_request, prefix + KNUCKLE
        self.states = Interfaces({kind: [f"{joint}/{kind}"] for kind in ("position", "velocity")})
        asked = ("position", "set_gripper_max_velocity", "set_gripper_max_effort")
        self.commands = Interfaces(
            {
                "request": [f"{joint}/{name}" for name in asked],
                "reactivate": ["reactivate_gripper/reactivate_gripper_cmd"],
                "answer": ["reactivate_gripper/reactivate_gripper_response"],
            }
        )
        self.required = {f"state {joint}/position", f"command {joint}/position"}
        self._sent: list[float] = []
        self._warn = warn
        self._activating_s: float | None = None  # the time since the gripper was told to reset
        self._was_reset = self._has_been_active = False
        self.states.values[:] = 0.0

    def configure(self) -> None:
        self._has_been_active = False

    def activate(self) -> None:
        if not self._has_been_active:  # The driver's first request opens the gripper.
            force_n = registers.STRONGEST_N * registers.DRIVER_FORCE / 255
            self.write_back("request", (0.0, registers.FASTEST_M_S, force_n))
            self.states["position"], self._has_been_active = 0.0, True
        self._begin_activation()

    def deactivate(self) -> None:
        """Reset the gripper. Its motor stops, and its self-locking gear keeps the grip."""
        self._port.reset()
        self._activating_s = None

    def restart(self) -> None:
        """The twin was reset, so its gripper is ready and has forgotten the request."""
        if self._activating_s is not None:
            self._end_activation(succeeded=True)
        self._sent = []

    def obey(self, elapsed_s: float) -> None:
        if not math.isnan(self.commands["reactivate"][0]):
            self._begin_activation()
        elif self._activating_s is not None:
            self._continue_activation(self._activating_s + elapsed_s)
        elif (request := self.commands["request"].tolist()) != self._sent and math.isfinite(
            sum(request)
        ):
            self._sent = request
            self._port.move(*registers.request_bytes(*request))
            self._on_request(request)

    def report(self) -> None:
        if self._activating_s is None:
            self.states["position"] = registers.knuckle_rad(self._port.status.position)

    def _begin_activation(self) -> None:
        self.write_back("reactivate", math.nan)
        self._port.reset()
        self._activating_s, self._was_reset = 0.0, False

    def _continue_activation(self, waited_s: float) -> None:
        status, self._activating_s = self._port.status, waited_s
        is_reset = status.activation == Activation.RESET and status.fault == Fault.NONE
        if is_reset and not self._was_reset:
            self._port.activate()
            self._was_reset = True
        elif self._was_reset and status.activation == Activation.READY:
            self._end_activation(succeeded=True)
        elif waited_s > ACTIVATION_TIMEOUT_S or (
            self._was_reset and status.fault == Fault.ACTIVATION_FAILED
        ):
            self._warn("The gripper's activation failed. Clear its fingers, and reactivate it.")
            self._end_activation(succeeded=False)

    def _end_activation(self, *, succeeded: bool) -> None:
        if self.commands["answer"][0] == WAITING:
            self.write_back("answer", succeeded)
        self._activating_s, self._sent = None, []
