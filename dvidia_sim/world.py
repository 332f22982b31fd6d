"""A world: one MuJoCo model with its robots, stepped by the compiled kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats
from dvidia_core.compiler import with_fixed_types
from dvidia_core.embodiment import Embodiment
from dvidia_core.errors import DvidiaError, suggest
from dvidia_sim.cameras.camera import Camera
from dvidia_sim.cameras.mounts import mounted_cameras
from dvidia_sim.kernel.cache import announce_compiling
from dvidia_sim.kernel.loop import STABLE, run
from dvidia_sim.kernel.mujoco_api import physics_of
from dvidia_sim.kernel.readings import Readings
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model import scenes
from dvidia_sim.model.allocation import allocate
from dvidia_sim.model.assembly import stiffen_joint_limits
from dvidia_sim.model.display import Source
from dvidia_sim.model.edits import SceneEdits, compiled_with
from dvidia_sim.model.embodiment import embodiment_of
from dvidia_sim.model.initial_state import Start, reset_robots, state_arrays
from dvidia_sim.model.membership import fitted_together
from dvidia_sim.profile.cameras import CameraSettings
from dvidia_sim.profile.loader import as_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot
from dvidia_sim.sensors.correction import features_of

_run = with_fixed_types(run)
_ALL_OF_MUJOCO = mujoco.mjtState.mjSTATE_INTEGRATION
_SHAPE_ARRAYS = ("body_mass", "body_pos", "geom_size", "geom_pos", "geom_friction", "qpos0")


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
    """A world's whole state at one step. It is for `restore`, and is not a file format."""

    _identity: tuple[object, ...] = field(repr=False)
    _arrays: tuple[Any, ...] = field(repr=False)


class World:
    """Robots that collide with each other and share a scene.

    Separate worlds can step on separate threads.

    Args:
        robots: Each robot's profile, as a `Profile`, a bundled name or a path. It stands where the
            profile's `mount` says.
        scene: An MJCF file or a bundled name, for what stands around them.
        seed: Of the sensors' noise. Without one, they add no noise, rounding or dropouts.
        nominal: For any robot, the profile whose friction, torque constants and rotor inertias
            its controller assumes. By default that is the robot's own.
        tf_prefixes: For any robot, its prefix on ROS. Among several, the default is `NAME_`.
        world_T_scene: The pose of the scene's origin. By default it is the world's.
        cameras: Those of a world file. The profiles may have more.
        edit_scene: A function that changes the scene's `MjSpec` before it is compiled. It is called
            again for each viewer and camera, and must do the same each time.

    Attributes:
        robots: The `Robot` of each name.
        model: The MuJoCo model. It holds the links, and the kernel holds the rotors.
        data: MuJoCo's data for it.

    Raises:
        InputError: A file cannot be used, or the robots do not fit into one world.
    """

    def __init__(
        self,
        robots: Mapping[str, Profile | str | Path],
        scene: str | Path | None = None,
        seed: int | None = None,
        *,
        nominal: Mapping[str, Profile] | None = None,
        tf_prefixes: Mapping[str, str] | None = None,
        world_T_scene: Floats | None = None,
        cameras: Mapping[str, CameraSettings] | None = None,
        edit_scene: scenes.SceneEdit | None = None,
    ) -> None:
        announce_compiling()
        self.profiles = fitted_together({name: as_profile(each) for name, each in robots.items()})
        self.scene, self.seed, self.world_T_scene = scene, seed, world_T_scene
        usual_prefixes = {name: f"{name}_" if len(robots) > 1 else "" for name in robots}
        self.tf_prefixes = {**usual_prefixes, **(tf_prefixes or {})}
        self._mounted = mounted_cameras(self.profiles, self.tf_prefixes, cameras or {})
        self._edits, self._nominal = SceneEdits(), nominal
        self._source = Source(self.profiles, scene, world_T_scene, edit_scene)
        self.model = compiled_with(self._source.spec(), self._edits)
        self._usual_invweight = self.model.dof_invweight0.copy()
        self.data = mujoco.MjData(self.model)
        self._plant = physics_of(self.model, self.data)
        self._modes = np.zeros(len(robots), np.intp)
        self.step_s: float = self.model.opt.timestep
        self._add_robots()

    def __repr__(self) -> str:
        robots = {name: profile.name for name, profile in self.profiles.items()}
        return f"World({robots}, scene={self.scene!r}, seed={self.seed})"

    @property
    def time_s(self) -> float:
        """Simulated time since the last reset."""
        return int(self._steps[0]) * self.step_s

    @property
    def embodiment(self) -> Embodiment:
        """The joints, actuators and sensors of each arm and end effector, from the model."""
        return embodiment_of(self.profiles, self.model)

    @cached_property
    def cameras(self) -> dict[str, Camera]:
        """The `Camera` of each name. Those of a robot's profile have its `tf_prefix`."""
        return {name: Camera(self, mounted) for name, mounted in self._mounted.items()}

    def reset(self, q_rad: Mapping[str, ArrayLike] | None = None) -> None:
        """Start afresh, with the scene as its file has it and each robot at rest and in balance.

        Args:
            q_rad: The joint angles of any robots that should not start at home.

        Raises:
            ValueError: A name is unknown, or its angles are not finite or of the wrong number.
        """
        self._check_names(q_rad := q_rad or {})
        self._reset([Start(q_rad.get(name)) for name in self.robots])

    def step(
        self, commands: Mapping[str, ArrayLike], mode: Mode | Mapping[str, Mode] = Mode.TARGET
    ) -> dict[str, Readings]:
        """Take a step for each row of the commands.

        Args:
            commands: The same number of rows for each robot. Targets are shaped (step, 3, joint),
                for q, qd and qdd, and other commands (step, joint). A robot that is left out
                brakes and holds still.
            mode: What the commands mean, for all robots or for each by name.

        Returns:
            For every robot, a record of readings for each step.

        Raises:
            ValueError: A name is unknown, or the commands are not finite or wrongly shaped.
            DivergenceError: The simulation ran away.
        """
        self._check_names(commands)
        given = {}
        for name, rows in commands.items():
            if isinstance(mode, Mapping) and name not in mode:
                raise ValueError(f"robot {name} has commands but no mode")
            own_mode = mode[name] if isinstance(mode, Mapping) else mode
            given[name] = checked_commands(rows, own_mode, len(self.robots[name].joint_names))
        if len({len(rows) for _, rows in given.values()}) != 1:
            raise ValueError("give commands for one robot or more, with as many rows for each")
        return self._advance(given, supervised=False)

    def save(self) -> Snapshot:
        """Return the whole state, with heat, hysteresis and delay lines, but not `model`."""
        physics = np.empty(mujoco.mj_stateSize(self.model, _ALL_OF_MUJOCO))
        mujoco.mj_getState(self.model, self.data, physics, _ALL_OF_MUJOCO)
        return Snapshot(self._identity, (physics, *(a.copy() for a in state_arrays(self._arrays))))

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from where this world, or one with its profiles, scene and seed, was saved.

        Raises:
            ValueError: The snapshot is of another world.
        """
        if snapshot._identity != self._identity:
            raise ValueError("the snapshot is of a twin with another profile, scene or seed")
        physics, *saved = snapshot._arrays
        mujoco.mj_setState(self.model, self.data, physics, _ALL_OF_MUJOCO)
        for array, values in zip(state_arrays(self._arrays), saved, strict=True):
            array[:] = values

    def _add_robots(self) -> None:
        self._arrays = allocate(self.model, self.profiles, self._nominal or {}, self.seed)
        self._steps = self._arrays.clock["step"]
        self.robots = {name: Robot(self, name) for name in self.profiles}
        for robot in self.robots.values():
            stiffen_joint_limits(self.model, robot.dofs, robot.profile)
        self._row_bytes = sum(robot._reading_dtype.itemsize for robot in self.robots.values())
        self._identify()
        self.reset()

    def _renew(
        self, profiles: dict[str, Profile], seed: int | None, nominal: Mapping[str, Profile]
    ) -> None:
        """Start afresh with other robots that have the same model, which must be as it was."""
        self.profiles, self.seed, self._nominal = profiles, seed, nominal
        self.model.dof_invweight0[:] = self._usual_invweight
        vars(self).pop("cameras", None)
        self._add_robots()

    def _identify(self) -> None:
        shapes = (getattr(self.model, name).tobytes() for name in _SHAPE_ARRAYS)
        self._identity = (self.profiles, self._nominal, self.seed, *shapes)

    def _use(self, data: mujoco.MjData, edits: SceneEdits) -> None:
        """Go on with the data of an edited scene, in which the robots have the same addresses."""
        self.model, self.data, self._edits = data.model, data, edits
        self._plant = physics_of(self.model, data)
        for robot in self.robots.values():
            robot._use(data)
        vars(self).pop("cameras", None)
        self._identify()

    def _reset(self, starts: Sequence[Start]) -> None:
        reset_robots([*self.robots.values()], starts, self._plant, self._arrays)

    def _advance(
        self, given: Mapping[str, tuple[int, Floats]], *, supervised: bool
    ) -> dict[str, Readings]:
        """Step on commands that are known to be valid: C-ordered floats, (step, 1 or 3, joint).

        With `supervised`, the readings end at the first cycle that violates a safety limit.
        """
        commands = self._side_by_side(given)
        words = np.empty((len(commands), self._row_bytes // 8))
        steps, runaway = _run(self._plant, self._arrays, self._modes, commands, words, supervised)
        if runaway != STABLE:
            joint = self.model.joint(self.model.dof_jntid[runaway])
            raise DivergenceError(self.time_s, joint.name or self.model.body(joint.bodyid[0]).name)
        readings: dict[str, Any] = {}
        for name, robot in self.robots.items():
            offset = robot._reading_offset if steps else 0
            own = readings[name] = np.ndarray(
                steps, robot._reading_dtype, words, offset, (self._row_bytes,)
            )
            if robot._correction and self._modes[robot._index] <= Mode.VELOCITY:
                own["current_a"] += robot._correction.of(features_of(own))
        return readings

    def _side_by_side(self, given: Mapping[str, tuple[int, Floats]]) -> Floats:
        """Set each robot's mode, and return all their commands as one array."""
        mode, rows = next(iter(given.values()))
        if len(self.robots) == 1:
            self._modes[0] = mode
            return rows
        commands = np.zeros((len(rows), 3, len(self._arrays.joints)))
        self._modes[:] = Mode.VELOCITY
        for name, (mode, rows) in given.items():
            robot = self.robots[name]
            first = robot._parameters["first_joint"]
            self._modes[robot._index] = mode
            commands[:, : rows.shape[1], first : first + rows.shape[2]] = rows
        return commands

    def _check_names(self, by_name: Mapping[str, object]) -> None:
        for name in by_name:
            if name not in self.robots:
                raise ValueError(f"there is no robot {name}; {suggest(str(name), self.robots)}")


def checked_commands(commands: ArrayLike, mode: Mode, joint_count: int) -> tuple[int, Floats]:
    """Return the mode's number, and the commands shaped (step, 1 or 3, joint)."""
    rows, number = np.array(commands, float, order="C"), int(Mode(mode))
    shape = (3, joint_count) if number == Mode.TARGET else (joint_count,)
    if rows.shape[1:] != shape or not np.isfinite(rows).all():
        raise ValueError(f"each row must be finite and shaped {shape}; the array is {rows.shape}")
    return number, rows if rows.ndim == 3 else rows[:, None]
