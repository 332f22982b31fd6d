"""The node behind `dvidia monitor`."""

import gc
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.nodes.parameters import declare_settings, declare_tunable
from dvidia_core.traces.time_order import unmended
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.monitor import messages
from dvidia_fidelity.monitor.diagnostics import SIDES, Diagnosis, diagnose
from dvidia_fidelity.monitor.estimators import Background
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_hw.nodes.listener import Listener, topics_for
from dvidia_hw.nodes.session import CHUNK_S, Session, ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.cell_decoder import CellDecoder, other_topics
from dvidia_hw.ros.decoder import Decoder, EffortUnit
from dvidia_hw.ros.instance import Instance
from dvidia_hw.ros.transforms import TfChain

ACCUMULATE_S, UPDATES_PER_STATUS = 0.12, 4
_AFTER_SHADOW_S = 0.008  # By then a shadow on this machine has answered its own chunk.
NODE_NAME = "dvidia_monitor"
_PROFILE_PATIENCE_S = 2.0  # The robot's messages wait in their queues, which hold four seconds.


@dataclass(frozen=True, kw_only=True)
class Settings:
    instance: Instance
    robot: str | None
    twin: str
    tf_prefix: str | None
    effort_unit: EffortUnit | None
    tcp_pose_topic: str | None
    tcp: TfChain | None
    thresholds: Thresholds
    duration_s: float


def run(
    monitor: Monitor,
    background: Background,
    show: Callable[[list[Diagnosis]], None],
    settings: Settings,
) -> InputError | None:
    """Feed `monitor` and publish its results until Ctrl-C.

    Unreadable data ends the run early, and its error is returned.
    """
    name = settings.instance.identifier(NODE_NAME)
    with ros_session(name, settings.duration_s, parameters=True) as session:
        node = _MonitorNode(session, monitor, settings)
        robot = settings.robot or session.wait_for_robot(settings.twin)
        if robot is not None:
            node.listen_to(robot)
            gc.freeze()  # A collection of all that was loaded would hold up the residuals.
            updated_s, updates = 0.0, 0
            for now_s in session.ticks(period_s=CHUNK_S, phase_s=_AFTER_SHADOW_S):
                node.pair(now_s)
                if now_s >= updated_s + ACCUMULATE_S:
                    updated_s, updates = now_s, updates + 1
                    node.accumulate(now_s)
                    if estimate := background.poll(monitor.spool.size, monitor.profile):
                        monitor.use(estimate)
                    if updates % UPDATES_PER_STATUS == 0:
                        show(node.diagnose(now_s))
            node.pair(time.monotonic(), last=True)
        node.accumulate(now_s := time.monotonic(), last=True)
        show(node.diagnose(now_s))
    return node.fault


class _MonitorNode:
    def __init__(self, session: Session, monitor: Monitor, settings: Settings) -> None:
        self._node, self._monitor, self._settings = session.node, monitor, settings
        self._session = session
        self.fault: InputError | None = None
        self._has_tf, self._limits = find_spec("tf2_msgs") is not None, settings.thresholds
        if not self._has_tf:
            print("Without tf2_msgs, the frame offsets are not put on /tf.")
        published = [*messages.TOPICS, graph.TF] if self._has_tf else messages.TOPICS
        self._names = {topic: messages.renamed(topic, settings.instance) for topic in published}
        self._outlet = Outlet(self._node, "/", self._names.values())
        self._residuals = messages.Residuals(
            lambda topic: self._outlet.is_heard(self._names[topic]), self._stamps_s
        )
        declare_tunable(self._node, self._limits, lambda limits: setattr(self, "_limits", limits))
        needs = {signal for guard in monitor.guards.by_name.values() for signal in guard.needs}
        self._topics = [*graph.MEASURED, *topics_for(needs)]
        listener = Listener(self._node, settings.twin, self._topics, commands=not monitor.replayed)
        arm = monitor.profile.arm if monitor.knows_profile else None
        self._inboxes = [Inbox(listener, Decoder(settings.twin, arm=arm))]
        self._early_sim: list[Trace] = []
        self._newest_s: float | None = None  # of the robot's stamps

    def listen_to(self, robot: str) -> None:
        settings, monitor = self._settings, self._monitor
        declare_settings(
            self._node,
            robot=(robot, "The namespace of the real side."),
            twin=(settings.twin, "The namespace of the simulated side."),
            guards=(monitor.guards.source, "The guards that run on both."),
        )
        topics = [t for t in self._topics if not (settings.tcp and t == graph.TCP_POSE)]
        named = {graph.TCP_POSE: settings.tcp_pose_topic} if settings.tcp_pose_topic else {}
        named |= {topic: topic.under("/") for topic in (graph.TF, graph.TF_STATIC) if settings.tcp}
        # A shadow is on the robot's clock, and jumps when that does.
        jumps = self._inboxes[0].decoder.jumps if monitor.replayed else None
        prefix = None if graph.is_rtde(robot) else settings.tf_prefix
        neighbours = monitor.guards.neighbours
        named |= other_topics(robot, neighbours)
        listener = Listener(self._node, robot, topics, commands=True, named=named, tf_prefix=prefix)
        if monitor.replayed:
            self._wait_for_profile()
        arm = monitor.profile.arm if monitor.knows_profile else None
        decoder = CellDecoder(
            robot,
            robot,
            neighbours,
            effort_unit=settings.effort_unit,
            tf_prefix=prefix,
            tcp=settings.tcp,
            jumps=jumps,
            arm=arm,
        )
        self._inboxes.insert(0, Inbox(listener, decoder))

    def _wait_for_profile(self) -> None:
        """Give the shadow a moment to announce its profile, which names the joints to look for."""
        for _ in self._session.ticks(_PROFILE_PATIENCE_S):
            if self._monitor.knows_profile:
                return
            self._early_sim.append(self._inboxes[0].take())
            self._monitor.adopt_profile(self._early_sim[-1])

    def pair(self, now_s: float, *, last: bool = False) -> None:
        try:
            real, sim = (inbox.take(last=last) for inbox in self._inboxes)
        except InputError as error:  # One bad message must not cost a shift's report.
            if self._monitor.paired_at_s < 0:
                raise
            self.fault, self._session.stopping = self.fault or error, True
            return
        if self._early_sim:
            sim, self._early_sim = Trace.join([*self._early_sim, sim]), []
        paired = self._monitor.pair(real, sim, now_s)
        self._send(self._residuals.of(paired, self._monitor.comparison, _prefix(real)))
        if Signal.POSITION in real:
            self._newest_s = float(self._stamps_s(real[Signal.POSITION].time_s[-1:])[0])
        if last:
            self._inboxes[0].decoder.check_joints()

    def accumulate(self, now_s: float, *, last: bool = False) -> None:
        monitor = self._monitor
        for i, events in enumerate(monitor.accumulate(now_s, last=last)):
            for event in events:
                stamp_s = float(unmended(np.array(event.time_s), self._inboxes[i].decoder.jumps))
                self._send([messages.guard_event(event._replace(time_s=stamp_s), SIDES[i])])
        if self._has_tf and self._newest_s is not None and Signal.POSITION in monitor.real:
            self._send(
                [
                    messages.transforms(
                        monitor.estimate,
                        self._newest_s,
                        _prefix(monitor.real),
                        self._settings.instance,
                    )
                ]
            )

    def diagnose(self, now_s: float) -> list[Diagnosis]:
        monitor = self._monitor
        found = diagnose(monitor, self._limits, now_s)
        self._send(
            [
                messages.diagnostics(
                    found, monitor.real.synthetic, time.time(), self._settings.instance
                )
            ]
        )
        if monitor.estimate and self._newest_s is not None:
            self._send(
                messages.alignment(
                    monitor.estimate, self._newest_s, _prefix(monitor.real), self._settings.instance
                )
            )
        return found

    def _stamps_s(self, time_s: Floats) -> Floats:
        """Return the stamps that the robot gave these samples, with any clock jumps put back."""
        return unmended(time_s, self._inboxes[0].decoder.jumps)

    def _send(self, found: Iterable[messages.Message]) -> None:
        for topic, raw in found:
            self._outlet.publish(self._names[topic], raw)


def _prefix(real: Trace) -> str:
    return str(real.about.get("tf_prefix", ""))
