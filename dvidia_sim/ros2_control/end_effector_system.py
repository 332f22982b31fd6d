"""A gripper or hand from an MJCF file, and its touch sensors, behind ros2_control."""

from collections.abc import Set
from typing import Any, NamedTuple

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.model.end_effector import named_under
from dvidia_sim.robot import Robot
from dvidia_sim.ros2_control.system import Interfaces, System, joint_interfaces


class _Command(NamedTuple):
    """An actuator's command interface. MuJoCo's control is `offset + scale * command`."""

    kind: str
    scale: float
    offset: float = 0.0


class EndEffectorSystem(System):
    """Each actuator takes the one command that its MJCF makes it follow, in SI units.

    An actuator of a single joint goes by that joint's name. Any other, such as a tendon's, appears
    as a further joint under its own name.
    """

    part = "end effector"

    def __init__(self, robot: Robot) -> None:
        super().__init__()
        prefix = robot.tf_prefix
        self._hand, self._robot, model = robot.end_effector, robot, robot.model
        joints = named_under(model, mujoco.mjtObj.mjOBJ_JOINT, model.njnt, robot.prefix)
        actuators = named_under(model, mujoco.mjtObj.mjOBJ_ACTUATOR, model.nu, robot.prefix)
        owners = _owner_names(model, actuators, joints)
        further = {name: index for index, name in owners.items() if name not in joints}
        self._dofs = model.jnt_dofadr[list(joints.values())]
        self._further = np.array(list(further.values()), np.intp)
        self._gears = model.actuator_gear[self._further, 0]

        commands = [_command_of(model.actuator(index)) for index in owners]
        self._kinds = np.array([command.kind for command in commands])
        self._scales = np.array([command.scale for command in commands])
        self._offsets = np.array([command.offset for command in commands])
        self._actuators = np.array(list(owners), np.intp)
        names = [*joints, *further]
        self.joint_names = [prefix + name for name in names]
        self.states = Interfaces(joint_interfaces(self.joint_names))
        named_kinds = zip(owners.values(), self._kinds, strict=True)
        self.commands = Interfaces({"all": [f"{prefix}{n}/{kind}" for n, kind in named_kinds]})
        self.required = set()
        self._is_claimed = np.zeros(len(owners), bool)

    @property
    def identifying(self) -> Set[str]:
        return self.offered

    def deactivate(self) -> None:
        self.perform(set(), set(self.commands.names))

    def perform(self, start: Set[str], stop: Set[str]) -> None:
        starts = np.array([name in start for name in self.commands.names], bool)
        stops = np.array([name in stop for name in self.commands.names], bool)
        if not (starts | stops).any():
            return
        # A position servo keeps its target, and so its grip. Other actuators come to rest.
        present = (self._robot.data.ctrl[self._actuators] - self._offsets) / self._scales
        resting = np.where(self._kinds == "position", present, 0.0)
        self.write_back("all", np.where(starts | stops, resting, self.commands["all"]))
        self._apply(stops)
        self._is_claimed = (self._is_claimed & ~stops) | starts

    def obey(self, elapsed_s: float) -> None:
        self._apply(self._is_claimed)

    def report(self) -> None:
        hand, data, further, gears = self._hand, self._robot.data, self._further, self._gears
        positions = hand.position_rad, data.actuator_length[further] / gears
        velocities = hand.velocity_rad_s, data.actuator_velocity[further] / gears
        efforts = data.qfrc_actuator[self._dofs], data.actuator_force[further] * gears
        self.states.values[:] = np.concatenate([*positions, *velocities, *efforts])

    def _apply(self, which: Flags) -> None:
        controls = self._offsets + self._scales * self.commands["all"]
        is_usable = which & np.isfinite(controls)
        self._hand.command(np.where(is_usable, controls, self._robot.data.ctrl[self._actuators]))


class TouchSystem(System):
    """A sensor for each fingertip, whose state `force` is in N."""

    part = "touch sensor"

    def __init__(self, box: ControlBox) -> None:
        super().__init__()
        self._box = box
        names = touch_sensor_names(box.twin)
        self.states = Interfaces({"force": [f"{name}/force" for name in names]})
        self.commands, self.required = Interfaces({}), set()

    @property
    def identifying(self) -> Set[str]:
        return self.offered

    def obey(self, elapsed_s: float) -> None:
        """A sensor takes no commands."""

    def report(self) -> None:
        self.states["force"] = self._box.arm.reading["touch_n"]


def commands_for(robot: Robot, controls: Floats) -> Floats:
    """Return what its command interfaces must be given for these controls of its actuators."""
    model = robot.model
    actuators = named_under(model, mujoco.mjtObj.mjOBJ_ACTUATOR, model.nu, robot.prefix).values()
    _, scales, offsets = zip(*map(_command_of, map(model.actuator, actuators)), strict=True)
    return np.asarray((controls - offsets) / scales)


def touch_sensor_names(robot: Robot) -> list[str]:
    return [f"{robot.tf_prefix}{body}_touch" for body in robot.end_effector.touch_names]


def _owner_names(
    model: mujoco.MjModel, actuators: dict[str, int], joints: dict[str, int]
) -> dict[int, str]:
    """Return the name that each actuator's interfaces go by."""
    unclaimed = {index: name for name, index in joints.items()}
    owners = {}
    for name, index in actuators.items():
        target = int(model.actuator_trnid[index, 0])
        if model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_JOINT and target in unclaimed:
            owners[index] = unclaimed.pop(target)
        else:
            owners[index] = f"{name}_actuator" if name in joints else name
    return owners


def _command_of(actuator: Any) -> _Command:
    """Read an actuator's law, force = gain * control + b0 + b1 * length + b2 * velocity."""
    gain, gear = float(actuator.gainprm[0]), float(actuator.gear[0])
    is_linear = actuator.gaintype[0] == mujoco.mjtGain.mjGAIN_FIXED and gain * gear != 0
    if not is_linear or actuator.dyntype[0] == mujoco.mjtDyn.mjDYN_INTEGRATOR:
        return _Command("control", 1.0)
    is_affine = actuator.biastype[0] == mujoco.mjtBias.mjBIAS_AFFINE
    b0, b1, b2 = actuator.biasprm[:3] if is_affine else (0.0, 0.0, 0.0)
    if b1 < 0:
        return _Command("position", -b1 * gear / gain, -b0 / gain)
    if b2 < 0:
        return _Command("velocity", -b2 * gear / gain, -b0 / gain)
    return _Command("effort", 1 / (gear * gain), -b0 / gain)
