"""The node behind `dvidia run`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import inf
from pathlib import Path
from posixpath import join

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.targets import COMMANDS
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.nodes.arm import DISCOVERY_S, SILENCE_S, LiveArm, Permit
from dvidia_fidelity.nodes.commander import Aborted, Commander
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import Session, ros_session
from dvidia_hw.recordings.recorder import new_source_group
from dvidia_hw.robotiq.registers import CLOSED_RAD
from dvidia_hw.ros import graph
from dvidia_sim.nodes import object_frames
from dvidia_sim.robot import Robot
from dvidia_sim.ros2_control.end_effector_system import commands_for
from dvidia_sim.tasks.actions import ActionAdapter, grip_count
from dvidia_sim.tasks.arm_log import grip_request
from dvidia_sim.tasks.arms import NOTHING, ArmSample, TaskArm
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.pose_sensor import PoseTracker
from dvidia_sim.tasks.setpoints import TICK_S, ArmCommand
from dvidia_sim.tasks.supervisor import Supervisor
from dvidia_sim.tasks.task import Observation
from dvidia_sim.tasks.variation import Measured
from dvidia_skills.drills.rehearsal import PolicyRun, shortfall_of
from dvidia_skills.nodes.perception import LiveObjects, NewestMessages

_TOPICS = (graph.WRENCH, graph.SAFETY_MODE, graph.IO_STATES)
_ZERO_WRENCH_SERVICE = "io_and_status_controller/zero_ftsensor"
_MADE_HERE = {*COMMANDS, Signal.GRIPPER_REQUEST, Signal.NEIGHBOUR_POSITION}


def run(
    job: PolicyRun,
    permit: Permit,
    bags: Sequence[Path],
    frame_prefix: str | None,
    say: Callable[[str], None],
) -> Supervisor:
    """Rehearse the policy on the twin, then run it on the robots and record a bag of each."""
    with ros_session("dvidia_run", namespace=permit.robot) as session, ExitStack() as stack:
        session.answer_s, profiles = 0.0, job.cell.profiles
        is_alone = len(profiles) == 1
        lives = [
            LiveArm(
                session,
                permit if is_alone else replace(permit, robot=join(permit.robot, name)),
                _TOPICS,
                arm=profile.arm,
            )
            for name, profile in profiles.items()
        ]
        job = job.at_speed(min(live.speed for live in lives))
        senses = _Senses(session, job, lives, frame_prefix)
        starts_rad = {name: live.at_rest()[0] for name, live in zip(profiles, lives, strict=True)}
        plan, rehearsal, _ = job.rehearse(Measured(starts_rad, senses.first_poses))
        if shortfall := shortfall_of(plan, rehearsal):
            cause = f"fails its rehearsal on the twin: {shortfall}"
            raise InputError(job.policy.name, cause, "nothing was moved")
        say(f"Rehearsed in the twin: {plan.time_s:.0f} s at {1 / job.slowdown:.0%} speed.")
        # All are confirmed before any controller is switched.
        commanders = [
            stack.enter_context(live.commanded(start_rad, "The cell must be clear."))
            for live, start_rad in zip(lives, starts_rad.values(), strict=True)
        ]
        group = {"source_group": new_source_group(), "task": plan.task.name}
        for live, bag in zip(lives, bags, strict=True):
            recording = Recording(session.node, bag, live.namespace, group)
            live.recording = stack.enter_context(closing(recording))
            stack.callback(setattr, live, "recording", None)
        arms = [
            _DrivenArm(*parts, plan.task.hand_controller)
            for parts in zip(lives, commanders, plan.arms, plan.world.robots.values(), strict=True)
        ]
        return _execute(job, plan, arms, senses)


class _DrivenArm:
    """One arm under its forward position controller, with its end effector."""

    def __init__(
        self, live: LiveArm, commander: Commander, arm: TaskArm, twin: Robot, hand: str
    ) -> None:
        self.live, self.commander, self._twin, profile = live, commander, twin, twin.profile
        controller = commander.controller_for("position")
        self._send = commander.streamer(controller)
        self._grip = commander.gripper() if profile.gripper.enabled else None
        self._send_to_hand = commander.streamer(hand) if arm.end_effector == "hand" else None
        self._count, self._sent = -1, Trace("", {})
        has = {Signal.WRENCH: profile.arm.has_wrench_sensor, Signal.GRIPPER_POSITION: self._grip}
        self._observed = [signal for signal, is_there in has.items() if is_there]
        if profile.arm.has_wrench_sensor:
            commander.call(_ZERO_WRENCH_SERVICE, import_module("std_srvs.srv").Trigger)
        commander.use([controller])

    def begin(self, guards: Guards, plan: Episode) -> None:
        for signal in () if plan.task.claims else self._observed:
            if signal not in self.live.recent:
                raise Aborted(f"the task observes {signal}, which the robot does not publish")
        needs = {signal for guard in guards.by_name.values() for signal in guard.needs}
        if missing := sorted(needs - _MADE_HERE - self.live.recent.channels.keys()):
            raise Aborted(f"a guard needs {missing[0]}, which the robot does not publish")
        self._sent = replace(self.live.recent, about=plan.about())

    def chunk(self) -> Trace:
        return Trace.join([self._sent, self.live.chunk])

    def sample(self) -> ArmSample:
        recent = self.live.recent
        signals = Signal.POSITION, Signal.VELOCITY, Signal.WRENCH, Signal.GRIPPER_POSITION
        for signal in (signal for signal in self._observed if signal in recent):
            if recent[signal].time_s[-1] < recent[Signal.POSITION].time_s[-1] - SILENCE_S:
                raise Aborted(f"its {signal} stopped coming")
        return ArmSample(
            *(recent[s].values[-1] if s in recent else np.zeros(len(s.columns)) for s in signals)
        )

    def send(self, command: ArmCommand, *, has_acted: bool) -> None:
        self._send(command.setpoint_rad)
        sent = Channel(self.live.recent[Signal.POSITION].time_s[-1:], command.setpoint_rad[None])
        self._sent = Trace("", {Signal.HELD_SETPOINT: sent})
        if not has_acted:  # The fingers may hold something, and no action has said to let go.
            return
        if self._send_to_hand:
            self._send_to_hand(commands_for(self._twin, command.fingers))
        elif self._grip and (count := grip_count(float(command.fingers[0]))) != self._count:
            self._count = count
            position_rad, speed_m_s, force_n = grip_request(count)
            self._grip(min(max(position_rad, 0.0), CLOSED_RAD), speed_m_s, force_n)


class _Senses:
    """The objects, cameras and hands of a live cell."""

    def __init__(
        self, session: Session, job: PolicyRun, lives: Sequence[LiveArm], frame_prefix: str | None
    ) -> None:
        cell, task, self._lives, self._seed = job.cell, job.cell.task, lives, job.seed
        cameras = [
            cell.cameras[n] for n in (() if task.claims else job.policy.needs().get("cameras", ()))
        ]
        topics = {camera.name: f"/{camera.namespace}/color/image_raw" for camera in cameras}
        pairs = zip(lives, cell.profiles.values(), strict=True)
        hands = [graph.JOINT_STATES.under(live.namespace) for live, p in pairs if p.end_effector]
        self._messages = (
            NewestMessages(session, [*topics.values(), *hands]) if topics or hands else None
        )
        self._cameras = {}
        if self._messages:
            self._cameras = {c.name: self._messages.capture(topics[c.name], c) for c in cameras}

        # Our sim has only true poses, and no policy may see those as they are.
        self._is_truth = frame_prefix is None and lives[0].is_twin
        self._objects: LiveObjects | None = None
        self._tracker: PoseTracker | None = None
        self.first_poses: dict[str, Floats] = {}
        if task.objects:
            prefix = object_frames.PREFIX if self._is_truth else frame_prefix or ""
            frames = [prefix + name for name in task.objects]
            self._objects = LiveObjects(session, frames, cell.profile, lives[0].tf_prefix)
            remedy = "launch with ground_truth:=true" if self._is_truth else "check --object-frames"
            self._objects.wait(remedy)
            self.first_poses = dict(zip(task.objects, self._objects.world_T_objects(), strict=True))

    def update(self, plan: Episode, time_s: float) -> None:
        if self._messages:
            self._messages.poll()
        if self._objects and self._is_truth:
            random = np.random.default_rng(self._seed)
            read = self._objects.world_T_objects
            self._tracker = self._tracker or PoseTracker(plan.task.pose_sensor, read, random)
            self._tracker.update(time_s)

    def observation(self, plan: Episode, time_s: float, samples: list[ArmSample]) -> Observation:
        for index, (arm, live) in enumerate(zip(plan.arms, self._lives, strict=True)):
            if self._messages and arm.end_effector == "hand":
                joints = [live.tf_prefix + name for name in arm.finger_joints]
                fingers_rad = self._messages.positions_rad(live.namespace, joints)
                samples[index] = samples[index]._replace(fingers_rad=fingers_rad)
        world_T_objects = NOTHING
        if self._tracker:
            world_T_objects = self._tracker.world_T_objects
        elif self._objects:
            world_T_objects = self._objects.world_T_objects()
        return plan.observed(time_s, samples, world_T_objects, self._cameras)


def _execute(
    job: PolicyRun, plan: Episode, arms: Sequence[_DrivenArm], senses: _Senses
) -> Supervisor:
    first, *others = arms
    # Wait until every topic has been heard, and start from the last state.
    for _ in first.commander.ticks(DISCOVERY_S):
        for arm in others:
            arm.live.state()
    for arm, guards in zip(arms, job.guards, strict=True):
        arm.begin(guards, plan)
    adapter = ActionAdapter(plan.layout, [arm.sample().q_rad for arm in arms], job.slowdown)
    supervisor = job.supervisor(plan.task, adapter)
    for tick, _ in enumerate(first.commander.ticks(inf, TICK_S)):
        for arm in others:
            arm.live.state()
        time_s, samples = TICK_S * tick, [arm.sample() for arm in arms]
        senses.update(plan, time_s)
        observe = partial(senses.observation, plan, time_s, samples)
        supervisor.decide([arm.chunk() for arm in arms], samples, observe)
        for arm, command in zip(arms, adapter.advance(), strict=True):
            arm.send(command, has_acted=adapter.actions > 0)
        if time_s > plan.limit_s:
            supervisor.run_out()
        if supervisor.ending:
            break
    return supervisor
