"""Which of a bag's topics hold one robot's signals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dvidia_core.arm import Arm
from dvidia_core.errors import InputError
from dvidia_core.neighbours import Neighbour
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import EffortUnit
from dvidia_hw.ros.graph import Topic

_BY_NAME_ONLY = (
    graph.RTDE_WRENCH,
    graph.GRIPPER_REQUESTS,
    graph.PROVENANCE,
    graph.DESCRIPTION,
    graph.NEIGHBOUR_STATES,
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
    marker_topic: str | None = None
    tf_prefix: str | None = None
    effort_unit: EffortUnit | None = None
    columns: str | Path | None = None  # a map that renames joints
    joint_names: Sequence[str] | None = None
    arm: Arm | None = None
    neighbours: Sequence[Neighbour] = ()  # the other arms, for a clearance guard


def choose_topics(path: Path, types: Mapping[str, str], options: BagOptions) -> dict[str, Topic]:
    """Return the bag's topics to read, each with the kind of topic that it is read as."""
    states = _find_states(path, types, options)
    home = (states.rpartition("/")[0] or "/") if states else None
    namespace, chosen = _find_commands(path, types, options.targets_topic, home, options.tf_prefix)
    if states:
        chosen[states] = graph.JOINT_STATES
    elif not chosen:
        listed = ", ".join(sorted(types)[:6]) or "no messages"
        raise InputError(path, f"has no joint states (it holds {listed})", "record /joint_states")
    # These must belong to the same robot, so only its own namespace is searched.
    for topic, given, older_names in (
        (graph.TCP_POSE, options.tcp_pose_topic, ()),
        (graph.WRENCH, options.wrench_topic, ("force_torque_sensor_broadcaster/ft_data", "wrench")),
        (graph.IMU, options.imu_topic, ("imu", "imu/data_raw")),
        (graph.OBJECT_POSE, options.object_topic, ()),
        (graph.MARKER_POSE, options.marker_topic, ()),
        *((topic, None, ()) for topic in _BY_NAME_ONLY),
    ):
        usual = [Topic(name, topic.type) for name in (topic.name, *older_names)]
        prefixed = [each.of_arm(options.tf_prefix) for each in usual]
        names = [each.under(home or namespace) for each in (*prefixed, *usual)]
        names = [graph.named_topic(given, [topic], types, path)[0]] if given else names
        if name := next((name for name in names if types.get(name) == topic.type), None):
            chosen[name] = topic
    needless = graph.INTERFACES if graph.GRIPPER_REQUESTS in chosen.values() else ()
    return {name: topic for name, topic in chosen.items() if topic not in needless}


def _find_states(path: Path, types: Mapping[str, str], options: BagOptions) -> str | None:
    """Return the name of the arm's joint states, if the bag has any."""
    topic, given, tf_prefix = graph.JOINT_STATES, options.joint_states_topic, options.tf_prefix
    if given:
        return graph.named_topic(given, [topic], types, path)[0]
    others = (graph.GRIPPER_REQUESTS.name, graph.STATUS.name, graph.NEIGHBOUR_STATES.name)
    names = [topic.under(namespace) for namespace in graph.namespaces_with(topic, types)] or [
        name
        for name, type_name in types.items()
        if type_name == topic.type
        and not (name.startswith(graph.FIDELITY) or name.endswith(others))
    ]
    taken = {topic.under(each.namespace) for each in options.neighbours if each.namespace}
    names = [name for name in names if name not in taken] or names
    if tf_prefix and (own := topic.under(tf_prefix.strip("_"))) in names:
        return own  # The arm's namespace is named after its prefix.
    if len(names) > 1:
        raise InputError(
            path, f"has the topics {' and '.join(names)}", "choose one with --joint-states-topic"
        )
    return names[0] if names else None


def _find_commands(
    path: Path, types: Mapping[str, str], given: str | None, home: str | None, tf_prefix: str | None
) -> tuple[str, dict[str, Topic]]:
    """Return the topic given, or those in namespace `home`, or those of the only robot."""
    if given:
        kinds = (*graph.OWN_COMMANDS, graph.CONTROLLER_STATE, graph.FORWARD_COMMANDS)
        name, topic = graph.named_topic(given, kinds, types, path)
        source = graph.command_source(name, topic.type)
        return source[0] if source else name.rpartition("/")[0], {name: topic}
    robots = graph.command_topics(types, tf_prefix)
    if home in robots:
        return home, robots[home]
    robots = {namespace: robots[namespace] for namespace in graph.robots_among(robots) or robots}
    if len(robots) > 1:
        names = " and ".join(name for topics in robots.values() for name in topics)
        raise InputError(path, f"has commands on {names}", "choose one with --targets-topic")
    return next(iter(robots.items()), ("/", {}))
