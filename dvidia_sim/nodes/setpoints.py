"""A forward controller's commands, published again with the time of the cycle that took each."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile

from dvidia_core.arrays import Floats
from dvidia_hw.nodes.streams import Outlet
from dvidia_hw.ros import graph
from dvidia_sim.robot import Robot
from dvidia_sim.ros2_control import messages

# The tracking guard judges only commands that keep coming, so a held one is repeated.
_REPEAT_NS = 100_000_000


class SetpointStamper:
    """Stamps setpoints, since the controller's own topic leaves a recorder to guess the cycle."""

    def __init__(self, node: Any, outlet: Outlet, robot: Robot, now_ns: Callable[[], int]) -> None:
        self._joints = tuple(robot.tf_prefix + name for name in robot.joint_names)
        self._node, self._outlet, self._now_ns = node, outlet, now_ns
        self._is_forwarding, self._last = False, b""
        self._published_ns = 0
        self.watch_manager(node.get_namespace(), "")

    def watch_manager(self, namespace: str, controller_prefix: str) -> None:
        """Follow which of a manager's controllers are active, among those with this prefix."""

        def on_activity(activity: Any) -> None:
            self._is_forwarding = any(
                each.state.label == "active"
                and each.name.startswith(controller_prefix)
                and graph.is_forward_position(each.name)
                for each in activity.controllers
            )

        with suppress(ImportError):  # Without ros2_control there is no such controller.
            kind = import_module("controller_manager_msgs.msg").ControllerManagerActivity
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            topic = f"{namespace.rstrip('/')}/controller_manager/activity"
            self._node.create_subscription(kind, topic, on_activity, latched)

    def on_setpoint(self, setpoint_rad: Floats) -> None:
        """Take the position command of one cycle."""
        if not self._is_forwarding:
            return
        values, now_ns = setpoint_rad.tobytes(), self._now_ns()
        is_due = values != self._last or now_ns >= self._published_ns + _REPEAT_NS
        if is_due and np.isfinite(setpoint_rad).all():
            self._outlet.publish(*messages.held_setpoint(now_ns, setpoint_rad, self._joints))
            self._last, self._published_ns = values, now_ns
