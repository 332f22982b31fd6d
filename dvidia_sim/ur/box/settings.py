"""The settings that a script command, or a call in a `sec` program, can change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_hw.ur.layout import COULOMB_SHARES, VISCOUS_SHARES
from dvidia_sim.controller.control_box import ControlBox, Refusal
from dvidia_sim.controller.force_mode import ForceRequest
from dvidia_sim.ur.box.scripts import NO_INTERPRETER, ExternalControl, statements

START_TOOL_CONTACT, END_TOOL_CONTACT = 5, 6
MAX_M_S2, MAX_TCP_M = 30.0, 5.0
_LINES: dict[str, Callable[[ControlBox], None]] = {
    "power on": ControlBox.power_on,
    "power off": ControlBox.power_off,
    "set robotmode run": ControlBox.release_brakes,
    "set unlock protective stop": ControlBox.unlock,
    "stop program": ControlBox.stop,
}


def _payload(box: ControlBox, values: Floats) -> None:
    box.set_payload(values[0], values[1:4], np.zeros(6))


def _target_payload(box: ControlBox, values: Floats) -> None:
    """Set the payload at once, ignoring the transition time."""
    box.set_payload(values[0], values[1:4], values[4:10])


def _gravity(box: ControlBox, values: Floats) -> None:
    if not np.linalg.norm(up_m_s2 := values[:3]) <= MAX_M_S2:
        raise ValueError(f"gravity is over {MAX_M_S2:g} m/s²")
    box.twin.set_gravity(-up_m_s2)


def _force_mode(box: ControlBox, values: Floats) -> None:
    frame, compliant, wrench = values[:18].reshape(3, 6)
    kind, limits, damping, gain = values[18], values[19:25], values[25], values[26]
    box.start_force_mode(ForceRequest(frame, compliant != 0, wrench, kind, limits, damping, gain))


def _friction_flag(box: ControlBox, values: Floats) -> None:
    shares = (COULOMB_SHARES, VISCOUS_SHARES)
    box.set_friction(*np.multiply(shares, values[0] != 0))


def _tcp(box: ControlBox, values: Floats) -> None:
    if np.linalg.norm(values[:3]) > MAX_TCP_M:
        raise ValueError(f"the TCP is over {MAX_TCP_M:g} m from the flange")
    box.arm.set_tcp(values[:3], Rotation.from_rotvec(values[3:6]).as_matrix())


def _external_sensor(box: ControlBox, values: Floats) -> None:
    if values[0]:
        raise Refusal("the twin takes no external force sensor")


# By each command's code: its name in URScript, how many numbers a call has, and what it does.
_COMMANDS: dict[int, tuple[str, int | None, Callable[[ControlBox, Floats], None]]] = {
    0: ("zero_ftsensor", 0, lambda box, _: box.zero_wrench()),
    1: ("set_payload", 4, _payload),
    2: ("set_tool_voltage", 1, lambda box, values: box.pins.set_tool_voltage(values[0])),
    3: ("force_mode", None, _force_mode),
    4: ("end_force_mode", None, lambda box, _: box.end_force_mode()),
    START_TOOL_CONTACT: ("tool contact", None, lambda box, _: box.start_tool_contact()),
    END_TOOL_CONTACT: ("the end of tool contact", None, lambda box, _: box.end_tool_contact()),
    7: ("friction compensation", None, _friction_flag),
    8: ("ft_rtde_input_enable", None, _external_sensor),
    9: ("set_gravity", 3, _gravity),
    10: ("set_tcp", None, _tcp),
    11: ("friction scales", None, lambda box, values: box.set_friction(values[6:12], values[:6])),
    12: ("set_target_payload", 11, _target_payload),
}
_CALLS = {name: (count, act) for name, count, act in _COMMANDS.values() if count is not None}


def obey_command(box: ControlBox, script: ExternalControl, code: int, values: list[int]) -> None:
    if code not in _COMMANDS:
        raise Refusal(f"there is no script command {code}")
    name, _, act = _COMMANDS[code]
    try:
        act(box, np.divide(values, script.per_unit))
    except ValueError as error:
        raise Refusal(f"in {name}, {error}") from None


def obey_script(box: ControlBox, script: str) -> list[str] | None:
    """Run a one-line command or a `sec` program, and return its texts. None if it is neither."""
    if script in _LINES:
        _LINES[script](box)
        return []
    if not script.startswith("sec"):
        return None
    found = statements(script)
    for call in [_prepared_call(box, *call) for call in found if call[0] != "textmsg"]:
        call()
    return ["".join(map(str, given)) for name, given in found if name == "textmsg"]


def _prepared_call(box: ControlBox, name: str, arguments: list[Any]) -> Callable[[], None]:
    if name not in _CALLS:
        raise Refusal(f"it calls {name}, and {NO_INTERPRETER}")
    count, act = _CALLS[name]
    numbers = [each for given in arguments for each in (given if type(given) is list else [given])]
    if len(numbers) != count or not all(type(n) in (int, float) and abs(n) < 1e9 for n in numbers):
        raise Refusal(f"{name} takes {count} numbers")
    return partial(act, box, np.array(numbers, float))
