"""rosbag2 (a folder, or a bare .mcap or .db3) and ROS 1 bags."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rosbags.highlevel import AnyReader

from dvidia_hw.errors import DvidiaError, InputError
from dvidia_hw.files.salvage import lacks_index, salvage
from dvidia_hw.robot import graph
from dvidia_hw.robot.graph import Topic
from dvidia_hw.traces.decoding import Decoder, EffortUnit
from dvidia_hw.traces.trace import Signal, Trace
from dvidia_hw.traces.transforms import TfChain, chain_named
from dvidia_hw.traces.wire import NANOSECONDS, deserialize, jazzy_types

_BY_NAME_ONLY = (
    graph.RTDE_WRENCH,
    graph.GRIPPER_REQUESTS,
    graph.PROVENANCE,
    graph.IO_STATES,
    *graph.MODES,
    *graph.INTERFACES,
)


@dataclass(frozen=True, kw_only=True)
class BagOptions:
    """What to take from a bag. Whatever is None is found by type and name."""

    joint_states_topic: str | None = None
    targets_topic: str | None = None
    tcp_pose_topic: str | None = None
    tcp_frames: str | None = None
    wrench_topic: str | None = None
    imu_topic: str | None = None
    object_topic: str | None = None
    tf_prefix: str | None = None
    effort_unit: EffortUnit | None = None


def read_bag(path: Path, options: BagOptions) -> Trace:
    if not lacks_index(path):
        return _read(path, path, options)
    with tempfile.TemporaryDirectory() as scratch:
        notices = salvage(path, whole := Path(scratch) / path.name)
        trace = _read(whole, path, options)
    return replace(trace, warnings=(*trace.warnings, *notices))


def _read(file: Path, path: Path, options: BagOptions) -> Trace:
    """`path` is the user's name for `file`."""
    with _opened(file, path) as reader:
        types = {_absolute(c.topic): c.msgtype for c in reader.connections if c.msgcount}
        chosen, tcp = _choose_topics(path, types, options), None
        if options.tcp_frames:
            chosen = {name: topic for name, topic in chosen.items() if topic != graph.TCP_POSE}
            tcp = chain_named(options.tcp_frames)
        elif graph.TCP_POSE not in chosen.values():
            tcp = TfChain(*(f"{options.tf_prefix or ''}{f}" for f in ("base", "tool0_controller")))
        if tcp:
            chosen |= {t.under("/"): t for t in (graph.TF, graph.TF_STATIC)}
        decoder = Decoder(str(path), options.effort_unit, options.tf_prefix, tcp=tcp)
        connections = [c for c in reader.connections if _absolute(c.topic) in chosen]
        for connection, arrival_ns, raw in reader.messages(connections):
            decode = deserialize if reader.is2 else reader.deserialize
            message = decode(raw, connection.msgtype)
            decoder.add(chosen[_absolute(connection.topic)], message, arrival_ns / NANOSECONDS)
    decoder.check_joints()
    trace = decoder.take(last=True)
    if tcp and options.tcp_frames and Signal.TCP_POSE not in trace:
        raise tcp.absence(path)
    # Only its recorder can know, by the publishers' sequence numbers.
    if isinstance(lost := trace.about.get("lost"), int):
        trace = replace(trace, flaws={**trace.flaws, "lost": lost})
    return trace


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


@contextmanager
def _opened(file: Path, path: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([file], default_typestore=jazzy_types()) as reader:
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
    states = _find_states(path, types, options.joint_states_topic)
    home = (states.rpartition("/")[0] or "/") if states else None
    namespace, chosen = _find_commands(path, types, options.targets_topic, home)
    if states:
        chosen[states] = graph.JOINT_STATES
    elif not chosen:
        listed = ", ".join(sorted(types)[:6]) or "no messages"
        raise InputError(path, f"has no joint states (it holds {listed})", "record /joint_states")
    # These must be the same robot's, so another namespace's will not do.
    for topic, given, older_names in (
        (graph.TCP_POSE, options.tcp_pose_topic, ()),
        (graph.WRENCH, options.wrench_topic, ("force_torque_sensor_broadcaster/ft_data", "wrench")),
        (graph.IMU, options.imu_topic, ("imu", "imu/data_raw")),
        (graph.OBJECT_POSE, options.object_topic, ()),
        *((topic, None, ()) for topic in _BY_NAME_ONLY),
    ):
        names = [Topic(n, topic.type).under(home or namespace) for n in (topic.name, *older_names)]
        names = [graph.named_topic(given, [topic], types, path)[0]] if given else names
        if name := next((name for name in names if types.get(name) == topic.type), None):
            chosen[name] = topic
    needless = graph.INTERFACES if graph.GRIPPER_REQUESTS in chosen.values() else ()
    return {name: topic for name, topic in chosen.items() if topic not in needless}


def _find_states(path: Path, types: Mapping[str, str], given: str | None) -> str | None:
    topic = graph.JOINT_STATES
    if given:
        return graph.named_topic(given, [topic], types, path)[0]
    others = (graph.GRIPPER_REQUESTS.name, graph.STATUS.name)
    names = [topic.under(namespace) for namespace in graph.namespaces_with(topic, types)] or [
        name
        for name, type_name in types.items()
        if type_name == topic.type
        and not (name.startswith(graph.FIDELITY) or name.endswith(others))
    ]
    if len(names) > 1:
        raise InputError(path, f"has {' and '.join(names)}", "choose one with --joint-states-topic")
    return names[0] if names else None


def _find_commands(
    path: Path, types: Mapping[str, str], given: str | None, home: str | None
) -> tuple[str, dict[str, Topic]]:
    """The topic given, else those in namespace `home`, else those of the only robot."""
    if given:
        kinds = (*graph.OWN_COMMANDS, graph.CONTROLLER_STATE, graph.FORWARD_COMMANDS)
        name, topic = graph.named_topic(given, kinds, types, path)
        source = graph.command_source(name, topic.type)
        return source[0] if source else name.rpartition("/")[0], {name: topic}
    robots = graph.command_topics(types)
    if home in robots:
        return home, robots[home]
    robots = {namespace: robots[namespace] for namespace in graph.robots_among(robots) or robots}
    if len(robots) > 1:
        names = " and ".join(name for topics in robots.values() for name in topics)
        raise InputError(path, f"has {names}", "choose one with --targets-topic")
    return next(iter(robots.items()), ("/", {}))
