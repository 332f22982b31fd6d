"""Builds a sweep's plan from the command's arguments."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.guards.loader import load_guards
from dvidia_core.io.json_file import as_written, read_json
from dvidia_core.traces.targets import required_level
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import Ensemble, Kind, default_kind
from dvidia_sim.tasks.goals import TASKS, task_named
from dvidia_sim.tasks.playbook import task_guards
from dvidia_sim.tasks.policies import SCRIPTED, policy_named
from dvidia_skills.drills.denials import read_denial
from dvidia_skills.sweeps.trials import SCHEMA, SweepPlan


def plan_of(
    subject: str,
    profile: Profile,
    read: Callable[[Path], Trace],
    *,
    task: str,
    scene: str | None,
    guards: Path | None,
    kind: Kind | None,
    around: Path | None,
    seed: int,
) -> SweepPlan:
    """Plan a sweep of `subject`, which names a policy, a recording or a denial's JSON file."""
    is_policy = subject in SCRIPTED or subject.endswith(".py") or ".py:" in subject
    is_policy |= not Path(subject).exists() and not Path(subject).suffix
    ensemble = Ensemble(profile, kind or default_kind(profile), has_task=is_policy)
    ensemble = _around(ensemble, around) if around else ensemble
    if is_policy:
        return SweepPlan(
            ensemble=ensemble,
            guards=task_guards(guards, profile.arm),
            seed=seed,
            scene=scene or task_named(task).scene,
            policy=policy_named(subject),
            task=task_named(task).name,
        )
    denied = read_denial(Path(subject)) if subject.lower().endswith(".json") else None
    recording = denied.evidence() if denied else read(Path(subject))
    required_level(recording)
    if Signal.POSITION not in recording:
        raise InputError(subject, "has no measured positions", "record actual_q or /joint_states")
    recorded_task = TASKS.get(str(recording.about.get("task")))
    return SweepPlan(
        ensemble=ensemble,
        guards=task_guards(guards, profile.arm)
        if recorded_task
        else load_guards(guards, profile.arm),
        seed=seed,
        scene=scene or (recorded_task.scene if recorded_task else None),
        recording=with_both_wrenches(recording, profile.arm, profile.tool0_T_tcp),
        failure=denied.guard if denied else None,
    )


def _around(ensemble: Ensemble, path: Path) -> Ensemble:
    """Centre the ensemble on a stored trial."""
    trial = read_json(path, SCHEMA)
    with as_written(path):
        ensemble = replace(ensemble, kind=trial["ensemble"])
        centre = tuple(map(float, trial["point"]))
    if len(centre) != len(ensemble.point(np.random.default_rng(0))):
        raise InputError(path, "was drawn for another profile", "give that one with --profile")
    return replace(ensemble, centre=centre)
