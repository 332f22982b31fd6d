"""A supervised run of a policy, as it is first tried on the twin."""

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
from dvidia_skills.drills.library import CellRules


@dataclass(frozen=True, kw_only=True)
class Job:
    policy: PolicyFile
    task: Task
    cell: CellRules
    scene: str | None
    seed: int
    slowness: int = 1

    def at(self, speed: float) -> "Job":
        """At that share of full speed, or the next below it that is one in a whole number."""
        return replace(self, slowness=int(np.ceil(1 / speed - 1e-9)))

    def supervisor(self) -> Supervisor:
        cell, policy = self.cell, slowed(self.policy.start(self.task.name), self.slowness)
        return Supervisor(
            self.task.name, policy, cell.guards, cell.playbook, cell.profile.base_T_tcp
        )

    def rehearse(self, start_rad: Floats | None = None) -> tuple[Episode, Supervisor, Trace]:
        profile = self.cell.profile
        episode = Episode(
            self.task, Member(profile, {}, self.seed), self.scene, start_rad, tracked=True
        )
        episode.limit_s *= self.slowness
        return episode, (supervisor := self.supervisor()), attempt(episode, supervisor)


def slowed(policy: Policy, slowness: int) -> Policy:
    """The policy's clock runs slow, so that it takes the same path."""
    periods, action = count(), np.empty(0)

    def act(observation: Observation) -> Floats:
        nonlocal action
        if next(periods) % slowness == 0:
            action = policy(observation | {"time_s": observation["time_s"] / slowness})
        return np.concatenate([action[:GRIP] / slowness, action[GRIP:]])

    return act
