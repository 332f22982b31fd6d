"""rosbag2 (a folder, or a bare .mcap or .db3) and ROS 1 bags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rosbags.highlevel import AnyReader

from dvidia_hw.errors import DvidiaError, InputError
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.traces.decoding import Decoder, EffortUnit
from dvidia_hw.traces.trace import Trace
from dvidia_hw.traces.wire import NANOSECONDS, jazzy_types


@dataclass(frozen=True, kw_only=True)
class BagOptions:
    """What to take from a bag. Whatever is None is found by type and name."""

    joint_states_topic: str | None = None
    targets_topic: str | None = None
    tcp_pose_topic: str | None = None
    tf_prefix: str | None = None
    effort_unit: EffortUnit | None = None


def read_bag(path: Path, options: BagOptions) -> Trace:
    decoder = Decoder(str(path), options.effort_unit, options.tf_prefix)
    with _opened(path) as reader:
        types = {_absolute(c.topic): c.msgtype for c in reader.connections if c.msgcount}
        chosen = _choose_topics(path, types, options)
        connections = [c for c in reader.connections if _absolute(c.topic) in chosen]
        for connection, arrival_ns, raw in reader.messages(connections):
            message = reader.deserialize(raw, connection.msgtype)
            decoder.add(chosen[_absolute(connection.topic)], message, arrival_ns / NANOSECONDS)
    decoder.check_joints()
    return decoder.take()


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


@contextmanager
def _opened(path: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([path], default_typestore=jazzy_types()) as reader:
            yield reader
    except DvidiaError:
        raise
    except Exception as error:  # Damage surfaces from sqlite, zstd, struct and rosbags alike.
        raise InputError(
            path,
            f"is not a readable bag ({str(error)[:160] or type(error).__name__})",
            "if its recorder was killed, try `mcap recover` or `ros2 bag reindex`",
        ) from None


def _choose_topics(path: Path, types: Mapping[str, str], options: BagOptions) -> dict[str, Topic]:
    states = _find(path, types, graph.JOINT_STATES, options.joint_states_topic, None)
    home = states.rpartition("/")[0] if states else None
    targets = _find(path, types, graph.JOINT_TARGETS, options.targets_topic, home)
    if not (states or targets):
        listed = ", ".join(sorted(types)[:6]) or "no messages"
        raise InputError(path, f"has no joint states (it holds {listed})", "record /joint_states")
    namespace = home if home is not None else str(targets).rpartition("/")[0]
    chosen = {states: graph.JOINT_STATES, targets: graph.JOINT_TARGETS}
    # These must be the same robot's, so another namespace's will not do.
    for topic, given in ((graph.TCP_POSE, options.tcp_pose_topic), (graph.PROVENANCE, None)):
        name = graph.named_topic(given, topic, types, path) if given else topic.under(namespace)
        if types.get(name) == topic.type:
            chosen[name] = topic
    return {name: topic for name, topic in chosen.items() if name}


def _find(
    path: Path, types: Mapping[str, str], topic: Topic, given: str | None, home: str | None
) -> str | None:
    """The topic given, else the one in namespace `home`, else the only one that fits."""
    if given:
        return graph.named_topic(given, topic, types, path)
    if home is not None and types.get(topic.under(home)) == topic.type:
        return topic.under(home)
    names = [topic.under(namespace) for namespace in graph.namespaces_with(topic, types)]
    # A JointTrajectory by another name is a controller's input, which is no target.
    if not names and topic == graph.JOINT_STATES:
        names = [
            n for n, t in types.items() if t == topic.type and not n.startswith(graph.FIDELITY)
        ]
    if len(names) > 1:
        flag = "--joint-states-topic" if topic == graph.JOINT_STATES else "--targets-topic"
        raise InputError(path, f"has {' and '.join(names)}", f"choose one with {flag}")
    return names[0] if names else None
