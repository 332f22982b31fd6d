"""The supervisor passes a policy's actions to the arm until a guard becomes active."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.skeleton import ArmWithTool
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.trace import Signal, Trace
from dvidia_sim.tasks.interface import CLAIM, FASTEST_M_S, GRIP, PERIOD_S, Observation, Policy
from dvidia_sim.tasks.playbook import COMPLETION, Answer, Playbook, Response

Ending = Literal["done", "retreated", "handed_over", "held", "halted", "stuck", "out_of_time"]
PATIENCE_S = 0.02  # for one topic to catch up with another
LONGEST_RESPONSE_S, STILL_S, ARRIVED_M = 15.0, 0.3, 0.002
_ENDINGS: dict[Response, Ending] = dict(zip(get_args(Response), get_args(Ending)[1:], strict=False))
_GAIN_1_S = 4.0  # The arm answers up to 80 ms late.


class Intervention(NamedTuple):
    event: Event
    time_s: float  # of the newest sample when it was decided
    proposed: Floats  # the action that was denied
    do: Response
    answer: Answer | None  # None if the playbook is silent, and then the arm holds


class Supervisor:
    """The first intervention ends the policy's episode. A stricter one may still follow."""

    def __init__(
        self,
        task: str,
        policy: Policy,
        guards: Guards,
        playbook: Playbook,
        robot: ArmWithTool,
    ) -> None:
        self.policy, self._guards, self._playbook = policy, guards, playbook
        self._engine = Engine(guards.by_name, robot, PATIENCE_S)
        self._completion = playbook.completion_of(task)
        self._base_T_tcp = self._engine.skeleton.base_T_tcp
        self.activations: list[Event] = []
        self.interventions: list[Intervention] = []
        self.ending: Ending | None = None
        self._chunks: list[Trace] = []
        self._grip, self._responding_s, self._still_s = -1.0, 0.0, 0.0
        self._now_s = 0.0

    @property
    def recording(self) -> Trace:
        return Trace.join(self._chunks)

    def decide(self, chunk: Trace, observation: Observation) -> Floats:
        """Return the next action, given the samples of the last period."""
        self._chunks.append(chunk)
        self._now_s = (
            float(chunk[Signal.POSITION].time_s[-1]) if Signal.POSITION in chunk else self._now_s
        )
        events = [event for event in self._engine.update(chunk) if event.active]
        stopping = [event for event in events if self._guards.by_name[event.guard].stop]
        self.activations += events
        proposed = (
            self.interventions[0].proposed if self.interventions else self.policy(observation)
        )
        if not (stopping or self.interventions) and proposed[CLAIM] > 0:
            stopping = self._judge_the_claim(observation)
        for event in stopping:
            answer = self._playbook.responses.get(event.guard)
            do = answer.do if answer else "hold"
            self.interventions.append(Intervention(event, self._now_s, proposed, do, answer))
        if self.interventions:
            velocity_m_s = self._respond(observation)
            return np.array([*(velocity_m_s / FASTEST_M_S), 0, 0, 0, self._grip, -1.0])
        self._grip = float(proposed[GRIP])
        return np.array([0, 0, 0, 0, 0, 0, self._grip, 1.0]) if self.ending else proposed

    def run_out(self) -> None:
        """End the policy's time. A response that has begun runs to its end."""
        if not (self.ending or self.interventions):
            self.ending = "out_of_time"

    def account(self) -> str:
        causes = "".join(f"{each.event}, so " for each in self.interventions[:1])
        return f"{causes}it ended {str(self.ending).replace('_', ' ')}"

    def _judge_the_claim(self, observation: Observation) -> list[Event]:
        self._chunks.append(Trace(self._chunks[-1].name, {}, about={"claimed_s": self._now_s}))
        shortfall = self._completion.shortfall(
            self.recording, observation["goal_m"], self._base_T_tcp
        )
        if shortfall is None:
            self.ending = "done"
            return []
        self.activations.append(Event(self._now_s, COMPLETION, True, shortfall))
        return self.activations[-1:]

    def _respond(self, observation: Observation) -> Floats:
        do = max((each.do for each in self.interventions), key=get_args(Response).index)
        way_m = np.zeros(3)
        if do in ("retreat", "hand_over"):
            way_m = self._playbook.recovery_m - observation["tcp_position_m"]
            if way_m[2] > ARRIVED_M:  # Straight out of the work first.
                way_m[:2] = 0.0
        distance_m = float(np.linalg.norm(way_m))
        is_still = abs(observation["joint_velocity_rad_s"]).max() < MOVING_RAD_S
        self._still_s = self._still_s + PERIOD_S if is_still and distance_m < ARRIVED_M else 0.0
        self._responding_s += PERIOD_S
        if self._still_s >= STILL_S:
            self.ending = _ENDINGS[do]
        elif self._responding_s > LONGEST_RESPONSE_S:
            self.ending = "stuck"
        if distance_m < ARRIVED_M / 2 or self.ending:
            return np.zeros(3)
        return way_m * min(_GAIN_1_S, self._playbook.retreat_m_s / distance_m)
