"""The node behind `dvidia rtde`."""

from collections.abc import Callable
from contextlib import closing, suppress

from dvidia_core.errors import InputError
from dvidia_core.nodes.parameters import declare_settings
from dvidia_core.traces.trace import Trace
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.session import CHUNK_S, Session, ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode, encode_provenance
from dvidia_hw.ros.instance import Instance
from dvidia_hw.ur.rtde_client import RtdeReader
from dvidia_hw.ur.rtde_relay import Relay

RETRY_S = 1.0
_BEFORE_SHADOW_S = 0.005
_TOPICS = (
    *(graph.PROVENANCE, graph.JOINT_STATES, graph.JOINT_TARGETS, graph.TCP_POSE),
    *(graph.RTDE_WRENCH, graph.STATUS, graph.GRIPPER_REQUESTS),
)


def relay(
    host: str,
    robot: str,
    tf_prefix: str | None,
    rate_hz: float | None,
    instance: Instance,
    say: Callable[[str], None],
) -> None:
    """Publish what the controller at `host` says under /fidelity/rtde, until Ctrl-C."""
    reader: RtdeReader | None = RtdeReader(host, rate_hz)
    namespace = instance.namespace(graph.RTDE)
    with ros_session(instance.identifier("dvidia_rtde"), parameters=True) as session:
        declare_settings(
            session.node,
            robot_ip=(host, "The controller, which is only read."),
            robot=(robot, "The namespace of its ROS driver, for the gripper."),
        )
        outlet = Outlet(session.node, namespace, _TOPICS)
        listener = Listener(
            session.node,
            robot,
            [graph.JOINT_STATES, graph.FREEDRIVE],
            gripper=True,
            tf_prefix=tf_prefix,
        )
        inbox = Inbox(listener, Decoder(robot, tf_prefix=tf_prefix), newest=True)
        merger, told = Relay(), None
        while reader:
            say(f"Reading {host} over RTDE, and publishing it under {namespace}.")
            with closing(reader):
                reader.take()  # What came while the node started is stale.
                for _ in session.ticks(period_s=CHUNK_S, phase_s=-_BEFORE_SHADOW_S):
                    ros = inbox.take()
                    synthetic = ros.synthetic or reader.is_synthetic
                    if (identity := Trace("RTDE", {}, synthetic, {"effort_unit": "A"})) != told:
                        outlet.publish(graph.PROVENANCE, encode_provenance(told := identity))
                    for _, topic, raw in encode(merger.merged(reader.take(), ros)):
                        outlet.publish(topic, raw)
                    if not reader.is_connected:
                        say(f"{host} has stopped answering. Trying again.")
                        break
            reader = _reconnected(session, host, rate_hz)


def _reconnected(session: Session, host: str, rate_hz: float | None) -> RtdeReader | None:
    for _ in session.ticks(period_s=RETRY_S):
        with suppress(InputError):
            return RtdeReader(host, rate_hz)
    return None
