"""One trial of a sweep. Its result depends only on the plan and the trial's number."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.scoring.activations import with_commands_of
from dvidia_fidelity.scoring.sources import followed
from dvidia_hw.ur.wrenches import peak_force_n
from dvidia_sim.model.scenes import scene_sha256
from dvidia_sim.randomization.causes import Ensemble, Member
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.goals import TASKS
from dvidia_sim.tasks.interface import CLAIM, PERIOD_S
from dvidia_sim.tasks.policies import PolicyFile
from dvidia_sim.twin import Twin
from dvidia_sim.world import DivergenceError

SCHEMA = "dvidia.trial/v1"

BRAKING_S = 0.5
# Older trials have no method: their controller knew the drawn friction, and did not brake.
METHOD = 2
MAX_SAMPLES = 4000  # The band is evaluated at no more of a recording's samples than this.


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    """What to run, and on which ensemble. It has either a policy and a task, or a recording."""

    ensemble: Ensemble
    guards: Guards
    seed: int
    scene: str | Path | None
    policy: PolicyFile | None = None
    task: str | None = None
    recording: Trace | None = None
    failure: str | None = None  # the guard that stopped the recorded run

    def identity(self) -> dict[str, Any]:
        """Return everything that a trial's result depends on."""
        recording = self.recording and hashlib.sha256(
            b"".join(
                c.time_s.tobytes() + c.values.tobytes() for c in self.recording.channels.values()
            )
        )
        return {
            "policy_sha256": self.policy and self.policy.sha256,
            "task": self.task,
            "recording_sha256": recording and recording.hexdigest(),
            "profile_sha256": self.ensemble.profile.sha256,
            "scene_sha256": self.scene and scene_sha256(self.scene),
            "guards_sha256": self.guards.sha256,
            "ensemble": self.ensemble.kind,
            "around": [*self.ensemble.centre],
            "seed": self.seed,
            "version": version("dvidia"),
        }


class Trial(NamedTuple):
    facts: dict[str, Any]
    response: Floats | None = None  # The replay of a recording, shaped (sample, signal, column).


def run_trial(plan: SweepPlan, number: int) -> Trial:
    """Draw a robot from the ensemble, and run the plan's policy or recording on it."""
    random = np.random.default_rng([plan.seed, number])
    point = plan.ensemble.point(random)
    member = plan.ensemble.member(point, int(random.integers(2**31)))
    facts: dict[str, Any] = {"schema": SCHEMA, "number": number, "ensemble": plan.ensemble.kind}
    facts |= {"causes": member.causes, "point": point.tolist(), "method": METHOD}
    response = None
    try:
        if plan.recording:
            twin = Twin(member.profile, plan.scene, member.seed, nominal=member.nominal)
            run = followed(plan.recording, twin)
            response, facts["ending"] = resample_for_band(run, plan.recording), "replayed"
            run = with_commands_of(plan.recording, run)
        else:
            run, facts["ending"] = _run_policy(plan, member)
    except DivergenceError:
        return Trial(facts | {"ending": "diverged", "guards": []})
    events = Engine(plan.guards.by_name, member.profile).update(run, last=True)
    facts["guards"] = [*dict.fromkeys(event.guard for event in events if event.active)]
    facts["duration_s"] = float(np.ptp(run[Signal.POSITION].time_s))
    facts["joint_speed_rad_s"] = float(abs(run[Signal.VELOCITY].values).max())
    if (force_n := peak_force_n(run)) is not None:
        facts["force_n"] = force_n
    return Trial(facts, response)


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


def _run_policy(plan: SweepPlan, member: Member) -> tuple[Trace, str]:
    """Run the policy with no guard to stop it, and return the trace and how it ended."""
    assert plan.policy
    assert plan.task
    episode, policy = Episode(TASKS[plan.task], member, plan.scene), plan.policy.start(plan.task)
    while not (episode.stop_cause or episode.is_out_of_time):
        episode.step(action := policy(episode.observation()))
        if action[CLAIM] > 0 and not episode.stop_cause:
            return episode.trace(), "done" if episode.is_done() else "false_claim"
    for _ in range(round(BRAKING_S / PERIOD_S) if episode.stop_cause else 0):
        episode.step(action)  # The force peaks, and guards wait out their debounce, after the stop.
    return episode.trace(), "protective_stop" if episode.stop_cause else "out_of_time"
