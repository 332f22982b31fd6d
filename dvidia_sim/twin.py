"""The twin: one plant, stepped by the compiled kernel."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_hw.errors import DvidiaError
from dvidia_hw.robot.joints import JOINTS
from dvidia_sim.kernel import loop
from dvidia_sim.kernel.delay import ring_length
from dvidia_sim.kernel.joint import JointState
from dvidia_sim.kernel.loop import N, Reading
from dvidia_sim.kernel.mujoco_api import physics_of
from dvidia_sim.kernel.parameters import joint_records
from dvidia_sim.model.assembly import arm_spec
from dvidia_sim.profile.schema import Profile


class DivergenceError(DvidiaError):
    """The simulation ran away. Nothing that it produced should be used."""

    def __init__(self, time_s: float, joint: str) -> None:
        super().__init__(time_s, joint)
        self.time_s, self.joint = time_s, joint

    def __str__(self) -> str:
        return (
            f"the simulation diverged {self.time_s:.3f} s in, at {self.joint}; check the profile's "
            "loads, gravity and gains, and that the commands do not jump"
        )


class Twin:
    """A UR arm with its gears and servos. Separate twins can step on separate threads."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.model = arm_spec(profile).compile()
        self.data = mujoco.MjData(self.model)
        self._plant = physics_of(self.model, self.data)
        self._controller_model = arm_spec(profile).compile()
        self._controller_data = mujoco.MjData(self._controller_model)
        self._controller = physics_of(self._controller_model, self._controller_data)
        self._joints = joint_records(profile, self.model)
        self._states = JointState.zeros(N)
        delay_steps = self._joints["servo"]["delay_steps"].max()
        self._target_ring = np.zeros((ring_length(delay_steps), 3 * N))
        self.reset()

    @property
    def time_s(self) -> float:
        """Simulated time since the last reset."""
        return self._steps * self.profile.step_s

    def reset(
        self, q_rad: ArrayLike | None = None, qd_rad_s: ArrayLike = 0.0, qdd_rad_s2: ArrayLike = 0.0
    ) -> None:
        """Start afresh, in balance, with the encoders reading `q_rad` (by default, home)."""
        h = self.profile.step_s
        q, qd, qdd = (
            np.broadcast_to(np.asarray(value, dtype=float), N)
            for value in (
                self.profile.arm.home_rad if q_rad is None else q_rad,
                qd_rad_s,
                qdd_rad_s2,
            )
        )
        self._steps = 0
        self._states[:] = JointState.zeros(N)
        self.model.dof_armature[:N] = 0.0
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:N], self.data.qvel[:N], self.data.qacc[:N] = q, qd - 0.5 * h * qdd, qdd
        loop.settle(self._plant, self._controller, self._joints, self._states)
        mujoco.mj_forward(self.model, self.data)
        # The targets that would have led here, with a servo that trails them by its delay.
        past_s = h * np.arange(-len(self._target_ring), 0)[:, None] + self.profile.servo.delay_s
        self._target_ring[:] = np.hstack([q + qd * past_s, qd + qdd * past_s, qdd + 0 * past_s])

    def step(self, targets: ArrayLike) -> Any:
        """Take one step for each row of `targets`, shaped (step, 3, joint): q, qd and qdd.

        Returns records shaped (step, joint), with the fields `position_rad`, `velocity_rad_s`,
        `acceleration_rad_s2` and `current_a`.
        """
        targets = np.ascontiguousarray(targets, dtype=float)
        if targets.shape[1:] != (3, N) or not np.isfinite(targets).all():
            raise ValueError(f"targets must be finite and shaped (steps, 3, 6): {targets.shape}")
        readings = np.empty((len(targets), N), _READING)
        done, runaway = loop.run(
            self._plant,
            self._controller,
            self._joints,
            self._states,
            self._target_ring,
            self._steps,
            self.profile.step_s,
            targets,
            readings,
        )
        self._steps += done
        if runaway >= 0:
            raise DivergenceError(self.time_s, JOINTS[runaway])
        return readings


_READING = Reading.dtype()
