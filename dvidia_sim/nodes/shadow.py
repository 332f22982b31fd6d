"""The node behind `dvidia shadow`."""

from collections.abc import Callable
from dataclasses import replace

from dvidia_hw.errors import DvidiaError
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.robot import graph
from dvidia_hw.traces.decoding import Decoder
from dvidia_hw.traces.encoding import encode, encode_provenance
from dvidia_hw.traces.targets import TARGETS
from dvidia_hw.traces.trace import Trace
from dvidia_sim.replaying import Replayer

FRAME_PREFIX = "twin_"


def shadow(
    replayer: Replayer, robot: str | None, tf_prefix: str | None, say: Callable[[str], None]
) -> None:
    """Run the twin on the commands of `robot`, or of the only one there is, until Ctrl-C."""
    identity = replayer.feed(Trace("", {}))
    with ros_session("dvidia_shadow") as session:
        topics = [graph.PROVENANCE, graph.JOINT_STATES, graph.TCP_POSE]
        topics += [graph.WRENCH] * replayer.twin.profile.arm.has_wrench_sensor
        outlet = Outlet(session.node, graph.TWIN, topics)
        outlet.publish(graph.PROVENANCE, encode_provenance(identity))
        if robot is None:
            say("Waiting for joint_targets, or a position controller's state or commands.")
        if (robot := robot or session.wait_for_robot()) is None:
            return
        say(f"Shadowing {robot} under {graph.TWIN}.")
        decoder = Decoder(robot, tf_prefix=tf_prefix)
        inbox = Inbox(session.node, robot, [graph.JOINT_STATES], decoder, commands=True)

        def send(response: Trace) -> None:
            for _, topic, raw in encode(response.without(*TARGETS), frame_prefix=FRAME_PREFIX):
                outlet.publish(topic, raw)

        try:
            for _ in session.ticks():
                send(replayer.feed(inbox.take()))
            send(replayer.feed(inbox.take(), last=True))
        except DvidiaError as error:  # Tell the monitor, or it would score the part before.
            stopped = replace(identity, about={"stopped": str(error)})
            outlet.publish(graph.PROVENANCE, encode_provenance(stopped))
            raise
        finally:
            outlet.flush()
