"""One attempt at a task on the twin."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import mujoco
import numpy as np

from dvidia_core.arrays import WRENCH_WIDTH, Floats
from dvidia_core.traces.trace import Trace
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox, run_together
from dvidia_sim.model.objects import object_address, object_pose
from dvidia_sim.model.scenes import PREFIX
from dvidia_sim.randomization.causes import Draw
from dvidia_sim.tasks.actions import ActionAdapter, ActionLayout, grip_count
from dvidia_sim.tasks.arm_log import ArmLog
from dvidia_sim.tasks.arms import NOTHING, ArmSample, arms_of, frame_T_world
from dvidia_sim.tasks.observations import (
    Capture,
    ObjectObserver,
    WithImages,
    check_observation,
    sensed_by_arms,
)
from dvidia_sim.tasks.pose_sensor import PoseTracker
from dvidia_sim.tasks.setpoints import TICK_S, ArmCommand
from dvidia_sim.tasks.state import TaskState
from dvidia_sim.tasks.task import Observation
from dvidia_sim.tasks.task_cell import GROUPS, Group, TaskCell
from dvidia_sim.tasks.variation import Measured, Worlds, idle_causes, vary_cell

Ending = Literal["done", "false_claim", "protective_stop", "out_of_time"]
_CYCLES_PER_TICK = round(TICK_S / CYCLE_S)
_NO_WRENCH = np.zeros(WRENCH_WIDTH)
_KNUCKLE_RAD = knuckle_rad(np.arange(256))[:, None]  # by position byte
_NO_WRENCH.flags.writeable = _KNUCKLE_RAD.flags.writeable = False
# Streams of random numbers. 0 to 2 vary each group's scene, and the three from 4 on its reset.
_TRACKER_STREAM, _RESET_STREAM = 3, 4


class Episode:
    """One attempt. If it is `tracked`, its trace has the part's true pose.

    With `worlds`, it may take over the world of the episode before, which must have been left.

    Attributes:
        drawn: What the ensemble and the task drew for it, by name.
        ends_on_success: Whether `step` ends it as soon as it has truly succeeded.
        ending: Set by `step`, when it has ended.
    """

    def __init__(
        self,
        cell: TaskCell,
        draw: Draw,
        group: Group | None = None,
        *,
        measured: Measured | None = None,
        slowdown: int = 1,
        tracked: bool = False,
        worlds: Worlds | None = None,
    ) -> None:
        self.cell, self.task = cell, (task := cell.task)
        self.world, drawn = (worlds or Worlds()).world_for(cell, task, draw, group, measured)
        idle = () if task.claims else idle_causes(task)
        self.drawn = {name: v for name, v in draw.causes.items() if name not in idle} | drawn
        self.state, self.ends_on_success = TaskState(self.world), not task.claims
        stream = 0 if task.claims else _RESET_STREAM + GROUPS.index(group or "training")
        cell.call(task.reset, self.state, np.random.default_rng([draw.seed, stream]))
        if measured and measured.q_rad:
            self.world.reset(measured.q_rad)
        vary_cell(self.world, task, draw.causes)

        self.arms, robots = arms_of(task, self.world), self.world.robots.values()
        self.layout = ActionLayout(cell.control, self.arms, task.frame, task.claims)
        self._objects = ObjectObserver(task.objects, frame_T_world(task, self.world))
        self._boxes = [ControlBox(robot, warn=lambda _: None, served=False) for robot in robots]
        self._logs = [ArmLog(robot.profile) for robot in robots]
        first_tick = run_together(self._boxes, _CYCLES_PER_TICK - 1)
        starts_rad = [box.arm.next_target[0] for box in self._boxes]
        self.adapter = ActionAdapter(self.layout, starts_rad, slowdown)
        for box, log, blocks, q_rad in zip(
            self._boxes, self._logs, first_tick, starts_rad, strict=True
        ):
            log.readings.append([box.first_readings, *blocks])
            log.setpoints_rad.append(q_rad)
        self._tracker = self._tracker_of(draw.seed) if task.objects else None
        self._is_tracked = tracked and object_address(self._boxes[0].twin) is not None
        self._track()

        self.ticks, self.limit_s = 1, task.duration_s * slowdown
        self.stop_cause: str | None = None
        self.ending: Ending | None = None
        self._grips, self._posed_tick = [-1] * len(robots), 0
        self._samples: list[ArmSample] | None = None
        self._is_checked = False
        self._succeeding_since_s: float | None = None
        self._cameras: dict[str, Capture] = {n: self._capture(n) for n in self.world._mounted}

    @property
    def time_s(self) -> float:
        return TICK_S * (self.ticks - 1)

    @property
    def is_out_of_time(self) -> bool:
        return self.ticks * TICK_S > self.limit_s

    @property
    def samples(self) -> list[ArmSample]:
        if self._samples is None:
            self._samples = [*map(self._sample, self._boxes)]
        return self._samples

    def observation(self, samples: Sequence[ArmSample] | None = None) -> Observation:
        poses = self._tracker.world_T_objects if self._tracker else NOTHING
        return self.observed(self.time_s, samples or self.samples, poses, self._cameras)

    def observed(
        self,
        time_s: float,
        samples: Sequence[ArmSample],
        world_T_objects: Floats,
        cameras: Mapping[str, Capture],
    ) -> Observation:
        """Return what this episode's policy would see of these readings, which may be a robot's."""
        if (slowdown := self.adapter.slowdown) > 1:
            time_s /= slowdown  # To the policy, all seems to go at full speed.
            if not self.task.claims:
                samples = [each._replace(qd_rad_s=slowdown * each.qd_rad_s) for each in samples]
        sensed = sensed_by_arms(time_s, self.arms, samples) | self._objects.sensed(world_T_objects)
        observation: Observation = self.cell.call(self.task.observe, sensed)
        if not self._is_checked:
            check_observation(observation, self.cell.source.where)
            self._is_checked = True
        return WithImages(observation, cameras) if cameras else observation

    def step(self, action: Floats) -> None:
        """Carry out a checked action, and see whether the episode has ended."""
        for _ in self.stepping(action):
            pass

    def stepping(self, action: Floats) -> Iterator[None]:
        """Do what `step` does, and yield after each tick."""
        self.adapter.take(action, self.samples)
        while self.adapter.ticks_left:
            self.tick()
            yield
        if self.stop_cause:
            self.ending = "protective_stop"
        elif self.task.claims and action[-1] > 0:
            self.ending = "done" if self.is_success() else "false_claim"
        elif self.ends_on_success and self._has_held_success():
            self.ending = "done"
        elif self.is_out_of_time:
            self.ending = "out_of_time"

    def tick(self) -> None:
        """Send the adapter's next commands, and simulate until the ones after them."""
        commands = self.adapter.advance()
        if self.stop_cause is None:
            for index, command in enumerate(commands):
                self._send(index, command)
        blocks = run_together(self._boxes, _CYCLES_PER_TICK)
        self.ticks, self._samples = self.ticks + 1, None
        for index, box in enumerate(self._boxes):
            self._logs[index].readings.append(blocks[index])
            if box.stop_cause:
                self.stop(f"a protective stop: {box.stop_cause}")
        if self._tracker:
            self._tracker.update(self.time_s)
        self._track()

    def stop(self, cause: str) -> None:
        """Stop every robot's program. They brake by themselves, and ignore further actions."""
        self.stop_cause = self.stop_cause or cause
        for box in self._boxes:
            box.stop()

    def remaining_m(self) -> float:
        return self.cell.call(lambda: float(self.task.remaining_m(self._posed())))

    def is_success(self) -> bool:
        if self.stop_cause:
            return False
        return self.cell.call(lambda: bool(self.task.is_success(self._posed())))

    def traces(self, first_tick: int = 0) -> list[Trace]:
        """Return what each arm's driver would have published, from that tick on."""
        return [
            Trace(
                arm.prefix + self.task.name,
                log.channels(first_tick),
                True,
                {"effort_unit": "A", **self.about()},
                joint_names=arm.arm.joint_names,
            )
            for arm, log in zip(self.arms, self._logs, strict=True)
        ]

    def about(self) -> dict[str, Any]:
        """Return what a recording says of its task."""
        goal_m = getattr(self.task, "goal_m", None) if self.task.claims else None
        return {"task": self.task.name} | ({} if goal_m is None else {"goal_m": goal_m.tolist()})

    def _send(self, index: int, command: ArmCommand) -> None:
        box, log = self._boxes[index], self._logs[index]
        if command.arm.end_effector == "hand":
            box.twin.end_effector.command(command.fingers)
        elif box.twin.profile.gripper.enabled:
            count = grip_count(float(command.fingers[0]))
            if count != self._grips[index]:
                self._grips[index] = log.grips[self.ticks] = count
                box.twin.gripper.move(count)
        box.servoj(command.setpoint_rad, TICK_S)
        log.setpoints_rad.append(command.setpoint_rad)

    def _sample(self, box: ControlBox) -> ArmSample:
        arm, profile = box.arm, box.twin.profile
        wrench = arm.reading["wrench"] if profile.arm.has_wrench_sensor else _NO_WRENCH
        if profile.end_effector and not self.task.claims:
            fingers_rad = box.twin.end_effector.position_rad
        else:
            fingers_rad = _KNUCKLE_RAD[arm.reading["gripper"]["position"]]
        return ArmSample(arm.q_rad, arm.qd_rad_s, wrench, fingers_rad)

    def _has_held_success(self) -> bool:
        if not self.is_success():
            self._succeeding_since_s = None
            return False
        if self._succeeding_since_s is None:
            self._succeeding_since_s = self.time_s
        return self.time_s - self._succeeding_since_s >= self.task.hold_s - 1e-9

    def _posed(self) -> TaskState:
        """Return the state, with its poses brought up to the end of the last step."""
        if self._posed_tick != self.ticks:
            mujoco.mj_kinematics(self.world.model, self.world.data)
            self._posed_tick = self.ticks
        return self.state

    def _tracker_of(self, seed: int) -> PoseTracker:
        bodies = [self.world.model.body(PREFIX + name).id for name in self.task.objects]
        data, random = self.world.data, np.random.default_rng([seed, _TRACKER_STREAM])

        def true_poses() -> Floats:
            return np.hstack([data.xpos[bodies], data.xquat[bodies][:, [1, 2, 3, 0]]])

        return PoseTracker(self.task.pose_sensor, true_poses, random)

    def _track(self) -> None:
        if self._is_tracked:
            self._logs[0].object_poses.append(object_pose(self._boxes[0].twin))

    def _capture(self, name: str) -> Capture:
        world = self.world
        return lambda: world.cameras[name].capture().colour
