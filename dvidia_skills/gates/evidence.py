"""Loads the results that a gate is given, and decides which of them are admissible."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvidia_core.errors import InputError
from dvidia_core.io.json_file import OtherKind, as_written, read_json
from dvidia_fidelity.report import document
from dvidia_fidelity.scoring import folders
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.task_cell import profiles_name, profiles_sha256

ROBOT_KINDS = ("report", "ranking", "denial")
SIMULATION_KINDS = ("sweep", "drills", "replays", "audit", "check")
_SCHEMAS = tuple(f"dvidia.{kind}/v1" for kind in (*ROBOT_KINDS, *SIMULATION_KINDS, "summary"))
_OTHERS = {
    "task": "another version of the task",
    "scene": "another scene; to release it in that one, give the gate --scene",
    "guards": "other guards; to release it under those, give the gate --guards",
}
Document = tuple[Path, dict[str, Any]]


@dataclass(frozen=True)
class EvidenceFile:
    """One result file, and any reasons why it cannot support the release."""

    path: Path
    kind: str
    data: dict[str, Any]
    sha256: str
    stale: str | None  # Why it does not apply to this release at all.
    objections: tuple[str, ...]  # Why it may reject the release, but not support it.

    @property
    def file_name(self) -> str:
        return f"{self.kind}-{self.sha256[:12]}.json"

    @property
    def policy(self) -> dict[str, str] | None:
        return self.data["policy"] if self.kind in ("sweep", "drills") else None

    @property
    def task_sha256(self) -> str | None:
        return _of_the_task(self.path, self.data, "task_sha256")

    @property
    def profile_sha256(self) -> str | None:
        return _profile_sha256(self.kind, self.data)

    def summary(self) -> dict[str, Any]:
        relation = self.data["evidence"].get("relation") if self.kind == "report" else None
        return {
            "path": str(self.path),
            "kind": self.kind,
            "file": f"evidence/{self.file_name}",
            "sha256": self.sha256,
            "counts": not (self.stale or self.objections),
            "objections": [*filter(None, [self.stale]), *self.objections],
            "is_repeat": relation == "repeat",
        }


def load_evidence(
    paths: Sequence[Path],
    profiles: Mapping[str, Profile],
    lineage: str | None,
    physical: Mapping[str, str | None],
    task: str | None = None,
    hashes: Mapping[str, str | None] | None = None,
) -> list[EvidenceFile]:
    """Read result files and folders.

    `physical` gives the lineage of each recording, source group, table or folder that the user
    has declared to be real-robot data. `hashes` has those of the `task`, the `scene` and the
    `guards` that sweeps and drills must have used, if they are known.
    """
    found: dict[str, EvidenceFile] = {}
    documents = [pair for given in paths for pair in _with_folder_reports(_read(given))]
    tasks = {path: own for path, data in documents if (own := _of_the_task(path, data, "task"))}
    drilled = [tasks[path] for path, data in documents if "drills" in data and path in tasks]
    task = task or next(iter([*drilled, *tasks.values()]), None)
    versions = {path: _of_the_task(path, data, "task_sha256") for path, data in documents}
    hashes = hashes or {"task": next((versions[p] for p, t in tasks.items() if t == task), None)}
    of_the_cell = (None, profiles_sha256(profiles))
    of_any_arm = (*of_the_cell, *(each.sha256 for each in profiles.values()))
    names = profiles_name(profiles)
    for path, data in documents:
        kind = data["schema"].partition("/")[0].removeprefix("dvidia.")
        with as_written(path):
            declared = [physical[name] for name in _names(path, kind, data) if name in physical]
            stale = next(
                (f"it belongs to the lineage {own}" for own in declared if own != lineage), None
            )
            if _profile_sha256(kind, data) not in (of_the_cell if path in tasks else of_any_arm):
                stale = f"it was made with another profile, or another version of {names}"
            for what, wanted in hashes.items() if path in tasks else ():
                if _of_the_task(path, data, f"{what}_sha256") != wanted:
                    stale = f"it was made with {_OTHERS[what]}"
            if tasks.get(path, task) != task:
                stale = f"it is for the task {tasks[path]}, and this gate is for {task}"
            objections = [*_objections(kind, data)]
            if kind in ROBOT_KINDS and not (declared or objections):
                objections.append("it is not declared as real-robot data; pass --physical NAME")
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
            # A verdict names the user's paths, so one result can have two digests.
            content = json.dumps(data | {"verdict": None} if kind in ("report", "sweep") else data)
            found[content] = EvidenceFile(path, kind, data, digest, stale, tuple(objections))
            found[content].summary()  # A damaged file must fail here, where its path is known.
    if len(policies := {e.policy["sha256"]: e for e in found.values() if e.policy}) > 1:
        first, second, *_ = (each.path for each in policies.values())
        raise InputError(second, f"is of another policy than {first}", "gate one at a time")
    return [*found.values()]


def _read(given: Path) -> list[Document]:
    if not given.is_dir():
        return [(given, read_json(given, *_SCHEMAS))]
    found = []
    for path in sorted(given.glob("[!.]*.json")):
        with suppress(OtherKind):  # A damaged file still raises: it might have rejected.
            found.append((path, read_json(path, *_SCHEMAS)))
    if not found:
        remedy = "give the --out of score, sweep, drill, rank, enforce, audit or check"
        raise InputError(given, "holds no results that a gate takes", remedy)
    return found


def _with_folder_reports(found: list[Document]) -> Iterator[Document]:
    """Yield the documents, and after a summary of `score FOLDER` each report that it lists."""
    for path, data in found:
        yield path, data
        if data["schema"] == folders.SCHEMA:
            with as_written(path):
                names = [row["recording"] for row in data["recordings"] if not row["error"]]
                reports = [path.parent / folders.EACH / name / path.name for name in names]
            yield from ((report, read_json(report, document.SCHEMA)) for report in reports)


def _of_the_task(path: Path, data: dict[str, Any], key: str) -> str | None:
    with as_written(path):
        return data.get("plan", data).get(key) if data.get("policy") else None


def _names(path: Path, kind: str, data: dict[str, Any]) -> list[str]:
    """Return the names by which `--physical` may refer to this evidence."""
    if kind == "denial":
        return [data["id"], path.absolute().parent.name]
    if kind not in ROBOT_KINDS:
        return []
    name = data["real" if kind == "report" else "table"]
    within = [each for folder in Path(name).parents[:-1] for each in (str(folder), folder.name)]
    return [name, Path(name).name, data.get("evidence", {}).get("source_group"), *within]


def _profile_sha256(kind: str, data: dict[str, Any]) -> str | None:
    holder = {"report": "evidence", "sweep": "plan"}.get(kind)
    digest: str | None = data[holder]["profile_sha256"] if holder else data.get("profile_sha256")
    return digest


def _objections(kind: str, data: dict[str, Any]) -> Iterator[str]:
    facts = data["evidence"] if kind == "report" else data
    if kind in ROBOT_KINDS and facts["synthetic"] is not False:
        yield "its data is synthetic"
    elif kind == "report" and facts["provenance"] == "simulated":
        yield "its data looks simulated"
    if kind == "ranking" and not data["intervals"]:
        yield "its table has no `trials` column, so chance could explain it"
    if kind == "report":
        if "moving" not in data:
            yield "it does not separate motion from rest; score the recording again"
        elif not data["motion"]["duration_s"]:
            yield "the arm never moves in it"
        if data.get("follows_measured"):
            yield "its twin followed the measured motion, and not the commands"
        if facts["synthetic_fit"]:
            yield "its profile was fitted to synthetic data"
        if facts["held_out"] is False:
            yield f"its profile was fitted to that data ({facts['related_to']})"
        elif facts["held_out"] is not True:
            yield "it is not known to be held out"
    if kind == "sweep" and (data["plan"]["around"] or data["plan"]["ensemble"] == "none"):
        yield "it does not span a whole ensemble"
    if kind == "sweep" and (group := data["plan"].get("group", "confirmation")) != "confirmation":
        yield f"it is on the {group} group; sweep with --group confirmation"
