"""Running a script on a twin, with no network and as fast as the simulation goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dvidia_core.errors import one_line
from dvidia_core.modes import ProgramState
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_hw.robotiq.registers import Action, request_in_si
from dvidia_sim.controller.arm_state import CYCLE_S
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.kernel.measurement import TOUCH_N
from dvidia_sim.playback.signals import effort_unit, signals_of
from dvidia_sim.twin import Twin
from dvidia_sim.ur.box import gripper
from dvidia_sim.ur.box.faults import Fault, drive_input
from dvidia_sim.ur.readouts import bits
from dvidia_sim.ur.urscript.errors import ScriptError
from dvidia_sim.ur.urscript.network import Network
from dvidia_sim.ur.urscript.runner import Job, ScriptRunner

AFTERWARDS_S = 0.3  # are recorded too, in which the arm comes to rest
CONTACT_GAP_S = 0.1  # Touches that are closer together are one contact.
MAX_MESSAGES = 1000


class Message(NamedTuple):
    time_s: float
    text: str


@dataclass
class Contact:
    """A time in which the arm or its tool touched something, by the solver."""

    start_s: float
    end_s: float
    peak_n: float
    line: int  # of the move that was running as it began


@dataclass
class DryRun:
    """What a script did. Times count from its start.

    Attributes:
        stop_cause: Why there was a protective stop, if there was one.
        recording: The twin's signals in each control period. It is empty if the script was refused.
    """

    job: Job
    recording: Trace
    cycle_time_s: float = 0.0
    stop_cause: str | None = None
    has_shown_error: bool = False
    last_line: int = 0
    contacts: list[Contact] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)


class _Operator:
    """Notes the program's messages, and presses Continue at each popup and pause."""

    def __init__(self, twin: Twin) -> None:
        self.messages: list[Message] = []
        self.has_shown_error = False
        self.box, self.started_s = ControlBox(twin, self.warn), 0.0

    @property
    def time_s(self) -> float:
        return self.box.twin.time_s - self.started_s

    def warn(self, words: str) -> None:
        if len(self.messages) < MAX_MESSAGES:
            self.messages.append(Message(self.time_s, one_line(words)))

    def started(self, job: Job) -> None:
        self.started_s = self.box.twin.time_s

    def stopped(self, job: Job) -> None:
        pass

    def failed(self, job: Job, error: ScriptError) -> None:
        pass

    def text(self, words: str) -> None:
        self.warn(words)

    def popup(self, words: str, *, blocking: bool, is_error: bool) -> None:
        self.warn(f"A popup says: {words}")
        self.has_shown_error |= is_error
        self.box.close_popup()

    def resume(self) -> None:
        if self.box.program == ProgramState.PAUSED:
            self.warn("The program has paused, and is resumed.")
            self.box.play()


def dry_run(
    text: str, twin: Twin, *, name: str, limit_s: float, inputs: Sequence[Fault] = ()
) -> DryRun:
    """Run a script from the twin's home pose, until it ends or `limit_s` has passed.

    `inputs` are levels to drive the input pins with, each at its time.
    """
    operator = _Operator(twin)
    box, pending = operator.box, sorted(inputs, key=lambda level: level.after_s)
    registers = gripper.Registers(twin) if twin.profile.gripper.enabled else None

    def cycle() -> None:
        now_s = operator.time_s if job.has_started else 0.0
        while pending and pending[0].after_s <= now_s:
            kind, level, _, pin = pending.pop(0)
            drive_input(box.pins, kind, pin or 0, float(level or 0))
        if registers:
            registers.before_cycle()
        operator.resume()
        box.cycle()

    box.stop()
    job = ScriptRunner(box, operator).submit(text, Network(gripper.local_servers(registers)))
    while not (job.has_started or job.is_over):
        cycle()
    run = DryRun(job, Trace(name, {}), messages=operator.messages)
    if job.has_started:
        _record(run, operator, cycle, limit_s, registers)
    return run


def _record(
    run: DryRun,
    operator: _Operator,
    cycle: Callable[[], None],
    limit_s: float,
    registers: gripper.Registers | None,
) -> None:
    box, twin = operator.box, operator.box.twin
    assert isinstance(twin, Twin)
    every, end_s = round(box.step_s / CYCLE_S), None
    readings, statuses, cycles = bytearray(), [], 0
    grips: list[tuple[float, ...]] = []  # the time of each new request, and that request
    while end_s is None or operator.time_s < end_s + AFTERWARDS_S:
        if cycles % every == 0:
            readings += box.arm.reading.tobytes()
            statuses.append((box.safety_mode, bits(box.pins.digital_in), box.speed_scaling))
        if registers and registers.request[0] & Action.GO_TO:
            request = request_in_si(*registers.request[3:6])
            if not grips or request != grips[-1][1:]:
                grips.append((CYCLE_S * cycles, *request))
        run.last_line = box.script_line or run.last_line
        _note_contact(run, operator.time_s, float(twin._state["contact_n"]))
        if end_s is None and (run.job.is_over or operator.time_s >= limit_s):
            end_s = run.cycle_time_s = operator.time_s - CYCLE_S
            box.stop()
        cycle()
        cycles += 1
    run.stop_cause, run.has_shown_error = box.stop_cause, operator.has_shown_error
    time_s = box.step_s * np.arange(len(statuses), dtype=float)
    values = signals_of(np.frombuffer(readings, box.arm.reading.dtype), 0 * time_s, twin)
    extras = (Signal.SAFETY_MODE, Signal.DIGITAL_INPUTS, Signal.SPEED_SCALING)
    values |= dict(zip(extras, np.array(statuses, float).T[:, :, None], strict=True))
    channels = {signal: Channel(time_s, own, "simulation") for signal, own in values.items()}
    if grips:
        rows = np.array(grips)
        channels[Signal.GRIPPER_REQUEST] = Channel(rows[:, 0], rows[:, 1:], "simulation")
    run.recording = Trace(
        run.recording.name,
        channels,
        synthetic=True,
        about={"effort_unit": effort_unit(twin.profile.arm)},
        joint_names=twin.joint_names,
    )


def _note_contact(run: DryRun, time_s: float, force_n: float) -> None:
    if force_n <= TOUCH_N:
        return
    if not run.contacts or time_s - run.contacts[-1].end_s > CONTACT_GAP_S:
        run.contacts.append(Contact(time_s, time_s, force_n, run.last_line))
    contact = run.contacts[-1]
    contact.end_s, contact.peak_n = time_s, max(contact.peak_n, force_n)
