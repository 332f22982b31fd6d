"""The node behind a live `dvidia dashboard`. It only listens."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import viser

from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import validated
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.dashboard.camera_views import CameraViews
from dvidia_fidelity.dashboard.live import RESIDUALS, LiveView
from dvidia_fidelity.dashboard.moments import MOMENT_S
from dvidia_fidelity.dashboard.page import DESCRIBE_S, Page, macros
from dvidia_fidelity.monitor import messages
from dvidia_fidelity.monitor.diagnostics import STALE_S
from dvidia_hw.nodes.listener import Listener, Tap
from dvidia_hw.nodes.session import Session, published_types, ros_session
from dvidia_hw.nodes.streams import Inbox
from dvidia_hw.ros import graph, images, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.instance import Instance
from dvidia_sim.nodes.camera_topics import COLOUR
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot

NODE_NAME = "dvidia_dashboard"
_DEPTH = 200
_WAITING = "Waiting for `dvidia shadow` to announce its profile. Without a shadow, give --profile."


@dataclass(frozen=True, kw_only=True)
class Settings:
    instance: Instance
    robot: str | None
    tf_prefix: str | None
    camera_topics: Sequence[str]


def run(
    server: viser.ViserServer,
    robot: Robot | Callable[[Profile], Robot],
    settings: Settings,
) -> None:
    """Show a monitor until Ctrl-C. If `robot` is a function, it gets the shadow's profile."""
    with ros_session(settings.instance.identifier(NODE_NAME)) as session:
        twin = settings.instance.namespace(graph.TWIN)
        shadow = Inbox(Listener(session.node, twin, []), Decoder(twin))  # It has only provenance.
        if not isinstance(robot, Robot):
            notice = server.gui.add_html(str(macros().note(_WAITING)))
            if (profile := _announced_profile(session, shadow)) is None:
                return
            notice.remove()
            robot = robot(profile)
        node = _DashboardNode(session, server, robot, settings)
        for now_s in session.ticks(period_s=MOMENT_S):
            node.tick(now_s, shadow.take().about)


def _announced_profile(session: Session, shadow: Inbox) -> Profile | None:
    for _ in session.ticks():
        if announced := shadow.take().about.get("profile"):
            return validated(Profile, announced, "the shadow")
    return None


class _DashboardNode:
    def __init__(
        self, session: Session, server: viser.ViserServer, robot: Robot, settings: Settings
    ) -> None:
        self._session, self._settings, self._profile = session, settings, robot.profile
        self._page, self._view = (
            Page(server, robot, is_live=True),
            LiveView(robot, settings.instance),
        )
        mounted = robot.world._mounted.values()
        usual = [Topic(f"{each.namespace}/{COLOUR}", "").under("/") for each in mounted]
        camera_topics = settings.camera_topics or usual
        self._cameras = CameraViews(self._page, robot.world, camera_topics)
        self._pictures = [_Pictures(session.node, name, self._cameras) for name in camera_topics]
        self._always = {t: self._tap(t) for t in (graph.DIAGNOSTICS, messages.GUARD_EVENTS)}
        self._while_open: dict[Topic, Tap] = {}
        self._inbox: Inbox | None = None
        self._title, self._described_s = "Live", -inf

    def tick(self, now_s: float, shadow_provenance: Mapping[str, Any]) -> None:
        is_open, view = self._page.is_open, self._view
        self._listen(is_open)
        view.compare_with_shadow(shadow_provenance)
        taps = self._always | self._while_open
        heard = {
            t: [wire.deserialize(raw, t.type) for raw in tap.take()] for t, tap in taps.items()
        }
        moment = view.add(now_s, self._robots_chunk(), heard)
        if is_open:
            self._page.draw(moment)
            self._cameras.draw(moment)
        if now_s >= self._described_s + (DESCRIBE_S if is_open else STALE_S):
            self._described_s = now_s
            self._page.describe(self._title, view.notes, view.recent, view.events)
            for pictures in self._pictures:
                pictures.update(now_s, is_open)

    def _listen(self, is_open: bool) -> None:
        """Subscribe only for a browser. Nodes build these messages only for a subscriber."""
        if is_open and not self._while_open:
            self._while_open = {t: self._tap(t) for t in (*RESIDUALS, graph.QPOS, graph.CONTACTS)}
        while self._while_open and not is_open:
            self._while_open.popitem()[1].close()

    def _tap(self, topic: Topic) -> Tap:
        instance = self._settings.instance
        if topic in messages.TOPICS:
            name = messages.renamed(topic, instance).under("/")
        else:
            name = topic.under(instance.namespace(graph.TWIN))
        return Tap(self._session.node, name, topic, _DEPTH)

    def _robots_chunk(self) -> Trace:
        if self._inbox is None:
            if (robot := self._settings.robot or self._session.only_robot()) is None:
                return Trace("", {})
            prefix = None if graph.is_rtde(robot) else self._settings.tf_prefix
            listener = Listener(self._session.node, robot, [graph.JOINT_STATES], tf_prefix=prefix)
            decoder = Decoder(robot, tf_prefix=prefix, arm=self._profile.arm)
            self._inbox = Inbox(listener, decoder, newest=True)
            self._title = f"Live: {self._settings.instance.name or 'the robot'}, under {robot}"
        return self._inbox.take()


class _Pictures:
    """Shows an Image or CompressedImage topic, which it subscribes to only for a browser."""

    def __init__(self, node: Any, name: str, views: CameraViews) -> None:
        self._node, self._name, self._views = node, name, views
        self._tap: Tap | None = None
        self._type, self._heard_s = "", -inf

    def update(self, now_s: float, is_open: bool) -> None:
        if self._tap and not is_open:
            self._tap.close()
            self._tap = None
        elif is_open and not self._tap:
            self._type = published_types(self._node).get(self._name, "")
            if self._type in (images.IMAGE, images.COMPRESSED):
                self._tap = Tap(self._node, self._name, Topic(self._name, self._type), 1)
        if self._tap and (raws := self._tap.take()):
            self._heard_s = now_s
            self._show(wire.deserialize(raws[-1], self._type))
        elif now_s > self._heard_s + STALE_S:
            self._views.show_picture(self._name, None, f"No pictures are coming on {self._name}.")

    def _show(self, message: Any) -> None:
        try:
            self._views.show_picture(self._name, images.colour_of(message, self._name), self._name)
        except InputError as error:
            self._views.show_picture(self._name, None, f"{error}.")
