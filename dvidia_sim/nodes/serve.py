"""The node behind `dvidia serve`."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Trace
from dvidia_hw.nodes.session import Session, message_class
from dvidia_hw.nodes.streams import Outlet
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode_provenance
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.nodes import controls, dashboard, helpers
from dvidia_sim.nodes.setpoints import SetpointStamper
from dvidia_sim.ros2_control import messages
from dvidia_sim.ros2_control.cell import Cell
from dvidia_sim.ros2_control.clocks import Lockstep, WallClock, keep_real_time
from dvidia_sim.twin import Twin
from dvidia_sim.viewer.frames import FRAMES_1_S, Frame

NODE, READY = "dvidia_twin", "The twin is ready."
LOOKING_S = 2.0  # for discovery to turn up whoever has the namespace
TRUTH_PERIOD_S = 0.02
_OF_THE_DRIVER = {
    dashboard.NODE: dashboard.offer_dashboard,
    helpers.SCRIPTS: helpers.offer_scripts,
    helpers.MODES: helpers.offer_modes,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    socket: Path
    tf_prefix: str
    gripper_prefix: str | None
    effort_in_amperes: bool
    real_time_factor: float | None  # None for the wall clock, and 0 for as fast as it can
    viewer: bool
    ground_truth: bool
    dashboard: bool


def serve(session: Session, make_twin: Callable[[], Twin], settings: Settings) -> None:
    node, looked_s = session.node, time.monotonic() + LOOKING_S
    twin, namespace = make_twin(), node.get_namespace()
    box = ControlBox(twin, node.get_logger().warning)
    for _ in session.ticks(max(looked_s - time.monotonic(), 0.05)):
        _refuse_a_taken_namespace(node)

    outlet = Outlet(node, namespace, messages.topics(twin.profile, settings.ground_truth))
    about = {"effort_unit": "A" if settings.effort_in_amperes else "Nm"}
    identity = Trace(f"twin ({twin.profile.name})", {}, synthetic=True, about=about)
    outlet.publish(graph.PROVENANCE, encode_provenance(identity))
    clock = _clock(node, settings.real_time_factor)
    cell = Cell(
        box,
        clock,
        settings.socket,
        tf_prefix=settings.tf_prefix,
        gripper_prefix=settings.gripper_prefix,
        effort_in_amperes=settings.effort_in_amperes,
        on_grip=lambda request: outlet.publish(*messages.grip(clock.now_ns, request)),
        on_setpoint=SetpointStamper(node, outlet, lambda: clock.now_ns).on_setpoint,
    )
    with closing(cell), ExitStack() as stack:
        controls.offer_controls(node, cell)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        for name, offer in _OF_THE_DRIVER.items():
            if name == dashboard.NODE and not settings.dashboard:
                continue
            own = rclpy.create_node(name, namespace=namespace, context=node.context)
            stack.callback(own.destroy_node)
            offer(own, cell)
            executor.add_node(own)
        _in_the_background(stack, session, lambda: executor.spin_once(timeout_sec=0.2))
        if settings.viewer:
            _open_viewer(stack, session, twin)

        keep_real_time()
        print(READY, flush=True)
        truth_ns = 0
        while not session.stopping:
            cell.turn()
            if settings.ground_truth and (now_ns := clock.now_ns) >= truth_ns:
                truth_ns = now_ns + wire.nanoseconds(TRUTH_PERIOD_S)
                with cell.lock:
                    truth = twin.truth()
                for topic, raw in messages.truth(now_ns, truth, settings.tf_prefix):
                    outlet.publish(topic, raw)


def _refuse_a_taken_namespace(node: Any) -> None:
    namespace = node.get_namespace()
    names = [name for name, where in node.get_node_names_and_namespaces() if where == namespace]
    if "controller_manager" in names or names.count(NODE) > 1:
        raise InputError(
            f"namespace {namespace}",
            "already has a controller manager or a twin, which may be a real robot's",
            "give the twin another namespace or ROS_DOMAIN_ID",
        )


def _clock(node: Any, real_time_factor: float | None) -> WallClock | Lockstep:
    if real_time_factor is None:
        return WallClock()
    if node.count_publishers("/clock"):
        raise InputError("/clock", "already has a publisher", "use another ROS_DOMAIN_ID")
    qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # as ROS's clocks ask
    publisher = node.create_publisher(message_class(messages.CLOCK), "/clock", qos)
    return Lockstep(lambda now_ns: publisher.publish(messages.clock(now_ns)), real_time_factor)


def _in_the_background(stack: ExitStack, session: Session, work: Callable[[], object]) -> None:
    def repeat() -> None:
        while not session.stopping:
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    stack.callback(thread.join)
    stack.callback(setattr, session, "stopping", True)


def _open_viewer(stack: ExitStack, session: Session, twin: Twin) -> None:
    from dvidia_sim.viewer.screen import ViewerWindow

    window = stack.enter_context(closing(ViewerWindow(twin)))

    def show() -> None:
        window.show(Frame(0.0))
        time.sleep(1 / FRAMES_1_S)

    _in_the_background(stack, session, show)
