"""Builds a sweep's plan from the command's arguments."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_core.guards.loader import load_guards
from dvidia_core.io.json_file import as_written, read_json
from dvidia_core.traces.targets import required_level
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.model.scenes import bundled_scenes
from dvidia_sim.profile.loader import bundled_profiles
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import CellEnsemble, Kind
from dvidia_sim.tasks.loader import CLAIMED
from dvidia_sim.tasks.playbook import rules_of, task_guards
from dvidia_sim.tasks.policies import SCRIPTED, TEACHER
from dvidia_sim.tasks.python_files import split_entry
from dvidia_sim.tasks.task_cell import Group, TaskCell, cell_of
from dvidia_skills.drills.denials import read_denial
from dvidia_skills.sweeps.runner import PLAN_FILE, PLAN_SCHEMA
from dvidia_skills.sweeps.trials import SCHEMA, SweepPlan

_FILES = ("task", "profile", "world", "scene", "guards")


def policy_plan(
    policy: str,
    cell: TaskCell,
    *,
    guards: Path | None = None,
    kind: Kind | None = None,
    group: Group = "development",
    around: Path | None = None,
    seed: int = 0,
    arguments: Mapping[str, object] | None = None,
) -> SweepPlan:
    """Plan a policy's sweep. `arguments` are the names of the files that gave its cell."""
    cell, file = cell.with_policy(policy)
    given = {"policy": policy, **(arguments or {})}
    return SweepPlan(
        ensemble=_ensemble(cell.profiles, kind, around, has_task=True),
        guards=rules_of(cell, guards)[0],
        seed=seed,
        policy=file,
        cell=cell,
        group=group,
        arguments={key: _absolute(name) for key, name in given.items()},
    )


def recording_plan(
    subject: Path,
    profile: Profile,
    read: Callable[[Path], Trace],
    *,
    scene: str | None,
    guards: Path | None,
    kind: Kind | None,
    around: Path | None,
    seed: int,
) -> SweepPlan:
    """Plan a sweep of a recording, or of a denial's JSON file."""
    ensemble = _ensemble({"": profile}, kind, around, has_task=False)
    denied = read_denial(subject) if subject.suffix.lower() == ".json" else None
    recording = denied.evidence() if denied else read(subject)
    required_level(recording)
    if Signal.POSITION not in recording:
        raise InputError(subject, "has no measured positions", "record actual_q or /joint_states")
    task = CLAIMED.get(str(recording.about.get("task")))
    return SweepPlan(
        ensemble=ensemble,
        guards=[(task_guards if task else load_guards)(guards, profile.arm)],
        seed=seed,
        scene=scene or (task.scene if task else None),
        recording=with_both_wrenches(recording, profile.arm, profile.tool0_T_tcp),
        failure=denied.guard if denied else None,
    )


def is_trial(path: Path) -> bool:
    """Return whether a file is one of a sweep's stored trials."""
    return path.suffix == ".json" and path.with_name(PLAN_FILE).exists()


def planned_again(trial: Path, given: Mapping[str, object]) -> tuple[SweepPlan, int]:
    """Return a stored trial's plan and number. `given` names any of its files that have moved."""
    facts, stored = read_json(trial, SCHEMA), read_json(trial.with_name(PLAN_FILE), PLAN_SCHEMA)
    with as_written(trial):
        if not stored["policy_sha256"]:
            raise InputError(trial, "is a trial of a recording", "view that recording")
        names = {"task": stored["task"], **stored.get("arguments", {})}
        names |= {key: str(name) for key, name in given.items() if name}
        if not names.get("policy"):
            raise InputError(trial, "does not name its policy's file", "give it with --policy")
        task, profile, world, scene, guards = map(names.get, _FILES)
        plan = policy_plan(
            names["policy"],
            cell_of(str(task), profile, world, scene),
            guards=guards and Path(guards),
            kind=stored["ensemble"],
            group=stored.get("group", "development"),
            seed=stored["seed"],
        )
        if stored["around"]:
            plan = replace(plan, ensemble=plan.ensemble.around(stored["around"]))
        number = int(facts["number"])
    if changed := plan.differences(stored):
        cause = f"was run with another {changed}"
        raise InputError(trial, cause, "give the files as they were, or sweep again")
    return plan, number


def _ensemble(
    profiles: Mapping[str, Profile], kind: Kind | None, around: Path | None, *, has_task: bool
) -> CellEnsemble:
    """Return the whole ensemble, or one that is centred on a stored trial."""
    if not around:
        return CellEnsemble.of(profiles, kind, has_task=has_task)
    trial = read_json(around, SCHEMA)
    with as_written(around):
        ensemble = CellEnsemble.of(profiles, trial["ensemble"], has_task=has_task)
        centre = [*map(float, trial["point"])]
    try:
        return ensemble.around(centre)
    except ValueError:
        remedy = "give that one with --profile"
        raise InputError(around, "was drawn for another profile", remedy) from None


def _absolute(name: object) -> str | None:
    """Return a file's name so that it holds in any folder, and a bundled name as it is."""
    if name is None:
        return None
    path, _ = split_entry(str(name), "")
    is_bundled = str(name) in (*SCRIPTED, TEACHER, *CLAIMED, *bundled_profiles(), *bundled_scenes())
    return str(Path(str(name)).absolute() if path.exists() and not is_bundled else name)
