"""One plugin's conversation with the system that its interfaces belong to."""

from collections.abc import Callable, Mapping

import numpy as np

from dvidia_core.errors import suggest
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ros2_control.protocol import REPLY, REQUEST, START, STOP, VERSION, WRITE_BACK, Kind
from dvidia_sim.ros2_control.system import System


class _Listed:
    """The states or the commands that a plugin lists, matched by name with the twin's."""

    def __init__(self, names: list[str], offered: list[str]) -> None:
        self.names, self.unknown = names, set(names) - set(offered)
        known = [i for i, name in enumerate(names) if name not in self.unknown]
        self.theirs = np.array(known, np.intp)
        self.ours = np.array([offered.index(names[i]) for i in known], np.intp)


class Connection:
    """`on_cycle` is given the system, the manager's time and its nominal period.

    An interface that the twin does not know, such as a newer driver's, is accepted with a warning.
    Its state is NaN, and a controller that claims its command is refused.
    """

    def __init__(
        self,
        free: Callable[[], Mapping[str, System]],
        on_cycle: Callable[[System, int, float], None],
        warn: Callable[[str], None],
    ) -> None:
        self.system: System | None = None
        self.active = False
        self._free, self._on_cycle, self._period_s = free, on_cycle, 0.0
        self._warn = warn
        self._states = self._commands = _Listed([], [])
        self._state_values = np.empty(0)  # in the plugin's order
        self._index_of: dict[int, int] = {}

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
            return self._accept(self._handle(kind, time_ns, packet[REQUEST.size :]))
        except Refusal as refusal:
            return REPLY.pack(0, 0) + str(refusal).encode()[:2000]

    def close(self) -> None:
        if self.system and self.active:
            self.system.deactivate()
        self.system, self.active = None, False

    def _handle(self, kind: int, time_ns: int, body: bytes) -> System:
        if kind == Kind.HELLO and self.system is None:
            self.system = self._greet(body.decode(errors="replace").splitlines())
            self.system.configure()
            self.system.report()
            return self.system
        if (system := self.system) is None:
            raise Refusal("the handshake must come first")
        if kind == Kind.CYCLE and len(body) == 8 * len(self._commands.names):
            if self.active:
                commands = self._commands
                system.commands.values[commands.ours] = np.frombuffer(body)[commands.theirs]
                self._on_cycle(system, time_ns, self._period_s)
            system.report()
        elif kind in (Kind.PREPARE, Kind.PERFORM) and len(body) == len(self._commands.names):
            names = self._commands.names
            start, stop = (
                {n for n, b in zip(names, body, strict=True) if b & bit} for bit in (START, STOP)
            )
            if lacking := sorted(start & self._commands.unknown):
                raise Refusal(f"a controller claims {_some(lacking)}, which the twin does not have")
            (system.prepare if kind == Kind.PREPARE else system.perform)(start, stop)
        elif kind in (Kind.ACTIVATE, Kind.DEACTIVATE):
            self.active = kind == Kind.ACTIVATE
            (system.activate if self.active else system.deactivate)()
            system.report()
        else:
            raise Refusal(f"packet {kind} of {len(body)} bytes is not understood")
        return system

    def _greet(self, lines: list[str]) -> System:
        """The first line is the manager's rate, and each other a `state` or `command` name."""
        rate_hz, *listed = lines or [""]
        if not rate_hz.isdecimal() or not 0 < int(rate_hz[:9]) <= 500:
            raise Refusal(f"the manager's rate must be from 1 to 500 Hz, not {rate_hz[:20]!r}")
        offers = {
            name: {f"state {n}" for n in system.states.names}
            | {f"command {n}" for n in system.commands.names}
            for name, system in self._free().items()
        }
        name = max(offers, key=lambda n: len(offers[n].intersection(listed)), default=None)
        if name is None or offers[name].isdisjoint(listed):
            raise Refusal(
                f"no part of the twin that is still free has {_some(listed) or 'no interfaces'}; "
                "check tf_prefix, the profile's gripper, and that no other manager is connected"
            )
        system = self._free()[name]
        if unknown := [line for line in listed if line not in offers[name]]:
            guess = suggest(unknown[0], offers[name].difference(listed))
            hint = f" ({guess})" if guess.startswith("did") else ""
            self._warn(
                f"The twin's {name} has no {_some(unknown)}{hint}. Such a state is NaN, and a "
                "controller that claims such a command is refused."
            )
        if missing := sorted(system.required - set(listed)):
            raise Refusal(f"the description lacks {_some(missing)}")

        self._period_s = 1 / int(rate_hz)
        self._states = _Listed(_names(listed, "state "), system.states.names)
        self._commands = _Listed(_names(listed, "command "), system.commands.names)
        self._state_values = np.full(len(self._states.names), np.nan)
        indices = self._commands.ours.tolist(), self._commands.theirs.tolist()
        self._index_of = dict(zip(*indices, strict=True))
        return system

    def _accept(self, system: System) -> bytes:
        written = [
            WRITE_BACK.pack(self._index_of[own], system.commands.values[own])
            for own in system.written
            if own in self._index_of
        ]
        system.written.clear()
        self._state_values[self._states.theirs] = system.states.values[self._states.ours]
        return b"".join([REPLY.pack(1, len(written)), self._state_values.tobytes(), *written])


def _names(lines: list[str], side: str) -> list[str]:
    return [line.removeprefix(side) for line in lines if line.startswith(side)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
