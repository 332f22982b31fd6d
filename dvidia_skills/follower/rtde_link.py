"""The virtual control box or a physical UR arm, over ur_rtde and under the enforcer."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.enforcer.denials import Denial
from dvidia_hw.enforcer.enforcer import HARDWARE_SPEED, Enforcer
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_hw.robotiq.urcap_client import UrcapClient
from dvidia_hw.ur.layout import is_ur
from dvidia_hw.ur.rtde_client import RtdeReader
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.tasks.actions import ActionAdapter, grip_count
from dvidia_sim.tasks.arms import NOTHING, ArmSample
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.setpoints import TICK_S
from dvidia_skills.follower.link import StoppedError
from dvidia_skills.follower.obstacles import Obstacles

ARMING_S = 3.0
SAME_TCP_M = 0.01  # Calibrations differ by less. The guards and the scene rest on the kinematics.
GRACE_TICKS = 3  # A twist goes on for so long after its time, in case the next one is late.
_READING_HZ, _LOOKAHEAD_S, _GAIN, _BRAKING_RAD_S2 = 125, 0.03, 2000, 4.0


class RtdeLink:
    """A thread sends a setpoint on every tick. Only a robot that is permitted is commanded.

    Args:
        host: The controller's address.
        plan: An episode of its twin, which gives its kinematics and its scene.
        guards: For the enforcer.
        speed: By default 1 on the box, and less on any other robot.
        hardware, has_scene: Whether the user has allowed a physical robot, and given its cell.
        denied: The folder in which `close` records a stop.
    """

    def __init__(
        self,
        host: str,
        plan: Episode,
        guards: Guards,
        speed: float | None,
        *,
        hardware: bool,
        has_scene: bool,
        denied: Path,
    ) -> None:
        self._host, self._profile = host, (profile := plan.cell.profile)
        if len(plan.arms) > 1 or not is_ur(profile.arm) or profile.end_effector:
            raise InputError(
                host, "must be one UR arm, with a 2F-85 or no gripper", "give such a profile"
            )
        self._obstacles, self._lock = Obstacles(plan.world), threading.Lock()
        self._closing, self._is_streaming, self._count = threading.Event(), False, -1
        self._recent = self._sent = Trace("", {})
        self._denial: Denial | None = None
        with ExitStack() as stack:
            self._reader = stack.enter_context(closing(RtdeReader(host, _READING_HZ)))
            for given, remedy in (
                (hardware, "allow that with hardware=true"),
                (has_scene, "give your cell as its scene"),
                (any(guard.stop for guard in guards.by_name.values()), "give a guard that stops"),
            ):
                if not (given or self._reader.is_synthetic):
                    raise InputError(host, "is not our box, so it may be a real robot", remedy)
            self._gripper = None
            if profile.gripper.enabled:
                self._gripper = stack.enter_context(closing(UrcapClient(host)))
            self._enforcer = Enforcer(guards, profile, self, self._keep, ready_by_s=np.inf)
            stack.callback(self._write_denial, denied)
            self.adapter = ActionAdapter(plan.layout, [self._start_rad()])
            self.adapter.limit_speed(speed or (1 if self._reader.is_synthetic else HARDWARE_SPEED))
            try:
                self._control = import_module("rtde_control").RTDEControlInterface(host)
            except RuntimeError as error:
                cause = f"does not accept a script ({str(error).strip()[:120]})"
                raise InputError(host, cause, "power it on, in remote control") from None
            stack.callback(self._control.disconnect)
            stack.callback(self._control.stopScript)
            self._is_streaming, thread = True, threading.Thread(target=self._stream, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._closing.set)
            self._opened = stack.pop_all()

    def samples(self) -> Sequence[ArmSample]:
        self._check()
        fingers_rad = knuckle_rad([self._gripper.count]) if self._gripper else NOTHING
        return [self._sample(fingers_rad)]

    def take(self, action: Floats) -> None:
        with self._lock:
            self._check()
            self.adapter.take(action, [self._sample(NOTHING)])
        fingers = self.adapter.commands[0].fingers
        if self._gripper and (count := grip_count(float(fingers[0]))) != self._count:
            self._count = count
            self._gripper.move(count)

    def close(self) -> None:
        self._opened.close()

    # These three are the enforcer's.
    @property
    def moving_controllers(self) -> list[str]:
        return ["servoj"] if self._is_streaming else []

    def deactivate_them(self) -> None:
        self._is_streaming = False

    def stop_program(self) -> None:
        """Once the stream has ended, whatever still moves the arm is not ours to stop."""

    def _start_rad(self) -> Floats:
        """Wait for the enforcer to arm, and return the position of an arm that is at rest."""
        until_s = time.monotonic() + ARMING_S
        while self._enforcer.state == "starting" or len(self._recent.channels) < 2:
            if time.monotonic() > until_s:
                cause = f"cannot be guarded: {self._enforcer.reset(time.time())}"
                raise InputError(self._host, cause, "use only guards whose signals RTDE has")
            time.sleep(5 * TICK_S)
            self._listen()
        self._check()
        q_rad, qd_rad_s, *_ = self._sample(NOTHING)
        if abs(qd_rad_s).max() > MOVING_RAD_S:
            raise InputError(self._host, "is moving", "stop its program first")
        reported, believed = (
            self._recent[Signal.TCP_POSE].values[-1],
            self._profile.base_T_tcp(q_rad[None])[0],
        )
        if (off_m := float(poses.distance_m(reported, believed))) > SAME_TCP_M:
            cause = f"has its TCP {1000 * off_m:.0f} mm from where {self._profile.name} has it"
            raise InputError(self._host, cause, "give its profile, with the pendant's TCP")
        return q_rad

    def _keep(self, denial: Denial) -> None:
        if self._denial is None or self._denial.id == denial.id:
            self._denial = denial

    def _write_denial(self, folder: Path) -> None:
        if self._denial:
            self._denial.write(folder)

    def _stream(self) -> None:
        (command,), due_s = self.adapter.commands, time.monotonic()
        try:
            while not self._closing.wait(due_s - time.monotonic()):
                due_s = max(due_s + TICK_S, time.monotonic())  # A pause is not made up for.
                with self._lock:
                    self._listen()
                    grace = 0 if self.adapter.layout.control.action == "joint" else GRACE_TICKS
                    if self.adapter.ticks_left <= -grace:
                        command.move(np.zeros(6), self.adapter.layout.max_rad_s2)
                    self.adapter.advance()
                    if obstacle := self._obstacles.hit_at(command.setpoint_rad):
                        self._enforcer.trip(f"it would have hit {obstacle}", time.time())
                if not self._is_streaming:
                    break
                self._send(command.setpoint_rad)
            self._control.servoStop(_BRAKING_RAD_S2)
        except Exception as error:  # The arm holds its last setpoint, and the caller is told.
            self._enforcer.trip(f"{type(error).__name__}: {error}", time.time())

    def _send(self, q_rad: Floats) -> None:
        if not self._control.servoJ(q_rad.tolist(), 0.0, 0.0, TICK_S, _LOOKAHEAD_S, _GAIN):
            self._enforcer.trip("its program has ended", time.time())
        sent = Channel(self._recent[Signal.POSITION].time_s[-1:], q_rad[None])
        self._sent = Trace("", {Signal.HELD_SETPOINT: sent})

    def _listen(self) -> None:
        profile = self._profile
        chunk = with_both_wrenches(self._reader.take(), profile.arm, profile.tool0_T_tcp)
        self._recent = chunk if chunk.channels else self._recent
        self._enforcer.update(Trace.join([self._sent, chunk]), time.time())
        self._sent = Trace("", {})

    def _sample(self, fingers_rad: Floats) -> ArmSample:
        recent, signals = self._recent, (Signal.POSITION, Signal.VELOCITY, Signal.WRENCH)
        q_rad, qd_rad_s, wrench = (recent[signal].values[-1] for signal in signals)
        return ArmSample(q_rad, qd_rad_s, wrench, fingers_rad)

    def _check(self) -> None:
        if self._enforcer.state == "latched":
            raise StoppedError(self._enforcer.cause)
