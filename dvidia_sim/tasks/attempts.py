"""A supervised attempt on the twin, with an injected fault or without."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dvidia_core.arrays import Floats
from dvidia_core.config import Positive, Section
from dvidia_core.modes import DIGITAL_PINS, SafetyMode
from dvidia_core.traces.interpolation import thinned
from dvidia_core.traces.trace import STATUS, Channel, Signal, Trace
from dvidia_sim.tasks.episode import CLOCK, Episode
from dvidia_sim.tasks.interface import CLAIM
from dvidia_sim.tasks.supervisor import Supervisor

EMERGENCY_STOP = "the emergency stop"


class InjectedFault(Section):
    """A fault that starts when the TCP is `within_m` of its goal, and then lasts."""

    kind: Literal["digital_input", "wrench_dropout", "emergency_stop", "false_claim"]
    within_m: Annotated[Positive, Field(le=2)]
    pin: Annotated[int, Field(strict=True, ge=0, lt=DIGITAL_PINS)] | None = None

    @model_validator(mode="after")
    def _has_its_pin(self) -> Self:
        if (self.pin is None) == (self.kind == "digital_input"):
            raise ValueError("a digital_input needs a pin, and nothing else takes one")
        return self


def attempt(episode: Episode, supervisor: Supervisor, fault: InjectedFault | None = None) -> Trace:
    """Run to the supervisor's ending, and return its recording."""
    kind, policy, last_wrench = "", supervisor.policy, np.zeros(6)
    while not supervisor.ending:
        observation, chunk = episode.observation(), episode.trace(episode.periods - 1)
        away_m = np.linalg.norm(observation["tcp_position_m"] - observation["goal_m"])
        kind = fault.kind if fault and away_m < fault.within_m else kind
        if kind == "wrench_dropout":
            chunk, observation["wrench"] = chunk.without(Signal.WRENCH), last_wrench
        elif kind == "emergency_stop":
            episode.stop(EMERGENCY_STOP)
        elif kind == "false_claim":
            supervisor.policy = lambda observation: _claiming(policy(observation))
        last_wrench = observation["wrench"]
        pins = 1 << (fault.pin or 0) if fault and kind == "digital_input" else 0
        episode.step(supervisor.decide(_with_status(chunk, episode.stop_cause, pins), observation))
        if episode.is_out_of_time:
            supervisor.run_out()
    run = supervisor.recording
    channels = {s: thinned(c) if s in STATUS else c for s, c in run.channels.items()}
    return replace(run, channels=channels)


def _claiming(action: Floats) -> Floats:
    return np.append(action[:CLAIM], 1.0)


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
