"""The controller's forward kinematics for one pose, quick enough for every cycle."""

import math
from typing import Any

from dvidia_hw.arrays import Floats
from dvidia_sim.kernel.compiling import quick_entry_point
from dvidia_sim.kernel.rigid_arm import N
from dvidia_sim.kernel.vectors import cross, into, plus, scaled, store, times, vector


@quick_entry_point
def locate_tcp(
    links: Any, wrists: Any, q_rad: Floats, xyz_m: Floats, base_R_tcp: Floats, jacobian: Floats
) -> None:
    """Fill in the TCP's pose, and for each joint a row: the TCP's twist per rad/s, in `base`."""
    R, at_m = base_R_tcp, (0.0, 0.0, 0.0)
    for i in range(9):
        R[i] = i % 4 == 0
    for j in range(N):
        at_m = plus(at_m, times(R, vector(links[j].origin_m)))
        c, s = math.cos(q_rad[j]), math.sin(q_rad[j])
        for row in (0, 3, 6):
            x, y, z = into(links[j].parent_R_joint, vector(R[row:]))
            store((c * x + s * y, c * y - s * x, z), R, row)
        store(at_m, jacobian[j], 0)
        store((R[2], R[5], R[8]), jacobian[j], 3)
    at_m = plus(at_m, times(R, vector(wrists[0].tcp_tool0_m)))
    store(at_m, xyz_m, 0)
    for row in (0, 3, 6):
        store(into(wrists[0].tool0_R_tcp, vector(R[row:])), R, row)
    for j in range(N):
        lever_m = plus(at_m, scaled(-1.0, vector(jacobian[j])))
        store(cross(vector(jacobian[j, 3:]), lever_m), jacobian[j], 0)
