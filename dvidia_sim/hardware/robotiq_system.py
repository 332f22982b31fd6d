"""The gripper, behind the interfaces of robotiq_driver's hardware plugin."""

import math
from collections.abc import Callable

from dvidia_hw.robot import robotiq
from dvidia_hw.robot.robotiq import KNUCKLE, Activation, Fault
from dvidia_sim.gripper import GripperPort
from dvidia_sim.hardware.system import Interfaces, System

PATIENCE_S = 10.0


class RobotiqSystem(System):
    """As with the real driver, the velocity is always zero, and there is no effort."""

    def __init__(
        self, port: GripperPort, prefix: str, on_request: Callable[[list[float]], None]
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
        self._reactivating_s: float | None = None
        self._activating = False
        self.states.values[:] = 0.0

    def activate(self) -> None:
        force_n = robotiq.STRONGEST_N * robotiq.DRIVER_FORCE / 255
        self.write_back("request", (self._knuckle_rad(), robotiq.FASTEST_M_S, force_n))
        self.write_back("reactivate", math.nan)

    def deactivate(self) -> None:
        """It keeps its grip."""

    def restart(self) -> None:
        """The twin was reset, and has forgotten the request."""
        self._sent = []

    def obey(self, elapsed_s: float) -> None:
        if not math.isnan(self.commands["reactivate"][0]):
            self.write_back("reactivate", math.nan)
            self._port.reset()
            self._reactivating_s, self._activating = 0.0, False
        elif self._reactivating_s is not None:
            self._reactivate(self._reactivating_s + elapsed_s)
        elif (request := self.commands["request"].tolist()) != self._sent and math.isfinite(
            sum(request)
        ):
            self._sent = request
            self._port.move(*robotiq.request_bytes(*request))
            self._on_request(request)

    def report(self) -> None:
        self.states["position"] = self._knuckle_rad()

    def _knuckle_rad(self) -> float:
        return float(robotiq.knuckle_rad(self._port.status.position))

    def _reactivate(self, waited_s: float) -> None:
        status, self._reactivating_s = self._port.status, waited_s
        if not self._activating and status[:3:2] == (Activation.RESET, Fault.NONE):
            self._port.activate()
            self._activating = True
            return
        ready = self._activating and status.activation == Activation.READY
        failed = self._activating and status.fault == Fault.ACTIVATION_FAILED
        if ready or failed or waited_s > PATIENCE_S:
            self.write_back("answer", ready)
            self._reactivating_s, self._sent = None, []
