"""The UR driver's urscript_interface and ur_robot_state_helper, answered by the twin."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.action import ActionServer

from dvidia_core.errors import DvidiaError
from dvidia_core.modes import RobotMode
from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.nodes.power_up import wait_for_power
from dvidia_sim.ros2_control.cell import SharedBox
from dvidia_sim.ur.box.scripts import name_of
from dvidia_sim.ur.box.settings import obey_script

SCRIPTS, MODES = "urscript_interface", "ur_robot_state_helper"
_MODE_REQUESTS: dict[int, Callable[[ControlBox], None]] = {
    RobotMode.POWER_OFF: ControlBox.power_off,
    RobotMode.IDLE: ControlBox.power_on,
    RobotMode.RUNNING: ControlBox.release_brakes,
}


def offer_scripts(node: Any, shared: SharedBox) -> None:
    def run(script: str) -> None:
        with shared.lock:
            texts = obey_script(shared.box, script.strip())
        if texts is None:
            raise Refusal("the twin takes only `sec` programs of plain calls")
        for text in texts:
            node.get_logger().info(text)

    def on_script(message: Any) -> None:
        try:
            run(message.data)
        except (DvidiaError, ValueError) as error:
            node.get_logger().warning(f"Refused `{name_of(message.data)}`: {error}.")

    async def execute(goal: Any) -> None:
        run(goal.request.program)

    node.create_subscription(import_module("std_msgs.msg").String, "~/script_command", on_script, 1)
    _offer_action(node, "ur_msgs", "SendScript", "~/execute_script", execute)


def offer_modes(node: Any, shared: SharedBox) -> None:
    _offer_action(
        node, "ur_dashboard_msgs", "SetMode", "~/set_mode", partial(_set_mode, node, shared)
    )


async def _set_mode(node: Any, shared: SharedBox, goal: Any) -> None:
    box, request = shared.box, goal.request
    if (mode := request.target_robot_mode) not in _MODE_REQUESTS:
        raise Refusal("the mode must be POWER_OFF, IDLE or RUNNING")
    with shared.lock:
        if request.stop_program:
            box.stop()
        box.unlock()
        if box.robot_mode > mode:
            box.power_off()
        _MODE_REQUESTS[mode](box)
    await wait_for_power(node, box, mode)
    with shared.lock:
        if box.robot_mode != mode:
            raise Refusal(f"the robot is {box.robot_mode.name}, after a pause or another request")
        if request.play_program and mode == RobotMode.RUNNING:
            box.play()


def _offer_action(
    node: Any, package: str, type_name: str, name: str, act: Callable[[Any], Any]
) -> None:
    """Offer an action, unless the driver's messages are missing or too old to have it."""

    async def execute(goal: Any) -> Any:
        try:
            await act(goal)
        except (DvidiaError, ValueError) as error:
            goal.abort()
            return kind.Result(success=False, message=str(error))
        goal.succeed()
        return kind.Result(success=True)

    with suppress(ImportError, AttributeError):
        kind = getattr(import_module(f"{package}.action"), type_name)
        ActionServer(node, kind, name, execute)
