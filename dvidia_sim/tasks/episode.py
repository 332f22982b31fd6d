"""One attempt at a task on the twin, a control period at a time."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.robotiq.registers import DRIVER_FORCE, FASTEST_M_S, STRONGEST_N, knuckle_rad
from dvidia_sim.controller.arm_state import ArmState
from dvidia_sim.controller.motions import Motion, StopMotion
from dvidia_sim.controller.safety import Safety
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.objects import object_pose
from dvidia_sim.model.scenes import PREFIX, move_fixture
from dvidia_sim.playback.replayer import DRIVER_PERIOD_S
from dvidia_sim.profile.loader import changed
from dvidia_sim.randomization.causes import Member
from dvidia_sim.tasks.goals import Task
from dvidia_sim.tasks.interface import PERIOD_S, Adapter, Observation, grip_count, observed
from dvidia_sim.twin import Twin

CLOCK = "simulation"
GRIP_M_S, GRIP_N = FASTEST_M_S, STRONGEST_N * DRIVER_FORCE / 255


class Episode:
    """A `tracked` one also records its part's pose, as a camera would. No policy sees that."""

    def __init__(
        self,
        task: Task,
        member: Member,
        scene: str | Path | None = None,
        start_rad: Floats | None = None,
        *,
        tracked: bool = False,
    ) -> None:
        self.task, causes, profile = task, member.causes, member.profile
        if late_s := PERIOD_S * causes.get("delay_steps", 0):
            delay_s = np.add(profile.servoj.delay_s, late_s).clip(max=0.1)
            profile = changed(profile, servoj={"delay_s": delay_s.tolist()})
        self.twin = twin = Twin(profile, scene or task.scene, member.seed, nominal=member.nominal)
        task.check(twin)
        if start_rad is not None:
            twin.reset(start_rad)
        self.drawing = task.drawing(twin, np.random.default_rng(member.seed))
        self._vary_the_cell(member)
        self._arm = ArmState(twin, PERIOD_S)
        self._safety, self._stopping = Safety(self._arm), list[Motion]()
        self.tcp_at = self._arm.tcp_at
        self._adapter = Adapter(self.tcp_at, self._arm.next_target[0])
        self.limit_s = task.duration_s
        self.stop_cause: str | None = None
        self._blocks, self._setpoints = [self._arm.readings], [self._adapter.setpoint_rad]
        self._grips: dict[int, int] = {}  # the count that was asked for, by period
        self._grip = -1
        self._poses = [object_pose(twin)] if tracked and task.part else []

    @property
    def periods(self) -> int:
        return len(self._blocks)

    @property
    def is_out_of_time(self) -> bool:
        return self.periods * PERIOD_S > self.limit_s

    def observation(self) -> Observation:
        arm, reading = self._arm, self._arm.reading
        wrench = reading["wrench"] * arm.profile.arm.has_wrench_sensor
        measured = arm.q_rad, arm.qd_rad_s, wrench, knuckle_rad([reading["gripper"]["position"]])
        return observed(PERIOD_S * (self.periods - 1), *measured, arm.tcp, self.drawing)

    def step(self, action: Floats) -> None:
        arm = self._arm
        if self._stopping:
            self._stopping[0].drive(arm, 1.0)
        else:
            if (count := grip_count(action)) != self._grip and arm.profile.gripper.enabled:
                self._grip = self._grips[self.periods] = count
                self.twin.gripper.move(count)
            arm.drive(self._adapter.advance(action), Mode.SETPOINT)
            self._setpoints.append(self._adapter.setpoint_rad)
            if cause := self._safety.violation(arm):
                self.stop(f"a protective stop: {cause}")
        self._blocks.append(arm.readings)
        if self._poses:
            self._poses.append(object_pose(self.twin))

    def stop(self, cause: str) -> None:
        """The robot brakes by itself, and heeds no more actions."""
        if not self._stopping:
            self.stop_cause, self._stopping = cause, [StopMotion(self._arm)]

    def miss_m(self) -> float:
        mujoco.mj_kinematics(self.twin.model, self.twin.data)
        return self.task.miss_m(self.twin, self.drawing)

    def is_done(self) -> bool:
        mujoco.mj_kinematics(self.twin.model, self.twin.data)
        return self.stop_cause is None and self.task.is_done(self.twin, self.drawing)

    def trace(self, first_period: int = 0) -> Trace:
        """What the driver would have published, from that period on."""
        profile, blocks = self.twin.profile, self._blocks[first_period:]
        # Joining records field by field would take as long as the physics.
        readings: Any = np.frombuffer(b"".join(blocks), blocks[0].dtype)
        readings = readings[:: round(DRIVER_PERIOD_S / profile.step_s)]
        time_s = PERIOD_S * first_period + DRIVER_PERIOD_S * np.arange(len(readings))
        measured = {
            Signal.POSITION: readings["position_rad"],
            Signal.VELOCITY: readings["velocity_rad_s"],
            Signal.CURRENT: readings["current_a"],
        }
        if profile.arm.has_wrench_sensor:
            measured[Signal.WRENCH] = readings["wrench"]
        if profile.gripper.enabled:
            measured[Signal.GRIPPER_POSITION] = knuckle_rad(readings["gripper"]["position"])[
                :, None
            ]
        channels = {s: Channel(time_s, np.array(v), CLOCK) for s, v in measured.items()}
        grips = {i: (knuckle_rad(n), GRIP_M_S, GRIP_N) for i, n in self._grips.items()}
        for signal, rows in (
            (Signal.HELD_SETPOINT, dict(enumerate(self._setpoints[first_period:], first_period))),
            (Signal.GRIPPER_REQUEST, {i: row for i, row in grips.items() if i >= first_period}),
            # A pose is seen at the end of its period.
            (Signal.OBJECT_POSE, dict(enumerate(self._poses[first_period:], first_period + 1))),
        ):
            if rows:
                at_s = PERIOD_S * np.array([*rows], float)
                channels[signal] = Channel(at_s, np.array([*rows.values()]), CLOCK)
        about = {"effort_unit": "A", "task": self.task.name, "goal_m": self.drawing.goal_m.tolist()}
        return Trace(self.task.name, channels, True, about)

    def _vary_the_cell(self, member: Member) -> None:
        model, causes = self.twin.model, member.causes
        if not self.task.sites:
            return
        site = model.site(PREFIX + self.task.sites[-1])
        offset_base_m = np.array([causes.get(f"fixture_{axis}_m", 0.0) for axis in "xyz"])
        move_fixture(model, self.twin.data, site.id, offset_base_m * (-1, -1, 1))
        in_scene = model.geom_bodyid == 0
        in_scene |= model.geom_bodyid >= self.twin._parameters["end_robot"][0]
        model.geom_friction[in_scene, 0] *= causes.get("friction_lot", 1.0)
        mujoco.mj_forward(model, self.twin.data)
