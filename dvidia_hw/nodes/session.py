"""A node that is polled, and that ends cleanly on Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from math import inf
from typing import Any

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.signals import SignalHandlerOptions

from dvidia_core.errors import InputError
from dvidia_hw.ros import graph
from dvidia_hw.ros.graph import Topic

TICK_S = 0.02
# A shadow and its monitor work on chunks of this length. Half of their cost is for each chunk.
CHUNK_S = 0.025
_SETTLE_S = 0.3  # for discovery to turn up any second robot

_ANSWER_S, _CALLBACKS_PER_TURN = 0.1, 8


class _NeverSpun(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, _: object) -> bool:
        return False


NEVER_SPUN = _NeverSpun()  # for subscriptions that are polled


@dataclass
class Session:
    """A running node, and the loop that polls it."""

    node: Any
    deadline_s: float
    answer_s: float = inf  # how often `ticks` serves the node's services
    stopping: bool = False
    started_s: float = field(default_factory=time.monotonic)

    def ticks(
        self, duration_s: float = inf, period_s: float = TICK_S, phase_s: float | None = None
    ) -> Iterator[float]:
        """Yield the monotonic time every tick, until told to stop.

        With `phase_s`, ticks come that long after each multiple of the period on this machine's
        monotonic clock, so that one process can always run just after another.
        """
        end_s = min(time.monotonic() + duration_s, self.deadline_s)
        answered_s = time.monotonic()
        while not self.stopping and (now_s := time.monotonic()) < end_s:
            yield now_s
            if now_s >= answered_s + self.answer_s:
                answered_s = now_s
                self.answer()
            late_s = 0.0 if phase_s is None else (now_s - phase_s) % period_s
            time.sleep(max(now_s - late_s + period_s - time.monotonic(), 0.0))

    def answer(self) -> None:
        """Serve the requests and replies that are waiting."""
        for _ in range(_CALLBACKS_PER_TURN):
            try:
                work, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0.0)
            except TimeoutException:
                return
            work()
            work.result()

    @cached_property
    def _executor(self) -> Any:
        executor = SingleThreadedExecutor(context=self.node.context)
        executor.add_node(self.node)
        return executor

    def wait_for_robot(self, other_than: str = graph.TWIN) -> str | None:
        """Return the one namespace with commands, or else joint states. None if stopped."""
        for _ in self.ticks():
            if robot := self.only_robot(other_than):
                return robot
        return None

    def only_robot(self, other_than: str = graph.TWIN) -> str | None:
        """Return what `wait_for_robot` does, or None if there is no robot yet."""
        if not self._robots(other_than):
            return None
        time.sleep(_SETTLE_S)
        if len(found := self._robots(other_than)) > 1:
            cause = f"shows robots under {' and '.join(found)}"
            raise InputError("the ROS graph", cause, "choose one with --robot")
        return found[0] if found else None

    def _robots(self, other_than: str) -> list[str]:
        types = published_types(self.node)
        for found in (
            graph.command_topics(types),
            graph.namespaces_with(graph.JOINT_STATES, types),
        ):
            if robots := graph.robots_among([name for name in found if name != other_than]):
                return robots
        return []


def published_types(node: Any) -> dict[str, str]:
    """Return the type of each topic that has a publisher."""
    topics = node.get_topic_names_and_types()
    return {name: type_names[0] for name, type_names in topics if node.count_publishers(name)}


@contextmanager
def ros_session(
    node_name: str, duration_s: float = inf, namespace: str = "/", *, parameters: bool = False
) -> Iterator[Session]:
    """Run a node in a context of its own. Ctrl-C and SIGTERM end its `ticks`."""
    # No remapping rules are passed on, so nothing can point our topics at a robot's.
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        node_name, namespace=namespace, context=context, start_parameter_services=parameters
    )
    session = Session(node, time.monotonic() + duration_s, _ANSWER_S if parameters else inf)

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
