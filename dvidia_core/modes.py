"""The modes of a robot's controller. Topics and recordings carry these numbers."""

from enum import IntEnum


class RobotMode(IntEnum):
    """Whether the arm is powered, and its brakes are released."""

    POWER_OFF = 3
    POWER_ON = 4
    IDLE = 5
    RUNNING = 7


class SafetyMode(IntEnum):
    """The state of the safety system. The arm may move only in the modes of `MOVABLE`."""

    NORMAL = 1
    REDUCED = 2
    PROTECTIVE_STOP = 3
    RECOVERY = 4
    SAFEGUARD_STOP = 5
    SYSTEM_EMERGENCY_STOP = 6
    ROBOT_EMERGENCY_STOP = 7
    VIOLATION = 8
    FAULT = 9
    VALIDATE_JOINT_ID = 10
    UNDEFINED_SAFETY_MODE = 11
    AUTOMATIC_MODE_SAFEGUARD_STOP = 12
    SYSTEM_THREE_POSITION_ENABLING_STOP = 13


MOVABLE = (SafetyMode.NORMAL, SafetyMode.REDUCED)
DIGITAL_PINS = 18  # standard, configurable and tool


def safety_name(code: float) -> str:
    """Return the name of a safety mode, even if its number is unknown."""
    return next((mode.name for mode in SafetyMode if mode == code), f"SAFETY_MODE_{code:g}")


class ProgramState(IntEnum):
    """The state of the program on the robot's controller."""

    STOPPED = 1
    PLAYING = 2
    PAUSING = 3
    PAUSED = 4
