"""Arguments of the commands that take a task and a policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from dvidia_cli import options

if TYPE_CHECKING:
    from dvidia_sim.tasks.policies import PolicyFile
    from dvidia_sim.tasks.task_cell import TaskCell
    from dvidia_skills.drills.rehearsal import PolicyRun

DEFAULT_TASK = "press_fit"
POLICIES = "FILE.py[:NAME], a folder from `train`, teacher, careful, hasty or careless."
_TASKS = "FILE.py[:NAME]; reach-v1, press_fit-v1 or place-v1; or reach, press_fit or place."
TaskName = Annotated[str, Option("--task", metavar="TASK", help=_TASKS)]
OptionalTask = Annotated[str | None, Option("--task", metavar="TASK", help=_TASKS)]
PolicyName = Annotated[str, Argument(metavar="POLICY", help=POLICIES)]
Group = Annotated[
    Literal["training", "development", "confirmation"],
    Option(help="Which of the task's groups of objects and poses to draw from."),
]
Ensemble = Annotated[
    Literal["causes", "fit", "none"] | None,
    Option(help="What to draw robots from.", show_default="fit, if the profile is fitted"),
]


def cell_named(
    task: str, profile: str | None, world: Path | None, scene: str | None = None
) -> "TaskCell":
    """Load a task with its robots, and print their notices."""
    from dvidia_sim.tasks.task_cell import cell_of

    cell = cell_of(task, profile, world, scene)
    options.print_notices(*cell.profiles.values())
    return cell


def job_of(
    cell: "TaskCell", policy: "PolicyFile", guards: Path | None, playbook: Path | None, seed: int
) -> "PolicyRun":
    from dvidia_sim.tasks.playbook import rules_of
    from dvidia_skills.drills.rehearsal import PolicyRun

    own_guards, own_playbook = rules_of(cell, guards, playbook)
    return PolicyRun(policy=policy, cell=cell, guards=own_guards, playbook=own_playbook, seed=seed)
