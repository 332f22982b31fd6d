"""The dashboard server's commands, and its replies."""

from collections.abc import Callable

from dvidia_hw.robot.modes import ProgramState
from dvidia_sim.controller.control_box import ControlBox, Refusal

PROGRAM = "dvidia_synthetic.urp"
ACTIONS: dict[str, tuple[Callable[[ControlBox], None], str]] = {
    "power on": (ControlBox.power_on, "Powering on"),
    "power off": (ControlBox.power_off, "Powering off"),
    "brake release": (ControlBox.release_brakes, "Brake releasing"),
    "play": (ControlBox.play, "Starting program"),
    "pause": (ControlBox.pause, "Pausing program"),
    "stop": (ControlBox.stop, "Stopped"),
    "unlock protective stop": (ControlBox.unlock, "Protective stop releasing"),
    "close safety popup": (lambda _: None, "closing safety popup"),  # It shows none.
}
REFUSED = ("restart safety", "shutdown")
QUERIES: dict[str, Callable[[ControlBox], str]] = {
    "robotmode": lambda box: f"Robotmode: {box.robot_mode.name}",
    "safetymode": lambda box: f"Safetymode: {box.safety_mode.name}",
    "safetystatus": lambda box: f"Safetystatus: {box.safety_mode.name}",
    "programstate": lambda box: f"{program_state(box)} {PROGRAM}",
    "running": lambda box: f"Program running: {box.program == ProgramState.PLAYING}".capitalize(),
    "is in remote control": lambda _: "true",
}


def act(box: ControlBox, command: str) -> tuple[bool, str]:
    """Whether it was done, and the reply."""
    if command not in ACTIONS:
        return False, f"Failed to execute: {command}: the twin cannot do that"
    action, reply = ACTIONS[command]
    try:
        action(box)
    except Refusal as refusal:
        return False, f"Failed to execute: {command}: {refusal}"
    return True, reply


def program_state(box: ControlBox) -> str:
    return box.program.name.replace("PAUSING", "PAUSED")
