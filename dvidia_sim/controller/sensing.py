"""The arm as its controller knows it, from one cycle to the next."""

import math
from typing import Any, NamedTuple

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.errors import InputError
from dvidia_sim.kernel.kinematics import locate_tcp
from dvidia_sim.kernel.layout import Mode
from dvidia_sim.twin import Twin

CYCLE_S = 0.002


class Tcp(NamedTuple):
    """In `base`. A twist is velocity, then angular velocity."""

    xyz_m: Floats
    base_R_tcp: Floats
    jacobian: Floats


class Arm:
    """Steps a twin a cycle at a time, and keeps its last reading."""

    def __init__(self, twin: Twin, cycle_s: float = CYCLE_S) -> None:
        self.twin, self.profile, self.cycle_s = twin, twin.profile, cycle_s
        steps = round(CYCLE_S / twin.profile.step_s)
        if not math.isclose(steps * twin.profile.step_s, CYCLE_S):
            raise InputError(twin.profile.name, "step_s does not divide 2 ms", "use 0.001")
        steps *= round(cycle_s / CYCLE_S)
        self.step_offsets_s: Floats = twin.profile.step_s * np.arange(steps, dtype=np.float64)
        self._rows = np.zeros((steps, 6))
        self._links, self._wrists = twin._state["known"]["links"][0], twin._parameters["wrist"]
        self.drive(np.zeros(6), Mode.VELOCITY)

    def drive(self, command: Floats, mode: Mode) -> None:
        """Take one cycle. Targets have a row for each step, and other commands hold."""
        if mode != Mode.TARGET:
            self._rows[:] = command
        self.readings = self.twin.step(command if mode == Mode.TARGET else self._rows, mode)
        self.reading: Any = self.readings[-1]
        self.q_rad: Floats = self.reading["position_rad"]
        self.qd_rad_s: Floats = self.reading["velocity_rad_s"]
        self.tcp = self.tcp_at(self.q_rad)

    @property
    def next_target(self) -> Floats:
        """Where the target will be when the next cycle starts, and how fast it moves."""
        (q, qd, qdd), h = self.reading["target"], self.profile.step_s
        return np.array([q + h * (qd + 0.5 * h * qdd), qd + h * qdd])

    @property
    def load(self) -> Any:
        """What it believes that the flange carries: `mass_kg`, `com_m` and `inertia_kgm2`."""
        return self.twin._state["known"]["load"][0]

    @property
    def gravity_base_m_s2(self) -> Floats:
        return np.asarray(self.twin._state["known"]["gravity_base_m_s2"][0])

    @property
    def tool0_T_tcp(self) -> tuple[Floats, Floats]:
        """As a position and a rotation matrix, which may be written to."""
        return self._wrists[0]["tcp_tool0_m"], self._wrists[0]["tool0_R_tcp"].reshape(3, 3)

    def align_readings_with_cycles(self) -> None:
        """Make the last reading of a cycle the state at the time of the next command.

        A reading describes the start of its step, so the twin is always one step beyond its last
        reading, and a command reaches it one step late. That step is taken off the servoj delay.
        """
        servoj = self.profile.servoj
        delay_steps = np.divide(servoj.delay_s, self.profile.step_s) * servoj.enabled
        self.twin._joints["servoj"]["delay_steps"] = np.maximum(delay_steps - 1, 0)

    def tune_servoj(self, gain_1_s2: float, lookahead_s: float) -> None:
        servoj = self.twin._joints["servoj"]
        servoj["gain_1_s2"], servoj["lookahead_s"] = gain_1_s2, lookahead_s

    def wrench_base(self) -> Floats:
        """At the TCP, in the axes of `base`."""
        return np.asarray(self.reading["wrench"].reshape(2, 3) @ self.tcp.base_R_tcp.T).ravel()

    def tcp_at(self, q_rad: Floats) -> Tcp:
        xyz_m, rotation, rows = np.empty(3), np.empty(9), np.empty((6, 6))
        locate_tcp(self._links, self._wrists, np.array(q_rad), xyz_m, rotation, rows)
        return Tcp(xyz_m, rotation.reshape(3, 3), rows.T)
