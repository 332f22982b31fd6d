"""Which of a manager's controllers can move the arm."""

from collections.abc import Mapping, Sequence

from dvidia_hw.ur.joints import JOINTS

# The UR driver's interfaces that move the arm without commanding a joint.
_MODES = ("trajectory_passthrough", "force_mode", "freedrive_mode", "tool_contact")


def moving_controllers(
    interfaces: Mapping[str, Sequence[str]],
    tf_prefix: str | None = None,
    joint_names: Sequence[str] = JOINTS,
) -> list[str]:
    """Return the controllers that can move an arm, directly or through another controller.

    Args:
        interfaces: The command interfaces of each controller.
        tf_prefix: The arm's prefix. With None, every arm with these joints counts.
        joint_names: The arm's joints.
    """
    owners = {name: {i.partition("/")[0] for i in own} for name, own in interfaces.items()}
    names = tuple((tf_prefix or "") + name for name in (*joint_names, *_MODES))

    def is_of_the_arm(owner: str) -> bool:
        return owner.endswith(names) if tf_prefix is None else owner in names

    found = {name for name, own in owners.items() if any(map(is_of_the_arm, own))}
    while chained := {name for name, own in owners.items() if own & found} - found:
        found |= chained
    return sorted(found)
