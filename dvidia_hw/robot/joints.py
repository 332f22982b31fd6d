"""The arm's joints. Every six-vector in this project is in the order of `JOINTS`."""

from collections.abc import Sequence

LINKS = (
    "shoulder_link",
    "upper_arm_link",
    "forearm_link",
    "wrist_1_link",
    "wrist_2_link",
    "wrist_3_link",
)
JOINTS = (
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)


def find_arms(names: Sequence[str]) -> dict[str, list[int]]:
    """Where each of `JOINTS` stands in `names`, for every `tf_prefix` that has all six."""
    index = {name: i for i, name in enumerate(names)}
    prefixes = [name.removesuffix(JOINTS[0]) for name in names if name.endswith(JOINTS[0])]
    return {
        prefix: [index[prefix + joint] for joint in JOINTS]
        for prefix in prefixes
        if all(prefix + joint in index for joint in JOINTS)
    }
