"""Converting between RTDE's wrench and the UR driver's.

RTDE's is in the axes of `base`, and taken at the flange where there is a sensor, else at the TCP.
The driver's is at the TCP, in its axes.
"""

from dataclasses import replace

import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import base_T_tool0
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Signal, Trace


def with_both_wrenches(trace: Trace, arm: Arm, tool0_T_tcp: Floats) -> Trace:
    """Return the trace with the wrench that it lacks computed from the one that it has."""
    held = [signal for signal in (Signal.WRENCH, Signal.RTDE_WRENCH) if signal in trace]
    if len(held) != 1 or Signal.POSITION not in trace:
        return trace
    given = trace[held[0]]
    flange = base_T_tool0(arm, resample(trace[Signal.POSITION], given.time_s, Signal.POSITION))
    tcp = poses.compose(flange, tool0_T_tcp)
    base_R_tcp, lever_m = poses.rotation_of(tcp), (tcp - flange)[:, :3] * arm.has_wrench_sensor
    force_n, torque_nm = given.values[:, :3].copy(), given.values[:, 3:].copy()
    if held[0] is Signal.WRENCH:
        other, force_n = Signal.RTDE_WRENCH, base_R_tcp.apply(force_n)
        parts = [force_n, base_R_tcp.apply(torque_nm) + np.cross(lever_m, force_n)]
    else:
        other, torque_nm = Signal.WRENCH, torque_nm - np.cross(lever_m, force_n)
        parts = [base_R_tcp.apply(part, inverse=True) for part in (force_n, torque_nm)]
    return replace(
        trace, channels={**trace.channels, other: replace(given, values=np.hstack(parts))}
    )


class BothWrenches:
    """`with_both_wrenches` for chunks, in which a wrench may come without its joint states."""

    def __init__(self) -> None:
        self._states = Trace("", {})

    def of(self, chunk: Trace, arm: Arm, tool0_T_tcp: Floats) -> Trace:
        """Return the chunk with the driver's wrench, which is the one that is compared."""
        states = self._states = Trace.join([self._states, chunk.only(Signal.POSITION)])
        self._states = states.since(states.span_s[1] - 1.0)
        if Signal.WRENCH in chunk or Signal.RTDE_WRENCH not in chunk:
            return chunk
        both = with_both_wrenches(
            Trace.join([states, chunk.only(Signal.RTDE_WRENCH)]), arm, tool0_T_tcp
        )
        return replace(chunk, channels={**chunk.channels, **both.only(Signal.WRENCH).channels})


def peak_force_n(trace: Trace) -> float | None:
    if Signal.WRENCH not in trace:
        return None
    return float(np.linalg.norm(trace[Signal.WRENCH].values[:, :3], axis=1).max())
