"""MuJoCo's C functions, callable from compiled code.

They are linked by name. An address would be baked into the cached machine code, and be wrong in
the next process.
"""

import math
from pathlib import Path
from typing import NamedTuple

import mujoco
from llvmlite.binding import load_library_permanently
from numba.types import ExternalFunction, intc, uintp, void

from dvidia_core.arrays import Flags, Floats
from dvidia_core.compiler import Record, compiled

_PACKAGE = Path(mujoco.__file__).parent
load_library_permanently(
    str(next(p for name in ("libmujoco.*", "mujoco.dll") for p in _PACKAGE.glob(name)))
)

mj_forward = ExternalFunction("mj_forward", void(uintp, uintp))
mj_Euler = ExternalFunction("mj_Euler", void(uintp, uintp))
mj_implicit = ExternalFunction("mj_implicit", void(uintp, uintp))
mj_kinematics = ExternalFunction("mj_kinematics", void(uintp, uintp))
mj_comPos = ExternalFunction("mj_comPos", void(uintp, uintp))
mj_comVel = ExternalFunction("mj_comVel", void(uintp, uintp))
mj_rne = ExternalFunction("mj_rne", void(uintp, uintp, intc, uintp))


class Physics(NamedTuple):
    """The addresses of a model and its data, and views of the arrays that the kernel touches.

    Whoever makes this keeps both objects alive.
    """

    model: int
    data: int
    qpos: Floats
    qvel: Floats
    qacc: Floats
    qfrc_applied: Floats
    qfrc_inverse: Floats
    armature: Floats
    M: Floats
    site_xmat: Floats
    sensordata: Floats
    cfrc_ext: Floats
    eq_active: Flags
    jnt_limited: Flags


class Addresses(Record):
    """Where a part of the model, such as an arm or a gripper, begins in MuJoCo's arrays."""

    qpos: int
    dof: int
    joint: int
    equality: int
    sensordata: int


def physics_of(model: mujoco.MjModel, data: mujoco.MjData) -> Physics:
    return Physics(
        model._address,
        data._address,
        data.qpos,
        data.qvel,
        data.qacc,
        data.qfrc_applied,
        data.qfrc_inverse,
        model.dof_armature,
        data.M,
        data.site_xmat,
        data.sensordata,
        data.cfrc_ext,
        data.eq_active,
        model.jnt_limited,
    )


@compiled
def starting_at(plant: Physics, first: Addresses) -> Physics:
    """Return views in which a part's first joint, equality and sensor have the index 0."""
    return Physics(
        plant.model,
        plant.data,
        plant.qpos[first.qpos :],
        plant.qvel[first.dof :],
        plant.qacc[first.dof :],
        plant.qfrc_applied[first.dof :],
        plant.qfrc_inverse[first.dof :],
        plant.armature[first.dof :],
        plant.M,
        plant.site_xmat,
        plant.sensordata[first.sensordata :],
        plant.cfrc_ext,
        plant.eq_active[first.equality :],
        plant.jnt_limited[first.joint :],
    )


@compiled
def inverse_dynamics(arm: Physics) -> None:
    """Set `qfrc_inverse` to the rigid links' torque for the motion in `qpos`, `qvel` and `qacc`."""
    mj_kinematics(arm.model, arm.data)
    mj_comPos(arm.model, arm.data)
    mj_comVel(arm.model, arm.data)
    mj_rne(arm.model, arm.data, 1, arm.qfrc_inverse.ctypes.data)


@compiled
def outside_force_n(plant: Physics, first_body: int, end_body: int) -> float:
    """Return the net force on some bodies in the last step. What acts between them cancels."""
    x = y = z = 0.0
    for body in range(first_body, end_body):
        x += plant.cfrc_ext[body, 3]
        y += plant.cfrc_ext[body, 4]
        z += plant.cfrc_ext[body, 5]
    return math.sqrt(x * x + y * y + z * z)
