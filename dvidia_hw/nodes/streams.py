"""Receiving traces from topics, and publishing messages."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.duration import Duration

from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Trace
from dvidia_hw.nodes.listener import Listener, qos_of
from dvidia_hw.nodes.session import TICK_S, message_class
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.graph import Topic
from dvidia_hw.ros.publishers import TwoPublishersError
from dvidia_hw.ur.rtde_relay import newest_of

_DISCOVERY_S = 4  # Fast DDS repeats a lost announcement after three seconds.
_COMMANDS = (*graph.OWN_COMMANDS, graph.CONTROLLER_STATE, graph.FORWARD_COMMANDS)


class Outlet:
    """Publishes serialised messages under one namespace, and nowhere else."""

    def __init__(self, node: Any, namespace: str, topics: Iterable[Topic]) -> None:
        self._publishers = {
            topic: node.create_publisher(
                message_class(topic), topic.under(namespace), qos_of(topic, namespace)
            )
            for topic in topics
        }
        self._discovered_s = time.monotonic() + 2 * _DISCOVERY_S

    def publish(self, topic: Topic, raw: bytes) -> None:
        self._publishers[topic].publish(raw)

    def is_heard(self, topic: Topic) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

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
    """Decodes a `Listener`'s messages. With `newest`, only each sender's last one is decoded."""

    def __init__(self, listener: Listener, decoder: Decoder, *, newest: bool = False) -> None:
        self._listener, self.decoder, self._newest = listener, decoder, newest
        decoder.is_polled = listener.is_polled
        self.lost = 0  # messages so far, on all topics
        self._topics: dict[str, Topic] = {}  # by name. Losses outlast a `take` that fails.

    def take(self, *, last: bool = False) -> Trace:
        """Return all that has come since the last call, as one chunk."""
        listener, decoder, topics = self._listener, self.decoder, self._topics
        for name, topic, messages in listener.take():
            topics[name] = topic
            if self._newest:
                messages = newest_of(topic, messages)
            arrival_s = np.array([arrival_ns / wire.NANOSECONDS for _, arrival_ns in messages])
            decoder.add_raw(topic, [raw for raw, _ in messages], arrival_s)
        # An arm may start after a gripper on its topic, so only commands are checked early.
        decoder.check_joints(graph.OWN_COMMANDS)
        try:
            chunk = decoder.take(last=last)
        except TwoPublishersError as error:
            nodes = " and ".join(listener.publishers_of(error.topic))
            raise InputError(error.where, f"{error.cause} (from {nodes})", error.remedy) from None
        if not listener.lost:
            return chunk
        lost = {
            "lost": sum(listener.lost.values()),
            "lost_commands": sum(
                n for name, n in listener.lost.items() if topics[name] in _COMMANDS
            ),
        }
        self.lost += lost["lost"]
        listener.lost.clear()
        return replace(chunk, flaws={**chunk.flaws, **lost})
