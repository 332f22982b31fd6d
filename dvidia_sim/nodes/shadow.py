"""The node behind `dvidia shadow`."""

from collections.abc import Callable
from dataclasses import replace

from dvidia_hw.errors import DvidiaError
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.robot import graph
from dvidia_hw.traces.decoding import Decoder
from dvidia_hw.traces.encoding import encode, encode_provenance
from dvidia_hw.traces.trace import Trace
from dvidia_sim.profile.schema import Profile
from dvidia_sim.replaying import Replayer

FRAME_PREFIX = "twin_"


def shadow(
    profile: Profile, robot: str | None, tf_prefix: str | None, say: Callable[[str], None]
) -> None:
    """Run the twin on the targets of `robot`, or of the only one there is, until Ctrl-C."""
    replayer = Replayer(profile)
    identity = replayer.feed(Trace("", {}))
    with ros_session("dvidia_shadow") as session:
        topics = [graph.PROVENANCE, graph.JOINT_STATES, graph.TCP_POSE]
        outlet = Outlet(session.node, graph.TWIN, topics)
        outlet.publish(graph.PROVENANCE, encode_provenance(identity))
        if robot is None:
            say(f"Waiting for a {graph.JOINT_TARGETS.name} topic.")
        if (robot := robot or session.wait_for_robot(graph.JOINT_TARGETS)) is None:
            return
        say(f"Shadowing {robot} under {graph.TWIN}.")
        topics = [graph.JOINT_TARGETS, graph.JOINT_STATES]
        inbox = Inbox(session.node, robot, topics, Decoder(robot, tf_prefix=tf_prefix))

        def send(response: Trace) -> None:
            for _, topic, raw in encode(response, frame_prefix=FRAME_PREFIX):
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
