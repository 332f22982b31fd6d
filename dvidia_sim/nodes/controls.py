"""What only a twin can be asked: to pause, step, reset, be clamped or be pushed."""

import json
import math
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from dvidia_hw.nodes.session import message_class
from dvidia_sim.controller.control_box import Refusal
from dvidia_sim.ros2_control import messages
from dvidia_sim.ros2_control.cell import Cell

RESTARTING_S, POLLING_S = 10.0, 0.02
# A lasting push that overpowers a joint would spin it until the simulation diverges.
PUSH_SHARE, PUSH_LEVER_M = 0.5, 0.1
_INPUT_QUEUE = 100


def offer_controls(node: Any, cell: Cell) -> None:
    actions: dict[str, Callable[[Cell], str | None]] = {"reset": _reset, "statistics": _statistics}
    actions |= {name: partial(_clock, name) for name in ("pause", "resume", "step")}
    actions |= {"lock": partial(_lock, True), "unlock": partial(_lock, False)}
    trigger = import_module("std_srvs.srv").Trigger
    for name, action in actions.items():
        node.create_service(trigger, f"~/{name}", partial(_answer, partial(action, cell)))
    push = partial(_push, cell)
    node.create_subscription(message_class(messages.PUSH), f"~/{messages.PUSH.name}", push, 1)
    _offer_inputs(node, cell)


def _offer_inputs(node: Any, cell: Cell) -> None:
    """Subscribe to the topics that drive the inputs. They need ur_msgs."""
    try:
        ur_msgs = import_module("ur_msgs.msg")
    except ImportError:
        return

    def on_level(message: Any) -> None:
        try:
            with cell.lock:
                if isinstance(message, ur_msgs.Digital):
                    cell.box.pins.set_digital_input(message.pin, message.state)
                else:
                    cell.box.pins.set_analog_input(message.pin, message.state, message.domain)
        except ValueError as error:
            cell.box.warn(f"Refused an input level: {error}.")

    node.create_subscription(ur_msgs.Digital, "~/digital_input", on_level, _INPUT_QUEUE)
    node.create_subscription(ur_msgs.Analog, "~/analog_input", on_level, _INPUT_QUEUE)


def _answer(action: Callable[[], str | None], _: Any, response: Any) -> Any:
    try:
        response.message, response.success = action() or "", True
    except Refusal as refusal:
        response.message = str(refusal)
    return response


def _clock(name: str, cell: Cell) -> None:
    with cell.lock:
        getattr(cell.clock, name)()


def _lock(locked: bool, cell: Cell) -> None:
    with cell.lock:
        cell.box.twin.lock_links(locked)


def _reset(cell: Cell) -> str | None:
    with cell.lock:
        restarted = cell.reset()
    if cell.clock.paused:
        return "the controllers will be restarted once the twin resumes"
    deadline_s = time.monotonic() + RESTARTING_S
    while time.monotonic() < deadline_s:
        with cell.lock:
            done = restarted()
        time.sleep(POLLING_S)  # A controller is active only just after it has claimed its joints.
        if done:
            return None
    raise Refusal("the twin was reset, but its controllers were not restarted")


def _statistics(cell: Cell) -> str:
    with cell.lock:
        return json.dumps(cell.statistics())


def _push(cell: Cell, message: Any) -> None:
    force_n, torque_nm = ((part.x, part.y, part.z) for part in (message.force, message.torque))
    most_nm = PUSH_SHARE * min(cell.box.twin.profile.arm.max_effort_nm)
    most_n = most_nm / PUSH_LEVER_M
    if math.hypot(*force_n) <= most_n and math.hypot(*torque_nm) <= most_nm:
        with cell.lock:
            cell.box.twin.push((*force_n, *torque_nm))
    else:
        cell.box.warn(f"Refused a push: at most {most_n:g} N and {most_nm:g} N·m.")
