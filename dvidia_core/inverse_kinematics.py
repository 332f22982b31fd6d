"""Numerical inverse kinematics, for any arm. It is compiled, so that it fits a control cycle."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, compiled, quick_entry_point
from dvidia_core.kinematics import chain_of, locate_tcp, store_quaternion
from dvidia_core.vectors import store, times, vector

TOLERANCE = 1e-7  # in metres and radians
MAX_ITERATIONS = 500
MAX_STEP_RAD = 0.1  # With longer steps, the elbow or the wrist may flip to another branch.
_CONVERGED = 1e-12


class Solutions(NamedTuple):
    """Joint angles for each of some poses, and how far from it they leave the tool."""

    q_rad: Floats
    error_m: Floats
    error_rad: Floats

    @property
    def is_reached(self) -> Any:
        return np.maximum(self.error_m, self.error_rad) < TOLERANCE


class Workspace(Record):
    """Room for the steps of the compiled functions, which allocate nothing."""

    xyz_m: Annotated[Floats, 3]
    base_R_tcp: Annotated[Floats, 9]
    turn: Annotated[Floats, 9]
    quaternion: Annotated[Floats, 4]
    error: Annotated[Floats, 6]
    system: Annotated[Floats, 6, 7]


def inverse_kinematics(
    arm: Arm,
    tool0_T_tcp: Floats,
    xyz_base_m: Floats,
    base_R_tcp: Rotation | None,
    start_rad: Floats,
) -> Floats:
    """Return joint angles within the limits that put the TCP at a pose, or only at a point.

    The search is by damped least squares, from `start_rad`, and knows nothing of collisions.

    Raises:
        ValueError: The search ended short of the pose.
    """
    if np.shape(start_rad) != (arm.joint_count,) or np.shape(xyz_base_m) != (3,):
        raise ValueError(
            f"give a position of 3 numbers, and {arm.joint_count} angles to start from"
        )
    limits_rad = joint_limits_rad(arm)
    found = solve_poses(
        chain_of(arm, tool0_T_tcp),
        xyz_base_m,
        None if base_R_tcp is None else base_R_tcp.as_matrix(),
        np.clip(start_rad, *limits_rad),
        iterations=MAX_ITERATIONS,
        limits_rad=limits_rad,
    )
    if not found.is_reached[0]:
        raise ValueError(
            f"the TCP stays {found.error_m[0]:.3g} m and {found.error_rad[0]:.3g} rad "
            "from that pose; choose one within reach, or start from other joint angles"
        )
    return np.asarray(found.q_rad[0])


def joint_limits_rad(arm: Arm) -> Floats:
    """Return a row of lower limits and a row of upper ones. An endless joint's are infinite."""
    return np.array([ends or (-np.inf, np.inf) for ends in arm.range_rad]).T.copy()


def solve_poses(
    chain: Any,
    xyz_m: Floats,
    base_R_tcp: Floats | None,
    start_rad: Floats,
    *,
    iterations: int,
    limits_rad: Floats | None = None,
) -> Solutions:
    """Search for one pose from each row of `start_rad`, or follow a path of poses from one start.

    Along a path, each search starts where the one before it ended.
    """
    goals_m = np.array(xyz_m, float, ndmin=2, order="C")
    rotations = np.array(() if base_R_tcp is None else base_R_tcp, float, order="C").reshape(-1, 9)
    starts_rad = np.array(start_rad, float, ndmin=2, order="C")
    count, joints = max(len(goals_m), len(starts_rad)), starts_rad.shape[1]
    if limits_rad is None:
        limits_rad = np.array([[-np.inf] * joints, [np.inf] * joints])
    q_rad, errors = np.empty((count, joints)), np.empty((count, 2))
    q_rad[:] = starts_rad
    scratch = Workspace.zeros(1), np.zeros((joints, 6)), np.empty(joints)
    _solve_rows(chain, goals_m, rotations, limits_rad, iterations, q_rad, errors, *scratch)
    return Solutions(q_rad, errors[:, 0], errors[:, 1])


@quick_entry_point
def _solve_rows(
    chain: Any,
    goals_m: Floats,
    rotations: Floats,
    limits_rad: Floats,
    iterations: int,
    q_rad: Floats,
    errors: Floats,
    workspace: Any,
    jacobian: Floats,
    step_rad: Floats,
) -> None:
    work, size = workspace[0], 6 if len(rotations) else 3
    for row in range(len(q_rad)):
        goal, q = min(row, len(goals_m) - 1), q_rad[row]
        if goal > 0:
            for j in range(len(q)):
                q[j] = q_rad[row - 1, j]
        for iteration in range(iterations + 1):
            locate_tcp(chain, q, work.xyz_m, work.base_R_tcp, jacobian)
            errors[row, 0] = _offset_m(work, goals_m[goal])
            errors[row, 1] = _turn_rad(work, rotations[goal]) if len(rotations) else 0.0
            squared = errors[row, 0] ** 2 + errors[row, 1] ** 2
            if squared < _CONVERGED**2 or iteration == iterations:
                break
            damped_step(work, jacobian, work.error[:size], 0.01 * squared + _CONVERGED, step_rad)
            shorten(step_rad, MAX_STEP_RAD)
            for j in range(len(q)):
                q[j] = min(max(q[j] + step_rad[j], limits_rad[0, j]), limits_rad[1, j])


@compiled
def _offset_m(work: Workspace, goal_m: Floats) -> float:
    """Store the way to the goal in the first half of the error, and return its length."""
    for i in range(3):
        work.error[i] = goal_m[i] - work.xyz_m[i]
    return math.sqrt(work.error[0] ** 2 + work.error[1] ** 2 + work.error[2] ** 2)


@compiled
def _turn_rad(work: Workspace, base_R_goal: Floats) -> float:
    """Store the rotation vector to the goal in the second half, and return its angle."""
    for row in (0, 3, 6):
        store(times(work.base_R_tcp, vector(base_R_goal[row:])), work.turn, row)
    store_quaternion(work.turn, work.quaternion)
    x, y, z = vector(work.quaternion)
    sine = math.sqrt(x * x + y * y + z * z)
    angle_rad = 2 * math.atan2(sine, abs(work.quaternion[3]))
    factor = math.copysign(angle_rad / max(sine, 1e-300), work.quaternion[3])
    store((factor * x, factor * y, factor * z), work.error, 3)
    return angle_rad


@compiled
def damped_step(
    work: Workspace, jacobian: Floats, error: Floats, damping: float, step_rad: Floats
) -> None:
    """Store Jᵀ(JJᵀ + damping)⁻¹ error. That matrix is positive definite, so it needs no pivots."""
    system, size = work.system, len(error)
    for a in range(size):
        for b in range(size):
            system[a, b] = damping if a == b else 0.0
            for j in range(len(jacobian)):
                system[a, b] += jacobian[j, a] * jacobian[j, b]
        system[a, size] = error[a]
    for pivot in range(size):
        for a in range(size):
            factor = 0.0 if a == pivot else system[a, pivot] / system[pivot, pivot]
            for b in range(pivot, size + 1):
                system[a, b] -= factor * system[pivot, b]
    for j in range(len(jacobian)):
        step_rad[j] = 0.0
        for a in range(size):
            step_rad[j] += jacobian[j, a] * system[a, size] / system[a, a]


@compiled
def shorten(values: Floats, limit: float) -> None:
    """Scale all the values alike, so that none is beyond plus or minus `limit`."""
    longest = limit
    for j in range(len(values)):
        longest = max(longest, abs(values[j]))
    for j in range(len(values)):
        values[j] *= limit / longest
