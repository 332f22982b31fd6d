"""A trace as one MCAP file in rosbag2's profile."""

from collections.abc import Iterable
from pathlib import Path

from mcap.writer import Writer

from dvidia_core.errors import InputError
from dvidia_core.traces.stretches import Stretch
from dvidia_core.traces.trace import Trace
from dvidia_hw.ros import graph
from dvidia_hw.ros.encoder import encode_provenance, encode_stretches, topics_of
from dvidia_hw.ros.wire import definition, nanoseconds

LATEST_STAMP_S = 2**31 - 1


def write_mcap(trace: Trace, stretches: Iterable[Stretch], path: Path) -> None:
    """Write the stretches. `trace` is their whole, or its outline."""
    start_s, end_s = trace.span_s
    if start_s < 0 or end_s >= LATEST_STAMP_S:
        cause = f"has stamps from {start_s:g} to {end_s:g} s, which a bag cannot hold"
        raise InputError(trace.name, cause, "write .csv")
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start(profile="ros2", library="dvidia")
        channels = {}
        for topic in (graph.PROVENANCE, *topics_of(trace)):
            schema = writer.register_schema(topic.type, "ros2msg", definition(topic.type).encode())
            channels[topic] = writer.register_channel(
                topic.under("/"), "cdr", schema, {"offered_qos_profiles": ""}
            )
        start_ns = nanoseconds(start_s)
        writer.add_message(channels[graph.PROVENANCE], start_ns, encode_provenance(trace), start_ns)
        for time_s, topic, raw in encode_stretches(stretches):
            time_ns = nanoseconds(time_s)
            writer.add_message(channels[topic], time_ns, raw, time_ns)
        writer.finish()  # type: ignore[no-untyped-call]
