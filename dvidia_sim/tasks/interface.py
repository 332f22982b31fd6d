"""A policy's observations and actions, on the twin and on the robot alike."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from dvidia_core.arrays import Floats
from dvidia_core.kinematics import Tcp
from dvidia_sim.tasks.goals import NominalPoses

PERIOD_S = 0.01
FASTEST_M_S, FASTEST_RAD_S = 0.5, 1.0
GRIP, CLAIM = 6, 7  # of an action, after its twist
ADAPTER = "dvidia.twist-to-setpoints/v1"
_TWIST_SCALE = np.repeat([FASTEST_M_S, FASTEST_RAD_S], 3)
_JOINT_RAD_S = 2.0
_DAMPING = 1e-6 * np.eye(6)  # It only matters within millimetres of a singularity.

Observation = dict[str, Floats]
Policy = Callable[[Observation], Floats]


class Field(NamedTuple):
    shape: tuple[int, ...]
    unit: str
    bound: float  # on its size; far beyond any arm's


@cache
def observation_fields(joint_count: int) -> dict[str, Field]:
    return {
        "time_s": Field((1,), "s", 1e4),
        "joint_position_rad": Field((joint_count,), "rad", 1e3),
        "joint_velocity_rad_s": Field((joint_count,), "rad/s", 1e2),
        "tcp_position_m": Field((3,), "m, in base", 10),
        "tcp_rotation": Field((3, 3), "base_R_tcp", 1.001),
        "wrench": Field((6,), "N and N·m, at the TCP and in its axes", 1e5),
        "gripper_position_rad": Field((1,), "rad", 1),
        "object_m": Field((3,), "m, in base: where the TCP should grasp, by the drawing", 10),
        "goal_m": Field((3,), "m, in base: where the TCP should end, by the drawing", 10),
    }


ACTIONS = {
    **{f"v{axis}": f"{FASTEST_M_S} m/s of the TCP, along base {axis}" for axis in "xyz"},
    **{f"w{axis}": f"{FASTEST_RAD_S} rad/s of the TCP, about base {axis}" for axis in "xyz"},
    "grip": "-1 is open, and 1 closed",
    "claim": "above 0 says that the task is done",
}


def observed(
    time_s: float,
    q_rad: Floats,
    qd_rad_s: Floats,
    wrench: Floats,
    knuckle_rad: Floats,
    tcp: Tcp,
    nominal_poses: NominalPoses,
) -> Observation:
    values = (
        [time_s],
        q_rad,
        qd_rad_s,
        tcp.xyz_m,
        tcp.base_R_tcp,
        wrench,
        knuckle_rad,
        *nominal_poses,
    )
    return dict(zip(observation_fields(len(q_rad)), map(np.array, values), strict=True))


def checked(action: object) -> Floats:
    values = np.asarray(action, float)
    if values.shape != (len(ACTIONS),) or not math.isfinite(sum(values.tolist())):
        raise ValueError(f"an action is {len(ACTIONS)} finite numbers, not {str(action)[:80]}")
    return np.asarray(np.minimum(np.maximum(values, -1.0), 1.0))


def grip_count(action: Floats) -> int:
    return round(127.5 * (float(action[GRIP]) + 1))


class ActionAdapter:
    """Integrates actions into joint setpoints. It never looks at the arm after its start."""

    def __init__(self, tcp_at: Callable[[Floats], Tcp], start_rad: Floats) -> None:
        self._tcp_at, self.setpoint_rad = tcp_at, np.array(start_rad)
        self._step_rad = np.zeros_like(self.setpoint_rad)

    def advance(self, action: Floats) -> Floats:
        # The Jacobian midway through a step like the last keeps the TCP from drifting sideways.
        jacobian = self._tcp_at(self.setpoint_rad + 0.5 * self._step_rad).jacobian
        # NumPy's own solve takes ten times as long to check its arguments.
        _, pull, _ = dposv(jacobian.dot(jacobian.T) + _DAMPING, _TWIST_SCALE * action[:6])
        qd_rad_s = pull.dot(jacobian)
        excess = max(*map(abs, qd_rad_s.tolist()), _JOINT_RAD_S) / _JOINT_RAD_S
        self._step_rad = PERIOD_S / excess * qd_rad_s
        self.setpoint_rad = self.setpoint_rad + self._step_rad
        return self.setpoint_rad
