"""The node behind `dvidia run`."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from math import inf
from pathlib import Path

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.traces.targets import COMMANDS
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.nodes.arm import DISCOVERY_S, LiveArm, Permit
from dvidia_fidelity.nodes.commander import Aborted, Commander
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.recordings.recorder import new_source_group
from dvidia_hw.robotiq.registers import CLOSED_RAD, knuckle_rad
from dvidia_hw.ros import graph
from dvidia_sim.tasks.episode import GRIP_M_S, GRIP_N, Episode
from dvidia_sim.tasks.interface import PERIOD_S, ActionAdapter, grip_count, observed
from dvidia_sim.tasks.supervisor import Supervisor
from dvidia_skills.drills.rehearsal import PolicyRun

_TOPICS = (graph.WRENCH, graph.SAFETY_MODE, graph.IO_STATES)
_ZERO_WRENCH_SERVICE = "io_and_status_controller/zero_ftsensor"


def run(job: PolicyRun, permit: Permit, bag: Path, say: Callable[[str], None]) -> Supervisor:
    """Rehearse the policy on the twin, then run it on the robot and record a bag."""
    with ros_session("dvidia_run", namespace=permit.robot) as session:
        session.answer_s = 0.0
        arm = LiveArm(session, permit, _TOPICS)
        job, start_rad = job.at_speed(arm.speed), arm.at_rest()[0]
        episode, rehearsal, _ = job.rehearse(start_rad)
        if rehearsal.ending != "done":
            cause = f"fails its rehearsal on the twin: {rehearsal.account()}"
            raise InputError(job.policy.name, cause, "nothing was moved")
        took_s = PERIOD_S * episode.periods
        say(f"Rehearsed in the twin: {took_s:.0f} s at {1 / job.slowdown:.0%} speed.")
        supervisor = job.supervisor()
        about = {"task": job.task.name, "goal_m": episode.nominal_poses.goal_m.tolist()}
        with arm.commanded(start_rad, "The cell must be clear.") as commander:
            group = {"source_group": new_source_group(), "task": job.task.name}
            with closing(Recording(session.node, bag, permit.robot, group)) as arm.recording:
                _execute(job, episode, supervisor, arm, commander, about)
            arm.recording = None
    return supervisor


def _execute(
    job: PolicyRun,
    plan: Episode,
    supervisor: Supervisor,
    arm: LiveArm,
    commander: Commander,
    about: dict[str, object],
) -> None:
    profile, send = job.cell.profile, commander.streamer(commander.controller_for("position"))
    grip = commander.gripper() if profile.gripper.enabled else None
    count = None
    if profile.arm.has_wrench_sensor:
        commander.call(_ZERO_WRENCH_SERVICE, import_module("std_srvs.srv").Trigger)
    commander.use([commander.controller_for("position")])
    # Wait until every topic has been heard, and start from the last state.
    _, (start_rad, _) = list(commander.ticks(DISCOVERY_S))[-1]
    needs = {s for guard in job.cell.guards.by_name.values() for s in guard.needs} - {*COMMANDS}
    if missing := sorted(needs - arm.recent.channels.keys() - {Signal.GRIPPER_REQUEST}):
        raise Aborted(f"a guard needs {missing[0]}, which the robot does not publish")
    adapter, chunk = ActionAdapter(plan.tcp_at, start_rad), replace(arm.recent, about=about)
    for period, (_, (q_rad, qd_rad_s)) in enumerate(commander.ticks(inf, PERIOD_S)):
        wrench, knuckle = (
            arm.recent[s].values[-1] if s in arm.recent else np.zeros(len(s.columns))
            for s in (Signal.WRENCH, Signal.GRIPPER_POSITION)
        )
        observation = observed(
            PERIOD_S * period,
            q_rad,
            qd_rad_s,
            wrench,
            knuckle,
            plan.tcp_at(q_rad),
            plan.nominal_poses,
        )
        action = supervisor.decide(Trace.join([chunk, arm.chunk]), observation)
        setpoint_rad = adapter.advance(action)
        send(setpoint_rad)
        sent = Channel(arm.recent[Signal.POSITION].time_s[-1:], setpoint_rad[None])
        chunk = Trace("", {Signal.HELD_SETPOINT: sent})
        if grip and grip_count(action) != count:
            count = grip_count(action)
            grip(float(knuckle_rad(count).clip(0, CLOSED_RAD)), GRIP_M_S, GRIP_N)
        if PERIOD_S * period > plan.limit_s:
            supervisor.run_out()
        if supervisor.ending:
            return
