"""The schema of bundle.json."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from dvidia_core.config import Section
from dvidia_core.embodiment import Embodiment
from dvidia_sim.tasks.python_files import is_inside

SCHEMA, FILE = "dvidia.bundle/v1", "bundle.json"
DECISION = "receipts/gate.json"


def _check_inside(name: str) -> str:
    if not is_inside(name):
        raise ValueError("is not a path inside the bundle")
    return name


BundlePath = Annotated[str, AfterValidator(_check_inside)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class FileEntry(Section):
    file: BundlePath
    entry: str
    sha256: Digest


class PolicyEntry(FileEntry):
    name: str


class Dependency(Section):
    version: str
    sha256: Digest


class GateResult(Section):
    outcome: str
    states: dict[str, bool]
    budgets: dict[str, str]


class Manifest(Section):
    """The contents of a bundle. docs/releasing.md describes the fields."""

    policy: PolicyEntry
    task: str
    goal: str
    observations: dict[str, Any]
    actions: dict[str, str]
    adapter: dict[str, Any]
    embodiment: Embodiment
    embodiment_sha256: Digest
    dependencies: dict[str, Dependency]
    calibration: dict[str, Any]
    conditions: dict[str, Any]
    refusals: dict[str, Any]
    recovery: dict[str, Any]
    receipts: tuple[BundlePath, ...]
    evidence: GateResult
    files: dict[BundlePath, Digest]
    task_file: FileEntry | None = None
    robots: BundlePath | None = None
    scene: BundlePath | None = None  # or a bundled name
    lacks_scene: bool = False  # It was swept in a scene that `create` was not given.


def digest_of(document: Mapping[str, Any]) -> str:
    """Return a manifest's hash, which covers every file in it but not the JSON's formatting."""
    entries = {key: value for key, value in document.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()
