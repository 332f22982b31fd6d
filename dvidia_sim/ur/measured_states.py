"""The UR driver's states that change in every cycle. They are filled by one compiled call."""

from typing import Any

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.compiler import quick_entry_point, with_fixed_types
from dvidia_core.kinematics import locate_tcp
from dvidia_sim.controller.arm_state import ArmState
from dvidia_sim.ros2_control.system import Interfaces

_FILLED = ("position", "velocity", "effort", "wrench", "tcp_position", "tool_temperature")


class MeasuredStates:
    """Writes a reading into the joints', the sensor's and the TCP's interfaces."""

    def __init__(self, states: Interfaces, effort_per_a: Floats) -> None:
        self._fill, self._wxyz = with_fixed_types(_fill), states["tcp_orientation"]
        self._base_R_tcp = np.empty(9)
        scratch = self._base_R_tcp, np.empty((6, 6))
        self._arguments = np.array(effort_per_a), *scratch, *(states[key] for key in _FILLED)

    def report(self, arm: ArmState) -> None:
        self._fill(arm.reading, arm.chain, *self._arguments)
        mujoco.mju_mat2Quat(self._wxyz, self._base_R_tcp)


@quick_entry_point
def _fill(
    reading: Any,
    chain: Any,
    effort_per_a: Floats,
    base_R_tcp: Floats,
    jacobian: Floats,
    q_rad: Floats,
    qd_rad_s: Floats,
    effort: Floats,
    wrench: Floats,
    tcp_m: Floats,
    tool_c: Floats,
) -> None:
    for j in range(6):
        q_rad[j], qd_rad_s[j] = reading.position_rad[j], reading.velocity_rad_s[j]
        effort[j], wrench[j] = reading.current_a[j] * effort_per_a[j], reading.wrench[j]
    tool_c[0] = reading.temperature_c[5]
    locate_tcp(chain, q_rad, tcp_m, base_R_tcp, jacobian)
