"""Guards from a YAML file."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvidia_core.arm import Arm
from dvidia_core.config import Positive, Section, joint_count
from dvidia_core.errors import InputError, suggest
from dvidia_core.guards import motion, space, status, touch
from dvidia_core.guards.guard import Guard
from dvidia_core.io.yaml_file import read_versioned, validated
from dvidia_core.neighbours import Neighbour

SCHEMA = "dvidia.guards/v1"
BUNDLED = Path(__file__).parent / "default.yaml"
KINDS: dict[str, type[Guard]] = {
    "joint_position": motion.JointPosition,
    "joint_speed": motion.JointSpeed,
    "tcp_speed": motion.TcpSpeed,
    "zone": space.Zone,
    "clearance": space.Clearance,
    "tracking": motion.Tracking,
    "force": touch.Force,
    "torque": touch.Torque,
    "contact": touch.Contact,
    "grip_lost": touch.GripLost,
    "stale": status.Stale,
    "dead": status.Dead,
    "temperature": status.Temperature,
    "digital_input": status.DigitalInput,
    "safety_mode": status.SafetyStop,
}


class _File(Section):
    guards: dict[Any, Any]
    match_s: Positive = 0.25
    stale_s: Positive = 0.1


@dataclass(frozen=True)
class Guards:
    """The content of a guards file, for one arm.

    Attributes:
        source: The file's path, or "bundled".
        by_name: The guards.
        match_s: How far apart the two sides' activations may be, and still count as one.
        stale_s: How long the enforcer may go without new data.
        neighbours: The other arms whose joint states the guards need, in the order of their
            columns in `Signal.NEIGHBOUR_POSITION`.
    """

    source: str
    by_name: Mapping[str, Guard]
    match_s: float
    stale_s: float
    neighbours: tuple[Neighbour, ...] = ()

    def for_arm(self, arm: Arm) -> "Guards":
        """Return the same file's guards for another arm."""
        return load_guards(None if self.source == "bundled" else self.source, arm, self.neighbours)

    def described(self) -> dict[str, Any]:
        """Return the guards as a file would list them."""
        return {name: _described(guard) for name, guard in self.by_name.items()}

    @property
    def sha256(self) -> str:
        return hashlib.sha256(json.dumps(self.described(), sort_keys=True).encode()).hexdigest()


def load_guards(path: str | Path | None, arm: Arm, neighbours: Sequence[Neighbour] = ()) -> Guards:
    """Read a guards file.

    Args:
        path: A YAML file, or None for the bundled guards, which suit any arm.
        arm: The arm that is guarded. Its joints size and name the limits.
        neighbours: The other arms of the cell, which a `clearance` guard needs.

    Raises:
        InputError: The file cannot be read, or does not suit the arm.
    """
    file = Path(path or BUNDLED)
    given = validated(_File, read_versioned(file, SCHEMA), file)
    if not given.guards:
        raise InputError(file, "has no guards", "list them under `guards:`")
    by_name: dict[str, Guard] = {}
    watched: dict[str, Neighbour] = {}
    for name, entries in given.guards.items():
        where = f"{file}, guard {name}"
        guard = by_name[str(name)] = _guard(where, str(name), entries, arm)
        if isinstance(guard, space.Clearance):
            for neighbour in _watched_by(guard, where, neighbours):
                if neighbour.namespace or neighbour.name not in watched:
                    watched[neighbour.name] = neighbour
    needed = tuple(watched.values())
    for name, guard in by_name.items():
        if isinstance(guard, space.Clearance):
            by_name[name] = guard.among(needed)
    return Guards(str(path or "bundled"), by_name, given.match_s, given.stale_s, needed)


def _guard(where: str, name: str, entries: object, arm: Arm) -> Guard:
    if not re.fullmatch(r"[\w .-]{1,60}", name):
        raise InputError(
            where, "has an invalid name", "use up to 60 letters, digits, spaces and _.-"
        )
    if not isinstance(entries, Mapping) or "kind" not in entries:
        raise InputError(where, "has no `kind`", suggest("", KINDS))
    if (kind := str(entries["kind"])) not in KINDS:
        raise InputError(where, f"is of the unknown kind {kind[:40]}", suggest(kind, KINDS))
    values = {key: value for key, value in entries.items() if key != "kind"}
    for key, value in values.items():
        if isinstance(value, Mapping) and key != "namespaces":
            values[key] = _by_joint(f"{where}, {key}", value, arm.joint_names)
    with joint_count(arm.joint_count):
        guard = validated(KINDS[kind], values, where)
    try:
        guard.check_arm(arm)
    except ValueError as error:
        raise InputError(where, str(error), "correct it") from None
    return guard


def _by_joint(where: str, limits: Mapping[Any, Any], joint_names: Sequence[str]) -> list[Any]:
    """Put limits that name their joints in the arm's order. The other joints get no limit."""
    for name in limits:
        if name not in joint_names:
            raise InputError(where, f"unknown joint {name}", suggest(str(name), joint_names))
    return [limits.get(joint) for joint in joint_names]


def _watched_by(
    guard: space.Clearance, where: str, neighbours: Sequence[Neighbour]
) -> list[Neighbour]:
    names = [neighbour.name for neighbour in neighbours]
    if not names:
        remedy = "give a world file with at least two robots, with --world"
        raise InputError(where, "needs to know where the other arms are", remedy)
    if guard.other not in (None, *names):
        cause = f"names {guard.other}, which is not another robot of the world"
        raise InputError(where, cause, suggest(str(guard.other), names))
    # One name may be the guarded arm's own, so that a single file serves every arm.
    if len(unknown := sorted(guard.namespaces.keys() - names)) > 1:
        cause = f"has namespaces for {' and '.join(unknown)}"
        raise InputError(where, cause, f"the other robots are {', '.join(names)}")
    return [
        neighbour._replace(namespace=guard.namespaces.get(neighbour.name, neighbour.namespace))
        for neighbour in neighbours
        if guard.other in (None, neighbour.name)
    ]


def _described(guard: Guard) -> dict[str, Any]:
    kind = next(name for name, each in KINDS.items() if each is type(guard))
    fields = type(guard).model_fields
    unused = {key for key in guard.added_keys if getattr(guard, key) == fields[key].default}
    return {"kind": kind, **guard.model_dump(mode="json", exclude=unused)}
