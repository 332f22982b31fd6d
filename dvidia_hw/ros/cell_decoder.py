"""Decoding one arm together with the joint positions of the other arms in its cell."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.neighbours import Neighbour, NeighbourMerger
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.graph import Topic


def other_topics(namespace: str, neighbours: Sequence[Neighbour]) -> dict[Topic, str]:
    """Return the neighbours' joint states outside `namespace`, each with its topic's full name."""
    found = (_states_of(neighbour, namespace) for neighbour in neighbours)
    return {topic: name for topic, name in found if topic != graph.JOINT_STATES}


def _states_of(neighbour: Neighbour, namespace: str) -> tuple[Topic, str]:
    # An RTDE relay has only one arm, so the others are then on their driver's topic.
    own = neighbour.namespace or ("/" if graph.is_rtde(namespace) else namespace)
    name = graph.JOINT_STATES.under(own)
    if own == namespace:
        return graph.JOINT_STATES, name
    return graph.JOINT_STATES._replace(name=f"a neighbour's {name}"), name


class CellDecoder(Decoder):
    """A `Decoder` whose chunks also have `Signal.NEIGHBOUR_POSITION`.

    Args:
        name: What the trace is called in messages.
        namespace: That of the arm's own joint states.
        neighbours: The other arms, as `Guards.neighbours` has them. There may be none.
        **options: As for `Decoder`.

    Attributes:
        other_topics: The joint states in other namespaces, whose messages must be added too.
    """

    def __init__(
        self, name: str, namespace: str, neighbours: Sequence[Neighbour], **options: Any
    ) -> None:
        super().__init__(name, **options)
        self._neighbours, self._merger = neighbours, NeighbourMerger(len(neighbours))
        self._unheard = {neighbour.name for neighbour in neighbours}
        self._decoders: list[tuple[Topic, Decoder]] = []
        self.other_topics = other_topics(namespace, neighbours)
        for neighbour in neighbours:
            topic, _ = _states_of(neighbour, namespace)
            if topic == graph.JOINT_STATES and self._would_be_confused_with(neighbour):
                cause = f"has the same joint names, prefix and namespace as {neighbour.name}"
                raise InputError(name, cause, "give the clearance guard `namespaces`")
            label = f"{neighbour.name}, beside {name}"
            decoder = Decoder(label, None, neighbour.tf_prefix, jumps=self.jumps, arm=neighbour.arm)
            self._decoders.append((topic, decoder))

    def add(self, topic: Topic, message: Any, arrival_s: float) -> None:
        if topic not in self.other_topics:
            super().add(topic, message, arrival_s)
        for own_topic, decoder in self._decoders:
            if topic == own_topic:
                decoder.add(graph.JOINT_STATES, message, arrival_s)

    def add_raw(self, topic: Topic, raws: Sequence[bytes], arrival_s: Floats) -> None:
        if topic not in self.other_topics:
            super().add_raw(topic, raws, arrival_s)
        for own_topic, decoder in self._decoders:
            if topic == own_topic:
                decoder.add_raw(graph.JOINT_STATES, raws, arrival_s)

    def take(self, *, last: bool = False) -> Trace:
        chunk = super().take(last=last)
        if not self._neighbours:
            return chunk
        positions = []
        for neighbour, (_, decoder) in zip(self._neighbours, self._decoders, strict=True):
            decoder.is_polled = self.is_polled
            positions.append(decoder.take(last=last).channels.get(Signal.POSITION))
            if positions[-1]:
                self._unheard.discard(neighbour.name)
        if Signal.NEIGHBOUR_POSITION in chunk:  # One of our own recordings has them merged already.
            self._unheard.clear()
        if merged := self._merger.feed(positions):
            chunk = replace(chunk, channels={**chunk.channels, Signal.NEIGHBOUR_POSITION: merged})
        if last and self._unheard:
            message = (
                f"There are no joint states of {' or '.join(sorted(self._unheard))}, so the "
                "clearance was not checked. Check the world's tf_prefix and the guard's namespaces."
            )
            chunk = replace(chunk, warnings=(*chunk.warnings, Notice("no_neighbour", message)))
        return chunk

    def _would_be_confused_with(self, neighbour: Neighbour) -> bool:
        own = {(self._fields.tf_prefix or "") + joint for joint in self._fields.joint_names}
        return own == {neighbour.tf_prefix + joint for joint in neighbour.arm.joint_names}
