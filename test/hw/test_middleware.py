"""What a middleware cannot tell is reported as unknown. CycloneDDS's receipts are imitated here."""

import json
import time

import pytest

from dvidia_core.traces.health import health_of
from dvidia_hw import Signal, read_recording
from dvidia_hw.nodes import listener
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.record import Recording
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode


@pytest.fixture(params=["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"])
def is_known(request, monkeypatch):
    monkeypatch.setattr(listener, "get_rmw_implementation_identifier", lambda: request.param)
    if request.param == "rmw_fastrtps_cpp":
        return True
    drain = listener._drain

    def unnumbered(subscription):
        polled = {"publication_sequence_number": None, "received_timestamp": time.time_ns()}
        return [(raw, info | polled) for raw, info in drain(subscription)]

    monkeypatch.setattr(listener, "_drain", unnumbered)
    return False


def test_losses_and_arrival_times_are_known_only_where_the_middleware_gives_them(
    robot, tmp_path, is_known
):
    with ros_session("test_middleware") as session:
        outlet = Outlet(session.node, "/", [graph.JOINT_STATES])
        inbox = Inbox(Listener(session.node, "/", [graph.JOINT_STATES]), Decoder("live"))
        recording = Recording(session.node, tmp_path / "run.mcap", "/", {})
        for _ in session.ticks(10):
            if outlet.listeners() == 2:
                break
        for _, topic, raw in encode(robot.only(Signal.POSITION)):
            outlet.publish(topic, raw)
        outlet.flush()
        live = inbox.take(last=True)
        recording.close()

    sidecar = json.loads((tmp_path / "run.sidecar.json").read_text())
    assert sidecar["stream"]["lost"] == (0 if is_known else None)
    assert (sidecar["clock"]["first"] is not None) == is_known
    for trace in (live, read_recording(tmp_path / "run.mcap")):
        assert len(trace[Signal.POSITION]) == len(robot[Signal.POSITION])
        assert (trace[Signal.POSITION].arrival_s is not None) == is_known
        assert health_of(trace)["lost"] == (0 if is_known else None)
