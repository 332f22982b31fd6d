"""The twin's 2F-85, as its registers present it."""

from typing import Any

from dvidia_hw.robotiq.registers import (
    DRIVER_FORCE,
    DRIVER_SPEED,
    Action,
    Activation,
    Detection,
    Fault,
    GripperStatus,
)


class GripperPort:
    """Requests take effect as the twin steps, after the gripper's response delay."""

    def __init__(self, state: Any) -> None:
        self._state = state

    @property
    def status(self) -> GripperStatus:
        activation, detection, fault, *rest = self._state["status"].item()
        return GripperStatus(Activation(activation), Detection(detection), Fault(fault), *rest)

    def move(self, position: int, speed: int = DRIVER_SPEED, force: int = DRIVER_FORCE) -> None:
        """Go to `position`, from 0 (open) to 255 (closed). A gripper that is reset refuses."""
        self.write(self._action & Action.ACTIVATE | Action.GO_TO, position, speed, force)

    def reset(self) -> None:
        """Stop, and clear any fault but overheating. Step at least once before `activate`."""
        self.write(0)

    def activate(self) -> None:
        """After a reset, close and open fully to find the ends. Anything in the way is a fault."""
        self.write(Action.ACTIVATE)

    def release(self) -> None:
        """Open slowly, whatever the fault. It must then be reset and activated."""
        self.write(Action.ACTIVATE | Action.RELEASE | Action.RELEASE_BY_OPENING)

    def write(self, action: int, position: int = 0, speed: int = 0, force: int = 0) -> None:
        """Set the request registers."""
        try:
            self._state["request"] = int.from_bytes((action, position, speed, force), "little")
        except (TypeError, ValueError):
            given = (int(action), position, speed, force)
            raise ValueError(f"requests are whole numbers from 0 to 255, not {given}") from None

    def inject(self, fault: Fault) -> None:
        """Make a fault happen, or with `Fault.NONE` make it pass."""
        self._state["status"]["fault"] = Fault(fault)

    @property
    def _action(self) -> int:
        return int(self._state["request"]) & 255
