"""A UR controller's modes, numbered as in RTDE and ur_dashboard_msgs."""

from enum import IntEnum


class RobotMode(IntEnum):
    POWER_OFF = 3
    POWER_ON = 4
    IDLE = 5
    RUNNING = 7


class SafetyMode(IntEnum):
    NORMAL = 1
    PROTECTIVE_STOP = 3


class ProgramState(IntEnum):
    STOPPED = 1
    PLAYING = 2
    PAUSING = 3
    PAUSED = 4
