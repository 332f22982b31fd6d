"""The names that ur_description gives a UR arm's joints and links."""

from collections.abc import Sequence

from dvidia_core.joints import JOINTS as JOINTS

LINKS = (
    "shoulder_link",
    "upper_arm_link",
    "forearm_link",
    "wrist_1_link",
    "wrist_2_link",
    "wrist_3_link",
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
