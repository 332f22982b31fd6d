"""A supervised run of a policy, which is first rehearsed on the twin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dvidia_core.guards.loader import Guards
from dvidia_core.traces.trace import Trace
from dvidia_sim.randomization.causes import Draw
from dvidia_sim.tasks.actions import ActionAdapter
from dvidia_sim.tasks.attempts import attempt
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.playbook import Playbook
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.supervisor import Supervisor
from dvidia_sim.tasks.task import Task
from dvidia_sim.tasks.task_cell import TaskCell
from dvidia_sim.tasks.variation import Measured
from dvidia_skills.drills.denials import CellRules


@dataclass(frozen=True, kw_only=True)
class PolicyRun:
    """A policy in its cell, under each arm's guards. It runs at 1 / `slowdown` of full speed."""

    policy: PolicyFile
    cell: TaskCell
    guards: Sequence[Guards]
    playbook: Playbook
    seed: int
    slowdown: int = 1

    def at_speed(self, speed: float) -> "PolicyRun":
        """Return this run at a fraction of full speed, rounded down to 1/n for a whole n."""
        return replace(self, slowdown=int(np.ceil(1 / speed - 1e-9)))

    def rules(self, arm: int = 0) -> CellRules:
        return CellRules([*self.cell.profiles.values()][arm], self.guards[arm], self.playbook)

    def supervisor(self, task: Task, adapter: ActionAdapter) -> Supervisor:
        policy = self.policy.start(task, adapter.layout)
        return Supervisor(self.cell, task, policy, adapter, self.guards, self.playbook)

    def start(
        self,
        measured: Measured | None = None,
        causes: Mapping[str, float] | None = None,
        *,
        tracked: bool = False,
    ) -> tuple[Episode, Supervisor]:
        """Begin an episode on the twin, in the scene as its file has it."""
        draw = Draw.nominal(self.cell.profiles, self.seed, causes)
        episode = Episode(
            self.cell, draw, measured=measured, slowdown=self.slowdown, tracked=tracked
        )
        return episode, self.supervisor(episode.task, episode.adapter)

    def rehearse(self, measured: Measured | None = None) -> tuple[Episode, Supervisor, Trace]:
        """Run the policy on the twin, and return the episode, its supervisor and its trace."""
        episode, supervisor = self.start(measured, tracked=True)
        return episode, supervisor, attempt(episode, supervisor)


def shortfall_of(episode: Episode, supervisor: Supervisor) -> str | None:
    """Return why a rehearsal has failed, or None if it has succeeded."""
    if supervisor.ending != "done":
        return supervisor.account()
    return None if episode.task.claims or episode.is_success() else "it only looked done"
