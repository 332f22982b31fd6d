"""The primary and secondary interfaces: state goes out, and scripts come in."""

from collections.abc import Callable

from dvidia_core.errors import DvidiaError
from dvidia_core.modes import ProgramState
from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.ur.box import primary_packets as packets
from dvidia_sim.ur.box import scripts
from dvidia_sim.ur.box.program import Dial, Program
from dvidia_sim.ur.box.scripts import ExternalControl, ScriptSession
from dvidia_sim.ur.box.settings import obey_script

PORTS = (30001, 30002)
PERIOD_S = 0.1


class Primary:
    def __init__(
        self, box: ControlBox, dial: Dial, patience_s: float, say: Callable[[str], None]
    ) -> None:
        self._box, self._dial, self._patience_s, self._say = box, dial, patience_s, say
        self._greeting, self._sessions = packets.greeting(box), list[ScriptSession]()
        self._stamp_s = self._sent_s = 0.0
        self._safety_mode = box.safety_mode
        self._last: ExternalControl | None = None
        self.program: Program | None = None

    def answer(self, peer: str) -> ScriptSession:
        session = ScriptSession(lambda script: self._run(script, peer))
        box, stamp_s = self._box, self._stamp_s
        session.unsent += self._greeting + packets.state(box, stamp_s)
        session.unsent += packets.safety_mode(box, stamp_s)
        self._sessions = [*(each for each in self._sessions if each.is_open), session]
        return session

    def play(self) -> None:
        """Do the dashboard's `play`. With no pendant, that runs the last script again."""
        if self._box.program == ProgramState.STOPPED and self._last:
            self._start(self._last)
            return
        self._box.play()
        if not self._last:
            self._box.warn("Playing an empty program. The UR driver needs headless_mode:=true.")

    def after_cycles(self, stamp_s: float) -> None:
        box, self._stamp_s = self._box, stamp_s
        if self.program:
            self.program.after_cycles()
            self._report_if_ended()
        if box.safety_mode != self._safety_mode:
            self._safety_mode = box.safety_mode
            self._broadcast(packets.safety_mode(box, stamp_s))
        if self._sessions and abs(stamp_s - self._sent_s) >= PERIOD_S:
            self._sent_s = stamp_s
            self._broadcast(packets.state(box, stamp_s))

    def _run(self, script: str, peer: str) -> None:
        try:
            if (texts := obey_script(self._box, script)) is not None:
                for words in texts:
                    self._broadcast(packets.text(self._stamp_s, words))
            elif not script.startswith("#"):
                external = scripts.external_control(script)
                if other := next((host for host, _ in external.addresses if host != peer), None):
                    raise Refusal(f"it names {other}, and the box connects back only to its sender")
                self._start(external)
        except (DvidiaError, ValueError) as error:
            self._refuse(f"Refused `{scripts.name_of(script)}` from {peer}: {error}.")

    def _start(self, script: ExternalControl) -> None:
        if self.program:
            self.program.end("a new program came")
            self._report_if_ended()
        self.program = Program(self._box, script, self._dial, self._patience_s)
        self._last = script
        self._say(f"{script.name} is playing, for {script.addresses[0][0]}.")
        self._broadcast(packets.program_event(self._stamp_s, script.name, started=True))

    def _report_if_ended(self) -> None:
        if (program := self.program) and program.ending:
            self.program, name = None, program.script.name
            (self._refuse if program.has_failed else self._say)(f"{name} ended: {program.ending}.")
            self._broadcast(packets.program_event(self._stamp_s, name, started=False))

    def _refuse(self, sentence: str) -> None:
        self._box.warn(sentence)
        self._broadcast(packets.exception(self._stamp_s, sentence))

    def _broadcast(self, packet: bytes) -> None:
        for session in self._sessions:
            if session.is_open:
                session.unsent += packet
