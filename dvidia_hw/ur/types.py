"""The UR arm types, by the driver's names, and what each one's controller calls itself."""

from typing import NamedTuple


class UrType(NamedTuple):
    dashboard_name: str  # The reply to `get robot model`.
    primary_code: int  # The robot type in the primary interface's configuration data.


# The primary interface has no codes for the UR7e and UR12e. They report as a UR5 and a UR10.
UR_TYPES = {
    "ur3": UrType("UR3", 3),
    "ur5": UrType("UR5", 1),
    "ur10": UrType("UR10", 2),
    "ur3e": UrType("UR3", 3),
    "ur5e": UrType("UR5", 1),
    "ur7e": UrType("UR7", 1),
    "ur10e": UrType("UR10", 2),
    "ur12e": UrType("UR12", 2),
    "ur16e": UrType("UR16", 4),
    "ur8long": UrType("UR8LONG", 6),
    "ur15": UrType("UR15", 9),
    "ur18": UrType("UR18", 5),
    "ur20": UrType("UR20", 7),
    "ur30": UrType("UR30", 8),
}


def ur_type_of(model: str) -> UrType:
    """Return the type whose name `model` starts with, or else the UR5e."""
    names = [name for name in UR_TYPES if model.lower().startswith(name)]
    return UR_TYPES[max(names, key=len, default="ur5e")]
