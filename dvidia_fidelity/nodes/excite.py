"""The node behind `dvidia excite`."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from math import inf
from pathlib import Path

from dvidia_fidelity.experiments.plan import Plan
from dvidia_fidelity.experiments.rehearsing import Cell, rehearsed
from dvidia_fidelity.nodes.commanding import CONTROLLERS, Aborted, Commander, State
from dvidia_hw.errors import InputError
from dvidia_hw.nodes.enforce import HEARTBEAT
from dvidia_hw.nodes.listening import Listener
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import Session, published_types, ros_session
from dvidia_hw.nodes.settings import ControllerSettings
from dvidia_hw.nodes.streams import Inbox
from dvidia_hw.robot import graph
from dvidia_hw.traces import wire
from dvidia_hw.traces.decoding import Decoder
from dvidia_hw.traces.health import MOVING_RAD_S
from dvidia_hw.traces.trace import Signal, Trace

HARDWARE_SPEED = 0.25
LOOKING_S, DISCOVERY_S, SILENCE_S = 10.0, 1.5, 1.0
SAME_POSE_RAD, BACK_RAD = 0.005, 0.1


@dataclass(frozen=True, kw_only=True)
class Settings:
    robot: str
    tf_prefix: str | None
    folder: Path
    source_group: str
    hardware: bool
    speed: float | None
    others: Sequence[str]


def excite(
    names: list[str],
    cell: Cell,
    settings: Settings,
    say: Callable[[str], None],
    confirm: Callable[[str], bool],
) -> None:
    with ros_session("dvidia_excite", namespace=settings.robot) as session:
        session.answer_s = 0.0
        arm = _Arm(session, settings)
        if not arm.is_twin:
            _check_hardware(arm, cell, settings)
        cell = replace(cell, speed=settings.speed or (1.0 if arm.is_twin else HARDWARE_SPEED))
        start_rad = arm.at_rest()[0]
        plans = [plan for name in names for plan, _ in rehearsed(name, cell, start_rad)]
        total_s = sum(plan.duration_s for plan in plans)
        say(
            f"Rehearsed in the twin: {', '.join(names)}; {total_s:.0f} s at {cell.speed:.0%} speed."
        )
        question = "The output must be clamped." if "locked" in names else "The cell must be clear."
        if not arm.is_twin and not confirm(f"This moves the REAL robot. {question}"):
            raise InputError("excite", "was not confirmed", "nothing was moved")
        if abs(arm.at_rest()[0] - start_rad).max() > SAME_POSE_RAD:
            raise InputError(settings.robot, "has moved since the rehearsal", "run this again")

        commander = Commander(session, arm.tf_prefix, arm.state)
        before = commander.active()
        try:
            for plan in plans:
                say(f"Running {plan.name}, {plan.duration_s:.0f} s.")
                _run(plan, arm, commander, settings)
        except BaseException as error:  # With no controller the arm brakes and holds.
            with suppress(Aborted):
                commander.use([])
            if isinstance(error, Aborted):
                cause = f"was stopped, as {error}"
                raise InputError(plan.name, cause, "no controller is active now") from None
            raise
        commander.use(before)


class _Arm:
    """What is heard of the robot and its enforcer. It also keeps the open bag fed."""

    def __init__(self, session: Session, settings: Settings) -> None:
        self.session, robot = session, settings.robot
        decoder = Decoder(robot, tf_prefix=settings.tf_prefix)
        self._inbox = Inbox(Listener(session.node, robot, [graph.JOINT_STATES]), decoder)
        self._beats = Listener(session.node, robot, [HEARTBEAT])
        self._recent, self._heard_s = Trace("", {}), -inf
        self.enforcer, self._beat_s = "", -inf
        self.recording: Recording | None = None
        self.controllers, self.is_twin, first_s = ControllerSettings(session.node), False, inf
        for now_s in session.ticks(LOOKING_S):
            self._listen()
            self.controllers.ask()
            first_s = min(first_s, now_s if Signal.VELOCITY in self._recent else inf)
            nodes = session.node.get_node_names_and_namespaces()
            self.is_twin = self._recent.synthetic and ("dvidia_twin", robot) in nodes
            if (
                self.is_twin and now_s > first_s + DISCOVERY_S
            ) or now_s > first_s + 2 * DISCOVERY_S:
                break
        if first_s == inf:
            raise InputError(
                robot, "has no joint states", "start the robot or the sim, or use --dry-run"
            )
        self.tf_prefix = str(self._recent.about.get("tf_prefix", ""))

    def state(self) -> State:
        self._listen()
        if time.monotonic() > self._heard_s + SILENCE_S:
            raise Aborted("the joint states stopped")
        silent = time.monotonic() > self._beat_s + SILENCE_S
        if (self.enforcer or not self.is_twin) and (
            silent or not self.enforcer.startswith("armed")
        ):
            raise Aborted(f"the enforcer is {'silent' if silent else self.enforcer}")
        return self._recent[Signal.POSITION].values[-1], self._recent[Signal.VELOCITY].values[-1]

    def at_rest(self) -> State:
        for _ in self.session.ticks(LOOKING_S):
            self._listen()
            if (
                time.monotonic() < self._heard_s + 0.1
                and abs(self._recent[Signal.VELOCITY].values).max() < MOVING_RAD_S
            ):
                return self.state()
        raise Aborted("the arm does not come to rest")

    def _listen(self) -> None:
        chunk = self._inbox.take()
        self._heard_s = time.monotonic() if Signal.POSITION in chunk else self._heard_s
        self._recent = Trace.join([self._recent, chunk]).tail(0.1)
        for _, topic, messages in self._beats.take():
            if topic == HEARTBEAT:
                self.enforcer = wire.deserialize(messages[-1][0], topic.type).status[0].message
                self._beat_s = time.monotonic()
        if self.recording:
            self.recording.turn()


def _check_hardware(arm: _Arm, cell: Cell, settings: Settings) -> None:
    for missing, remedy in (
        (not settings.hardware, "allow that with --hardware"),
        (cell.scene is None, "give your cell with --scene, to rehearse in"),
        (not arm.enforcer.startswith("armed"), "run `dvidia enforce`, and wait until it is armed"),
    ):
        if missing:
            raise InputError(settings.robot, "is not our sim, so it may be a real robot", remedy)


def _run(plan: Plan, arm: _Arm, commander: Commander, settings: Settings) -> None:
    node, trigger = arm.session.node, import_module("std_srvs.srv").Trigger
    has_rtde = graph.JOINT_TARGETS.under(graph.RTDE) in published_types(node)
    # RTDE does not have the setpoints, which are what the steps are about.
    source = graph.RTDE if has_rtde and plan.experiment != "steps" else settings.robot
    about = {"source_group": settings.source_group, "experiment": plan.experiment}
    start = commander.prepare(plan)
    if plan.is_locked and arm.is_twin:
        commander.call("dvidia_twin/lock", trigger)
    bag = Recording(node, settings.folder / f"{plan.name}.mcap", source, about, settings.others)
    with closing(bag):
        arm.recording, bag.recorder.parameters = bag, arm.controllers.found
        try:
            for _ in arm.session.ticks(DISCOVERY_S):
                arm.state()
            if abs(arm.at_rest()[0] - plan.q_rad[0]).max() > (
                BACK_RAD if plan.controller == "effort" else SAME_POSE_RAD
            ):
                raise Aborted("the arm is not where it was rehearsed")
            commander.use([CONTROLLERS[plan.controller]])
            start()
            if plan.controller == "effort":
                commander.use([])
        finally:
            arm.recording = None
    if plan.is_locked and arm.is_twin:
        commander.call("dvidia_twin/unlock", trigger)
