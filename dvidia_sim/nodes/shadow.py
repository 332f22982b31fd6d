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
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.ros import graph
from dvidia_hw.ros.decoder import Decoder
from dvidia_hw.ros.encoder import encode, encode_provenance
from dvidia_sim.playback.replayer import NO_COMMANDS, Replayer

FRAME_PREFIX = "twin_"
TICK_S = 0.01
_PATIENCE_S = 2.0
_WITHOUT_COMMANDS = (
    "The robot has no command stream, so the twin waits. It needs a trajectory or forward position "
    "controller, or the targets from `dvidia rtde`."
)


def shadow(
    replayer: Replayer, robot: str | None, tf_prefix: str | None, say: Callable[[str], None]
) -> None:
    """Run the twin on the commands of `robot`, or of the only one there is, until Ctrl-C."""
    identity, profile = replayer.feed(Trace("", {})), replayer.twin.profile
    with ros_session("dvidia_shadow", parameters=True) as session:
        topics = [graph.PROVENANCE, graph.JOINT_STATES, graph.TCP_POSE, graph.STATUS]
        topics += [graph.WRENCH] * profile.arm.has_wrench_sensor
        outlet = Outlet(session.node, graph.TWIN, topics)

        def announce(**news: object) -> None:
            told = replace(identity, about={**identity.about, **news})
            outlet.publish(graph.PROVENANCE, encode_provenance(told))

        announce(state=NO_COMMANDS)
        if robot is None:
            say("Waiting for a robot's joint states or commands.")
        if (robot := robot or session.wait_for_robot()) is None:
            return
        say(f"Shadowing {robot} under {graph.TWIN}.")
        declare_settings(
            session.node,
            robot=(robot, "The namespace whose commands the twin follows."),
            profile=(profile.name, "The twin's profile."),
        )
        listener = Listener(session.node, robot, [graph.JOINT_STATES, *graph.MODES], commands=True)
        inbox, news = Inbox(listener, Decoder(robot, tf_prefix=tf_prefix)), _News(say)

        unwinder = Unwinder()

        def follow(*, last: bool = False) -> None:
            chunk = unwinder.apply(inbox.take(last=last))
            response = replayer.feed(chunk, last=last)
            history = {key: response.about[key] for key in ("reseeds", "lost_commands")}
            if news.has(replayer.state, history["reseeds"], chunk) or chunk.flaws.get("lost"):
                announce(state=replayer.state, lost_inputs=inbox.lost, **history)
            measured = response.without(*TARGETS)
            for _, topic, raw in encode(measured, 0.0, FRAME_PREFIX, inbox.decoder.jumps):
                outlet.publish(topic, raw)

        try:
            for _ in session.ticks(period_s=TICK_S):
                follow()
            follow(last=True)
        except DvidiaError as error:  # Tell the monitor, or it would score the part before.
            announce(stopped=str(error))
            raise
        finally:
            outlet.flush()


class _News:
    """Says each change in what the twin is doing, once."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._state, self._reseeds = say, NO_COMMANDS, 0
        self._idle_s: float | None = None  # since when a robot has been heard, and no commands

    def has(self, state: str, reseeds: list[dict[str, object]], chunk: Trace) -> bool:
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
        told, self._state, self._reseeds = (self._state, self._reseeds), state, len(reseeds)
        return told != (state, len(reseeds))
