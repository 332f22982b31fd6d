"""The node behind `dvidia play`."""

import time

from dvidia_core.traces.stretches import Stretches
from dvidia_hw.nodes.session import TICK_S, ros_session
from dvidia_hw.nodes.streams import Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.encoder import encode_provenance, encode_stretches, topics_of

DISCOVERY_S = 1.0  # for a listener's other topics to match, once its first has


def play(stretches: Stretches, rate: float, listeners: int, wait_s: float) -> None:
    """Publish under /replay. Stamps start at now and keep their spacing, whatever the `rate`."""
    recording = stretches.outline
    with ros_session("dvidia_play") as session:
        outlet = Outlet(session.node, graph.REPLAY, [graph.PROVENANCE, *topics_of(recording)])
        outlet.publish(graph.PROVENANCE, encode_provenance(recording))
        for _ in session.ticks(wait_s):
            if outlet.listeners() >= listeners:
                break
        time.sleep(DISCOVERY_S)

        first_stamp_s, started_s = time.time(), time.monotonic()
        shift_s = first_stamp_s - recording.span_s[0]
        for stamp_s, topic, raw in encode_stretches(stretches, shift_s):
            due_s = started_s + (stamp_s - first_stamp_s) / rate
            while not session.stopping and (early_s := due_s - time.monotonic()) > 0:
                time.sleep(min(early_s, TICK_S))
            if session.stopping:
                break
            outlet.publish(topic, raw)
        outlet.flush()
