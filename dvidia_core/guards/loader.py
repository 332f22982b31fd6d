"""Guards from a YAML file."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvidia_core.config import Positive, Section
from dvidia_core.errors import InputError, suggest
from dvidia_core.guards import motion, status, touch
from dvidia_core.guards.guard import Guard
from dvidia_core.io.yaml_file import read_versioned, validated
from dvidia_core.joints import JOINTS

SCHEMA = "dvidia.guards/v1"
BUNDLED = Path(__file__).parent / "default.yaml"
KINDS: dict[str, type[Guard]] = {
    "joint_position": motion.JointPosition,
    "joint_speed": motion.JointSpeed,
    "tcp_speed": motion.TcpSpeed,
    "zone": motion.Zone,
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
    source: str
    by_name: Mapping[str, Guard]
    match_s: float  # how far apart the two sides' activations may be, and still be one
    stale_s: float  # how long the enforcer may go without news

    def described(self) -> dict[str, Any]:
        """As a file would have them."""
        kinds = {kind: name for name, kind in KINDS.items()}
        return {
            name: {"kind": kinds[type(guard)], **guard.model_dump(mode="json")}
            for name, guard in self.by_name.items()
        }

    @property
    def sha256(self) -> str:
        return hashlib.sha256(json.dumps(self.described(), sort_keys=True).encode()).hexdigest()


def load_guards(path: str | Path | None = None) -> Guards:
    document = read_versioned(file := Path(path or BUNDLED), SCHEMA)
    given = validated(_File, document, file)
    if not given.guards:
        raise InputError(file, "has no guards", "list them under `guards:`")
    by_name = {
        str(name): _guard(f"{file}, guard {name}", str(name), e) for name, e in given.guards.items()
    }
    return Guards(str(path or "bundled"), by_name, given.match_s, given.stale_s)


def _guard(where: str, name: str, entries: object) -> Guard:
    if not re.fullmatch(r"[\w .-]{1,60}", name):
        raise InputError(where, "has an odd name", "use up to 60 letters, digits, spaces and _.-")
    if not isinstance(entries, Mapping) or "kind" not in entries:
        raise InputError(where, "has no `kind`", suggest("", KINDS))
    if (kind := str(entries["kind"])) not in KINDS:
        raise InputError(where, f"is of the unknown kind {kind[:40]}", suggest(kind, KINDS))
    values = {
        key: _by_joint(f"{where}, {key}", value) for key, value in entries.items() if key != "kind"
    }
    return validated(KINDS[kind], values, where)


def _by_joint(where: str, value: Any) -> Any:
    """Limits may name their joints. The others then have none."""
    if not isinstance(value, Mapping):
        return value
    for name in value:
        if name not in JOINTS:
            raise InputError(where, f"unknown joint {name}", suggest(str(name), JOINTS))
    return [value.get(joint) for joint in JOINTS]
