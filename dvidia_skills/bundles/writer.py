"""Creation of a bundle from a policy and its gate's decision."""

import shutil
from pathlib import Path
from typing import Any

from dvidia_core.errors import InputError
from dvidia_core.guards import loader
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import as_written, read_json, write_json
from dvidia_core.io.yaml_file import write_mapping
from dvidia_sim.model.embodiment import embodiment_of
from dvidia_sim.profile.schema import Profile
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.tasks import interface, playbook
from dvidia_sim.tasks.goals import task_named
from dvidia_sim.tasks.policies import PolicyFile, is_inside
from dvidia_skills.bundles.dependencies import dependencies_of
from dvidia_skills.bundles.manifest import DECISION, FILE, SCHEMA, Manifest, digest_of
from dvidia_skills.bundles.verifier import files_in, sha256_of
from dvidia_skills.gates.decision import FILE as DECISION_FILE
from dvidia_skills.gates.decision import REJECT
from dvidia_skills.gates.outputs import NOTE, read_decision


def create(policy: PolicyFile, profile: Profile, gate: Path, folder: Path) -> dict[str, Any]:
    """Write the bundle's folder atomically, and return its manifest."""
    if folder.exists():
        raise InputError(folder, "exists already", "name a new folder")
    gate = gate if gate.is_dir() else gate.parent
    decision = read_decision(gate)
    _check_decision(decision, policy, profile, gate)
    with replacing(folder) as scratch, as_written(gate / DECISION_FILE):
        sources = {f"policy/{n}": policy.path.parent / n for n in (policy.path.name, *policy.files)}
        receipts = {DECISION: gate / DECISION_FILE, f"receipts/{NOTE}": gate / NOTE}
        results: dict[str, Any] = {}
        for each in decision["evidence"]:
            path = gate / each["file"]
            if not (
                is_inside(each["file"]) and path.is_file() and sha256_of(path) == each["sha256"]
            ):
                raise InputError(path, "is not what the gate was given", "run the gate again")
            receipts[f"receipts/{each['file']}"] = path
            if each["counts"] and each["kind"] in ("sweep", "drills"):
                found = read_json(path, f"dvidia.{each['kind']}/v1")
                if found["policy"]:
                    results[each["kind"]] = found
        for name, path in (sources | receipts).items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, scratch / name)
        write_profile(profile, scratch / "twin" / f"{Path(profile.name).name}.yaml")
        entries = _manifest_entries(policy, profile, decision, results, gate)
        write_mapping(
            {"schema": loader.SCHEMA, "guards": entries["refusals"]["guards"]},
            scratch / "guards.yaml",
        )
        write_mapping({"schema": playbook.SCHEMA, **entries["recovery"]}, scratch / "playbook.yaml")
        files = {name: sha256_of(scratch / name) for name in files_in(scratch)}
        manifest = Manifest(**entries, receipts=tuple(receipts), files=files)
        document = {"schema": SCHEMA, **manifest.model_dump(mode="json")}
        document["sha256"] = digest_of(document)
        write_json(document, scratch / FILE)
    return document


def _check_decision(
    decision: dict[str, Any], policy: PolicyFile, profile: Profile, gate: Path
) -> None:
    if decision["outcome"] == REJECT:
        raise InputError(gate, "rejected this release", "a rejected policy is not bundled")
    if (decision["policy"] or {}).get("sha256") != policy.sha256:
        cause = f"was not decided on {policy.name} as it is now"
        raise InputError(gate, cause, "sweep and drill it, and run the gate again")
    if decision["profile_sha256"] != profile.sha256:
        cause = f"was decided with another profile, or another version of {profile.name}"
        raise InputError(gate, cause, f"give {decision['profile']} with --profile")


def _manifest_entries(
    policy: PolicyFile,
    profile: Profile,
    decision: dict[str, Any],
    results: dict[str, Any],
    gate: Path,
) -> dict[str, Any]:
    if not results:
        raise InputError(gate, "has no sweep or drill that counts", "run one, and the gate again")
    sweep, drills = results.get("sweep"), results.get("drills")
    task = task_named(sweep["plan"]["task"] if sweep else results["drills"]["task"])
    embodiment, limits = embodiment_of({"": profile}), decision["thresholds"]
    recovery = drills["playbook"] if drills else playbook.load_playbook().model_dump(mode="json")
    return {
        "policy": policy.identity() | {"file": f"policy/{policy.path.name}", "entry": policy.entry},
        "task": task.name,
        "goal": task.goal,
        "observations": {
            n: {"shape": f.shape, "unit": f.unit}
            for n, f in interface.observation_fields(profile.arm.joint_count).items()
        },
        "actions": interface.ACTIONS,
        "adapter": {"name": interface.ADAPTER, "period_s": interface.PERIOD_S},
        "embodiment": embodiment,
        "embodiment_sha256": embodiment.sha256,
        "dependencies": dependencies_of(policy.source),
        "calibration": {
            "tcp_xyz_m": profile.tool.tcp_xyz_m,
            "tcp_rpy_rad": profile.tool.tcp_rpy_rad,
            "payload_kg": profile.payload.mass_kg,
            "gravity_base_m_s2": profile.mount.gravity_base_m_s2,
            "in_the_scene": [*filter(None, [task.part]), *task.sites],
            "zeroed_wrench": profile.arm.has_wrench_sensor,
        },
        "conditions": {
            "envelope": {
                n.partition(".")[2]: v for n, v in limits.items() if n.startswith("envelope.")
            },
            "swept": sweep and sweep["drawn"],
        },
        "refusals": {
            "guards": drills["guards"]
            if drills
            else playbook.task_guards(None, profile.arm).described(),
            "drilled": [drill["name"] for drill in drills["drills"]] if drills else [],
        },
        "recovery": recovery,
        "evidence": {key: decision[key] for key in ("outcome", "states", "budgets")},
    }
