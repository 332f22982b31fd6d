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
    """The 2F-85's registers. Requests take effect as the twin steps, after the response delay."""

    def __init__(self, state: Any) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"GripperPort(position={self.status.position})"

    @property
    def status(self) -> GripperStatus:
        """The status registers, as of the last step."""
        activation, detection, fault, *rest = self._state["status"].item()
        return GripperStatus(Activation(activation), Detection(detection), Fault(fault), *rest)

    def move(self, position: int, speed: int = DRIVER_SPEED, force: int = DRIVER_FORCE) -> None:
        """Ask the fingers to move. A gripper that is reset refuses, with a fault.

        Args:
            position: From 0 (open) to 255 (closed).
            speed: From 0 (slowest) to 255.
            force: From 0 (weakest) to 255.

        Raises:
            ValueError: A value is not a byte.
        """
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
