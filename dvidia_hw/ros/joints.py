"""Finding an arm's joints among the names in a message."""

from collections.abc import Sequence

from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.ur.joints import JOINTS


def find_arms(names: Sequence[str], joint_names: Sequence[str] = JOINTS) -> dict[str, list[int]]:
    """Return the index in `names` of each joint, for every `tf_prefix` that has all of them."""
    index = {name: i for i, name in enumerate(names)}
    first = joint_names[0]
    prefixes = [name.removesuffix(first) for name in names if name.endswith(first)]
    return {
        prefix: [index[prefix + joint] for joint in joint_names]
        for prefix in prefixes
        if all(prefix + joint in index for joint in joint_names)
    }


def published_joint_names(trace: Trace) -> tuple[str, ...]:
    """Return the names that a trace's joints get in messages. Six unnamed joints are a UR's."""
    if not trace.joint_names and trace.joint_count in (0, len(JOINTS)):
        return JOINTS
    return trace.columns(Signal.POSITION)
