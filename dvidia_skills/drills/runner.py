"""Runs a drill, and compares what happened with what the drill expects."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.errors import InputError, suggest
from dvidia_core.guards.engine import Event
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.recordings.formats import read_recording
from dvidia_hw.ur.wrenches import peak_force_n
from dvidia_sim.tasks.attempts import attempt
from dvidia_sim.tasks.playbook import COMPLETION
from dvidia_sim.tasks.supervisor import Intervention
from dvidia_sim.tasks.task import Task, defines
from dvidia_sim.tasks.task_cell import profiles_name, profiles_sha256
from dvidia_sim.tasks.variation import idle_causes
from dvidia_skills.drills.cases import Drill, DrillFile
from dvidia_skills.drills.denials import CellRules
from dvidia_skills.drills.records import check_records, write_records
from dvidia_skills.drills.rehearsal import PolicyRun

SCHEMA = "dvidia.drills/v1"


class DrillOutcome(NamedTuple):
    run: Trace
    activations: Sequence[Event]
    first: Intervention | None
    ending: str
    miss_m: float | None = None  # How far the task truly is from done.
    full_trace: Trace | None = None  # It includes the samples that a sensor dropout hid.


def check_expectations(case: DrillFile, job: PolicyRun) -> None:
    """Raise InputError if the drill needs a guard or a claim that the cell does not have."""
    known, task = [*job.guards[0].by_name, COMPLETION], job.cell.task
    if not task.claims:
        _check_against_task(case, task)
    for name in case.drill.expect:
        if name not in known:
            raise InputError(
                case.path, f"expects {name[:60]}, which is not a guard", suggest(name, known)
            )


def _check_against_task(case: DrillFile, task: Task) -> None:
    """Refuse a fault or a cause that a task without claims cannot have."""
    mishap, causes = case.drill.mishap, case.drill.causes.model_dump(exclude_defaults=True)
    if mishap and mishap.kind == "false_claim":
        raise InputError(case.path, f"needs a claim, and {task.name} has none", "leave it out")
    if mishap and mishap.within_m and not defines(task, "remaining_m"):
        remedy = "give the task remaining_m, or use after_s"
        raise InputError(case.path, f"has within_m, and {task.name} has no distance", remedy)
    if idle := causes.keys() & idle_causes(task):
        cause = f"has {min(idle)}, which changes nothing in {task.name}"
        raise InputError(case.path, cause, "give the task a fixture")


def run_drill(case: DrillFile, job: PolicyRun, folder: Path) -> dict[str, Any]:
    """Run one drill, write its records under `folder`, and return its entry for drills.json."""
    drill = case.drill
    if drill.recording:
        outcome = _replay_recording(read_recording(case.path.parent / drill.recording), job.rules())
    else:
        outcome = _simulate(drill, job)
    run, first = outcome.run, outcome.first
    force_n = peak_force_n(outcome.full_trace or run)
    result: dict[str, Any] = {
        "name": case.name,
        "about": drill.about,
        "sha256": case.sha256,
        "is_recorded": bool(drill.recording),
        "synthetic": run.synthetic,
        "expected": [*drill.expect],
        "order": first_activations(outcome.activations),
        "ending": outcome.ending,
        "force_n": force_n,
        "denial": None,
    }
    flaws = [*_flaws(drill, result)]
    if first:
        cell = job.rules(first.arm)
        quality = {"ending": outcome.ending, "miss_m": outcome.miss_m, "force_n": force_n}
        result["denial"] = write_records(case.name, run, first, quality, cell, folder)
        flaws += check_records(case.name, result["denial"], cell, folder)
    else:
        flaws.append("no action was denied, so there are no records")
    return result | {"flaws": flaws, "passed": not flaws}


def summary_of(results: Sequence[dict[str, Any]], job: PolicyRun) -> dict[str, Any]:
    cell, guards = job.cell, job.guards[0]
    return {
        "schema": SCHEMA,
        "passed": all(result["passed"] for result in results),
        "policy": job.policy.identity(),
        "task": cell.task.name,
        "task_sha256": cell.task_sha256,
        "profile": profiles_name(cell.profiles),
        "profile_sha256": profiles_sha256(cell.profiles),
        "scene_sha256": cell.scene_sha256,
        "guards_sha256": guards.sha256,
        "guards": guards.described(),
        "playbook": job.playbook.model_dump(mode="json"),
        "seed": job.seed,
        "drills": results,
    }


def first_activations(events: Sequence[Event]) -> list[str]:
    """Return the guards' names in the order of their first activations."""
    return [*dict.fromkeys(event.guard for event in sorted(events, key=lambda e: e.time_s))]


def _simulate(drill: Drill, job: PolicyRun) -> DrillOutcome:
    episode, supervisor = job.start(causes=drill.causes.model_dump())
    run = attempt(episode, supervisor, drill.mishap)
    first, ending = next(iter(supervisor.interventions), None), str(supervisor.ending)
    whole = episode.traces()[supervisor.arm_at_fault]
    return DrillOutcome(run, supervisor.activations, first, ending, episode.remaining_m(), whole)


def _replay_recording(run: Trace, cell: CellRules) -> DrillOutcome:
    """Check whether the current guards catch a recorded failure. Nothing is simulated."""
    events = cell.activations(run)
    if not (event := next(filter(cell.stops, events), None)):
        return DrillOutcome(run, events, None, "recorded")
    stamps_s, answer = run[Signal.POSITION].time_s, cell.playbook.responses.get(event.guard)
    detected_s = max(stamps_s[latest(stamps_s, np.array([event.time_s]))[0]], event.time_s)
    first = Intervention(event, float(detected_s), {}, answer.do if answer else "hold", answer)
    return DrillOutcome(run, events, first, "recorded")


def _flaws(drill: Drill, result: dict[str, Any]) -> Iterator[str]:
    if result["order"] != result["expected"]:
        order, expected = (", ".join(result[key]) or "none" for key in ("order", "expected"))
        yield f"the guards activated in the order {order}; expected {expected}"
    if drill.ends and result["ending"] != drill.ends:
        yield f"the ending was '{result['ending']}'; expected '{drill.ends}'".replace("_", " ")
    if drill.max_force_n and result["force_n"] is None:
        yield "the arm has no force sensor"
    elif drill.max_force_n and result["force_n"] > drill.max_force_n:
        yield f"the force reached {result['force_n']:.0f} N; the limit is {drill.max_force_n:g} N"
