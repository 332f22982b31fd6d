"""Verification of a bundle. Nothing is run or written, and no link is followed."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dvidia_core.embodiment import Embodiment
from dvidia_core.errors import InputError
from dvidia_core.io.json_file import read_json
from dvidia_core.io.yaml_file import validated
from dvidia_sim.tasks.actions import ADAPTERS
from dvidia_sim.tasks.python_files import read_python
from dvidia_skills.bundles.dependencies import installed
from dvidia_skills.bundles.manifest import DECISION, FILE, SCHEMA, Manifest, digest_of
from dvidia_skills.gates.outputs import read_decision


class Verification(NamedTuple):
    """The result of `verify`. The bundle may be used only if there are no refusals."""

    manifest: Manifest
    sha256: str
    refusals: list[str]
    warnings: list[str]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    """List the files under a folder. Symbolic links are listed, but not followed."""
    paths = (Path(root, name) for root, inner, names in os.walk(folder) for name in inner + names)
    return sorted(
        p.relative_to(folder).as_posix() for p in paths if p.is_symlink() or not p.is_dir()
    )


def verify(folder: Path, robot: Embodiment | None, sha256: str | None = None) -> Verification:
    """Check that a bundle is unchanged, and that it was made for any robot that is given."""
    if not _is_regular_file(folder / FILE):
        raise InputError(folder, f"has no {FILE}", "give the folder that `bundle create` wrote")
    document = read_json(folder / FILE, SCHEMA)
    entries = {key: value for key, value in document.items() if key not in ("schema", "sha256")}
    manifest, digest = validated(Manifest, entries, folder / FILE), digest_of(document)
    refusals = []
    if digest != document.get("sha256"):
        refusals.append(f"{FILE} was changed")
    if sha256 is not None and digest != sha256.lower():
        refusals.append(f"its hash is {digest}, and not the one that was asked for")
    refusals += _changed_files(folder, manifest)
    if not refusals:
        refusals += _false_claims(folder, manifest)
    if manifest.adapter.get("name") not in ADAPTERS.values():
        have = ", ".join(ADAPTERS.values())
        refusals.append(f"it needs the adapter {manifest.adapter.get('name')}, and we have {have}")
    if robot and (differences := "; ".join(manifest.embodiment.differences(robot))):
        refusals.append(f"it is for {manifest.embodiment}, and the robot is {robot}: {differences}")
    return Verification(manifest, digest, refusals, [*_dependency_warnings(manifest)])


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _changed_files(folder: Path, manifest: Manifest) -> Iterator[str]:
    present = {*files_in(folder)} - {FILE}
    for name in sorted(present | manifest.files.keys()):
        if name not in present:
            yield f"{name} is missing"
        elif name not in manifest.files:
            yield f"{name} was added"
        elif not _is_regular_file(folder / name):
            yield f"{name} is not a regular file"
        elif not os.access(folder / name, os.R_OK):
            yield f"{name} cannot be read"
        elif sha256_of(folder / name) != manifest.files[name]:
            yield f"{name} was changed"


def _false_claims(folder: Path, manifest: Manifest) -> Iterator[str]:
    """Compare the manifest with the gate's decision. This catches recomputed hashes."""
    stated, task = manifest.policy, manifest.task_file
    named = {stated.file, DECISION, *manifest.receipts, *([task.file] if task else [])}
    if unlisted := named - manifest.files.keys():
        yield f"{min(unlisted)} is missing"
        return
    decision = read_decision(folder / DECISION)
    policy = read_python("policy", folder / stated.file, stated.entry)
    if {stated.sha256, (decision["policy"] or {}).get("sha256")} != {policy.sha256}:
        yield "its policy is not the one that the gate judged"
    task_sha256 = task and read_python("task", folder / task.file, task.entry).sha256
    if {task and task.sha256, decision.get("task_sha256")} != {task_sha256}:
        yield "its task is not the one that the gate judged"
    if any(decision.get(key) != value for key, value in manifest.evidence):
        yield "its evidence differs from the gate's decision"
    if manifest.embodiment.sha256 != manifest.embodiment_sha256:
        yield "its embodiment does not match embodiment_sha256"


def _dependency_warnings(manifest: Manifest) -> Iterator[str]:
    for name, wanted in manifest.dependencies.items():
        found = installed(name)
        if found == wanted:
            continue
        if found is None:
            here = "none"
        elif found.version == wanted.version:
            here = "another build"
        else:
            here = found.version
        yield f"It was made with {name} {wanted.version}, and this computer has {here}."
