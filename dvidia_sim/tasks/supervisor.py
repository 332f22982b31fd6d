"""The supervisor passes a policy's actions to the arms until a guard becomes active."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.trace import Signal, Trace
from dvidia_sim.tasks.actions import ActionAdapter
from dvidia_sim.tasks.arms import ArmSample
from dvidia_sim.tasks.completion import SensedCompletion
from dvidia_sim.tasks.neighbourhood import Neighbourhood
from dvidia_sim.tasks.playbook import COMPLETION, Answer, Completion, Playbook, Response
from dvidia_sim.tasks.policies import CheckedPolicy
from dvidia_sim.tasks.setpoints import TICK_S
from dvidia_sim.tasks.task import Observation, Task
from dvidia_sim.tasks.task_cell import TaskCell

RunEnding = Literal["done", "retreated", "handed_over", "held", "halted", "stuck", "out_of_time"]
PATIENCE_S = 0.02  # for one topic to catch up with another
LONGEST_RESPONSE_S, STILL_S, ARRIVED_M = 15.0, 0.3, 0.002
_ENDINGS: dict[Response, RunEnding] = dict(
    zip(get_args(Response), get_args(RunEnding)[1:], strict=False)
)
_GAIN_1_S = 4.0  # The arm answers up to 80 ms late.


class Intervention(NamedTuple):
    event: Event
    time_s: float  # of the newest sample when it was decided
    proposed: dict[str, float]  # the action that was denied
    do: Response
    answer: Answer | None  # None if the playbook is silent, and then the arm holds
    arm: int = 0  # the one whose guard it was. The response is that of all.


class Supervisor:
    """The first intervention ends the policy's episode. A stricter one may still follow."""

    def __init__(
        self,
        cell: TaskCell,
        task: Task,
        policy: CheckedPolicy,
        adapter: ActionAdapter,
        guards: Sequence[Guards],
        playbook: Playbook,
    ) -> None:
        self.policy, self._adapter, self._guards, self._playbook = policy, adapter, guards, playbook
        self._sensed = SensedCompletion(cell, task)
        self._engines = [
            Engine(own.by_name, profile, PATIENCE_S)
            for own, profile in zip(guards, cell.profiles.values(), strict=True)
        ]
        self._neighbourhood = Neighbourhood([*cell.profiles], guards)
        self._completion = playbook.completion_of(task.name) if task.claims else None
        self.activations: list[Event] = []
        self.interventions: list[Intervention] = []
        self.ending: RunEnding | None = None
        self._chunks: list[list[Trace]] = [[] for _ in guards]
        self._proposed: Floats = np.empty(0)
        self._now_s = self._responding_s = self._still_s = 0.0

    @property
    def recordings(self) -> list[Trace]:
        return [*map(Trace.join, self._chunks)]

    @property
    def arm_at_fault(self) -> int:
        return self.interventions[0].arm if self.interventions else 0

    def decide(
        self,
        chunks: Sequence[Trace],
        samples: Sequence[ArmSample],
        observe: Callable[[], Observation],
    ) -> None:
        """Tell the adapter what to do in the next tick, given each arm's data of the last one."""
        stopping = self._stopping_events(chunks)
        is_due, is_done = not self.interventions and self._adapter.ticks_left <= 0, False
        if is_due:
            observation = observe()
            is_done = not (self._completion or stopping) and self._sensed.is_done(observation)
            self._proposed = self.policy(observation)
            if self._completion and not stopping:
                is_done, stopping = self._judge_claim(self._completion, observation)
        for arm, event in stopping:
            answer = self._playbook.responses.get(event.guard)
            proposed = dict(
                zip(self._adapter.layout.meanings, self._proposed.tolist(), strict=False)
            )
            do = answer.do if answer else "hold"
            self.interventions.append(Intervention(event, self._now_s, proposed, do, answer, arm))
        if self.interventions:
            self._respond(samples)
        elif is_due:
            self._adapter.take(self._proposed, samples)
        if is_done:
            self.ending = "done"
            for command in self._adapter.commands:
                command.move(np.zeros(6))

    def run_out(self) -> None:
        """End the policy's time. A response that has begun runs to its end."""
        if not (self.ending or self.interventions):
            self.ending = "out_of_time"

    def account(self) -> str:
        causes = "".join(f"{each.event}, so " for each in self.interventions[:1])
        return f"{causes}it ended {str(self.ending).replace('_', ' ')}"

    def _stopping_events(self, chunks: Sequence[Trace]) -> list[tuple[int, Event]]:
        stopping = []
        for arm, chunk in enumerate(self._neighbourhood.joined(chunks)):
            self._chunks[arm].append(chunk)
            if Signal.POSITION in chunk:
                self._now_s = float(chunk[Signal.POSITION].time_s[-1])
            events = [event for event in self._engines[arm].update(chunk) if event.active]
            self.activations += events
            stopping += [(arm, e) for e in events if self._guards[arm].by_name[e.guard].stop]
        return stopping

    def _judge_claim(
        self, completion: Completion, observation: Observation
    ) -> tuple[bool, list[tuple[int, Event]]]:
        """Return whether the policy rightly claims that it is done, and any false claim."""
        if self._proposed[-1] <= 0:
            return False, []
        chunks = self._chunks[0]
        chunks.append(Trace(chunks[-1].name, {}, about={"claimed_s": self._now_s}))
        shortfall = completion.shortfall(
            Trace.join(chunks), observation["goal_m"], self._engines[0].skeleton.base_T_tcp
        )
        if shortfall is None:
            return True, []
        self.activations.append(Event(self._now_s, COMPLETION, True, shortfall))
        return False, [(0, self.activations[-1])]

    def _respond(self, samples: Sequence[ArmSample]) -> None:
        do = max((each.do for each in self.interventions), key=get_args(Response).index)
        commands = self._adapter.commands
        ways_m = np.zeros((len(commands), 3))
        if do in ("retreat", "hand_over"):
            for way_m, command, sample in zip(ways_m, commands, samples, strict=True):
                way_m[:] = (
                    np.array(self._playbook.recovery_m) - command.arm.in_base(sample.q_rad).xyz_m
                )
                if way_m[2] > ARRIVED_M:  # Straight out of the work first.
                    way_m[:2] = 0.0
        distances_m = np.linalg.norm(ways_m, axis=1)
        is_still = max(abs(sample.qd_rad_s).max() for sample in samples) < MOVING_RAD_S
        has_arrived = is_still and distances_m.max() < ARRIVED_M
        self._still_s = self._still_s + TICK_S if has_arrived else 0.0
        self._responding_s += TICK_S
        if self._still_s >= STILL_S:
            self.ending = _ENDINGS[do]
        elif self._responding_s > LONGEST_RESPONSE_S:
            self.ending = "stuck"
        for command, way_m, distance_m in zip(commands, ways_m, distances_m, strict=True):
            twist = np.zeros(6)
            if distance_m >= ARRIVED_M / 2 and not self.ending:
                twist[:3] = way_m * min(_GAIN_1_S, self._playbook.retreat_m_s / distance_m)
            command.move(twist)
