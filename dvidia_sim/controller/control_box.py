"""Power, brakes, the program and its motion."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError
from dvidia_core.modes import ProgramState, RobotMode, SafetyMode
from dvidia_hw.ur.layout import COULOMB_SHARES, VISCOUS_SHARES, is_ur
from dvidia_sim.controller import motions
from dvidia_sim.controller.arm_state import CYCLE_S, ArmState
from dvidia_sim.controller.force_mode import ForceMode, ForceRequest
from dvidia_sim.controller.motions import (
    DampedMotion,
    Motion,
    ServoMotion,
    StopMotion,
    TorqueMotion,
    VelocityMotion,
)
from dvidia_sim.controller.pins import Pins
from dvidia_sim.controller.registers import Registers
from dvidia_sim.controller.safety import SafetyMonitor
from dvidia_sim.controller.tool_contact import ToolContact
from dvidia_sim.controller.trajectory import Result, Trajectory
from dvidia_sim.kernel.readings import Readings
from dvidia_sim.kernel.records import Mode
from dvidia_sim.robot import Robot

E_SERIES, CB3 = (5, 26, 0, 0), (3, 15, 8, 0)  # the software that it claims to be
SWITCHING_S = 0.4  # for each stage of powering up
SCALING_PER_CYCLE = 0.01
# After a touch, a controller has this long to bring its setpoint back to the arm.
CANCELLING_S, AT_THE_ARM_RAD = 0.5, 1e-3
_TOOL_RUNNING, _TOOL_OFF = 253, 245
_INERTIA_ORDER = [0, 4, 8, 1, 2, 5]  # ixx, iyy, izz, ixy, ixz and iyz, in a flat matrix
_JUMPS = f"jumps faster than {motions.JUMP_RAD_S:g} rad/s, or is not finite"
AnyMotion = TypeVar("AnyMotion", bound=Motion)


class Refusal(DvidiaError):
    """The robot cannot do that now, or the twin cannot at all."""


class ControlBox:
    """The controller of one robot. It starts powered, with its program playing.

    Motion commands count only while the program moves the arm. That program is the driver's,
    unless `runs_script`: a script begins its own motions, from the `on_cycle` hook.

    A `served` controller is one that clients reach over a socket: it resets its world first, and
    aligns its readings with their cycles. Any other takes the world as it finds it.
    """

    motion: Motion

    def __init__(self, robot: Robot, warn: Callable[[str], None], *, served: bool = True) -> None:
        self.twin, self.warn, self._served = robot, warn, served
        self.version = E_SERIES if robot.profile.arm.has_wrench_sensor else CB3
        self.step_s = robot.profile.arm.control_period_s  # between commands
        self.on_cycle: Callable[[], None] | None = None  # It is called before each cycle.
        self.registers, self.closed_popups = Registers(), 0
        if served:
            robot.world.reset()
        self._restart()
        self.first_readings = _first_cycle([self])[robot.name]
        if served:  # No client's cycle is to wait for the compiler.
            ServoMotion(self.arm).aim(self.arm, self.arm.q_rad, CYCLE_S)
            self.arm.tcp_at(self.arm.q_rad)

    def reset(self) -> None:
        reset_together([self])

    def _restart(self) -> None:
        self.arm, self.pins = ArmState(self.twin), Pins()
        if self._served:
            self.arm.align_readings_with_cycles()
        load = self.arm.load
        # Mass, centre of mass and inertia. The driver checks that they read back as it set them.
        self.payload = np.r_[load["mass_kg"], load["com_m"], load["inertia_kgm2"][_INERTIA_ORDER]]
        self.user_role, self.operational_mode = "PROGRAMMER", "NONE"
        self.robot_mode = self._wanted_mode = RobotMode.RUNNING
        self.safety_mode, self.program = SafetyMode.NORMAL, ProgramState.PLAYING
        self.slider = self.scaling = 1.0
        self.runs_script, self.script_line = False, 0
        self.friction_shares = _default_friction_shares(self.twin.profile.arm)
        self.tool_contact: ToolContact | None = None
        self.stop_cause: str | None = None  # of the last protective stop
        self.force_mode: ForceMode | None = None
        self._safety, self._switching_s, self._ignoring = SafetyMonitor(self.twin), 0.0, False
        self._cancelling_until_s = 0.0

    @property
    def speed_scaling(self) -> float:
        """The slider, and whatever else slows the program."""
        return self.scaling * self.motion.pace

    @property
    def is_moving_program(self) -> bool:
        blocked = self.runs_script or (self.tool_contact is not None and self.tool_contact.touched)
        return self.program in (ProgramState.PLAYING, ProgramState.PAUSING) and not blocked

    @property
    def runs_drivers_program(self) -> bool:
        return self.program != ProgramState.STOPPED and not self.runs_script

    @property
    def path(self) -> Floats:
        """The joint position and velocity from which the next motion starts."""
        return self.force_mode.path if self.force_mode else self.arm.next_target

    @property
    def is_powered(self) -> bool:
        return self.robot_mode > RobotMode.POWER_OFF

    @property
    def is_powering_up(self) -> bool:
        return self.robot_mode < self._wanted_mode

    @property
    def tool_mode(self) -> int:
        return _TOOL_RUNNING if self.is_powered else _TOOL_OFF

    @property
    def robot_bits(self) -> tuple[bool, ...]:
        """RTDE's `robot_status_bits`, lowest first."""
        return self.is_powered, self.program == ProgramState.PLAYING, False, False

    @property
    def safety_bits(self) -> tuple[bool, ...]:
        """RTDE's `safety_status_bits`, lowest first."""
        stopped = self.safety_mode == SafetyMode.PROTECTIVE_STOP
        return not stopped, False, stopped, *[False] * 7, stopped

    def cycle(self) -> None:
        """Take one cycle. Any other robot of the world holds still."""
        cycle_together((self,))

    def _is_steady(self) -> bool:
        return (
            isinstance(self.motion, ServoMotion)
            and self.program == ProgramState.PLAYING
            and self.scaling == self.slider
            and not (self.force_mode or self.tool_contact)
        )

    def _begin_cycle(self) -> tuple[Mode, Floats]:
        """Return the command for the coming cycle."""
        if self.on_cycle:
            self.on_cycle()
        arm, motion, is_running = self.arm, self.motion, self.robot_mode == RobotMode.RUNNING
        self._ramp_speed_scaling()
        self._safety.enable(is_running and self.safety_mode == SafetyMode.NORMAL)
        if not is_running:
            arm.command(0.0, Mode.BRAKED)
        elif self.force_mode is None:
            motion.command(arm, self.scaling)
        else:
            self.force_mode.command(arm, self.scaling, motion)
        return arm.pending

    def _end_cycle(self, readings: Readings) -> None:
        arm, motion = self.arm, self.motion
        arm.observe(readings)
        if self.robot_mode != RobotMode.RUNNING:
            self._power_up()
            return
        if isinstance(motion, Trajectory) and motion.result:
            self.idle()
        if self.tool_contact and not self.tool_contact.touched:
            self.tool_contact.watch(arm)
            if self.tool_contact.touched:
                if isinstance(motion, Trajectory):
                    motion.result = motion.result or Result.TOUCHED
                self.begin(self.tool_contact)
        if cause := self._safety.take_violation():
            self.stop_protectively(cause)

    # What the pendant and the dashboard do.

    def power_on(self) -> None:
        self._wanted_mode = max(self._wanted_mode, RobotMode.IDLE)

    def release_brakes(self) -> None:
        self._wanted_mode = RobotMode.RUNNING

    def power_off(self) -> None:
        self.stop()
        self.robot_mode = self._wanted_mode = RobotMode.POWER_OFF

    def play(self) -> None:
        if self.robot_mode != RobotMode.RUNNING:
            raise Refusal(f"the robot is {self.robot_mode.name}; release its brakes first")
        if self.safety_mode != SafetyMode.NORMAL:
            raise Refusal("the robot is in a protective stop; unlock it first")
        if self.program == ProgramState.STOPPED:
            self.scaling = self.slider
        self.program = ProgramState.PLAYING

    def pause(self) -> None:
        if self.program == ProgramState.STOPPED:
            raise Refusal("no program is running")
        self.program = max(self.program, ProgramState.PAUSING)

    def stop(self) -> None:
        if self.program != ProgramState.STOPPED:
            self.program, self.scaling = ProgramState.STOPPED, 0.0
            self.force_mode = self.tool_contact = None
            self.runs_script, self.script_line = False, 0
            if isinstance(self.motion, Trajectory):
                self.motion.fail("the program stopped")
            self.begin(StopMotion(self.arm))

    def stop_protectively(self, cause: str) -> None:
        self.warn(f"Protective stop: {cause}.")
        self.stop()
        self.safety_mode, self.stop_cause = SafetyMode.PROTECTIVE_STOP, cause
        self.begin(DampedMotion(self.arm))

    def unlock(self) -> None:
        self.safety_mode = SafetyMode.NORMAL

    def close_popup(self) -> None:
        self.closed_popups += 1

    def set_slider(self, share: float) -> None:
        if not 0 <= share <= 1:
            raise ValueError("the slider goes from 0 to 1")
        self.slider = float(share)

    # What the driver's program does.

    def resend_program(self) -> None:
        if self.runs_script:
            self.stop()
        self.play()

    def set_friction(self, coulomb_shares: Floats, viscous_shares: Floats) -> None:
        if not all(0 <= share <= 1 for share in (*coulomb_shares, *viscous_shares)):
            raise ValueError("its scales go from 0 to 1")
        self.friction_shares = coulomb_shares, viscous_shares

    def set_payload(self, mass_kg: float, com_tool0_m: Floats, inertia_kgm2: Floats) -> None:
        """Set the payload model. An inertia of zeros stands for that of a ball."""
        self.twin.set_payload(mass_kg, com_tool0_m, inertia_kgm2 if inertia_kgm2.any() else None)
        self.payload = np.r_[mass_kg, com_tool0_m, inertia_kgm2]

    def zero_wrench(self) -> None:
        if self.arm.external_sensor:
            self.arm.external_sensor.zero(self.arm)
        elif self.twin.profile.arm.has_wrench_sensor:
            self.twin.zero_wrench()
        else:
            raise Refusal("a CB3 arm has no sensor to zero")

    def idle(self) -> None:
        is_idle = isinstance(self.motion, StopMotion | DampedMotion | ToolContact)
        if not (is_idle or self.runs_script):
            self.begin(StopMotion(self.arm))

    def servoj(self, setpoint_rad: Floats, elapsed_s: float) -> None:
        if not self.is_moving_program:
            return
        if self._cancelling_until_s and self.twin.time_s < self._cancelling_until_s:
            if abs(setpoint_rad - self.arm.q_rad).max() > AT_THE_ARM_RAD:
                return
            self._cancelling_until_s = 0.0
        if not isinstance(motion := self.motion, ServoMotion):
            self.begin(motion := ServoMotion(self.arm))
        taken = motion.aim(self.arm, setpoint_rad, elapsed_s)
        self._warn_once_unless(taken, _JUMPS)

    def speedj(self, velocity_rad_s: Floats) -> None:
        if self.is_moving_program and self._warn_once_unless(
            np.isfinite(velocity_rad_s).all(), "is not finite"
        ):
            self.begin(VelocityMotion(velocity_rad_s))

    def direct_torque(self, torque_nm: Floats) -> None:
        if self.is_moving_program and self._warn_once_unless(
            np.isfinite(torque_nm).all(), "is not finite"
        ):
            motion = self.motion
            if not isinstance(motion, TorqueMotion) or motion.shares is not self.friction_shares:
                self.begin(motion := TorqueMotion(self.arm, self.friction_shares))
            motion.torque_nm[:] = torque_nm

    def freedrive(self) -> None:
        self._begin_in_program(TorqueMotion, self.arm, motions.FREEDRIVE_SHARES)

    def begin_trajectory(self, points: int) -> Trajectory:
        return self._begin_in_program(
            Trajectory, self.path, points, self.twin.profile.arm.max_velocity_rad_s
        )

    def start_force_mode(self, request: ForceRequest) -> None:
        self._require_program()
        self.force_mode = ForceMode(self.arm, request)

    def end_force_mode(self) -> None:
        if self.force_mode:
            self.force_mode = None
            self.begin(StopMotion(self.arm))  # The arm is off any trajectory's path by now.

    def start_tool_contact(self) -> None:
        self._require_program()
        self.tool_contact = ToolContact(self.arm)

    def end_tool_contact(self) -> None:
        if self.tool_contact is self.motion:
            self._cancelling_until_s = self.twin.time_s + CANCELLING_S
            self.begin(StopMotion(self.arm))
        self.tool_contact = None

    def _require_program(self) -> None:
        if not self.is_moving_program:
            raise Refusal("the robot's program is not playing")

    def _begin_in_program(self, kind: Callable[..., AnyMotion], *arguments: object) -> AnyMotion:
        self._require_program()
        self.begin(motion := kind(*arguments))
        return motion

    def begin(self, motion: Motion) -> None:
        if isinstance(self.motion, Trajectory) and not self.motion.result:
            self.motion.fail("another command took over")
        self.motion = motion

    def _warn_once_unless(self, taken: bool | np.bool_, flaw: str) -> bool:
        if not taken and not self._ignoring:
            self.warn(f"A command {flaw}. Like the robot, the twin ignores it.")
        self._ignoring = not taken
        return bool(taken)

    def _ramp_speed_scaling(self) -> None:
        wanted = self.slider if self.program == ProgramState.PLAYING else 0.0
        if missing := wanted - self.scaling:
            self.scaling += min(max(missing, -SCALING_PER_CYCLE), SCALING_PER_CYCLE)
        if self.scaling == 0 and self.program == ProgramState.PAUSING:
            self.program = ProgramState.PAUSED
            if isinstance(self.motion, TorqueMotion):
                self.begin(StopMotion(self.arm))

    def _power_up(self) -> None:
        self._switching_s = self._switching_s + CYCLE_S if self.is_powering_up else 0.0
        if self._switching_s >= SWITCHING_S:
            self.robot_mode = min(mode for mode in RobotMode if mode > self.robot_mode)
            self._switching_s, self.motion = 0.0, StopMotion(self.arm)


def cycle_together(boxes: Sequence[ControlBox]) -> None:
    """Take one cycle of several robots of one world. A robot with no controller holds still."""
    given = {box.twin.name: box._begin_cycle() for box in boxes}
    readings = boxes[0].twin.world._advance(given, supervised=True)
    for box in boxes:
        box._end_cycle(readings[box.twin.name])


def run_together(boxes: Sequence[ControlBox], cycles: int) -> list[list[Readings]]:
    """Take several cycles with no new command, and return each robot's readings, in blocks.

    The result is that of as many calls of `cycle_together`. While the commands stay the same, one
    call of the kernel takes them all, or as many as come before a protective stop.
    """
    world, steps_per_cycle = boxes[0].twin.world, len(boxes[0].arm.step_offsets_s)
    blocks: list[list[Readings]] = [[] for _ in boxes]
    while cycles:
        given = {box.twin.name: box._begin_cycle() for box in boxes}
        if all(map(ControlBox._is_steady, boxes)):
            given = {name: (mode, rows.repeat(cycles, 0)) for name, (mode, rows) in given.items()}
        readings = world._advance(given, supervised=True)
        for index, box in enumerate(boxes):
            blocks[index].append(block := readings[box.twin.name])
            box._end_cycle(block)
        cycles -= len(block) // steps_per_cycle
    return blocks


def reset_together(boxes: Sequence[ControlBox]) -> None:
    """Reset a world, and the controllers of its robots."""
    boxes[0].twin.world.reset()
    for box in boxes:
        box._restart()
    _first_cycle(boxes)


def _first_cycle(boxes: Sequence[ControlBox]) -> dict[str, Readings]:
    """Hold still for a cycle, to have a reading to start from."""
    given = {box.twin.name: box.arm.pending for box in boxes}
    readings = boxes[0].twin.world._advance(given, supervised=True)
    for box in boxes:
        box.arm.observe(readings[box.twin.name])
        box._safety.take_violation()
        box.motion = StopMotion(box.arm)
    return readings


def _default_friction_shares(arm: Arm) -> tuple[Floats, Floats]:
    """Return the shares of dry and viscous friction that torque control makes up for."""
    if is_ur(arm):
        return np.array(COULOMB_SHARES), np.array(VISCOUS_SHARES)
    return np.zeros(arm.joint_count), np.zeros(arm.joint_count)
