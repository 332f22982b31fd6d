"""dvidia gate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dvidia_cli import options, task_options
from dvidia_cli.terminal import say

_STYLES = {"exceeded": "red", "unmeasured": "yellow", "inadmissible": "yellow", "met": None}


@options.locks_out_folder
def gate(
    evidence: Annotated[
        list[Path],
        Argument(help="The results of score, sweep, drill, rank, enforce, denied, audit or check."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the decision.")],
    profile: options.ProfileName = None,
    world: options.World = None,
    task: task_options.OptionalTask = None,
    scene: options.Scene = None,
    guards: options.GuardsFile = None,
    calibration: options.Calibration = None,
    thresholds: Annotated[
        Path | None,
        Option(metavar="YAML", help="The gate's thresholds.", show_default="the bundled one"),
    ] = None,
    physical: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Declare this recording or table as data of the real robot."),
    ] = None,
    previous: Annotated[
        Path | None, Option(metavar="DIR", help="The last release's gate, to note what changed.")
    ] = None,
) -> None:
    """Compare the evidence with thresholds. Only an eligible release exits with 0."""
    from dvidia_hw import InputError
    from dvidia_sim.profile.calibrated import with_calibration
    from dvidia_sim.tasks.playbook import rules_of
    from dvidia_skills.drills.cases import load_drills
    from dvidia_skills.gates.decision import ELIGIBLE, decision_of
    from dvidia_skills.gates.evidence import load_evidence
    from dvidia_skills.gates.outputs import NOTE, describe_evidence, read_decision, write_decision
    from dvidia_skills.gates.thresholds import load_thresholds

    limits, hashes = load_thresholds(thresholds), None
    if task:
        cell = task_options.cell_named(task, profile, world, scene)
        profiles, name, (own_guards, *_) = cell.profiles, cell.task.name, rules_of(cell, guards)[0]
        hashes = {"task": cell.task_sha256, "scene": cell.scene_sha256, "guards": own_guards.sha256}
        if not thresholds:
            drills = load_drills(cell.task.drills, cell.source.folder)
            limits = limits.with_drills([drill.name for drill in drills])
        elif limits.task not in (None, name):
            raise InputError(thresholds, f"is for the task {limits.task}", f"write `task: {name}`")
        limits = limits.model_copy(update={"task": name})
    elif scene or guards:
        raise InputError("--scene and --guards", "apply only to a task", "name it with --task")
    else:
        profiles = options.robots_named(world, profile).profiles
    if calibration and len(profiles) > 1:
        raise InputError("--calibration", "is for one arm", "put it in that robot's profile")
    if calibration:
        profiles = {name: with_calibration(each, calibration) for name, each in profiles.items()}
    before = read_decision(previous) if previous else None
    declared = dict.fromkeys(physical or (), limits.lineage) | limits.physical
    found = load_evidence(evidence, profiles, limits.lineage, declared, limits.task, hashes)
    decision = decision_of(limits, found, profiles)
    write_decision(decision, before, found, out)
    for section, status in decision["budgets"].items():
        say(f"{section}: {status}", _STYLES[status])
        for row in decision["criteria"]:
            if row["name"].startswith(f"{section}.") and row["status"] == status != "met":
                say(f"- {row['name'].partition('.')[2]}: {row['says']}")
    for each in decision["evidence"]:
        if not each["counts"] or each["is_repeat"]:
            say(describe_evidence(each), "yellow")
    say(f"Outcome: {decision['outcome']}. Note: {out / NOTE}", "bold")
    raise Exit(int(decision["outcome"] != ELIGIBLE))
