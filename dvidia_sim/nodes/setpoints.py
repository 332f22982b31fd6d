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
from dvidia_sim.ros2_control import messages

# The tracking guard judges only commands that keep coming, so a held one is repeated.
_REPEAT_NS = 100_000_000


class SetpointStamper:
    """The controller's own topic has no stamps, so a recorder can only guess at the cycle."""

    def __init__(self, node: Any, outlet: Outlet, now_ns: Callable[[], int]) -> None:
        self._outlet, self._now_ns = outlet, now_ns
        self._is_forwarding, self._last = False, b""
        self._published_ns = 0
        with suppress(ImportError):  # Without ros2_control there is no such controller.
            kind = import_module("controller_manager_msgs.msg").ControllerManagerActivity
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(kind, "controller_manager/activity", self._note, latched)

    def on_setpoint(self, setpoint_rad: Floats) -> None:
        """Take the position command of one cycle."""
        if not self._is_forwarding:
            return
        values, now_ns = setpoint_rad.tobytes(), self._now_ns()
        is_due = values != self._last or now_ns >= self._published_ns + _REPEAT_NS
        if is_due and np.isfinite(setpoint_rad).all():
            self._outlet.publish(*messages.held_setpoint(now_ns, setpoint_rad))
            self._last, self._published_ns = values, now_ns

    def _note(self, activity: Any) -> None:
        active = [each.name for each in activity.controllers if each.state.label == "active"]
        self._is_forwarding = any(map(graph.is_forward_position, active))
