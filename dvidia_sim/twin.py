"""The twin: one plant, stepped by the compiled kernel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError
from dvidia_core.io.yaml_file import validated
from dvidia_hw.robotiq.registers import Action, Activation, Detection, knuckle_rad
from dvidia_hw.ur.joints import LINKS
from dvidia_sim.end_effectors.robotiq import GripperPort
from dvidia_sim.kernel import fingers
from dvidia_sim.kernel.baton import BATON
from dvidia_sim.kernel.delay import ring_length
from dvidia_sim.kernel.equilibrium import settle
from dvidia_sim.kernel.loop import run
from dvidia_sim.kernel.mujoco_api import physics_of
from dvidia_sim.kernel.records import CHANNELS, DelayLines, Mode, Reading, State
from dvidia_sim.kernel.rigid_arm import N
from dvidia_sim.model import scenes
from dvidia_sim.model.assembly import carried, inertia_of, plant_spec, stiffen_joint_limits
from dvidia_sim.model.parameters import kernel_parameters, known_arm
from dvidia_sim.model.robotiq import pose_linkage
from dvidia_sim.model.specs import WORLD_T_BASE
from dvidia_sim.profile.schema import Load, Profile
from dvidia_sim.sensors.correction import Correction, features_of
from dvidia_sim.sensors.truth import Truth, truth_of

_READING = Reading.dtype()
_CLAMP_KGM2 = 1e11
_ALL_OF_MUJOCO = mujoco.mjtState.mjSTATE_INTEGRATION


class DivergenceError(DvidiaError):
    """The simulation ran away. Nothing that it produced should be used."""

    def __init__(self, time_s: float, joint: str) -> None:
        super().__init__(time_s, joint)
        self.time_s, self.joint = time_s, joint

    def __str__(self) -> str:
        suspects = "the profile's loads, gravity and gains, and that the commands do not jump"
        if self.joint.startswith(scenes.PREFIX):
            suspects = "that the scene is stable at the profile's step"
        return f"the simulation diverged {self.time_s:.3f} s in, at {self.joint}; check {suspects}"


@dataclass(frozen=True)
class Snapshot:
    """A twin's whole state at one step. It is for `restore`, and is no file format."""

    _identity: tuple[object, ...]
    _arrays: tuple[Any, ...]


class Twin:
    """A UR arm with its gripper and scene. Separate twins can step on separate threads.

    Without a `seed`, the sensors add no noise, rounding or dropouts. With `nominal`, the controller
    believes that profile's friction, torque constants and rotor inertias, and not the plant's.
    """

    def __init__(
        self,
        profile: Profile,
        scene: str | Path | None = None,
        seed: int | None = None,
        *,
        nominal: Profile | None = None,
    ) -> None:
        self.profile, self.scene, self.seed = profile, scene, seed
        self.model = plant_spec(profile, scene).compile()
        stiffen_joint_limits(self.model, profile)
        self.data = mujoco.MjData(self.model)
        self._plant = physics_of(self.model, self.data)
        self._parameters = kernel_parameters(profile, self.model, seed, nominal or profile)
        self._state = State.zeros(1)
        self._joints, self._states = self._parameters["joints"][0], self._state["joints"][0]
        self._lines = DelayLines(
            *(
                np.zeros((ring_length(part["delay_steps"].max()), columns))
                for part, columns in (
                    (self._joints["servo"], 3 * N),
                    (self._joints["servoj"], 2 * N),
                    (self._parameters["sensors"], CHANNELS),
                    (self._parameters["gripper"], 1),
                )
            )
        )
        shape = ("body_mass", "body_pos", "geom_size", "geom_pos", "geom_friction", "qpos0")
        self._identity = (
            profile,
            nominal,
            seed,
            *(getattr(self.model, a).tobytes() for a in shape),
        )
        self._gripper = GripperPort(self._state["gripper"][0])
        self._free_inertia_kgm2: Floats | None = None
        self._correction = Correction(profile.residual) if profile.residual else None
        self.reset()

    @property
    def time_s(self) -> float:
        """Simulated time since the last reset."""
        return int(self._state["step"][0]) * self.profile.step_s

    @property
    def gripper(self) -> GripperPort:
        if not self.profile.gripper.enabled:
            raise DvidiaError(f"profile {self.profile.name} has no gripper; set gripper.enabled")
        return self._gripper

    def reset(
        self,
        q_rad: ArrayLike | None = None,
        qd_rad_s: ArrayLike = 0.0,
        qdd_rad_s2: ArrayLike = 0.0,
        *,
        gripper_position: int = 0,
    ) -> None:
        """Start afresh, in balance, with the joints at `q_rad` (by default, home)."""
        h, given = self.profile.step_s, self.profile.arm.home_rad if q_rad is None else q_rad
        q, qd, qdd = (
            np.broadcast_to(np.asarray(v, float), N) for v in (given, qd_rad_s, qdd_rad_s2)
        )
        if not np.isfinite([q, qd, qdd]).all():
            raise ValueError("a twin must start from finite angles and speeds")
        if self._free_inertia_kgm2 is not None:
            self.lock_links(False)
        self._state.view(np.uint8)[:] = 0
        self.model.dof_armature[:N] = 0.0
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:N], self.data.qvel[:N], self.data.qacc[:N] = q, qd - 0.5 * h * qdd, qdd
        if self.profile.gripper.enabled:
            self._reset_gripper(gripper_position)
        mujoco.mj_kinematics(self.model, self.data)
        self._state["known"] = known_arm(self.profile)
        self._set_load_model(*carried(self.model, self.data))
        settle(self._plant, self._parameters, self._state)
        mujoco.mj_forward(self.model, self.data)
        self._states["link_kgm2"] = self.data.M[self._joints["inertia_address"]]
        self._fill_the_past(q, qd, qdd)

    def step(self, commands: ArrayLike, mode: Mode = Mode.TARGET) -> Any:
        """Take a step for each row of `commands`, and return a record of readings for each.

        Targets are shaped (step, 3, joint), for q, qd and qdd; other commands (step, joint).
        """
        commands, row = np.ascontiguousarray(commands, float), (N,) if Mode(mode) else (3, N)
        if commands.shape[1:] != row or not np.isfinite(commands).all():
            raise ValueError(f"each row must be finite and shaped {row}, in {commands.shape}")
        readings = np.empty(len(commands), _READING)
        runaway = run(
            self._plant,
            self._parameters,
            self._state,
            self._lines,
            int(mode),
            commands if commands.ndim == 3 else commands[:, None],
            readings,
            BATON,
        )
        if runaway >= 0:
            joint = self.model.joint(self.model.dof_jntid[runaway])
            raise DivergenceError(self.time_s, joint.name or self.model.body(joint.bodyid[0]).name)
        if self._correction and mode <= Mode.VELOCITY:
            readings["current_a"] += self._correction.of(features_of(readings))
        return readings

    def set_payload(
        self,
        mass_kg: float,
        com_tool0_m: ArrayLike = (0, 0, 0),
        inertia_kgm2: ArrayLike | None = None,
    ) -> None:
        """Tell the controller what the flange carries, gripper included. The plant is unchanged."""
        given = {"mass_kg": mass_kg, "com_tool0_m": com_tool0_m, "inertia_kgm2": inertia_kgm2}
        load = validated(Load, {k: np.asarray(v).tolist() for k, v in given.items()}, "payload")
        self._set_load_model(load.mass_kg, np.array(load.com_tool0_m), inertia_of(load))

    def set_gravity(self, gravity_base_m_s2: ArrayLike) -> None:
        """Tell the controller which way is down. The plant is unchanged."""
        if not np.isfinite(gravity_base_m_s2).all():
            raise ValueError("gravity must be finite")
        self._state["known"]["gravity_base_m_s2"] = gravity_base_m_s2

    def compensate_friction(self, coulomb_share: ArrayLike, viscous_share: ArrayLike) -> None:
        """Make up for these shares of each joint's friction in `Mode.TORQUE`. At first, none."""
        shares = np.array([np.broadcast_to(s, N) for s in (coulomb_share, viscous_share)], float)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise ValueError("shares of friction are from 0 to 1")
        self._states["servo"]["coulomb_share"], self._states["servo"]["viscous_share"] = shares

    def push(self, wrench_base: ArrayLike) -> None:
        """Push on the flange from outside, until further notice: force, then torque, in `base`."""
        wrench = np.array(wrench_base, float).reshape(2, 3)
        if not np.isfinite(wrench).all():
            raise ValueError("a push must be finite")
        self.data.body("tool0").xfrc_applied = poses.rotation_of(WORLD_T_BASE).apply(wrench).ravel()

    def lock_links(self, locked: bool) -> None:
        """Clamp every link where it is, as on a test bench. The rotors stay free."""
        links = [self.model.body(name).id for name in LINKS]
        if self._free_inertia_kgm2 is None:
            self._free_inertia_kgm2 = self.model.body_inertia[links]
        # Gravity is as before, and no torque can turn them.
        self.model.body_inertia[links] = self._free_inertia_kgm2 + _CLAMP_KGM2 * locked
        if locked:
            self.data.qvel[:N] = self._states["link_rad_s"] = self._states["link_rad_s2"] = 0.0
        self.model.dof_armature[:N] = 0.0
        mujoco.mj_forward(self.model, self.data)
        self._states["link_kgm2"] = self.data.M[self._joints["inertia_address"]]

    def zero_wrench(self) -> None:
        """Take the wrench at the next step for zero."""
        self._state["wrist"]["zeroing"] = True

    def truth(self) -> Truth:
        """What no sensor of the robot reports."""
        return truth_of(self.model, self.data, self._parameters[0], self._state[0])

    def save(self) -> Snapshot:
        physics = np.empty(mujoco.mj_stateSize(self.model, _ALL_OF_MUJOCO))
        mujoco.mj_getState(self.model, self.data, physics, _ALL_OF_MUJOCO)
        return Snapshot(self._identity, (physics, *(a.copy() for a in self._own_state())))

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from where this twin, or one with its profile, scene and seed, was saved."""
        if snapshot._identity != self._identity:
            raise ValueError("the snapshot is of a twin with another profile, scene or seed")
        physics, *saved = snapshot._arrays
        mujoco.mj_setState(self.model, self.data, physics, _ALL_OF_MUJOCO)
        for array, values in zip(self._own_state(), saved, strict=True):
            array[:] = values

    def _own_state(self) -> tuple[Any, ...]:
        """Everything that changes and is not in MuJoCo's state."""
        return self._state.view(np.uint8), *self._lines

    def _set_load_model(self, mass_kg: float, com_tool0_m: Floats, inertia_kgm2: Floats) -> None:
        self._state["known"]["load"] = mass_kg, com_tool0_m, inertia_kgm2.ravel()

    def _reset_gripper(self, position: int) -> None:
        """Activated and at rest."""
        state = self._state["gripper"][0]
        self._gripper.write(Action.ACTIVATE, position)
        state["heard"] = self._lines.requests[:] = state["request"]
        count = np.clip(position, *np.array(self.profile.gripper.curve)[[0, -1], 0])
        state["status"] = Activation.READY, Detection.AT_TARGET, 0, position, count, 0
        gap_m = state["fingers"]["drive_m"] = float(self.profile.gripper.gap_m(knuckle_rad(count)))
        state["fingers"]["still_s"] = fingers.STILL_S
        pose_linkage(self.model, self.data, fingers.driver_rad(gap_m))

    def _fill_the_past(self, q: Floats, qd: Floats, qdd: Floats) -> None:
        """The commands that would have led here, with a servo that trails them by its delay."""
        lines, profile, target = self._lines, self.profile, self._states["target"]

        def at(ahead_s: Any) -> list[Floats]:
            return [q + qd * ahead_s, qd + qdd * ahead_s, qdd + 0 * ahead_s]

        def past_s(ring: Floats) -> Floats:
            return np.asarray(profile.step_s * np.arange(-len(ring), 0)[:, None] + delay_s)

        delay_s, servoj = np.array(profile.servo.delay_s), profile.servoj
        target["q_rad"], target["qd_rad_s"], target["qdd_rad_s2"] = at(delay_s)
        lines.targets[:] = np.hstack(at(past_s(lines.targets)))
        lead_s = servoj.enabled * np.add(servoj.delay_s, servoj.lookahead_s)
        lines.setpoints[:] = np.hstack(at(past_s(lines.setpoints) + lead_s)[:2])
