"""The Robotiq 2F-85's registers, and the ROS driver's units for them."""

from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats

KNUCKLE = "robotiq_85_left_knuckle_joint"
OPEN_COUNT, CLOSED_COUNT, CLOSED_RAD = 3, 230, 0.7929
FASTEST_M_S, STRONGEST_N = 0.150, 235.0
DRIVER_SPEED, DRIVER_FORCE = 255, 127  # what the driver asks for unless told otherwise
AMPERES_PER_COUNT = 0.01
_RAD_PER_COUNT = CLOSED_RAD / (CLOSED_COUNT - OPEN_COUNT)


class Action(IntFlag):
    """The action request byte."""

    ACTIVATE = 0x01
    GO_TO = 0x08
    RELEASE = 0x10
    RELEASE_BY_OPENING = 0x20


class Activation(IntEnum):
    """The gripper's activation status, which is its register gSTA."""

    RESET = 0
    ACTIVATING = 1
    READY = 3


class Detection(IntEnum):
    """Whether the fingers move, or why they stopped. This is the register gOBJ."""

    MOVING = 0
    CONTACT_OPENING = 1
    CONTACT_CLOSING = 2
    AT_TARGET = 3


class Fault(IntEnum):
    """The gripper's fault, or register gFLT. From `UNDERVOLTAGE` on, it needs a new activation."""

    NONE = 0
    DELAYED = 5
    NOT_ACTIVATED = 7
    HOT = 8
    SILENT = 9
    UNDERVOLTAGE = 10
    RELEASING = 11
    INTERNAL = 12
    ACTIVATION_FAILED = 13
    OVERCURRENT = 14
    RELEASED = 15


class GripperStatus(NamedTuple):
    """The status registers. The last three are bytes."""

    activation: Activation
    detection: Detection
    fault: Fault
    request: int
    position: int
    current: int


def knuckle_rad(count: ArrayLike) -> Floats:
    """Return the knuckle's angle for a position byte."""
    return np.asarray(np.subtract(count, OPEN_COUNT) * _RAD_PER_COUNT)


def knuckle_count(angle_rad: ArrayLike) -> Floats:
    """Return the position byte for a knuckle angle, without rounding."""
    return np.asarray(OPEN_COUNT + np.divide(angle_rad, _RAD_PER_COUNT))


def request_in_si(position: int, speed: int, force: int) -> tuple[float, float, float]:
    """Convert a request's bytes to the driver's units: rad, m/s and N."""
    return float(knuckle_rad(position)), FASTEST_M_S * speed / 255, STRONGEST_N * force / 255


def request_bytes(position_rad: float, speed_m_s: float, force_n: float) -> tuple[int, int, int]:
    """Convert a request in the driver's units to bytes, truncating as the driver does."""
    counts = (
        float(knuckle_count(position_rad)),
        255 * abs(speed_m_s) / FASTEST_M_S,
        255 * abs(force_n) / STRONGEST_N,
    )
    # A byte that went through these units must come back as itself.
    position, speed, force = (int(min(max(count + 1e-9, 0), 255)) for count in counts)
    return position, speed, force
