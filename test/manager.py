"""Calls the hardware as a controller manager's loop would, with the test for a controller."""

import select
import socket

import numpy as np

from dvidia_sim import Twin, load_profile
from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.ros2_control import protocol
from dvidia_sim.ros2_control.protocol import Kind
from dvidia_sim.ros2_control.robotiq_system import RobotiqSystem
from dvidia_sim.ur.system import MODES, UrSystem

HOME = np.array(load_profile().arm.home_rad)


class Manager:
    def __init__(self, profile="ur5e_2f85", scene=None, seed=None, activating=False, **changes):
        self.warnings = []
        self.twin = Twin(load_profile(profile, **changes), scene, seed)
        self.box = ControlBox(self.twin, self.warnings.append)
        self.arm = UrSystem(self.box, "")
        self.states, self.commands, self.systems = self.arm.states, self.arm.commands, [self.arm]
        if self.twin.profile.gripper.enabled:
            self.systems.append(
                RobotiqSystem(self.twin.gripper, "", lambda _: None, self.warnings.append)
            )
        for system in self.systems:
            system.activate()
        self.run(0.002)
        if self.twin.profile.gripper.enabled and not activating:
            self.box.reset()  # This skips the gripper's activation, which takes over a second.
            self.systems[1].restart()
            self.run(0.002)

    def run(self, duration_s, each=lambda _: None):
        """Returns what `each` gave before every cycle."""
        seen = []
        for cycle in range(round(duration_s / 0.002)):
            seen.append(each(0.002 * cycle))
            for system in self.systems:
                system.obey(0.002)
            self.box.cycle()
            for system in self.systems:
                system.report()
        return np.array(seen)

    def switch(self, start=(), stop=()):
        names, slices = self.commands.names, self.commands.slices
        claims = [
            {n for mode in modes for n in names[slices[MODES[mode]]]} for modes in (start, stop)
        ]
        self.arm.prepare(*claims)
        self.arm.perform(*claims)

    def ask(self, key, values, answer=None):
        self.commands[f"{answer or key}_answer"], self.commands[key] = 2, values
        self.run(0.006)
        assert np.isnan(self.commands[key]).all()
        return {0: False, 1: True}[self.commands[f"{answer or key}_answer"][0]]

    def hand_over(self, points):
        """Points of time, position, and perhaps velocity and acceleration."""
        self.commands["points"], self.commands["transfer"] = len(points), 6
        for time_s, *values in points:
            self.run(0.002)
            assert self.commands["transfer"] == 1
            for key, value in zip(
                ("", "_velocity", "_acceleration"), [*values, np.nan, np.nan], strict=False
            ):
                self.commands[f"point{key}"] = value
            self.commands["point_time"], self.commands["transfer"] = time_s, 2
        self.run(0.002)
        self.commands["transfer"] = 3

    def until_done(self):
        """How long it took, and whether the hardware says that it failed."""
        start_s = self.twin.time_s
        while self.commands["transfer"] != 5:
            self.run(0.002)
            assert self.twin.time_s < start_s + 30
        self.commands["transfer"] = 0
        return self.twin.time_s - start_s, bool(self.commands["abort"][0])


class SocketPlugin:
    """An active plugin on a cell's socket. It turns the cell itself, so no thread is needed."""

    def __init__(self, cell, path, states, commands, rate_hz=500, robot=None):
        self._cell, self._is_pending = cell, False
        self.period_ns, self.due_ns = round(1e9 / rate_hz), 0
        self.states, self.commands = dict.fromkeys(states), dict.fromkeys(commands, np.nan)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.connect(str(path))
        lines = [str(rate_hz), *(f"state {n}" for n in states), *(f"command {n}" for n in commands)]
        if robot:
            lines.append(f"robot {robot}")
        self._exchange(Kind.HELLO, "\n".join(lines).encode())
        self._exchange(Kind.ACTIVATE)

    def read(self):
        if self._is_pending:
            self._is_pending = False
            self._exchange(Kind.READ)

    def write(self, time_ns):
        self.due_ns = time_ns + self.period_ns
        self._exchange(Kind.CYCLE, np.array([*self.commands.values()], float).tobytes(), time_ns)

    def switch(self, start=(), stop=()):
        flags = bytes(
            protocol.START * (n in start) + protocol.STOP * (n in stop) for n in self.commands
        )
        self._exchange(Kind.PREPARE, flags)
        self._exchange(Kind.PERFORM, flags)

    def close(self):
        self._socket.close()

    def _exchange(self, kind, body=b"", time_ns=0):
        self._socket.send(protocol.REQUEST.pack(kind, protocol.VERSION, time_ns) + body)
        while not select.select([self._socket], [], [], 0)[0]:
            self._cell.turn()
        reply = self._socket.recv(protocol.MAX_PACKET_BYTES)
        (status, _), body = protocol.REPLY.unpack_from(reply), reply[protocol.REPLY.size :]
        if status == protocol.REFUSED:
            raise Refusal(body.decode())
        self._is_pending |= status == protocol.PENDING
        size, names = 8 * len(self.states), list(self.commands)
        self.states = dict(zip(self.states, np.frombuffer(body[:size]), strict=True))
        for index, value in protocol.WRITE_BACK.iter_unpack(body[size:]):
            self.commands[names[index]] = value


def run_managers(cell, managers, duration_s):
    """Run lists of plugins in lockstep. Each list is one manager's, and has its first's rate."""
    end_ns = cell.clock.now_ns + round(1e9 * duration_s) - 1000  # Nudges add nanoseconds.
    while (now_ns := cell.clock.now_ns) < end_ns:
        if not (due := [plugins for plugins in managers if plugins[0].due_ns <= now_ns]):
            cell.turn()
        for plugins in due:
            for plugin in plugins:
                plugin.read()
            for plugin in plugins:
                plugin.write(now_ns)
