"""A playbook: the response to each guard, and the test for when a task is done."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.config import Positive, Range, Section, Text
from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards, load_guards
from dvidia_core.guards.space import Place
from dvidia_core.io.yaml_file import read_versioned, validated
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Signal, Trace
from dvidia_sim.neighbours import neighbours_of
from dvidia_sim.tasks.task_cell import TaskCell

SCHEMA, COMPLETION = "dvidia.playbook/v1", "completion"
_HERE = Path(__file__).parent
Response = Literal["retreat", "hand_over", "hold", "halt"]


class Answer(Section):
    do: Response
    message: Text
    recovery: Text


class Completion(Section):
    """A test on the sensors alone. The policy's claim only says when to apply it."""

    within_m: Annotated[Positive, Field(le=0.1)]  # of the goal
    force_n: Range | None = None  # what the work pushes back with, while the TCP is...
    between_m: Range | None = None  # ...this far from the goal

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.force_n is None) != (self.between_m is None):
            raise ValueError("needs force_n and between_m together")
        return self

    def shortfall(
        self, run: Trace, goal_m: Floats, base_T_tcp: Callable[[Floats], Floats]
    ) -> str | None:
        """Return why the task is not done at the end of `run`, or None if it is."""
        states = run[Signal.POSITION]
        base_T_tool = base_T_tcp(states.values)
        away_m = np.linalg.norm(base_T_tool[:, :3] - goal_m, axis=1)
        if away_m[-1] > self.within_m:
            return f"{1e3 * away_m[-1]:.1f} mm from the goal"
        if not (self.force_n and self.between_m):
            return None
        rows = (away_m > self.between_m[0]) & (away_m < self.between_m[1])
        if Signal.WRENCH not in run or not rows.any():
            return "no force was measured on the way in"
        force_n = resample(run[Signal.WRENCH], states.time_s[rows], Signal.WRENCH)[:, :3]
        back = (base_T_tool[rows, :3] - goal_m) / away_m[rows, None]
        usual_n = np.median(np.sum(poses.rotation_of(base_T_tool[rows]).apply(force_n) * back, 1))
        is_usual = self.force_n[0] <= usual_n <= self.force_n[1]
        return None if is_usual else f"it went in with {usual_n:.0f} N"


class Playbook(Section):
    recovery_m: tuple[Place, Place, Place] | None = None
    retreat_m_s: Annotated[Positive, Field(le=0.25)] = 0.08
    completion: dict[str, Completion] = Field(default_factory=dict)  # by task, of those with claims
    responses: dict[str, Answer]  # by guard

    @model_validator(mode="after")
    def _knows_where_to_go(self) -> Self:
        if not self.recovery_m and {a.do for a in self.responses.values()} - {"hold", "halt"}:
            raise ValueError("needs recovery_m, for a retreat or a hand-over")
        return self

    def completion_of(self, task: str) -> Completion:
        if task not in self.completion:
            raise InputError(
                "the playbook",
                f"does not say when {task} is done",
                "add the task under `completion`",
            )
        return self.completion[task]


def load_playbook(path: Path | None = None) -> Playbook:
    path = path or _HERE / "playbook.yaml"
    return validated(Playbook, read_versioned(path, SCHEMA), path)


def task_guards(path: Path | None, arm: Arm) -> Guards:
    guards = load_guards(path or _HERE / "guards.yaml", arm)
    return guards if path else _as_bundled(guards)


def _as_bundled(guards: Guards) -> Guards:
    return Guards("bundled", guards.by_name, guards.match_s, guards.stale_s)


def rules_of(
    cell: TaskCell, guards: Path | None = None, playbook: Path | None = None
) -> tuple[list[Guards], Playbook]:
    """Return each arm's guards and the playbook: those given, the task's, or the general ones."""
    task, folder = cell.task, cell.source.folder
    path = guards or folder / (task.guards or _HERE / "general_guards.yaml")
    loaded = [
        load_guards(path, profile.arm, neighbours_of(name, cell.profiles, cell.robots.tf_prefixes))
        for name, profile in cell.profiles.items()
    ]
    if path.parent == _HERE:
        loaded = [*map(_as_bundled, loaded)]
    return loaded, load_playbook(
        playbook or folder / (task.playbook or _HERE / "general_playbook.yaml")
    )
