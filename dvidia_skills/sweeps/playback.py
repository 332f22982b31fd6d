"""A sweep's trial, run again for the dashboard."""

from contextlib import suppress

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.dashboard.moments import (
    MOMENT_S,
    Curve,
    GuardEvent,
    Moment,
    Playback,
    peaks_of,
)
from dvidia_fidelity.monitor.diagnostics import Diagnosis
from dvidia_fidelity.scoring.joints import pools, unit_of
from dvidia_hw.ros.wire import ERROR, OK
from dvidia_sim.model.contacts import contacts_of
from dvidia_sim.model.display import Configuration
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.neighbourhood import Neighbourhood
from dvidia_sim.tasks.setpoints import TICK_S
from dvidia_sim.world import DivergenceError
from dvidia_skills.sweeps.trials import SweepPlan, guard_events, unguarded

_TICKS_PER_MOMENT = round(MOMENT_S / TICK_S)


def replay_trial(plan: SweepPlan, number: int) -> Playback:
    """Run one trial of a policy's sweep again, and keep what the dashboard shows of it."""
    assert plan.cell
    assert plan.policy
    draw, _ = plan.draw(number)
    episode = Episode(plan.cell, draw, plan.group)
    moments = [_moment(episode)]
    with suppress(DivergenceError):
        for tick, _ in enumerate(unguarded(episode, plan.policy), 1):
            if tick % _TICKS_PER_MOMENT == 0:
                moments.append(_moment(episode))
        if episode.time_s > moments[-1].time_s:
            moments.append(_moment(episode))

    runs = Neighbourhood([*draw.members], plan.guards).joined(episode.traces())
    found, events = guard_events(plan, draw, runs), []
    for i, (name, member) in enumerate(draw.members.items()):
        side = name if len(runs) > 1 else "twin"
        events += [GuardEvent.of(event, side, TICK_S, plan.guards[i]) for event in found[i]]
        moments = _with_readings(moments, runs[i], member.profile.arm, f"{side}'s")
    ending = (episode.ending or "diverged").replace("_", " ")
    outcome = f"it ends as “{ending}” after {episode.time_s:.1f} s"
    if stopping := ", ".join(dict.fromkeys(e.guard for e in sorted(events) if e.stops)):
        outcome = f"a guard would have stopped it ({stopping}). Without guards, {outcome}"
    level = OK if episode.ending == "done" and not stopping else ERROR
    statuses = {"trial": Diagnosis("The trial", level, outcome, {})}
    moments = [moment._replace(statuses=statuses) for moment in moments]
    title = f"Trial {number} of {plan.cell.task.name}"
    robot = next(iter(episode.world.robots.values()))
    return Playback(title, (), robot, moments, sorted(events))


def _moment(episode: Episode) -> Moment:
    data = episode.world.data
    contacts = contacts_of(data)
    peaks = peaks_of({}, contacts)
    return Moment(episode.time_s, Configuration.of(data), contacts, peaks, {}, is_synthetic=True)


def _with_readings(moments: list[Moment], run: Trace, arm: Arm, whose: str) -> list[Moment]:
    """Add the wrist's force and the joints' speed, whose peaks the trial's file states."""
    sizes: dict[Curve, Floats] = {}
    if Signal.WRENCH in run:
        force_n = np.linalg.norm(run[Signal.WRENCH].values[:, :3], axis=1)
        sizes[Curve(f"{whose} wrist force", "N")] = force_n
    for joints in pools(arm).values():
        curve = Curve(f"{whose} joint speed", unit_of(arm, joints[0], "rad/s"))
        sizes[curve] = abs(run[Signal.VELOCITY].values[:, joints]).max(axis=1)
    # A trace begins one tick before the episode's own time does.
    ends_s = [moment.time_s + TICK_S for moment in moments[:-1]]
    starts = run[Signal.VELOCITY].time_s[:-1].searchsorted([0.0, *ends_s])
    peaks = {curve: np.maximum.reduceat(size, starts)[:, None] for curve, size in sizes.items()}
    return [
        moment._replace(peaks={**moment.peaks, **{c: rows[i] for c, rows in peaks.items()}})
        for i, moment in enumerate(moments)
    ]
