"""A node that is polled, and that ends cleanly on Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from math import inf
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from dvidia_hw.errors import InputError
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic

TICK_S = 0.02
_SETTLE_S = 0.3  # for discovery to turn up any second robot


@dataclass
class Session:
    node: Any
    deadline_s: float
    stopping: bool = False

    def ticks(self, duration_s: float = inf) -> Iterator[float]:
        """Yield the monotonic time every tick, until told to stop."""
        end_s = min(time.monotonic() + duration_s, self.deadline_s)
        while not self.stopping and (now_s := time.monotonic()) < end_s:
            yield now_s
            time.sleep(max(now_s + TICK_S - time.monotonic(), 0.0))

    def wait_for_robot(self, *, or_states: bool = False) -> str | None:
        """The one namespace with commands, or failing that joint states. None if stopped."""
        for _ in self.ticks():
            if self._robots(or_states):
                time.sleep(_SETTLE_S)
                if len(found := self._robots(or_states)) > 1:
                    cause = f"shows robots under {' and '.join(found)}"
                    raise InputError("the ROS graph", cause, "choose one with --robot")
                if found:
                    return found[0]
        return None

    def _robots(self, or_states: bool) -> list[str]:
        types = published_types(self.node)
        found = [namespace for namespace in graph.command_topics(types) if namespace != graph.TWIN]
        if or_states and not found:
            found = graph.namespaces_with(graph.JOINT_STATES, types)
        return [namespace for namespace in found if namespace != graph.TWIN]


def published_types(node: Any) -> dict[str, str]:
    """The type of each topic that has a publisher."""
    topics = node.get_topic_names_and_types()
    return {name: type_names[0] for name, type_names in topics if node.count_publishers(name)}


@contextmanager
def ros_session(node_name: str, duration_s: float = inf, namespace: str = "/") -> Iterator[Session]:
    # No remapping rules are passed on, so nothing can point our topics at a robot's.
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        node_name, namespace=namespace, context=context, start_parameter_services=False
    )
    session = Session(node, time.monotonic() + duration_s)

    def stop(*_: object) -> None:
        session.stopping = True
        # Launch repeats a Ctrl-C, which must not cut the exit short.
        previous[signal.SIGINT] = signal.SIG_IGN

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield session
    finally:
        node.destroy_node()
        context.shutdown()
        for number, handler in previous.items():
            signal.signal(number, handler)


def message_class(topic: Topic) -> Any:
    package, _, name = topic.type.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), name)
