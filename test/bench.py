"""Test benches: the real kernel, with the arm arranged so that theory is exact."""

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares

from dvidia_core import poses
from dvidia_core.traces.targets import TargetCurve
from dvidia_sim import Twin, load_profile
from dvidia_sim.playback.stand_in import point_to_point

H = 0.001
ARCMIN = np.pi / 10800
POWERED = {"max_current_a": 100}
OFF = {"enabled": False}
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
    } | changes.pop("arm", {})
    changes["motor"] = UNPOWERED | changes.get("motor", {})
    changes = {"hysteresis": OFF, "heat": OFF, "collision": OFF} | changes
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
    command, seen = still(twin, 1), []
    for _ in range(steps):
        twin.step(command)
        seen.append(probe(twin))
    return np.array(seen)


def windup_rad(twin, joint=5):
    return twin._states["rotor_rad"][joint] - twin.data.qpos[joint]


def mode_of(signal, h=H):
    """Natural frequency in Hz and damping ratio of a free decay, from its two-term recurrence."""
    (a, b), *_ = np.linalg.lstsq(np.column_stack([signal[1:-1], signal[:-2]]), signal[2:], None)
    pole = np.log(complex(np.roots([1, -a, -b])[0])) / h
    return abs(pole) / (2 * np.pi), -pole.real / abs(pole)


def hold(twin, duration_s, q_rad=None):
    return twin.step(still(twin, round(duration_s / twin.profile.step_s), q_rad))


def on_wrist(values):
    """Commands for the last joint alone."""
    return np.outer(values, np.eye(6)[5])


def move(twin, start_rad, end_rad, duration_s):
    curve = TargetCurve.of(point_to_point([start_rad, end_rad], duration_s, rest_s=0))
    return twin.step(curve.at(np.arange(0, duration_s, twin.profile.step_s)))


def above(profile, xyz_world_m):
    """Joint angles that put the TCP there, turned as it is at home."""
    home = np.array([profile.arm.home_rad])
    turned = poses.rotation_of(profile.base_T_tcp(home)[0]).inv()

    def miss(q):
        pose = profile.base_T_tcp(q[None])[0]
        tilt = (turned * poses.rotation_of(pose)).as_rotvec()
        return [*(pose[:3] * [-1, -1, 1] - xyz_world_m), *tilt]

    return least_squares(miss, home[0]).x


def travel(twin, start_m, end_m, duration_s):
    """Move the TCP along a line. Returns the readings and the last joint angles."""
    knots = np.linspace(0, 1, 9)
    path = CubicSpline(knots, [above(twin.profile, p) for p in np.linspace(start_m, end_m, 9)])
    u = np.linspace(0, 1, round(duration_s / H))
    q = path(u**3 * (10 - 15 * u + 6 * u**2))
    qd = np.gradient(q, H, axis=0)
    return twin.step(np.stack([q, qd, np.gradient(qd, H, axis=0)], axis=1)), q[-1]


def scene_file(folder, worldbody):
    path = folder / "scene.xml"
    path.write_text(f"<mujoco><worldbody>{worldbody}</worldbody></mujoco>")
    return path
