"""One plugin's conversation with the system that its interfaces belong to."""

from collections.abc import Callable, Mapping

import numpy as np

from dvidia_hw.errors import suggest
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.hardware.protocol import REPLY, REQUEST, START, STOP, VERSION, WRITE_BACK, Kind
from dvidia_sim.hardware.system import System


class Connection:
    """`on_cycle` is given the system, the manager's time and its nominal period."""

    def __init__(
        self,
        free: Callable[[], Mapping[str, System]],
        on_cycle: Callable[[System, int, float], None],
    ) -> None:
        self.system: System | None = None
        self.active = False
        self._free, self._on_cycle, self._period_s = free, on_cycle, 0.0
        self._states = self._commands = np.empty(0, np.intp)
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
            self.system.report()
            return self.system
        if (system := self.system) is None:
            raise Refusal("the handshake must come first")
        if kind == Kind.CYCLE and len(body) == 8 * len(self._commands):
            if self.active:
                system.commands.values[self._commands] = np.frombuffer(body)
                self._on_cycle(system, time_ns, self._period_s)
            system.report()
        elif kind in (Kind.PREPARE, Kind.PERFORM) and len(body) == len(self._commands):
            names = [system.commands.names[i] for i in self._commands]
            start, stop = (
                {n for n, b in zip(names, body, strict=True) if b & bit} for bit in (START, STOP)
            )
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
            name: {
                **{f"state {n}": i for i, n in enumerate(system.states.names)},
                **{f"command {n}": i for i, n in enumerate(system.commands.names)},
            }
            for name, system in self._free().items()
        }
        name = max(offers, key=lambda n: len(offers[n].keys() & listed), default=None)
        if name is None or not offers[name].keys() & listed:
            raise Refusal(
                f"no part of the twin that is still free has {_some(listed) or 'no interfaces'}; "
                "check tf_prefix, the profile's gripper, and that no other manager is connected"
            )
        system, offered = self._free()[name], offers[name]
        differences = []
        if unknown := [line for line in listed if line not in offered]:
            guess = suggest(unknown[0], offered)
            hint = f" ({guess})" if guess.startswith("did") else ""
            differences.append(f"the twin's {name} has no {_some(unknown)}{hint}")
        if missing := sorted(system.required - set(listed)):
            differences.append(f"the description lacks {_some(missing)}")
        if differences:
            raise Refusal(", and ".join(differences))
        self._period_s = 1 / int(rate_hz)
        self._states, self._commands = (
            np.array([offered[line] for line in listed if line.startswith(side)], np.intp)
            for side in ("state", "command")
        )
        self._index_of = {int(own): theirs for theirs, own in enumerate(self._commands)}
        return system

    def _accept(self, system: System) -> bytes:
        written = [
            WRITE_BACK.pack(self._index_of[own], system.commands.values[own])
            for own in system.written
            if own in self._index_of
        ]
        system.written.clear()
        states = system.states.values[self._states].tobytes()
        return b"".join([REPLY.pack(1, len(written)), states, *written])


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
