"""The node behind `dvidia shadow`."""

import time
from collections.abc import Callable
from dataclasses import replace
from math import inf

from dvidia_core.errors import DvidiaError
from dvidia_core.nodes.parameters import declare_settings
from dvidia_core.traces.targets import TARGETS
from dvidia_core.traces.trace import Trace
from dvidia_core.traces.whole_turns import Unwinder
from dvidia_hw.nodes.listener import Listener
from dvidia_hw.nodes.session import CHUNK_S, ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode, encode_provenance
from dvidia_hw.ros.instance import Instance
from dvidia_sim.model.contacts import contacts_of
from dvidia_sim.playback.replayer import NO_COMMANDS, Replayer

_PATIENCE_S = 2.0
_WITHOUT_COMMANDS = (
    "The robot has no command stream, so the twin waits. It needs a trajectory or forward position "
    "controller, or the targets from `dvidia rtde`."
)


def shadow(
    replayer: Replayer,
    robot: str | None,
    tf_prefix: str | None,
    instance: Instance,
    say: Callable[[str], None],
) -> None:
    """Run the twin on the commands of `robot`, or of the only one there is, until Ctrl-C."""
    identity, profile = replayer.feed(Trace("", {})), replayer.twin.profile
    with ros_session(instance.identifier("dvidia_shadow"), parameters=True) as session:
        topics = [graph.PROVENANCE, graph.JOINT_STATES, graph.TCP_POSE, graph.STATUS]
        topics += [graph.QPOS, graph.CONTACTS]
        if profile.arm.has_wrench_sensor:
            topics.append(graph.WRENCH)
        namespace = instance.namespace(graph.TWIN)
        outlet = Outlet(session.node, namespace, topics)

        def announce(**status: object) -> None:
            provenance = replace(identity, about={**identity.about, **status})
            outlet.publish(graph.PROVENANCE, encode_provenance(provenance))

        announce(state=NO_COMMANDS)
        if robot is None:
            say("Waiting for a robot's joint states or commands.")
        if (robot := robot or session.wait_for_robot()) is None:
            return
        say(f"Shadowing {robot} under {namespace}.")
        declare_settings(
            session.node,
            robot=(robot, "The namespace whose commands the twin follows."),
            profile=(profile.name, "The twin's profile."),
        )
        prefix = None if graph.is_rtde(robot) else tf_prefix
        heard = [graph.JOINT_STATES, *graph.MODES]
        listener = Listener(session.node, robot, heard, commands=True, tf_prefix=prefix)
        inbox = Inbox(listener, Decoder(robot, tf_prefix=prefix, arm=profile.arm))
        log = _StateLog(say)

        unwinder = Unwinder(profile.arm.is_slide)

        def follow(*, last: bool = False) -> None:
            chunk = unwinder.apply(inbox.take(last=last))
            response = replayer.feed(chunk, last=last)
            history = {key: response.about[key] for key in ("reseeds", "lost_commands")}
            if log.update(replayer.state, history["reseeds"], chunk) or chunk.flaws.get("lost"):
                announce(state=replayer.state, lost_inputs=inbox.lost, **history)
            measured = response.without(*TARGETS)
            for _, topic, raw in encode(
                measured, 0.0, instance.twin_frame_prefix, inbox.decoder.jumps
            ):
                outlet.publish(topic, raw)
            if measured.channels and outlet.is_heard(graph.QPOS):
                outlet.publish(graph.QPOS, wire.floats(replayer.twin.data.qpos))
            if measured.channels and outlet.is_heard(graph.CONTACTS):
                outlet.publish(graph.CONTACTS, wire.floats(contacts_of(replayer.twin.data)))

        try:
            for _ in session.ticks(period_s=CHUNK_S, phase_s=0.0):
                follow()
            follow(last=True)
        except DvidiaError as error:  # Tell the monitor, or it would score the part before.
            announce(stopped=str(error))
            raise
        finally:
            outlet.flush()


class _StateLog:
    """Prints each change in the twin's state, once."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._state, self._reseeds = say, NO_COMMANDS, 0
        self._idle_s: float | None = None  # since when a robot has been heard, and no commands

    def update(self, state: str, reseeds: list[dict[str, object]], chunk: Trace) -> bool:
        """Print what is new, and return whether the state or the re-seeds have changed."""
        for reseed in reseeds[self._reseeds :]:
            self._say(f"The twin was re-seeded from the robot, after {reseed['cause']}.")
        if state != NO_COMMANDS:
            self._idle_s = None
        elif chunk.channels and self._idle_s is None:
            self._idle_s = time.monotonic()
        elif (
            chunk.channels
            and self._idle_s is not None
            and time.monotonic() > self._idle_s + _PATIENCE_S
        ):
            self._idle_s = inf
            self._say(_WITHOUT_COMMANDS)
        if state != self._state and state != NO_COMMANDS:
            self._say(f"The twin is {state}.")
        before, self._state, self._reseeds = (self._state, self._reseeds), state, len(reseeds)
        return before != (state, len(reseeds))
