"""How many joints a log has, and what they are called.

RTDE numbers its columns and names no joints. A log of another arm names them in extra columns,
such as `joint_0=shoulder_pan`. Unlike a comment, these survive any tool that reads tables.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_hw.ur.joints import JOINTS

_NAME_COLUMN = re.compile(r"\s*joint[\s_-](\d{1,3})=(.+?)\s*", re.IGNORECASE)


def name_columns(joint_names: Sequence[str]) -> list[str]:
    """Return the titles of the columns that name these joints. A UR's log needs none."""
    if tuple(joint_names) == JOINTS:
        return []
    return [f"joint_{j}={name}" for j, name in enumerate(joint_names)]


def declared_joint_names(path: Path, titles: Iterable[str]) -> tuple[str, ...]:
    """Return the joints that a log's header names, in the order of its columns."""
    found = sorted((int(m[1]), m[2]) for title in titles if (m := _NAME_COLUMN.fullmatch(title)))
    names = tuple(name for _, name in found)
    if [j for j, _ in found] != [*range(len(found))] or len({*names}) < len(names):
        remedy = "number them from 0, as in joint_0=NAME, and give each joint its own name"
        raise InputError(path, "has columns of joint names with a gap or a repeat", remedy)
    return names


def usual_joint_count(field_widths: Iterable[int]) -> int:
    """Return the width that most per-joint fields have. A UR's wins a tie."""
    votes = Counter(field_widths)
    return max(votes, key=lambda n: (votes[n], n == len(JOINTS), n), default=len(JOINTS))
