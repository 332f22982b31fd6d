"""The node behind `dvidia monitor`."""

import time
from collections.abc import Callable

from dvidia_fidelity import messages
from dvidia_fidelity.watching import Status, Watch
from dvidia_hw.nodes.session import ros_session
from dvidia_hw.nodes.streams import Inbox, Outlet
from dvidia_hw.robot import graph
from dvidia_hw.traces.decoding import Decoder, EffortUnit

STATUS_PERIOD_S = 0.5
_MEASURED = (graph.JOINT_STATES, graph.TCP_POSE, graph.WRENCH)


def monitor(
    watch: Watch,
    show: Callable[[Status], None],
    *,
    robot: str | None,
    tf_prefix: str | None,
    effort_unit: EffortUnit | None,
    duration_s: float,
) -> None:
    """Feed `watch` from the robot and the twin, and publish what it finds, until Ctrl-C."""
    with ros_session("dvidia_monitor", duration_s) as session:
        outlet = Outlet(session.node, "/", [messages.JOINT_RESIDUALS, messages.DIAGNOSTICS])
        sim = Inbox(session.node, graph.TWIN, _MEASURED, Decoder(graph.TWIN))
        show(watch.status(time.monotonic()))
        robot = robot or session.wait_for_robot(or_states=True)
        if robot is None:
            return
        decoder = Decoder(robot, effort_unit, tf_prefix)
        real = Inbox(session.node, robot, (*_MEASURED, graph.RTDE_WRENCH), decoder, commands=True)

        def update(now_s: float) -> None:
            for raw in messages.joint_residuals(watch.update(real.take(), sim.take(), now_s)):
                outlet.publish(messages.JOINT_RESIDUALS, raw)

        shown_s = 0.0
        for now_s in session.ticks():
            update(now_s)
            if now_s >= shown_s + STATUS_PERIOD_S:
                shown_s, status = now_s, watch.status(now_s)
                outlet.publish(messages.DIAGNOSTICS, messages.diagnostics(status, time.time()))
                show(status)
        update(now_s := time.monotonic())
        show(watch.status(now_s))
        decoder.check_joints()
