"""Which of a manager's controllers can move the arm."""

from collections.abc import Mapping, Sequence

from dvidia_hw.ur.joints import JOINTS

_MOVING = (*JOINTS, "trajectory_passthrough", "force_mode", "freedrive_mode", "tool_contact")


def moving_controllers(interfaces: Mapping[str, Sequence[str]], tf_prefix: str = "") -> list[str]:
    """Given each one's command interfaces. One that commands such a controller counts too."""
    owners = {name: {i.partition("/")[0] for i in own} for name, own in interfaces.items()}
    ends = tuple(tf_prefix + name for name in _MOVING)
    found = {name for name, own in owners.items() if any(owner.endswith(ends) for owner in own)}
    while chained := {name for name, own in owners.items() if own & found} - found:
        found |= chained
    return sorted(found)
