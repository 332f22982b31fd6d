"""Where a world's bodies touch, and how hard."""

import mujoco
import numpy as np

from dvidia_core.arrays import Floats

CONTACT_WIDTH = 6


def contacts_of(data: mujoco.MjData) -> Floats:
    """Return a row for each loaded contact: its point in m and its force in N, in the world."""
    forces_n, wrench = np.empty((data.ncon, 3)), np.empty(6)
    for i, contact_R_world in enumerate(data.contact.frame.reshape(-1, 3, 3)):
        mujoco.mj_contactForce(data.model, data, i, wrench)
        forces_n[i] = wrench[:3] @ contact_R_world
    return np.hstack([data.contact.pos, forces_n])[forces_n.any(axis=1)]
