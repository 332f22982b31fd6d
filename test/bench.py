"""Test benches: the real kernel, with the arm arranged so that theory is exact."""

import mujoco
import numpy as np

from dvidia_sim import Twin, load_profile

H = 0.001
UNPOWERED = {"max_current_a": 1e-12}
WEIGHTLESS = {"gravity_base_m_s2": [0, 0, 0]}
LOCKED = {"coulomb_nm": 1e8}  # Friction holds the rotors, and only the gears give.


def still(twin, steps, q_rad=None):
    targets = np.zeros((steps, 3, 6))
    targets[:, 0] = twin.profile.arm.home_rad if q_rad is None else q_rad
    return targets


def flywheel(inertia_kgm2, **changes):
    """A wheel on the last joint of a weightless arm whose other links are too heavy to move."""
    i = inertia_kgm2
    heavy = [1e7, 1e7, 1e7, 0, 0, 0]
    arm = {
        "mass_kg": [1e7] * 5 + [1.0],
        "com_m": {"wrist_3_joint": [0, 0, 0]},
        "inertia_kgm2": [heavy] * 5 + [[i, i, i, 0, 0, 0]],
        "range_rad": None,
    }
    changes["motor"] = UNPOWERED | changes.get("motor", {})
    return Twin(load_profile("ur5e", arm=arm, mount=WEIGHTLESS, **changes))


def linear_gear(k_nm_rad, damping_nms_rad):
    zones = dict.fromkeys(("k1_nm_rad", "k2_nm_rad", "k3_nm_rad"), k_nm_rad)
    return zones | {"damping_nms_rad": damping_nms_rad}


def kick(twin, link_rad_s, joint=5):
    twin.data.qvel[joint] = twin._states["link_rad_s"][joint] = link_rad_s


def push(twin, torque_nm):
    """An outside torque about the flange's axis."""
    mujoco.mj_kinematics(twin.model, twin.data)
    body = twin.data.body("wrist_3_link")
    body.xfrc_applied[3:] = torque_nm * body.xmat.reshape(3, 3)[:, 2]


def watch(twin, steps, probe):
    """`probe(twin)` after each of so many steps."""
    hold, seen = still(twin, 1), []
    for _ in range(steps):
        twin.step(hold)
        seen.append(probe(twin))
    return np.array(seen)


def windup_rad(twin, joint=5):
    return twin._states["rotor_rad"][joint] - twin.data.qpos[joint]


def mode_of(signal, h=H):
    """Natural frequency in Hz and damping ratio of a free decay, from its two-term recurrence."""
    (a, b), *_ = np.linalg.lstsq(np.column_stack([signal[1:-1], signal[:-2]]), signal[2:], None)
    pole = np.log(complex(np.roots([1, -a, -b])[0])) / h
    return abs(pole) / (2 * np.pi), -pole.real / abs(pole)
