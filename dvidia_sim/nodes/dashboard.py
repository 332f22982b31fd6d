"""The services of the UR driver's dashboard_client, answered by the twin."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from dvidia_hw.robot.modes import ProgramState
from dvidia_sim.controller import dashboard
from dvidia_sim.hardware.cell import Cell

NODE = "dashboard_client"


def offer_dashboard(node: Any, cell: Cell) -> None:
    box = cell.box

    def offer(kind: Any, name: str, fill: Callable[[Any], None]) -> None:
        def answer(_: Any, response: Any) -> Any:
            with cell.lock:
                response.success = True
                fill(response)
            return response

        node.create_service(kind, f"~/{name}", answer)

    def acting(command: str) -> Callable[[Any], None]:
        def fill(response: Any) -> None:
            response.success, response.message = dashboard.act(box, command)

        return fill

    trigger = import_module("std_srvs.srv").Trigger
    for command in (*dashboard.ACTIONS, *dashboard.REFUSED):
        offer(trigger, command.replace(" ", "_"), acting(command))
    offer(trigger, "connect", lambda _: None)  # It always is.
    try:
        services = import_module("ur_dashboard_msgs.srv")
    except ImportError:
        node.get_logger().warning("Without ur_dashboard_msgs, the dashboard answers no queries.")
        return

    def robot_mode(response: Any) -> None:
        response.robot_mode.mode = int(box.robot_mode)
        response.answer = dashboard.QUERIES["robotmode"](box)

    def safety_mode(response: Any) -> None:
        response.safety_mode.mode = int(box.safety_mode)
        response.answer = dashboard.QUERIES["safetymode"](box)

    def program_state(response: Any) -> None:
        response.state.state, response.program_name = (
            dashboard.program_state(box),
            dashboard.PROGRAM,
        )
        response.answer = dashboard.QUERIES["programstate"](box)

    def running(response: Any) -> None:
        response.program_running = box.program == ProgramState.PLAYING
        response.answer = dashboard.QUERIES["running"](box)

    def remote(response: Any) -> None:
        response.remote_control, response.answer = True, "true"

    offer(services.GetRobotMode, "get_robot_mode", robot_mode)
    offer(services.GetSafetyMode, "get_safety_mode", safety_mode)
    offer(services.GetProgramState, "program_state", program_state)
    offer(services.IsProgramRunning, "program_running", running)
    offer(services.IsInRemoteControl, "is_in_remote_control", remote)
