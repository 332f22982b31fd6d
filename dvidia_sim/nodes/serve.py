"""The nodes behind `dvidia serve`."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from dvidia_core.errors import InputError
from dvidia_core.io.json_file import write_json
from dvidia_core.traces.trace import Trace
from dvidia_hw.nodes.session import Session, message_class
from dvidia_hw.nodes.streams import Outlet
from dvidia_hw.ros import graph, wire
from dvidia_hw.ros.encoder import encode_provenance
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.nodes import controls, dashboard, namespaces, state_helper, urscript_interface
from dvidia_sim.nodes.namespaces import DISCOVERY_S
from dvidia_sim.nodes.setpoints import SetpointStamper
from dvidia_sim.ros2_control import messages
from dvidia_sim.ros2_control.cell import Cell, SharedBox
from dvidia_sim.ros2_control.clocks import Lockstep, WallClock, keep_real_time
from dvidia_sim.ros2_control.hardware import control_boxes, systems_of
from dvidia_sim.ros2_control.ticks import TickSocket
from dvidia_sim.ros2_control.world_plan import WorldPlan
from dvidia_sim.scene.entities import Entities
from dvidia_sim.scene.feed import SceneFeed
from dvidia_sim.viewer.frames import FRAMES_1_S, VideoFrame
from dvidia_sim.world import World

READY = "The twin is ready."
TRUTH_PERIOD_S = 0.02
_UR_DRIVER_NODES: dict[str, Callable[[Any, SharedBox], object]] = {
    dashboard.NODE: dashboard.offer_dashboard,
    urscript_interface.NODE: urscript_interface.UrscriptInterface,
    state_helper.NODE: state_helper.offer_modes,
}
CreateNode = Callable[[str, str], Any]  # It takes a name and a namespace.


@dataclass(frozen=True, kw_only=True)
class Settings:
    socket: Path
    seed: int | None
    effort_in_amperes: bool
    real_time_factor: float | None  # None for the wall clock, and 0 for as fast as it can
    tick_socket: Path | None
    robots_file: Path | None
    viewer: bool
    ground_truth: bool
    dashboard: bool
    camera_backend: str | None


class _RobotEndpoint:
    """One robot's systems, topics and services, in the namespace of `node`."""

    def __init__(
        self,
        node: Any,
        box: ControlBox,
        clock: WallClock | Lockstep,
        settings: Settings,
        gripper_prefix: str | None,
        shared_namespace: str | None,
    ) -> None:
        self._node, self._box, self._settings = node, box, settings
        profile = box.twin.profile
        self._is_ur = is_ur(profile.arm)
        topics = messages.topics(profile, settings.ground_truth)
        self._outlet = outlet = Outlet(node, node.get_namespace(), topics)
        _publish_provenance(outlet, profile.name, settings.effort_in_amperes and self._is_ur, clock)
        stamper = SetpointStamper(node, outlet, box.twin, lambda: clock.now_ns)
        if shared_namespace is not None:
            stamper.watch_manager(shared_namespace, box.twin.tf_prefix)
        self.systems = systems_of(
            box,
            gripper_prefix=gripper_prefix,
            effort_in_amperes=settings.effort_in_amperes,
            on_grip=lambda request: outlet.publish(*messages.grip(clock.now_ns, request)),
            on_setpoint=stamper.on_setpoint,
        )

    def offer_services(self, cell: Cell, create_node: CreateNode) -> None:
        shared = SharedBox(self._box, cell.lock)
        controls.offer_world_controls(self._node, cell)
        controls.offer_robot_controls(self._node, shared)
        if not self._is_ur:
            return
        controls.offer_inputs(self._node, shared)
        for name, offer in _UR_DRIVER_NODES.items():
            if name != dashboard.NODE or self._settings.dashboard:
                offer(create_node(name, self._node.get_namespace()), shared)

    def publish_truth(self, cell: Cell, now_ns: int) -> None:
        with cell.lock:
            truth = self._box.twin.truth()
        for topic, raw in messages.truth(now_ns, truth, self._box.twin):
            self._outlet.publish(topic, raw)


def serve(session: Session, plan: WorldPlan, settings: Settings) -> None:
    """Serve a world until the session stops. Among several robots, each has its own namespace."""
    node = session.node
    root, warn = node.get_namespace(), node.get_logger().warning
    for notice in plan.notices:
        warn(notice)
    world = plan.build(settings.seed)
    boxes, has_several = control_boxes(world, warn), len(world.robots) > 1
    own_namespaces = [f"{root.rstrip('/')}/{name}" for name in world.robots] if has_several else []

    with ExitStack() as stack:
        for namespace in (root, *own_namespaces):
            stack.enter_context(namespaces.reserved(node, namespace))
        for _ in session.ticks(max(session.started_s + DISCOVERY_S - time.monotonic(), 0.05)):
            namespaces.refuse_taken(node, [root, *own_namespaces])
        clock, ticks = _clock(stack, node, settings)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)

        def create_node(name: str, namespace: str) -> Any:
            created = rclpy.create_node(name, namespace=namespace, context=node.context)
            stack.callback(created.destroy_node)
            executor.add_node(created)
            return created

        robot_nodes = [create_node(graph.TWIN_NODE, each) for each in own_namespaces] or [node]
        shared_namespace = root if has_several else None
        endpoints = [
            _RobotEndpoint(
                own,
                box,
                clock,
                settings,
                plan.gripper_prefixes.get(box.twin.name),
                shared_namespace,
            )
            for own, box in zip(robot_nodes, boxes, strict=True)
        ]
        systems = [system for endpoint in endpoints for system in endpoint.systems]
        cell = stack.enter_context(closing(Cell(boxes, systems, clock, settings.socket, warn)))
        for endpoint in endpoints:
            endpoint.offer_services(cell, create_node)
        if has_several:
            controls.offer_world_controls(node, cell)
            in_amperes = settings.effort_in_amperes and any(
                is_ur(profile.arm) for profile in world.profiles.values()
            )
            names = ", ".join(profile.name for profile in world.profiles.values())
            _publish_provenance(
                Outlet(node, root, [graph.PROVENANCE]), names, in_amperes, cell.clock
            )
        _serve_scene(stack, session, cell, plan, settings)
        _in_the_background(stack, session, lambda: executor.spin_once(timeout_sec=0.2))
        if settings.viewer:
            _open_viewer(stack, session, world)

        if settings.robots_file:
            write_json({"robots": plan.summary(world)}, settings.robots_file)
        keep_real_time()
        print(READY, flush=True)
        truth_ns = 0
        while not session.stopping:
            cell.turn()
            if ticks:
                ticks.catch_up()
            if settings.ground_truth and (now_ns := clock.now_ns) >= truth_ns:
                truth_ns = now_ns + wire.nanoseconds(TRUTH_PERIOD_S)
                for endpoint in endpoints:
                    endpoint.publish_truth(cell, now_ns)


def _serve_scene(
    stack: ExitStack, session: Session, cell: Cell, plan: WorldPlan, settings: Settings
) -> None:
    """Feed the scene node, and offer the standard services if their package is installed."""
    node, world, clock = session.node, cell.boxes[0].twin.world, cell.clock
    setup = plan.scene_setup(node.get_namespace(), settings.ground_truth)
    warn, in_lockstep = node.get_logger().warning, isinstance(clock, Lockstep)
    feed = SceneFeed(world, setup, settings.camera_backend, warn, keeps_all=in_lockstep)
    stack.callback(feed.close)
    cell.after_step = feed.after_step
    if isinstance(clock, Lockstep):
        clock.is_held = lambda: feed.is_behind
    if find_spec("simulation_interfaces"):
        from dvidia_sim.nodes.entity_services import EntityServices
        from dvidia_sim.nodes.simulator_services import SimulatorServices

        entities = Entities(world, cell.lock, feed.send_scene)
        EntityServices(node, entities, setup.root_frame, lambda: clock.now_ns)
        SimulatorServices(session, cell, entities)


def _publish_provenance(
    outlet: Outlet, profile_name: str, effort_in_amperes: bool, clock: WallClock | Lockstep
) -> None:
    about: dict[str, Any] = {"effort_unit": "A" if effort_in_amperes else "Nm"}
    if isinstance(clock, Lockstep):
        about["lockstep"] = True
    identity = Trace(f"twin ({profile_name})", {}, synthetic=True, about=about)
    outlet.publish(graph.PROVENANCE, encode_provenance(identity))


def _clock(
    stack: ExitStack, node: Any, settings: Settings
) -> tuple[WallClock | Lockstep, TickSocket | None]:
    if settings.real_time_factor is None:
        return WallClock(), None
    if node.count_publishers("/clock"):
        raise InputError("/clock", "already has a publisher", "use another ROS_DOMAIN_ID")
    qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # as ROS's clocks ask
    publisher = node.create_publisher(message_class(messages.CLOCK), "/clock", qos)

    def publish(now_ns: int) -> None:
        publisher.publish(messages.clock(now_ns))

    if settings.tick_socket is None:
        return Lockstep(publish, settings.real_time_factor), None
    ticks = stack.enter_context(closing(TickSocket(settings.tick_socket, publish)))
    return Lockstep(ticks.send, settings.real_time_factor), ticks


def _in_the_background(stack: ExitStack, session: Session, work: Callable[[], object]) -> None:
    def repeat() -> None:
        while not session.stopping:
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    stack.callback(thread.join)
    stack.callback(setattr, session, "stopping", True)


def _open_viewer(stack: ExitStack, session: Session, world: World) -> None:
    from dvidia_sim.viewer.screen import ViewerWindow

    window = stack.enter_context(closing(ViewerWindow(world)))

    def show() -> None:
        window.show(VideoFrame(0.0))
        time.sleep(1 / FRAMES_1_S)

    _in_the_background(stack, session, show)
