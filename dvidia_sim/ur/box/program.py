"""The UR driver's external control program, as it behaves on its three sockets."""

import struct
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from dvidia_core.errors import DvidiaError
from dvidia_core.modes import ProgramState
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import CB3, ControlBox, Refusal
from dvidia_sim.ur.box import settings
from dvidia_sim.ur.box.forwarded_trajectories import Forwarding
from dvidia_sim.ur.box.scripts import SOCKETS, ExternalControl
from dvidia_sim.ur.box.session import Session

CONNECTING_S, RETRY_S = 2.0, 0.2  # for each socket
_START, _STOP = 1, -1  # a trajectory, or freedrive
_TOUCHED, _NOT_TOUCHED = 0, 1
Dial = Callable[[str, int, Session, Callable[[bool], None]], None]


class Control(IntEnum):
    STOPPED = -2
    UNINITIALISED = -1
    IDLE = 0
    SERVOJ = 1
    SPEEDJ = 2
    FORWARD = 3
    FREEDRIVE = 6
    TORQUE = 8


class Frames(Session):
    """A session whose messages are a fixed number of 32-bit integers."""

    MAX_MESSAGE_BYTES = 1 << 16

    def __init__(self, count: int, obey: Callable[[list[int]], None]) -> None:
        super().__init__()
        self._frame, self._obey = struct.Struct(f">{count}i"), obey
        self.is_held: Callable[[], bool] = lambda: False

    def take(self) -> bool:
        if len(self.received) < self._frame.size or self.is_held():
            return False
        values = [*self._frame.unpack_from(self.received)]
        del self.received[: self._frame.size]
        self._obey(values)
        return True

    def send(self, value: int) -> None:
        self.unsent += struct.pack(">i", value)


class Program:
    """Runs until `ending` holds the reason why it ended. `patience_s` extends its time-outs."""

    def __init__(
        self, box: ControlBox, script: ExternalControl, dial: Dial, patience_s: float
    ) -> None:
        self.script, self._box, self._dial, self._patience_s = script, box, dial, patience_s
        self.ending: str | None = None
        self.has_failed = False
        self._points = Frames(21, lambda point: self._forwarding.add(point))
        self._commands, reverse = Frames(28, self._command), Frames(8, self._move)
        self._forwarding: Forwarding = Forwarding(box, script, self._points.send)
        self._points.is_held = lambda: not self._forwarding.awaits_points
        self._sockets = (self._points, self._commands, reverse)
        self._connected, self._connecting_s, self._retry_s = 0, 0.0, np.inf
        self._mode: int = Control.UNINITIALISED
        self._timeout_s, self._silent_s, self._missed_s, self._extrapolated_s = 0.0, 0.0, 0.0, 0.0
        self._has_reported_contact = False
        if script.tool_v is not None:
            box.pins.set_tool_voltage(script.tool_v)
        box.play()
        box.arm.tune_servoj(script.gain_1_s2, script.lookahead_s)
        self._connect()

    def before_cycle(self) -> None:
        if self._missed_s > self._box.step_s - CYCLE_S / 2:
            # No robot extrapolates past its time-out, so the added patience is spent at rest.
            if not 0 < self._timeout_s <= self._extrapolated_s:
                self._box.extrapolate(self._box.step_s)
            self._missed_s, self._extrapolated_s = 0.0, self._extrapolated_s + self._box.step_s
        self._missed_s += CYCLE_S

    def after_cycles(self) -> None:
        """Check the time-outs. Cycles that make up for the box's own delay count as one."""
        box, is_playing = self._box, self._box.program == ProgramState.PLAYING
        elapsed_s = CYCLE_S if is_playing else 0.0
        self._silent_s = self._silent_s + CYCLE_S if is_playing else 0.0
        if box.program == ProgramState.STOPPED:
            self.end("it was stopped")
        elif not all(socket.is_open for socket in self._sockets):
            self.end("its connection to the driver was lost", failed=True)
        elif self._connected < len(SOCKETS):
            self._keep_connecting()
        elif 0 < self._timeout_s < self._silent_s - self._patience_s:
            waited_ms = 1e3 * (self._timeout_s + self._patience_s)
            self.end(f"no command came on reverse_socket for {waited_ms:.0f} ms", failed=True)
        else:
            self._points.take()  # Take a point that was held back.
            self._forwarding.after_cycle(elapsed_s, self._patience_s)
            if box.tool_contact and box.tool_contact.finished and not self._has_reported_contact:
                self._commands.send(_TOUCHED)
                self._has_reported_contact = True

    def end(self, why: str, *, failed: bool = False) -> None:
        if self.ending is None:
            self.ending, self.has_failed = why, failed
            self._box.stop()
            for socket in self._sockets:
                socket.close()

    def _connect(self) -> None:
        self._retry_s = np.inf
        address, session = self.script.addresses[self._connected], self._sockets[self._connected]
        self._dial(*address, session, self._on_connect)

    def _on_connect(self, made: bool) -> None:
        if not made:
            self._retry_s = self._connecting_s + RETRY_S
            return
        self._connected, self._connecting_s = self._connected + 1, 0.0
        if self._connected < len(SOCKETS):
            self._connect()

    def _keep_connecting(self) -> None:
        self._connecting_s += CYCLE_S
        if self._connecting_s > CONNECTING_S + self._patience_s:
            host, port = self.script.addresses[self._connected]
            self.end(f"nothing answers its {SOCKETS[self._connected]}, {host}:{port}", failed=True)
        elif self._connecting_s >= self._retry_s:
            self._connect()

    def _move(self, frame: list[int]) -> None:
        box, (timeout_ms, *integers, mode) = self._box, frame
        self._timeout_s = timeout_ms / 1e3
        self._silent_s = self._missed_s = self._extrapolated_s = 0.0
        if mode != self._mode:
            self._forwarding.leave()
            box.idle()
            self._mode = mode
        try:
            self._drive(mode, integers)
        except Refusal as refusal:
            self.end(str(refusal), failed=True)

    def _drive(self, mode: int, integers: list[int]) -> None:
        box, values, action = self._box, np.divide(integers, self.script.per_unit), integers[0]
        if mode == Control.SERVOJ:
            box.servoj(values, box.step_s)
        elif mode == Control.SPEEDJ:
            box.speedj(values)
        elif mode == Control.TORQUE:
            if box.version == CB3:
                raise Refusal("a CB3 arm has no torque control")
            box.direct_torque(values)
        elif mode == Control.FORWARD:
            if action == _START:
                self._forwarding.begin(integers[1])
            elif action == _STOP:
                self._forwarding.cancel()
            elif action:
                raise Refusal("the twin takes no streamed trajectories")
        elif mode == Control.FREEDRIVE:
            if action == _START and box.is_moving_program:
                box.freedrive()
            elif action == _STOP:
                box.idle()
        elif mode == Control.STOPPED:
            self.end("the driver handed back control")
        elif mode not in (Control.IDLE, Control.UNINITIALISED):
            raise Refusal(f"the twin has no control mode {mode}, nor any in Cartesian space")

    def _command(self, frame: list[int]) -> None:
        box, (code, *values) = self._box, frame
        if code == settings.START_TOOL_CONTACT:
            self._has_reported_contact = False
        elif code == settings.END_TOOL_CONTACT and not self._has_reported_contact:
            self._commands.send(_NOT_TOUCHED)
        try:
            settings.obey_command(box, self.script, code, values)
        except DvidiaError as error:  # The driver would never hear of it, so it must not go on.
            self.end(str(error), failed=True)
