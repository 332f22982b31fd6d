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
from dvidia_fidelity.monitor.monitor import Watch
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_hw.nodes.listener import Listener, topics_for
from dvidia_hw.nodes.session import Session, ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder, EffortUnit
from dvidia_hw.ros.transforms import TfChain

DIGEST_S, DIGESTS_PER_STATUS = 0.125, 4


@dataclass(frozen=True, kw_only=True)
class Settings:
    robot: str | None
    twin: str
    tf_prefix: str | None
    effort_unit: EffortUnit | None
    tcp_pose_topic: str | None
    tcp: TfChain | None
    thresholds: Thresholds
    duration_s: float


def monitor(
    watch: Watch,
    background: Background,
    show: Callable[[list[Diagnosis]], None],
    settings: Settings,
) -> InputError | None:
    """Feed `watch` and publish what it finds, until Ctrl-C or data that it cannot read."""
    with ros_session("dvidia_monitor", settings.duration_s, parameters=True) as session:
        node = _Monitor(session, watch, settings)
        robot = settings.robot or session.wait_for_robot(settings.twin)
        if robot is not None:
            node.listen_to(robot)
            gc.freeze()  # A collection of all that was loaded would hold up the residuals.
            digested_s, digests = 0.0, 0
            for now_s in session.ticks():
                node.pair(now_s)
                if now_s >= digested_s + DIGEST_S:
                    digested_s, digests = now_s, digests + 1
                    node.digest(now_s)
                    if estimate := background.poll(watch.spool.size, watch.profile):
                        watch.use(estimate)
                    if digests % DIGESTS_PER_STATUS == 0:
                        show(node.diagnose(now_s))
            node.pair(time.monotonic(), last=True)
        node.digest(now_s := time.monotonic(), last=True)
        show(node.diagnose(now_s))
    return node.fault


class _Monitor:
    def __init__(self, session: Session, watch: Watch, settings: Settings) -> None:
        self._node, self._watch, self._settings = session.node, watch, settings
        self._session = session
        self.fault: InputError | None = None
        self._has_tf, self._limits = find_spec("tf2_msgs") is not None, settings.thresholds
        if not self._has_tf:
            print("Without tf2_msgs, the frame offsets are not put on /tf.")
        self._outlet = Outlet(self._node, "/", [*messages.TOPICS, *[graph.TF] * self._has_tf])
        self._residuals = messages.Residuals(self._outlet.is_heard, self._stamps_s)
        declare_tunable(self._node, self._limits, lambda limits: setattr(self, "_limits", limits))
        needs = {signal for guard in watch.guards.by_name.values() for signal in guard.needs}
        self._topics = [*graph.MEASURED, *topics_for(needs)]
        listener = Listener(self._node, settings.twin, self._topics, commands=not watch.replayed)
        self._inboxes = [Inbox(listener, Decoder(settings.twin))]
        self._newest_s: float | None = None  # of the robot's stamps

    def listen_to(self, robot: str) -> None:
        settings, watch = self._settings, self._watch
        declare_settings(
            self._node,
            robot=(robot, "The namespace of the real side."),
            twin=(settings.twin, "The namespace of the simulated side."),
            guards=(watch.guards.source, "The guards that run on both."),
        )
        topics = [t for t in self._topics if not (settings.tcp and t == graph.TCP_POSE)]
        named = {graph.TCP_POSE: settings.tcp_pose_topic} if settings.tcp_pose_topic else {}
        named |= {topic: topic.under("/") for topic in (graph.TF, graph.TF_STATIC) if settings.tcp}
        # A shadow is on the robot's clock, and jumps when that does.
        jumps = self._inboxes[0].decoder.jumps if watch.replayed else None
        decoder = Decoder(
            robot, settings.effort_unit, settings.tf_prefix, tcp=settings.tcp, jumps=jumps
        )
        listener = Listener(self._node, robot, topics, commands=True, named=named)
        self._inboxes.insert(0, Inbox(listener, decoder))

    def pair(self, now_s: float, *, last: bool = False) -> None:
        try:
            real, sim = (inbox.take(last=last) for inbox in self._inboxes)
        except InputError as error:  # One bad message must not cost a shift's report.
            if self._watch.paired_at_s < 0:
                raise
            self.fault, self._session.stopping = self.fault or error, True
            return
        paired = self._watch.pair(real, sim, now_s)
        self._send(self._residuals.of(paired, self._watch.comparison, _prefix(real)))
        if Signal.POSITION in real:
            self._newest_s = float(self._stamps_s(real[Signal.POSITION].time_s[-1:])[0])
        if last:
            self._inboxes[0].decoder.check_joints()

    def digest(self, now_s: float, *, last: bool = False) -> None:
        watch = self._watch
        for i, events in enumerate(watch.digest(now_s, last=last)):
            for event in events:
                stamp_s = float(unmended(np.array(event.time_s), self._inboxes[i].decoder.jumps))
                self._send([messages.guard_event(event._replace(time_s=stamp_s), SIDES[i])])
        if self._has_tf and self._newest_s is not None and Signal.POSITION in watch.real:
            self._send([messages.transforms(watch.estimate, self._newest_s, _prefix(watch.real))])

    def diagnose(self, now_s: float) -> list[Diagnosis]:
        watch = self._watch
        found = diagnose(watch, self._limits, now_s)
        self._send([messages.diagnostics(found, watch.real.synthetic, time.time())])
        if watch.estimate and self._newest_s is not None:
            self._send(messages.alignment(watch.estimate, self._newest_s, _prefix(watch.real)))
        return found

    def _stamps_s(self, time_s: Floats) -> Floats:
        """As the robot stamped them."""
        return unmended(time_s, self._inboxes[0].decoder.jumps)

    def _send(self, found: Iterable[messages.Message]) -> None:
        for topic, raw in found:
            self._outlet.publish(topic, raw)


def _prefix(real: Trace) -> str:
    return str(real.about.get("tf_prefix", ""))
