"""Creation of a bundle from a policy and its gate's decision."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.guards import loader
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import as_written, read_json, write_json
from dvidia_core.io.yaml_file import write_mapping
from dvidia_sim.randomization.causes import Draw
from dvidia_sim.tasks import playbook
from dvidia_sim.tasks.actions import ADAPTERS
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.loader import CLAIMED, LEARNABLE, task_named
from dvidia_sim.tasks.observations import unit_of
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.python_files import is_inside
from dvidia_sim.tasks.task_cell import TaskCell, profiles_sha256
from dvidia_skills.bundles import contents
from dvidia_skills.bundles.dependencies import dependencies_of
from dvidia_skills.bundles.manifest import DECISION, FILE, SCHEMA, Manifest, digest_of
from dvidia_skills.bundles.verifier import files_in, sha256_of
from dvidia_skills.gates.decision import FILE as DECISION_FILE
from dvidia_skills.gates.decision import REJECT
from dvidia_skills.gates.outputs import NOTE, read_decision


class Gate(NamedTuple):
    """A gate's folder: its decision, its files, and the policy's sweep and drills that count."""

    folder: Path
    decision: dict[str, Any]
    receipts: dict[str, Path]
    results: dict[str, Any]

    @property
    def task(self) -> str:
        sweep = self.results.get("sweep")
        return str(sweep["plan"]["task"] if sweep else self.results["drills"]["task"])

    def bundled_task(self) -> str:
        if self.task not in (*CLAIMED, *LEARNABLE):
            raise InputError(
                self.folder, f"is for the task {self.task}", "give its file with --task"
            )
        return self.task


def read_gate(path: Path) -> Gate:
    folder = path if path.is_dir() else path.parent
    decision, results = read_decision(folder), {}
    if decision["outcome"] == REJECT:
        raise InputError(
            folder,
            "rejected this release",
            "a rejected policy is not bundled, so correct what failed and run the gate again",
        )
    receipts = {DECISION: folder / DECISION_FILE, f"receipts/{NOTE}": folder / NOTE}
    with as_written(folder / DECISION_FILE):
        for each in decision["evidence"]:
            file = folder / each["file"]
            if not (
                is_inside(each["file"]) and file.is_file() and sha256_of(file) == each["sha256"]
            ):
                raise InputError(file, "is not what the gate was given", "run the gate again")
            receipts[f"receipts/{each['file']}"] = file
            if each["counts"] and each["kind"] in ("sweep", "drills"):
                found = read_json(file, f"dvidia.{each['kind']}/v1")
                if found["policy"]:
                    results[each["kind"]] = found
    if not results:
        raise InputError(
            folder, "has no sweep or drill that counts", "run one, and then run the gate again"
        )
    return Gate(folder, decision, receipts, results)


def create(
    policy: PolicyFile, cell: TaskCell, gate: Gate, folder: Path, *, is_scene_given: bool
) -> dict[str, Any]:
    """Write the bundle's folder atomically, and return its manifest."""
    if folder.exists():
        raise InputError(folder, "exists already", "name a new folder")
    with replacing(folder) as scratch, as_written(gate.folder / DECISION_FILE):
        _check_decision(gate, policy, cell)
        entries, scene = _manifest_entries(policy, cell, gate), cell.robots.scene
        own = cell.scene_sha256
        if any(r.get("plan", r).get("scene_sha256", own) != own for r in gate.results.values()):
            if is_scene_given or not cell.task.claims:
                cause = "was decided with another scene, or another version of it"
                raise InputError(gate.folder, cause, "give the one that was tried with --scene")
            entries["lacks_scene"] = True
        elif scene:
            entries["scene"] = contents.copy_scene(scene, scratch)
        entries["policy"] = {"name": policy.name, **contents.copy_python(policy.file, scratch)}
        if cell.source.file:
            entries["task_file"] = contents.copy_python(cell.source.file, scratch)
            _try_task(cell, f"{scratch}/" + "{file}:{entry}".format(**entries["task_file"]))
        entries["robots"] = contents.write_robots(cell.robots, scratch)
        for name, path in gate.receipts.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, scratch / name)
        guards = {"schema": loader.SCHEMA, "guards": entries["refusals"]["guards"]}
        write_mapping(guards, scratch / contents.GUARDS)
        write_mapping(
            {"schema": playbook.SCHEMA, **entries["recovery"]}, scratch / contents.PLAYBOOK
        )
        files = {name: sha256_of(scratch / name) for name in files_in(scratch)}
        manifest = Manifest(**entries, receipts=tuple(gate.receipts), files=files)
        document = {"schema": SCHEMA, **manifest.model_dump(mode="json")}
        document["sha256"] = digest_of(document)
        write_json(document, scratch / FILE)
    return document


def _try_task(cell: TaskCell, copied: str) -> None:
    """Start an episode of the task's copy, which fails if its FILES leave something out."""
    try:
        cell = replace(cell, source=task_named(copied))
        episode = Episode(cell, Draw.nominal(cell.profiles, 0), "training")
        episode.observation()
        episode.is_success()
    except InputError as error:
        cause = f"does not work away from its folder: it {error.cause}"
        raise InputError("the task", cause, "list what it reads in its FILES") from None


def _check_decision(gate: Gate, policy: PolicyFile, cell: TaskCell) -> None:
    decision, again = gate.decision, "sweep and drill it, and run the gate again"
    if (decision["policy"] or {}).get("sha256") != policy.sha256:
        raise InputError(gate.folder, f"was not decided on {policy.name} as it is now", again)
    if (gate.task, decision.get("task_sha256")) != (cell.task.name, cell.task_sha256):
        cause = f"was not decided on the task {cell.task.name} as it is now"
        raise InputError(gate.folder, cause, again)
    if decision["profile_sha256"] != profiles_sha256(cell.profiles):
        cause = f"was decided with another profile, or another version of {cell.profile.name}"
        raise InputError(
            gate.folder, cause, f"give {decision['profile']} with --profile or --world"
        )


def _manifest_entries(policy: PolicyFile, cell: TaskCell, gate: Gate) -> dict[str, Any]:
    sweep, drills = gate.results.get("sweep"), gate.results.get("drills")
    decision, profile, embodiment = gate.decision, cell.profile, cell.embodiment
    episode, limits = Episode(cell, Draw.nominal(cell.profiles, 0)), decision["thresholds"]
    task, control = episode.task, cell.control
    (own_guards, *_), own_playbook = playbook.rules_of(cell)
    recovery = drills["playbook"] if drills else own_playbook.model_dump(mode="json")
    files = [file for file in (policy.file, cell.source.file) if file]
    sources = [source for file in files for source in (file.source, *dict(file.modules).values())]
    return {
        "task": task.name,
        "goal": task.goal,
        "observations": {
            name: {"shape": np.shape(value), "unit": unit_of(name, task.frame)}
            for name, value in episode.observation().items()
        },
        "actions": episode.layout.meanings,
        "adapter": {"name": ADAPTERS[task.claims], "period_s": 1 / control.rate_hz},
        "embodiment": embodiment,
        "embodiment_sha256": embodiment.sha256,
        "dependencies": dependencies_of(sources),
        "calibration": {
            "tcp_xyz_m": profile.tool.tcp_xyz_m,
            "tcp_rpy_rad": profile.tool.tcp_rpy_rad,
            "payload_kg": profile.payload.mass_kg,
            "gravity_base_m_s2": profile.mount.gravity_base_m_s2,
            "in_the_scene": [*task.objects, *getattr(task, "names", ())],
            "zeroed_wrench": profile.arm.has_wrench_sensor,
        },
        "conditions": {
            "envelope": {
                n.partition(".")[2]: v for n, v in limits.items() if n.startswith("envelope.")
            },
            "swept": sweep and sweep["drawn"],
        },
        "refusals": {
            "guards": drills["guards"] if drills else own_guards.described(),
            "drilled": [drill["name"] for drill in drills["drills"]] if drills else [],
        },
        "recovery": recovery,
        "evidence": {key: decision[key] for key in ("outcome", "states", "budgets")},
    }
