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

    def wait_for_robot(self, *clues: Topic, twin: str = graph.TWIN) -> str | None:
        """The namespace that publishes the first of `clues` that anyone does. None if stopped."""
        for _ in self.ticks():
            if self._robots(clues, twin):
                time.sleep(_SETTLE_S)
                if len(found := self._robots(clues, twin)) > 1:
                    cause = f"shows robots under {' and '.join(found)}"
                    raise InputError("the ROS graph", cause, "choose one with --robot")
                if found:
                    return found[0]
        return None

    def _robots(self, clues: tuple[Topic, ...], twin: str) -> list[str]:
        types = {
            name: type_names[0]
            for name, type_names in self.node.get_topic_names_and_types()
            if self.node.count_publishers(name)
        }
        found = ([n for n in graph.namespaces_with(clue, types) if n != twin] for clue in clues)
        return next(filter(None, found), [])


@contextmanager
def ros_session(node_name: str, duration_s: float = inf) -> Iterator[Session]:
    # No remapping rules are passed on, so nothing can point our topics at a robot's.
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(node_name, context=context, start_parameter_services=False)
    session = Session(node, time.monotonic() + duration_s)

    def stop(*_: object) -> None:
        session.stopping = True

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
