"""The dashboard server."""

from collections.abc import Callable

from dvidia_hw.errors import DvidiaError, one_line
from dvidia_hw.robot.marks import SERIAL_NUMBER
from dvidia_sim.box.faults import Fault, parse_fault
from dvidia_sim.box.primary_packets import BUILT, robot_model
from dvidia_sim.box.session import LineSession
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.controller.dashboard import ACTIONS, PROGRAM, QUERIES, REFUSED, act

PORT = 29999
GREETING = "Connected: Universal Robots Dashboard Server"
INJECT, INJECTED = "dvidia inject ", "Injected"  # No robot understands it.


class DashboardSession(LineSession):
    def __init__(
        self, box: ControlBox, play: Callable[[], None], inject: Callable[[Fault], None]
    ) -> None:
        super().__init__()
        self._box, self._play, self._inject = box, play, inject
        version = ".".join(map(str, box.version))
        self._facts = {
            "polyscopeversion": f"URSoftware {version} ({BUILT})",
            "version": version,
            "get robot model": robot_model(box),
            "get serial number": SERIAL_NUMBER,
            "get loaded program": f"Loaded program: {PROGRAM}",
            "isprogramsaved": f"true {PROGRAM}",
            "get operational mode": "NONE",
            "close popup": "closing popup",
        }
        self.unsent += f"{GREETING}\n".encode()

    def answer(self, line: str) -> str:
        try:
            return one_line(self._reply(line)) + "\n"
        except DvidiaError as error:
            return one_line(f"Failed to execute: {line[:80]}: {error}") + "\n"

    def _reply(self, line: str) -> str:
        command, (verb, _, text) = line.lower(), line.partition(" ")
        if command == "play":
            self._play()
            return ACTIONS[command][1]
        if command in ACTIONS or command in REFUSED:
            return act(self._box, command)[1]
        if command in QUERIES:
            return QUERIES[command](self._box)
        if command in self._facts:
            return self._facts[command]
        if command.startswith(INJECT):
            self._inject(parse_fault(command.removeprefix(INJECT)))
            return INJECTED
        if command == "quit":
            self.close()
            return "Disconnected"
        if verb.lower() in ("popup", "addtolog"):
            self._box.warn(f"A client says: {text[:200]}")
            return "showing popup" if verb.lower() == "popup" else "Added log message"
        if verb.lower() == "load":
            return (
                f"Loading program: {text}" if text == PROGRAM else f"File not found: {text[:200]}"
            )
        return f"could not understand: '{line[:80]}'"
