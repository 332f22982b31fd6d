"""Forward kinematics, compiled so that it serves a control cycle and a whole log alike."""

import math
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, compiled, entry_point, quick_entry_point, with_fixed_types
from dvidia_core.vectors import Vector, cross, into, plus, scaled, store, times, vector

HINGE, SLIDE, FIXED = range(3)
_IDENTITY = np.array([0.0, 0, 0, 0, 0, 0, 1])


class Frame(Record):
    """One step along a chain: a fixed transform, and then a joint's motion along or about z."""

    kind: int
    origin_m: Annotated[Floats, 3]
    parent_R_frame: Annotated[Floats, 9]


class Tcp(NamedTuple):
    """A tool's pose in `base`. The Jacobian gives its velocity, then its angular velocity."""

    xyz_m: Floats
    base_R_tcp: Floats
    jacobian: Floats


def chain_of(arm: Arm, tool0_T_tool: Floats = _IDENTITY) -> Any:
    """Return the `Frame` records from `base` to a tool: the joints, `tool0`, and the tool."""
    return _chain_of(arm, tuple(tool0_T_tool.tolist())).copy()


@lru_cache(maxsize=16)
def _chain_of(arm: Arm, tool_pose: tuple[float, ...]) -> Any:
    count, tool0_T_tool = arm.tool_link_index + 1, np.array(tool_pose)
    chain = Frame.zeros(count + 2)
    chain["kind"] = [*np.where(arm.is_slide[:count], SLIDE, HINGE), FIXED, FIXED]
    chain["origin_m"] = [*arm.origin_xyz_m[:count], arm.tool0_xyz_m, tool0_T_tool[:3]]
    rotations = poses.matrices_from_rpy((*arm.origin_rpy_rad[:count], arm.tool0_rpy_rad))
    chain["parent_R_frame"][:-1] = rotations.reshape(-1, 9)
    chain["parent_R_frame"][-1] = poses.rotation_of(tool0_T_tool).as_matrix().ravel()
    return chain


def base_T_tool0(arm: Arm, q_rad: Floats) -> Floats:
    """Return the flange's pose in `base`, for each row of joint angles."""
    return base_T_tool(arm, q_rad, _IDENTITY)


def base_T_tool(arm: Arm, q_rad: Floats, tool0_T_tool: Floats) -> Floats:
    """Return the pose of something that is fixed to the flange, for each row of joint angles."""
    return _along(arm, q_rad, tool0_T_tool)[0]


def frame_origins_m(arm: Arm, q_rad: Floats, tool0_T_tool: Floats = _IDENTITY) -> Floats:
    """Return the origins of the links up to the tool's, of `tool0` and of the tool, in `base`.

    The result is shaped (row, frame, 3).
    """
    return _along(arm, q_rad, tool0_T_tool, keep_origins=True)[1]


def origins_along(chain: Any, q_rad: Floats) -> Floats:
    """Return the origins of any chain's frames. `q_rad` has a column for each, even if fixed."""
    origins_m = np.empty((len(q_rad), len(chain), 3))
    _locate_many(chain, q_rad, np.empty(9), np.empty((len(q_rad), 7)), origins_m)
    return origins_m


def tcp_at(chain: Any, q_rad: Floats) -> Tcp:
    """Return the pose and the Jacobian of the chain's end, for one set of joint angles."""
    xyz_m, rotation, rows = np.empty(3), np.empty(9), np.zeros((len(q_rad), 6))
    _locate_tcp(chain, np.array(q_rad, float), xyz_m, rotation, rows)
    return Tcp(xyz_m, rotation.reshape(3, 3), rows.T)


def _along(
    arm: Arm, q_rad: Floats, tool0_T_tool: Floats, *, keep_origins: bool = False
) -> tuple[Floats, Floats]:
    q_rad, chain = np.array(q_rad, float, order="C"), chain_of(arm, tool0_T_tool)
    if q_rad.shape[1:] != (arm.joint_count,):
        raise ValueError(f"each row needs {arm.joint_count} joint angles, in {q_rad.shape}")
    ends = np.empty((len(q_rad), 7))
    origins_m = np.empty((len(q_rad), len(chain) if keep_origins else 0, 3))
    _locate_many(chain, q_rad, np.empty(9), ends, origins_m)
    return ends, origins_m


@quick_entry_point
def locate_tcp(chain: Any, q_rad: Floats, xyz_m: Floats, R: Floats, jacobian: Floats) -> None:
    at_m = _start(R)
    for j in range(len(chain)):
        at_m = _advance(chain[j], q_rad, j, at_m, R)
        if chain[j].kind != FIXED:
            store(at_m, jacobian[j], 0)
            store((R[2], R[5], R[8]), jacobian[j], 3)
    store(at_m, xyz_m, 0)
    for j in range(len(chain)):
        if chain[j].kind == FIXED:
            break
        axis = vector(jacobian[j, 3:])
        if chain[j].kind == SLIDE:
            store(axis, jacobian[j], 0)
            store((0.0, 0.0, 0.0), jacobian[j], 3)
        else:
            store(cross(axis, plus(at_m, scaled(-1.0, vector(jacobian[j])))), jacobian[j], 0)


_locate_tcp = with_fixed_types(locate_tcp)


@entry_point
def _locate_many(chain: Any, q_rad: Floats, R: Floats, ends: Floats, origins_m: Floats) -> None:
    for row in range(len(q_rad)):
        at_m = _start(R)
        for j in range(len(chain)):
            at_m = _advance(chain[j], q_rad[row], j, at_m, R)
            if origins_m.shape[1]:
                store(at_m, origins_m[row, j], 0)
        store(at_m, ends[row], 0)
        store_quaternion(R, ends[row, 3:])


@compiled
def _start(R: Floats) -> Vector:
    for i in range(9):
        R[i] = i % 4 == 0
    return 0.0, 0.0, 0.0


@compiled
def _advance(frame: Frame, q_rad: Floats, j: int, at_m: Vector, R: Floats) -> Vector:
    """Turn `R` into the next frame's rotation, and return that frame's origin."""
    at_m = plus(at_m, times(R, vector(frame.origin_m)))
    angle_rad = q_rad[j] if frame.kind == HINGE else 0.0
    c, s = math.cos(angle_rad), math.sin(angle_rad)
    for row in (0, 3, 6):
        x, y, z = into(frame.parent_R_frame, vector(R[row:]))
        store((c * x + s * y, c * y - s * x, z), R, row)
    if frame.kind == SLIDE:
        return plus(at_m, scaled(q_rad[j], (R[2], R[5], R[8])))
    return at_m


@compiled
def store_quaternion(R: Floats, xyzw: Floats) -> None:
    """Use Shepperd's method, which leaves the largest component positive."""
    trace = R[0] + R[4] + R[8]
    i = 0 if R[0] >= max(R[4], R[8]) else 1 if R[4] >= R[8] else 2
    if trace > R[4 * i]:
        store((R[7] - R[5], R[2] - R[6], R[3] - R[1]), xyzw, 0)
        xyzw[3] = 1 + trace
    else:
        j, k = (i + 1) % 3, (i + 2) % 3
        xyzw[i] = 1 - trace + 2 * R[4 * i]
        xyzw[j], xyzw[k] = R[3 * j + i] + R[3 * i + j], R[3 * k + i] + R[3 * i + k]
        xyzw[3] = R[3 * k + j] - R[3 * j + k]
    norm = math.sqrt(xyzw[0] ** 2 + xyzw[1] ** 2 + xyzw[2] ** 2 + xyzw[3] ** 2)
    for part in range(4):
        xyzw[part] /= norm
