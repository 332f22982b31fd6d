"""Menagerie's 2F-85 on our arm. The kernel drives it, in place of its own actuator."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from scipy.optimize import leastsq

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_sim.kernel.fingers import HINGES
from dvidia_sim.model.menagerie import ROBOTIQ_2F85, whole_spec
from dvidia_sim.model.specs import adopt_solver_options, attach, placed
from dvidia_sim.profile.schema import Gripper

PREFIX = "gripper/"
# Collision bits that a user's scene is unlikely to use. The linkage meets everything but itself,
# and the pads meet each other too.
ANYTHING, LINKAGE, _PAD = 1, 1 << 29, 1 << 30
# Menagerie's joints give 3.5 mm under half of the real gripper's force.
_STIFF_SOLIMP, _STIFF_S = (0.999, 0.9999), 0.002


def add_gripper(spec: mujoco.MjSpec, gripper: Gripper, *, actuated: bool = False) -> None:
    hand = whole_spec(ROBOTIQ_2F85)
    adopt_solver_options(spec, hand)
    for element in () if actuated else (*hand.actuators, *hand.tendons):
        hand.delete(element)
    for geom in hand.geoms:
        if geom.contype:
            is_pad = "pad" in geom.name
            geom.contype, geom.conaffinity = LINKAGE, ANYTHING
            if is_pad:
                geom.contype, geom.conaffinity = LINKAGE | _PAD, ANYTHING | _PAD
                geom.friction[0], geom.solref[0] = gripper.pad_friction, _STIFF_S
    for equality in hand.equalities:
        equality.solimp[:2] = _STIFF_SOLIMP
    tool0_T_mount = poses.from_rpy(gripper.mount_xyz_m, gripper.mount_rpy_rad)
    attach(spec, hand, PREFIX, frame=spec.body("tool0").add_frame(**placed(tool0_T_mount)))


def let_grippers_meet(spec: mujoco.MjSpec, prefixes: Sequence[str]) -> None:
    """Give each robot's linkage a collision bit of its own, which the others' collide with."""
    bits = [LINKAGE >> (1 + index) for index in range(len(prefixes))]
    for prefix, bit in zip(prefixes, bits, strict=True):
        for body in spec.bodies:
            for geom in body.geoms if body.name.startswith(prefix + PREFIX) else ():
                if geom.contype and geom.conaffinity & ANYTHING:
                    geom.contype |= bit
                    geom.conaffinity |= sum(bits) - bit


def pose_linkage(
    model: mujoco.MjModel, data: mujoco.MjData, addresses: Any, driver_rad: float
) -> None:
    """Set the fingers' hinges so that both loops close. `addresses` are the linkage's."""
    loop = model.equality(int(addresses["equality"]))
    fingers_rad = data.qpos[addresses["qpos"] :][:HINGES].reshape(2, -1)
    ends = [*zip((*loop.obj1id, *loop.obj2id), loop.data[:6].reshape(2, 3), strict=True)]

    def mismatch_m(free_rad: Floats) -> Floats:
        fingers_rad[:] = driver_rad, 0, *free_rad
        mujoco.mj_kinematics(model, data)
        first, second = (data.xpos[b] + data.xmat[b].reshape(3, 3) @ at for b, at in ends)
        return np.asarray(first - second)

    mismatch_m(leastsq(mismatch_m, (driver_rad, -driver_rad), epsfcn=1e-10)[0])
