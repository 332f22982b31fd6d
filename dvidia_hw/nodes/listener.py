"""Subscriptions that are polled, and that find a robot's topics as they appear."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import cache
from importlib.util import find_spec
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from dvidia_core.traces.targets import IN_FLIGHT_S
from dvidia_core.traces.trace import Signal
from dvidia_hw.nodes.session import NEVER_SPUN, message_class, published_types
from dvidia_hw.ros import graph
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.receipts import POLLED_MIDDLEWARES, Sequence, SteadyArrivals

DEPTH = 2000  # four seconds at the driver's rate
_REVIEW_S = 0.5
_RECEIVED_NS = itemgetter("received_timestamp")
_ALWAYS_INSTALLED = ("sensor_msgs", "geometry_msgs", "trajectory_msgs", "std_msgs")


class Tap:
    """Listens to one topic with best effort, so that its publisher never waits or sends again."""

    def __init__(self, node: Any, name: str, topic: Topic, depth: int) -> None:
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node, self._subscription = node, _polled_subscription(node, name, topic, qos)

    def take(self) -> list[bytes]:
        return [raw for raw, _ in _drain(self._subscription)]

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


def qos_of(topic: Topic, namespace: str) -> Any:
    """Return a reliable QoS. The twin's topics keep a backlog, as discovery can take seconds."""
    if topic in graph.LATCHED:
        return QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    kept = (
        DurabilityPolicy.TRANSIENT_LOCAL if graph.is_twin(namespace) else DurabilityPolicy.VOLATILE
    )
    return QoSProfile(depth=DEPTH, durability=kept)


def topics_for(signals: Collection[Signal]) -> list[Topic]:
    """Return the joint states, and those of the driver's other topics that carry `signals`."""
    others = {
        Signal.TCP_POSE: graph.TCP_POSE,
        Signal.SAFETY_MODE: graph.SAFETY_MODE,
        Signal.DIGITAL_INPUTS: graph.IO_STATES,
        Signal.NEIGHBOUR_POSITION: graph.NEIGHBOUR_STATES,
    }
    return [graph.JOINT_STATES, graph.STATUS, *(t for s, t in others.items() if s in signals)]


class Batch(NamedTuple):
    name: str
    topic: Topic
    messages: list[tuple[bytes, int]]  # each with its arrival time, in nanoseconds


class _Subscription(NamedTuple):
    topic: Topic
    handle: Any
    sequence: Sequence


class Listener:
    """Collects the serialised messages of one robot.

    Args:
        node: The rclpy node.
        namespace: The robot's namespace.
        topics: What to listen to in that namespace.
        commands: Whether to listen to whatever commands the arm and its gripper.
        gripper: Whether to listen to the gripper's commands.
        named: Topics that go by another name than usual.
        others: More topics by name, whatever their types.
        tf_prefix: Where arms share a controller manager, the one whose topics are wanted.
        every_arm: Whether to listen to the topics of all such arms.
    """

    def __init__(
        self,
        node: Any,
        namespace: str,
        topics: Iterable[Topic],
        *,
        commands: bool = False,
        gripper: bool = False,
        named: dict[Topic, str] | None = None,
        others: Collection[str] = (),
        tf_prefix: str | None = None,
        every_arm: bool = False,
    ) -> None:
        self._node, self._namespace, self._commands = node, namespace, commands
        self._subscriptions: dict[str, _Subscription] = {}
        self._arrivals, self._reviewed_s = SteadyArrivals(), -inf
        # By topic. One whose middleware numbers no messages is absent, as its losses are unknown.
        self.lost: dict[str, int] = {}
        self.is_polled = get_rmw_implementation_identifier() in POLLED_MIDDLEWARES
        self._gripper, self._others = gripper or commands, others
        self._tf_prefix, self._every_arm = tf_prefix, every_arm
        own = [*graph.OWN_COMMANDS] if commands else []
        if self._gripper:
            own.append(graph.GRIPPER_REQUESTS)
        names = {t: t.under(namespace) for t in (graph.PROVENANCE, *topics, *own)} | (named or {})
        self._wanted = {name: topic for topic, name in names.items()}
        # The virtual control box marks these. One is enough, and they are slow to decode.
        self._once = {graph.IO_STATES.under(namespace)} - {*self._wanted, *others}
        self._wanted |= dict.fromkeys(self._once, graph.IO_STATES)
        for name, topic in self._wanted.items():
            if topic.type.startswith(_ALWAYS_INSTALLED):
                self._subscribe(name, topic, qos_of(topic, namespace))

    def now_s(self) -> float:
        """Return the time on the clock of the arrival times."""
        return self._arrivals.of([time.time_ns()])[0] / 1e9

    def publishers_of(self, topic: Topic) -> list[str]:
        """Return the full names of the nodes that publish a topic that is listened to."""
        return sorted(
            f"{info.node_namespace.rstrip('/')}/{info.node_name}"
            for name, subscription in self._subscriptions.items()
            if subscription.topic == topic
            for info in self._node.get_publishers_info_by_topic(name)
        )

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription.handle)
        self._subscriptions.clear()

    def take(self) -> Iterator[Batch]:
        """Yield the messages that have come on each topic, and look for new topics."""
        for name, (topic, subscription, sequence) in [*self._subscriptions.items()]:
            if taken := _drain(subscription):
                if name in self._once:
                    self._node.destroy_subscription(subscription)
                    del self._subscriptions[name], self._wanted[name], taken[1:]
                if any(numbers := [info["publication_sequence_number"] for _, info in taken]):
                    self.lost[name] = self.lost.get(name, 0) + sequence.missed(numbers)
                raws, infos = zip(*taken, strict=True)
                time_of = _sending_ns if topic in graph.UNSTAMPED else _RECEIVED_NS
                arrivals_ns = self._arrivals.of([*map(time_of, infos)])
                yield Batch(name, topic, [*zip(raws, arrivals_ns, strict=True)])
        if time.monotonic() > self._reviewed_s + _REVIEW_S:
            self._reviewed_s = time.monotonic()
            self._find_topics()
            self._match_publishers()

    def _subscribe(self, name: str, topic: Topic, qos: Any) -> None:
        subscription = _polled_subscription(self._node, name, topic, qos)
        self._subscriptions[name] = _Subscription(topic, subscription, Sequence())

    def _find_topics(self) -> None:
        published = published_types(self._node)
        if self._tf_prefix and not self._every_arm:
            self._prefer_prefixed(published)
        wanted = {name: topic for name, topic in self._wanted.items() if name in published}
        if self._every_arm:
            wanted |= graph.prefixed_topics(self._wanted.values(), self._namespace, published)
        for name in {*self._others} & published.keys():
            wanted.setdefault(name, Topic(name[1:], published[name]))
        prefix = None if self._every_arm else self._tf_prefix
        if self._commands:
            # A forward controller's topic is there before anyone publishes its first command.
            types = {name: names[0] for name, names in self._node.get_topic_names_and_types()}
            types = {n: t for n, t in types.items() if n not in self._subscriptions}
            wanted |= graph.command_topics(types | published, prefix).get(self._namespace, {})
        if self._gripper:
            wanted |= graph.gripper_interfaces(self._namespace, published, self._tf_prefix)
        for name, topic in wanted.items():
            if name in self._subscriptions:
                continue
            if find_spec(package := topic.type.partition("/")[0]) is None:
                say_once(
                    f"{name} is not read, since {package} is missing; source a ROS that has it"
                )
            else:
                self._subscribe(name, topic, qos_of(topic, self._namespace))

    def _prefer_prefixed(self, published: dict[str, str]) -> None:
        """Change to the arm's own topics, since those with no prefix may be another arm's."""
        for name, topic in [*self._wanted.items()]:
            own = topic.of_arm(self._tf_prefix).under(self._namespace)
            if name == topic.under(self._namespace) and published.get(own) == topic.type:
                self._wanted[own] = self._wanted.pop(name)
                if name in self._once:
                    self._once.add(own)
                if subscription := self._subscriptions.pop(name, None):
                    self._node.destroy_subscription(subscription.handle)

    def _match_publishers(self) -> None:
        """Lower each subscription's QoS to what its publishers offer, or it would hear none."""
        for name, (topic, subscription, sequence) in self._subscriptions.items():
            offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(name)]
            sequence.publishers = len(offers)
            qos = copy(subscription.qos_profile)
            if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if any(offer.durability == DurabilityPolicy.VOLATILE for offer in offers):
                qos.durability = DurabilityPolicy.VOLATILE
            if qos != subscription.qos_profile:
                self._node.destroy_subscription(subscription)
                self._subscribe(name, topic, qos)


def _polled_subscription(node: Any, name: str, topic: Topic, qos: Any) -> Any:
    return node.create_subscription(
        message_class(topic), name, _unused, qos, raw=True, callback_group=NEVER_SPUN
    )


def _drain(subscription: Any) -> list[tuple[bytes, dict[str, Any]]]:
    """Return the queued messages, and what the middleware knows of each.

    rclpy's executor costs about a millisecond a message, too much at 500 Hz. This semi-private
    call is the one that it makes itself, and is used nowhere else.
    """
    with subscription.handle:
        take, kind = subscription.handle.take_message, subscription.msg_type
        return list(iter(lambda: take(kind, True), None))


def _sending_ns(info: dict[str, Any]) -> int:
    """Return when a message with no stamp was sent, if that is plausible, or else when it came."""
    sent_ns, received_ns = info["source_timestamp"], info["received_timestamp"]
    recent = 0 <= received_ns - sent_ns < 1e9 * IN_FLIGHT_S
    return int(sent_ns if recent else received_ns)


@cache
def say_once(text: str) -> None:
    print(f"dvidia: {text}", file=sys.stderr)


def _unused(_: bytes) -> None:
    """rclpy wants a callback, but never gets to call it."""
