"""Waiting for the arm to power up, while the executor goes on with its other work."""

import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from dvidia_sim.controller.control_box import ControlBox

POLL_PERIOD_S = 0.05
TIMEOUT_S = 30.0  # The driver's dashboard client waits as long.


async def wait_for_power(node: Any, box: ControlBox, robot_mode: int) -> None:
    """Return once the robot has reached `robot_mode`, is no longer on its way, or time is up.

    The executor must not be blocked meanwhile, because a paused twin is resumed through it.
    """
    deadline_s, ended = time.monotonic() + TIMEOUT_S, Future()

    def poll() -> None:
        is_waiting = box.is_powering_up and box.robot_mode < robot_mode
        if not ended.done() and (not is_waiting or time.monotonic() > deadline_s):
            ended.set_result(None)

    # The caller holds the node's own callback group for as long as it waits.
    timer = node.create_timer(POLL_PERIOD_S, poll, callback_group=ReentrantCallbackGroup())
    await ended
    node.destroy_timer(timer)
