"""One plugin's conversation with the systems that its interfaces belong to."""

from collections.abc import Callable, Sequence

import numpy as np

from dvidia_core.errors import suggest
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ros2_control import protocol
from dvidia_sim.ros2_control.protocol import REPLY, REQUEST, START, STOP, VERSION, WRITE_BACK, Kind
from dvidia_sim.ros2_control.system import System

MAX_RATE_HZ = 500


class _IndexMap:
    """The places of the interfaces that both have, in the plugin's list and in a system's."""

    def __init__(self, listed: list[str], offered: list[str]) -> None:
        known = [i for i, name in enumerate(listed) if name in offered]
        self.in_plugin = np.array(known, np.intp)
        self.in_system = np.array([offered.index(listed[i]) for i in known], np.intp)
        self.to_plugin = dict(zip(self.in_system.tolist(), known, strict=True))


class Connection:
    """Answers one plugin, which may list the interfaces of several systems.

    `on_cycle` is given the connection and the manager's time. It returns whether the systems'
    states are final, or must be read again once the world has stepped.

    An interface that the twin does not know, such as a newer driver's, is accepted with a warning.
    Its state is NaN, and a controller that claims its command is refused.
    """

    def __init__(
        self,
        free_systems: Callable[[], Sequence[System]],
        on_cycle: Callable[["Connection", int], bool],
        warn: Callable[[str], None],
    ) -> None:
        self.systems: list[System] = []
        self.active, self.period_s = False, 0.0
        self._free_systems, self._on_cycle, self._warn = free_systems, on_cycle, warn
        self._maps: list[tuple[System, _IndexMap, _IndexMap]] = []  # of states, and of commands
        self._command_names: list[str] = []
        self._unknown_commands: set[str] = set()
        self._state_values = np.empty(0)  # in the plugin's order

    def answer(self, packet: bytes) -> bytes:
        try:
            if len(packet) < REQUEST.size:
                raise Refusal("the packet is too short")
            kind, version, time_ns = REQUEST.unpack_from(packet)
            if version != VERSION:
                raise Refusal(
                    f"the plugin speaks protocol {version} and the twin {VERSION}; "
                    "build and install both from one release"
                )
            return self._reply(self._handle(kind, time_ns, packet[REQUEST.size :]))
        except Refusal as refusal:
            return REPLY.pack(protocol.REFUSED, 0) + str(refusal).encode()[:2000]

    def close(self) -> None:
        if self.active:
            for system in self.systems:
                system.deactivate()
        self.systems, self.active = [], False

    def _handle(self, kind: int, time_ns: int, body: bytes) -> int:
        """Act on a request, and return the reply's status."""
        if kind == Kind.HELLO and not self.systems:
            self._greet(body.decode(errors="replace").splitlines())
        elif not self.systems:
            raise Refusal("the handshake must come first")
        elif kind == Kind.CYCLE and len(body) == 8 * len(self._command_names):
            if self.active:
                values = np.frombuffer(body)
                for system, _, commands in self._maps:
                    system.commands.values[commands.in_system] = values[commands.in_plugin]
                if not self._on_cycle(self, time_ns):
                    return protocol.PENDING
        elif kind in (Kind.PREPARE, Kind.PERFORM) and len(body) == len(self._command_names):
            self._switch_modes(kind, body)
            return protocol.ACCEPTED
        elif kind in (Kind.ACTIVATE, Kind.DEACTIVATE):
            self.active = kind == Kind.ACTIVATE
            for system in self.systems:
                (system.activate if self.active else system.deactivate)()
        elif kind != Kind.READ:
            raise Refusal(f"packet {kind} of {len(body)} bytes is not understood")
        for system in self.systems:
            system.report()
        return protocol.ACCEPTED

    def _switch_modes(self, kind: int, claims: bytes) -> None:
        flags = dict(zip(self._command_names, claims, strict=True))
        start = {name for name, flag in flags.items() if flag & START}
        stop = {name for name, flag in flags.items() if flag & STOP}
        if lacking := sorted(start & self._unknown_commands):
            raise Refusal(f"a controller claims {_some(lacking)}, which the twin does not have")
        for system in self.systems:
            (system.prepare if kind == Kind.PREPARE else system.perform)(start, stop)

    def _greet(self, lines: list[str]) -> None:
        """Take the handshake: the manager's rate, and then a line for each interface."""
        rate_hz, *rest = lines or [""]
        if not rate_hz.isdecimal() or not 0 < int(rate_hz[:9]) <= MAX_RATE_HZ:
            raise Refusal(
                f"the manager's rate must be from 1 to {MAX_RATE_HZ} Hz, not {rate_hz[:20]!r}"
            )
        listed = [line for line in rest if not line.startswith("robot ")]
        systems = self._choose_systems(listed, _names(rest, "robot "))
        offered = {line for system in systems for line in system.offered}
        if unknown := [line for line in listed if line not in offered]:
            guess = suggest(unknown[0], offered.difference(listed))
            hint = f" ({guess})" if guess.startswith("did") else ""
            self._warn(
                f"The twin's {systems[0].part} has no {_some(unknown)}{hint}. Such a state is NaN, "
                "and a controller that claims such a command is refused."
            )
        required = {line for system in systems for line in system.required}
        if missing := sorted(required.difference(listed)):
            raise Refusal(f"the description lacks {_some(missing)}")

        states, commands = _names(listed, "state "), _names(listed, "command ")
        self.systems, self.period_s = systems, 1 / int(rate_hz)
        self._command_names, self._unknown_commands = commands, set(_names(unknown, "command "))
        self._state_values = np.full(len(states), np.nan)
        for system in systems:
            state_map = _IndexMap(states, system.states.names)
            self._maps.append((system, state_map, _IndexMap(commands, system.commands.names)))
            system.configure()

    def _choose_systems(self, listed: list[str], robot_names: list[str]) -> list[System]:
        """Return the free systems that the listed interfaces identify, each name at most once."""
        chosen, unmatched = [], set(listed)
        for system in self._free_systems():
            is_wanted = not robot_names or system.robot_name in robot_names
            if is_wanted and not unmatched.isdisjoint(system.identifying):
                chosen.append(system)
                unmatched -= system.offered
        if not chosen:
            raise Refusal(
                f"no part of the twin that is still free has {_some(listed) or 'no interfaces'}; "
                "check tf_prefix, the profile's gripper, and that no other manager is connected"
            )
        return chosen

    def _reply(self, status: int) -> bytes:
        write_backs = []
        for system, states, commands in self._maps:
            write_backs += [
                WRITE_BACK.pack(commands.to_plugin[index], system.commands.values[index])
                for index in system.written
                if index in commands.to_plugin
            ]
            system.written.clear()
            self._state_values[states.in_plugin] = system.states.values[states.in_system]
        header = REPLY.pack(status, len(write_backs))
        return b"".join([header, self._state_values.tobytes(), *write_backs])


def _names(lines: list[str], kind: str) -> list[str]:
    return [line.removeprefix(kind) for line in lines if line.startswith(kind)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
