"""Traces in from topics, and out to topics."""

import sys
import time
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache
from importlib.util import find_spec
from math import inf
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from dvidia_hw.nodes.session import TICK_S, message_class, published_types
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.traces import wire
from dvidia_hw.traces.decoding import Decoder
from dvidia_hw.traces.trace import Trace

DEPTH = 2000  # four seconds at the driver's rate
_REVIEW_S = 0.5
_DISCOVERY_S = 4  # Fast DDS repeats a lost announcement after three seconds.


def _qos(topic: Topic, namespace: str) -> Any:
    """Reliable. The twin's topics also keep a backlog, as discovery can take seconds."""
    if topic == graph.PROVENANCE:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    kept = (
        DurabilityPolicy.TRANSIENT_LOCAL if namespace == graph.TWIN else DurabilityPolicy.VOLATILE
    )
    return QoSProfile(depth=DEPTH, durability=kept)


class Outlet:
    """Publishes serialised messages under one namespace, and nowhere else."""

    def __init__(self, node: Any, namespace: str, topics: Iterable[Topic]) -> None:
        self._publishers = {
            topic: node.create_publisher(
                message_class(topic), topic.under(namespace), _qos(topic, namespace)
            )
            for topic in topics
        }
        self._discovered_s = time.monotonic() + 2 * _DISCOVERY_S

    def publish(self, topic: Topic, raw: bytes) -> None:
        self._publishers[topic].publish(raw)

    def listeners(self) -> int:
        return int(
            max(publisher.get_subscription_count() for publisher in self._publishers.values())
        )

    def flush(self) -> None:
        """Wait, briefly, until subscribers have what was sent, even those still discovering us."""
        while not self.listeners() and time.monotonic() < self._discovered_s:
            time.sleep(TICK_S)
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=_DISCOVERY_S))


class Inbox:
    """Everything that one namespace has published since the last `take`.

    With `commands`, that includes whatever commands the robot, found as its publishers appear.
    """

    def __init__(
        self,
        node: Any,
        namespace: str,
        topics: Iterable[Topic],
        decoder: Decoder,
        *,
        commands: bool = False,
    ) -> None:
        self._node, self._namespace, self._decoder = node, namespace, decoder
        self._commands = commands
        self._subscriptions: dict[str, tuple[Topic, Any]] = {}
        own = (*graph.OWN_COMMANDS, graph.GRIPPER_REQUESTS) if commands else ()
        for topic in (graph.PROVENANCE, *topics, *own):
            self._subscribe(topic.under(namespace), topic, _qos(topic, namespace))
        self._reviewed_s = -inf

    def take(self) -> Trace:
        for topic, subscription in self._subscriptions.values():
            for raw, arrival_ns in _drain(subscription):
                message = wire.deserialize(raw, topic.type)
                self._decoder.add(topic, message, arrival_ns / wire.NANOSECONDS)
        if time.monotonic() > self._reviewed_s + _REVIEW_S:
            self._reviewed_s = time.monotonic()
            if self._commands:
                self._find_controllers()
            self._match_publishers()
            # An arm may start after a gripper on its topic, so only commands are judged early.
            self._decoder.check_joints(graph.OWN_COMMANDS)
        return self._decoder.take()

    def _subscribe(self, name: str, topic: Topic, qos: Any) -> None:
        subscription = self._node.create_subscription(
            message_class(topic), name, _unused, qos, raw=True
        )
        self._subscriptions[name] = topic, subscription

    def _find_controllers(self) -> None:
        # A forward controller's topic is there before anyone publishes its first command.
        types = {name: names[0] for name, names in self._node.get_topic_names_and_types()}
        types = {n: t for n, t in types.items() if n not in self._subscriptions}
        found = graph.command_topics(types | published_types(self._node))
        for name, topic in found.get(self._namespace, {}).items():
            if name in self._subscriptions:
                continue
            if find_spec(package := topic.type.partition("/")[0]) is None:
                _say_once(f"{name} is not read, for want of {package}; source a ROS that has it")
            else:
                self._subscribe(name, topic, _qos(topic, self._namespace))

    def _match_publishers(self) -> None:
        """A subscription hears nothing from a publisher that offers less than it asks for."""
        for name, (topic, subscription) in self._subscriptions.items():
            publishers = self._node.get_publishers_info_by_topic(name)
            offers = [info.qos_profile for info in publishers]
            qos = copy(subscription.qos_profile)
            if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if any(offer.durability == DurabilityPolicy.VOLATILE for offer in offers):
                qos.durability = DurabilityPolicy.VOLATILE
            if qos != subscription.qos_profile:
                self._node.destroy_subscription(subscription)
                self._subscribe(name, topic, qos)


def _drain(subscription: Any) -> Iterator[tuple[bytes, int]]:
    """Queued messages and their arrival times.

    rclpy's executor costs about a millisecond a message, too much at 500 Hz. This semi-private
    call is the one that it makes itself, and is used nowhere else.
    """
    with subscription.handle:
        while taken := subscription.handle.take_message(subscription.msg_type, True):
            yield taken[0], taken[1]["received_timestamp"]


@cache
def _say_once(text: str) -> None:
    print(f"dvidia: {text}", file=sys.stderr)


def _unused(_: bytes) -> None:
    """rclpy wants a callback, but nothing spins."""
