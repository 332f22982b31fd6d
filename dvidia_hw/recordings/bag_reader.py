"""rosbag2 (a folder, or a bare .mcap or .db3) and ROS 1 bags, a chunk at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from dvidia_core.errors import InputError, suggest
from dvidia_core.io.bag_storage import Bag, opened_bag
from dvidia_core.io.mcap_file import Message
from dvidia_core.progress import Progress
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.recordings.bag_topics import BagOptions, choose_topics
from dvidia_hw.ros import graph
from dvidia_hw.ros.cell_decoder import CellDecoder
from dvidia_hw.ros.transforms import TfChain, chain_named
from dvidia_hw.ros.wire import NANOSECONDS
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.rtde_columns import read_joint_map

CHUNK_S = 10.0
_MESSAGES_PER_BATCH = 8192


def read_bag(
    path: Path, options: BagOptions, progress: Progress, twin: str | None = None
) -> Iterator[list[Trace]]:
    """Yield each chunk of the robot, and with `twin` also that of the robot in that namespace."""
    with opened_bag(path) as bag:
        apart = {name: kind for name, kind in bag.types.items() if _is_under(name, twin)}
        own = {name: kind for name, kind in bag.types.items() if name not in apart}
        robots = [_Robot(path, str(path), own, options)]
        if twin:
            if graph.JOINT_STATES.under(twin) not in apart:
                found = [n.rpartition("/")[0] or "/" for n in own if n.endswith("/joint_states")]
                cause = f"has no {graph.JOINT_STATES.under(twin)}"
                raise InputError(path, cause, suggest(twin, found))
            states = BagOptions(
                joint_states_topic=graph.JOINT_STATES.under(twin),
                columns=options.columns,
                joint_names=options.joint_names,
                arm=options.arm,
            )
            robots.append(_Robot(path, f"{twin} in {path}", apart, states))
        if twin and graph.is_twin(
            twin
        ):  # A shadow is on the robot's clock, and jumps when that does.
            robots[1].decoder.jumps = robots[0].decoder.jumps

        messages = bag.messages({name for robot in robots for name in robot.topics})
        due_ns = bag.start_ns + CHUNK_S * NANOSECONDS
        while batch := list(islice(messages, _MESSAGES_PER_BATCH)):
            if batch[0][0] > due_ns:
                yield [robot.take(bag) for robot in robots]
                due_ns = batch[0][0] + CHUNK_S * NANOSECONDS
                progress((batch[0][0] - bag.start_ns) / max(bag.end_ns - bag.start_ns, 1))
            for robot in robots:
                robot.add(bag, batch)
        yield [robot.take(bag, last=True) for robot in robots]


def _is_under(name: str, namespace: str | None) -> bool:
    return namespace is not None and name.startswith(namespace.rstrip("/") + "/")


class _Robot:
    """The topics and the decoder of one robot in a bag."""

    def __init__(
        self, path: Path, name: str, types: Mapping[str, str], options: BagOptions
    ) -> None:
        topics, tcp = choose_topics(path, types, options), None
        if options.tcp_frames:
            topics = {name: topic for name, topic in topics.items() if topic != graph.TCP_POSE}
            tcp = chain_named(options.tcp_frames)
        elif graph.TCP_POSE not in topics.values():
            tcp = TfChain(*(f"{options.tf_prefix or ''}{f}" for f in ("base", "tool0_controller")))
        if tcp:
            topics |= {
                t.under("/"): t for t in (graph.TF, graph.TF_STATIC) if t.under("/") in types
            }
        self.topics, self._wanted_tcp = topics, tcp if options.tcp_frames else None
        joint_map = (
            read_joint_map(Path(options.columns), options.joint_names or JOINTS)
            if options.columns
            else None
        )
        states = (name for name, topic in topics.items() if topic == graph.JOINT_STATES)
        namespace = next(states, "").rpartition("/")[0] or "/"
        self.decoder = CellDecoder(
            name,
            namespace,
            options.neighbours,
            effort_unit=options.effort_unit,
            tf_prefix=options.tf_prefix,
            tcp=tcp,
            joint_map=joint_map,
            joint_names=options.joint_names,
            arm=options.arm,
        )
        for topic, topic_name in self.decoder.other_topics.items():
            if types.get(topic_name) == topic.type:
                self.topics[topic_name] = topic

    def add(self, bag: Bag, messages: list[Message]) -> None:
        by_topic: dict[str, list[Message]] = defaultdict(list)
        for message in messages:
            by_topic[message[1]].append(message)
        # The provenance may name the joints, and the interfaces' `names` precede their `values`.
        names = by_topic.keys() & self.topics
        for name in sorted(names, key=lambda name: (self.topics[name] != graph.PROVENANCE, name)):
            topic, (arrival_ns, _, raws) = self.topics[name], zip(*by_topic[name], strict=True)
            whole_s, rest_ns = np.divmod(np.array(arrival_ns, np.int64), NANOSECONDS)
            arrival_s = whole_s + rest_ns / NANOSECONDS
            if bag.read_ros1:
                for raw, time_s in zip(raws, arrival_s.tolist(), strict=True):
                    self.decoder.add(topic, bag.read_ros1(raw, bag.types[name]), time_s)
            else:
                self.decoder.add_raw(topic, raws, arrival_s)

    def take(self, bag: Bag, *, last: bool = False) -> Trace:
        if last:
            self.decoder.check_joints()
        chunk = self.decoder.take(last=last)
        self._wanted_tcp = None if Signal.TCP_POSE in chunk else self._wanted_tcp
        if not last:
            return chunk
        if self._wanted_tcp:
            raise self._wanted_tcp.absence(chunk.name)
        # Only its recorder can know, by the publishers' sequence numbers.
        if isinstance(lost := chunk.about.get("lost"), int):
            chunk = replace(chunk, flaws={**chunk.flaws, "lost": lost})
        return replace(chunk, warnings=(*chunk.warnings, *bag.notices))
