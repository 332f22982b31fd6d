"""A supervised run of a policy, which is first rehearsed on the twin."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Trace
from dvidia_sim.randomization.causes import Member
from dvidia_sim.tasks.attempts import attempt
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.goals import Task
from dvidia_sim.tasks.interface import GRIP, Observation, Policy
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.supervisor import Supervisor
from dvidia_skills.drills.denials import CellRules


@dataclass(frozen=True, kw_only=True)
class PolicyRun:
    """A policy on a task, under a cell's guards. It runs at 1 / `slowdown` of full speed."""

    policy: PolicyFile
    task: Task
    cell: CellRules
    scene: str | None
    seed: int
    slowdown: int = 1

    def at_speed(self, speed: float) -> "PolicyRun":
        """Return this run at a fraction of full speed, rounded down to 1/n for a whole n."""
        return replace(self, slowdown=int(np.ceil(1 / speed - 1e-9)))

    def supervisor(self) -> Supervisor:
        cell, policy = self.cell, slowed(self.policy.start(self.task.name), self.slowdown)
        return Supervisor(self.task.name, policy, cell.guards, cell.playbook, cell.profile)

    def rehearse(self, start_rad: Floats | None = None) -> tuple[Episode, Supervisor, Trace]:
        """Run the policy on the twin, and return the episode, its supervisor and its trace."""
        profile = self.cell.profile
        episode = Episode(
            self.task, Member(profile, {}, self.seed), self.scene, start_rad, tracked=True
        )
        episode.limit_s *= self.slowdown
        supervisor = self.supervisor()
        return episode, supervisor, attempt(episode, supervisor)


def slowed(policy: Policy, slowdown: int) -> Policy:
    """Slow a policy's clock and its velocities alike, so that it takes the same path."""
    periods, action = count(), np.empty(0)

    def act(observation: Observation) -> Floats:
        nonlocal action
        if next(periods) % slowdown == 0:
            action = policy(observation | {"time_s": observation["time_s"] / slowdown})
        return np.concatenate([action[:GRIP] / slowdown, action[GRIP:]])

    return act
