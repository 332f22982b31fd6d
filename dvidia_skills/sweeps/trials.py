"""One trial of a sweep. Its result depends only on the plan and the trial's number."""

import hashlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.scoring.activations import with_commands_of
from dvidia_fidelity.scoring.sources import followed
from dvidia_hw.ur.wrenches import peak_force_n
from dvidia_sim.model.scenes import scene_sha256
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import CellEnsemble, Draw
from dvidia_sim.tasks.completion import SensedCompletion
from dvidia_sim.tasks.episode import Ending, Episode
from dvidia_sim.tasks.neighbourhood import Neighbourhood
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.tasks.setpoints import TICK_S
from dvidia_sim.tasks.task import defines
from dvidia_sim.tasks.task_cell import GROUPS, Group, TaskCell, profiles_sha256
from dvidia_sim.twin import Twin
from dvidia_sim.world import DivergenceError

SCHEMA = "dvidia.trial/v1"

BRAKING_S, SETTLING_S = 0.5, 0.2
_SWEEPING = 2  # It keeps these draws apart from those of a collection.
# Older trials have no method: their controller knew the drawn friction, and did not brake.
METHOD = 2
MAX_SAMPLES = 4000  # The band is evaluated at no more of a recording's samples than this.


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    """What to run, and on which ensemble. It has either a policy and its cell, or a recording."""

    ensemble: CellEnsemble
    guards: Sequence[Guards]  # of each robot
    seed: int
    policy: PolicyFile | None = None
    cell: TaskCell | None = None
    group: Group = "development"
    recording: Trace | None = None
    scene: str | Path | None = None  # of the recording
    failure: str | None = None  # the guard that stopped the recorded run
    arguments: Mapping[str, str | None] = field(default_factory=dict)  # to plan it again by

    @property
    def profiles(self) -> dict[str, Profile]:
        return {name: each.profile for name, each in self.ensemble.ensembles.items()}

    def identity(self) -> dict[str, Any]:
        """Return everything that a trial's result depends on."""
        recording = self.recording and hashlib.sha256(
            b"".join(
                c.time_s.tobytes() + c.values.tobytes() for c in self.recording.channels.values()
            )
        )
        cell = self.cell
        scene = cell.robots.scene if cell else self.scene
        identity = {
            "policy_sha256": self.policy and self.policy.sha256,
            "task": cell and cell.task.name,
            "recording_sha256": recording and recording.hexdigest(),
            "profile_sha256": profiles_sha256(self.profiles),
            "scene_sha256": scene and scene_sha256(scene),
            "guards_sha256": self.guards[0].sha256,
            "ensemble": self.ensemble.kind,
            "around": self.ensemble.centre,
            "seed": self.seed,
            "version": version("dvidia"),
        }
        if cell and cell.task_sha256:
            identity |= {"task_sha256": cell.task_sha256, "group": self.group}
        return identity

    def differences(self, stored: Mapping[str, Any]) -> str:
        """Name what differs from a stored identity. The text is empty if nothing does."""
        changed = (key for key, value in self.identity().items() if value != stored.get(key))
        return ", ".join(dict.fromkeys(key.removesuffix("_sha256") for key in changed))

    def draw(self, number: int) -> tuple[Draw, Floats]:
        seed = [self.seed, number]
        if self.cell and self.cell.task_sha256:  # Each group has its own robots, too.
            seed += GROUPS.index(self.group), _SWEEPING
        return self.ensemble.draw(np.random.default_rng(seed))


class Trial(NamedTuple):
    facts: dict[str, Any]
    response: Floats | None = None  # The replay of a recording, shaped (sample, signal, column).


def run_trial(plan: SweepPlan, number: int) -> Trial:
    """Draw robots from the ensemble, and run the plan's policy or recording on them."""
    draw, point = plan.draw(number)
    facts: dict[str, Any] = {"schema": SCHEMA, "number": number, "ensemble": plan.ensemble.kind}
    facts |= {"causes": draw.causes, "point": point.tolist(), "method": METHOD}
    response = None
    try:
        if plan.recording:
            (member,) = draw.members.values()
            twin = Twin(member.profile, plan.scene, member.seed, nominal=member.nominal)
            run = followed(plan.recording, twin)
            response, facts["ending"] = resample_for_band(run, plan.recording), "replayed"
            runs = [with_commands_of(plan.recording, run)]
        else:
            assert plan.cell
            assert plan.policy
            episode = Episode(plan.cell, draw, plan.group)
            facts["causes"] = episode.drawn
            deque(unguarded(episode, plan.policy), 0)
            facts["ending"] = episode.ending
            runs = Neighbourhood([*draw.members], plan.guards).joined(episode.traces())
    except DivergenceError:
        return Trial(facts | {"ending": "diverged", "guards": []})
    events = sorted(chain(*guard_events(plan, draw, runs)))
    facts["guards"] = [*dict.fromkeys(event.guard for event in events if event.active)]
    facts["duration_s"] = float(np.ptp(runs[0][Signal.POSITION].time_s))
    facts["joint_speed_rad_s"] = max(float(abs(run[Signal.VELOCITY].values).max()) for run in runs)
    if forces_n := [force_n for run in runs if (force_n := peak_force_n(run)) is not None]:
        facts["force_n"] = max(forces_n)
    return Trial(facts, response)


def guard_events(plan: SweepPlan, draw: Draw, runs: Sequence[Trace]) -> list[list[Event]]:
    """Return the events of each robot's guards on its finished run."""
    return [
        Engine(guards.by_name, member.profile).update(run, last=True)
        for guards, member, run in zip(plan.guards, draw.members.values(), runs, strict=True)
    ]


def unguarded(episode: Episode, policy: PolicyFile) -> Iterator[None]:
    """Run a policy for as long as a robot would, but with no guard. Yield after each tick."""
    act, sensed = policy.start(episode.task, episode.layout), None
    if defines(episode.task, "looks_done"):
        sensed, episode.ends_on_success = SensedCompletion(episode.cell, episode.task), False
    while not episode.ending:
        observation = episode.observation()
        if sensed and sensed.is_done(observation):
            yield from _settling(episode)
        else:
            yield from episode.stepping(act(observation))
    for _ in range(round(BRAKING_S / TICK_S) if episode.stop_cause else 0):
        episode.tick()  # The force peaks, and guards wait out their debounce, after the stop.
        yield


def _settling(episode: Episode) -> Iterator[None]:
    """Let the arms come to rest, since they lag behind their setpoints, and then judge."""
    for command in episode.adapter.commands:
        command.move(np.zeros(6))
    for _ in range(round(SETTLING_S / TICK_S)):
        episode.tick()
        yield
    failure: Ending = "protective_stop" if episode.stop_cause else "false_claim"
    episode.ending = "done" if episode.is_success() else failure


def band_signals(recording: Trace) -> tuple[Signal, ...]:
    """Return the signals that have a band: position, the effort that was recorded, and wrench."""
    has_only_torque = Signal.TORQUE in recording and Signal.CURRENT not in recording
    return Signal.POSITION, Signal.TORQUE if has_only_torque else Signal.CURRENT, Signal.WRENCH


def sample_times_s(recording: Trace) -> Floats:
    time_s = recording[Signal.POSITION].time_s
    return time_s[:: len(time_s) // MAX_SAMPLES + 1]


def resample_for_band(run: Trace, recording: Trace) -> Floats:
    """Return `run` at the recording's sample times, with NaN where it has no value."""
    time_s, signals = sample_times_s(recording), band_signals(recording)
    width = max(recording.joint_count, len(Signal.WRENCH.columns))
    values = np.full((len(time_s), len(signals), width), np.nan)
    for i, signal in enumerate(signals):
        if signal in run:
            rows = covers(run[signal], time_s)
            resampled = resample(run[signal], time_s[rows], signal)
            values[rows, i, : resampled.shape[1]] = resampled
    return values
