"""A gripper or a hand that MuJoCo drives through its own actuators."""

from collections.abc import Mapping

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats, Indices
from dvidia_core.errors import suggest
from dvidia_sim.model.end_effector import PREFIX, named_under


class Hand:
    """The end effector of a profile's `end_effector` key, under the names in its MJCF.

    Its joints are read without noise. Its touch goes through the sensor model, and comes as
    `touch_n` in the robot's readings.

    Attributes:
        actuator_names: The order of commands, `control_range` and `force`.
        joint_names: The order of `position_rad` and `velocity_rad_s`.
        touch_names: The bodies in the order of `touch_n`.
    """

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, prefix: str, touch_bodies: Indices
    ) -> None:
        actuators = named_under(model, mujoco.mjtObj.mjOBJ_ACTUATOR, model.nu, prefix)
        joints = named_under(model, mujoco.mjtObj.mjOBJ_JOINT, model.njnt, prefix)
        self.actuator_names, self.joint_names = tuple(actuators), tuple(joints)
        self.touch_names: tuple[str, ...] = tuple(
            model.body(body).name.removeprefix(prefix + PREFIX) for body in touch_bodies
        )
        self._model, self._data = model, data
        self._actuators = np.array([*actuators.values()], np.intp)
        self._joints = np.array([*joints.values()], np.intp)

    def __repr__(self) -> str:
        return f"Hand({len(self.joint_names)} joints, {len(self.actuator_names)} actuators)"

    @property
    def control_range(self) -> Floats:
        """The lowest and the highest command of each actuator, a row each."""
        is_limited = self._model.actuator_ctrllimited[self._actuators, None]
        ranges = self._model.actuator_ctrlrange[self._actuators]
        return np.where(is_limited, ranges, (-np.inf, np.inf))

    @property
    def position_rad(self) -> Floats:
        """Each joint's position. For a slide joint it is in metres."""
        return np.asarray(self._data.qpos[self._model.jnt_qposadr[self._joints]])

    @property
    def velocity_rad_s(self) -> Floats:
        return np.asarray(self._data.qvel[self._model.jnt_dofadr[self._joints]])

    @property
    def force(self) -> Floats:
        """Each actuator's force or torque in the last step."""
        return np.asarray(self._data.actuator_force[self._actuators])

    def command(self, values: ArrayLike | Mapping[str, float]) -> None:
        """Set the actuators' controls, which hold until the next command or a reset.

        Args:
            values: One for each of `actuator_names`, or some of them by name. They are in the
                actuators' own units, and MuJoCo limits them to `control_range`.

        Raises:
            ValueError: A name is unknown, or the values are not finite or of the wrong number.
        """
        names = self.actuator_names
        controls = self._data.ctrl[self._actuators]
        if isinstance(values, Mapping):
            for name, value in values.items():
                if name not in names:
                    raise ValueError(f"there is no actuator {name}; {suggest(name, names)}")
                controls[names.index(name)] = value
        else:
            controls = np.asarray(values, float)
        if controls.shape != (len(names),) or not np.isfinite(controls).all():
            raise ValueError(f"a command is {len(names)} finite numbers, one for each actuator")
        self._data.ctrl[self._actuators] = controls
