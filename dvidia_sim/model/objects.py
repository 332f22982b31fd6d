"""The scene's first free body, which is the object that a tracker would follow."""

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.twin import Twin


def object_address(twin: Twin) -> int | None:
    """Of its pose in `qpos`."""
    free = np.flatnonzero(twin.model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    return int(twin.model.jnt_qposadr[free[0]]) if len(free) else None


def object_pose(twin: Twin) -> Floats:
    """In `base`, which is the world after a half turn about z."""
    px, py, pz, w, x, y, z = twin.data.qpos[object_address(twin) :][:7].tolist()
    return np.array([-px, -py, pz, -y, x, w, -z])


def place_object(twin: Twin, base_T_object: Floats) -> None:
    px, py, pz, x, y, z, w = base_T_object.tolist()
    twin.data.qpos[object_address(twin) :][:7] = -px, -py, pz, z, y, -x, -w
