"""MuJoCo's C functions, callable from compiled code.

They are linked by name. An address would be baked into the cached machine code, and be wrong in
the next process.
"""

from pathlib import Path
from typing import NamedTuple

import mujoco
from llvmlite.binding import load_library_permanently
from numba.types import ExternalFunction, intc, uintp, void

from dvidia_hw.arrays import Floats

_PACKAGE = Path(mujoco.__file__).parent
load_library_permanently(
    str(next(p for name in ("libmujoco.*", "mujoco.dll") for p in _PACKAGE.glob(name)))
)

mj_step = ExternalFunction("mj_step", void(uintp, uintp))
mj_kinematics = ExternalFunction("mj_kinematics", void(uintp, uintp))
mj_comPos = ExternalFunction("mj_comPos", void(uintp, uintp))
mj_comVel = ExternalFunction("mj_comVel", void(uintp, uintp))
mj_rne = ExternalFunction("mj_rne", void(uintp, uintp, intc, uintp))


class Physics(NamedTuple):
    """The addresses of a model and its data, and views of the arrays that the kernel touches.

    The arm's joints are the first six. Whoever makes this keeps the model and data alive.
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
    )
