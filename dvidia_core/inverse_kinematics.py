"""Numerical inverse kinematics, for any arm."""

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import chain_of, tcp_at

TOLERANCE = 1e-7  # in metres and radians
MAX_ITERATIONS = 500
MAX_STEP_RAD = 0.1  # With longer steps, the elbow or the wrist may flip to another branch.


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
    chain = chain_of(arm, tool0_T_tcp)
    lower, upper = np.transpose([ends or (-np.inf, np.inf) for ends in arm.range_rad])
    q_rad = np.clip(start_rad, lower, upper)
    for _ in range(MAX_ITERATIONS):
        tcp = tcp_at(chain, q_rad)
        error = xyz_base_m - tcp.xyz_m
        if base_R_tcp is not None:
            turn = base_R_tcp * Rotation.from_matrix(tcp.base_R_tcp).inv()
            error = np.append(error, turn.as_rotvec())
        if np.linalg.norm(error) < TOLERANCE:
            return np.asarray(q_rad)
        jacobian = tcp.jacobian[: len(error)]
        damping = (0.01 * error @ error + 1e-9) * np.eye(len(q_rad))
        step_rad = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ error)
        step_rad *= MAX_STEP_RAD / max(abs(step_rad).max(), MAX_STEP_RAD)
        q_rad = np.clip(q_rad + step_rad, lower, upper)
    raise ValueError(
        f"the TCP stays {np.linalg.norm(error[:3]):.3g} m and {np.linalg.norm(error[3:]):.3g} rad "
        "from that pose; choose one within reach, or start from other joint angles"
    )
