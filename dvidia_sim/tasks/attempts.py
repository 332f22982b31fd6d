"""A supervised attempt on the twin, with an injected fault or without."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_core.config import Positive, Section
from dvidia_core.modes import DIGITAL_PINS, SafetyMode
from dvidia_core.traces.interpolation import thinned
from dvidia_core.traces.trace import STATUS, Channel, Signal, Trace
from dvidia_sim.tasks.arm_log import CLOCK
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.supervisor import Supervisor
from dvidia_sim.tasks.task import Observation

EMERGENCY_STOP = "the emergency stop"


class InjectedFault(Section):
    """A fault that starts `within_m` of the goal, or `after_s`, and then lasts."""

    kind: Literal["digital_input", "wrench_dropout", "emergency_stop", "false_claim"]
    within_m: Annotated[Positive, Field(le=2)] | None = None
    pin: Annotated[int, Field(strict=True, ge=0, lt=DIGITAL_PINS)] | None = None
    # Left out of a dump when it is not set, so that a drill without it keeps its hash.
    after_s: Positive | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.pin is None) == (self.kind == "digital_input"):
            raise ValueError("a digital_input needs a pin, and nothing else takes one")
        if (self.within_m is None) == (self.after_s is None):
            raise ValueError("needs either within_m or after_s")
        return self

    def starts(self, episode: Episode) -> bool:
        if self.within_m is None:
            return episode.time_s >= (self.after_s or 0.0)
        if not episode.task.claims:
            return episode.remaining_m() < self.within_m
        observation = episode.observation()
        way_m = observation["tcp_position_m"] - observation["goal_m"]
        return bool(np.linalg.norm(way_m) < self.within_m)


def attempt(episode: Episode, supervisor: Supervisor, fault: InjectedFault | None = None) -> Trace:
    """Run to the supervisor's ending, and return the recording of the arm that was at fault.

    If none was, that is the first. An injected input or dropout is the first arm's too.
    """
    kind, policy, last_wrench = "", supervisor.policy, np.zeros(6)

    def observe() -> Observation:
        return episode.observation(samples)

    while not supervisor.ending:
        chunks, samples = episode.traces(episode.ticks - 1), [*episode.samples]
        if fault and not kind and fault.starts(episode):
            kind = fault.kind
        if kind == "wrench_dropout":
            chunks[0] = chunks[0].without(Signal.WRENCH)
            samples[0] = samples[0]._replace(wrench=last_wrench)
        elif kind == "emergency_stop":
            episode.stop(EMERGENCY_STOP)
        elif kind == "false_claim":
            supervisor.policy = lambda observation: np.append(policy(observation)[:-1], 1.0)
        last_wrench = samples[0].wrench
        pins = 1 << (fault.pin or 0) if fault and kind == "digital_input" else 0
        chunks = [
            _with_status(chunk, episode.stop_cause, 0 if arm else pins)
            for arm, chunk in enumerate(chunks)
        ]
        supervisor.decide(chunks, samples, observe)
        episode.tick()
        if episode.is_out_of_time:
            supervisor.run_out()
    return recordings_of(supervisor)[supervisor.arm_at_fault]


def recordings_of(supervisor: Supervisor) -> list[Trace]:
    """Return each arm's recording, with a status sample only where the status changes."""
    return [
        replace(
            run, channels={s: thinned(c) if s in STATUS else c for s, c in run.channels.items()}
        )
        for run in supervisor.recordings
    ]


def _with_status(chunk: Trace, stop_cause: str | None, pins: int) -> Trace:
    modes = {None: SafetyMode.NORMAL, EMERGENCY_STOP: SafetyMode.ROBOT_EMERGENCY_STOP}
    mode, now_s = (
        modes.get(stop_cause, SafetyMode.PROTECTIVE_STOP),
        chunk[Signal.POSITION].time_s[-1:],
    )
    status = {
        signal: Channel(now_s, np.array([[value]], float), CLOCK)
        for signal, value in ((Signal.SAFETY_MODE, mode), (Signal.DIGITAL_INPUTS, pins))
    }
    return replace(chunk, channels={**chunk.channels, **status})
