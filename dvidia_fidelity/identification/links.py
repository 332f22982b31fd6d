"""Fitting the links' masses, centres of mass and inertias to the current.

Each link's mass and inertia tensor are only scaled and its centre shifted, so it stays a possible
rigid body.
"""

from typing import Any

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Flags, Floats
from dvidia_fidelity.identification.profiles import SIGMAS, fitted
from dvidia_fidelity.identification.rigid import RigidData, robust_fit
from dvidia_sim.model.assembly import plant_spec

KEYS = ("mass_kg", "com_m", "inertia_kgm2")
EXPERIMENT = "general"
# A link's five unknowns are in these sigmas: the logarithm of its mass, its centre's x, y and z
# as shares of its length, and the logarithm of its inertia.
_SIGMAS = np.array([0.1, 0.08, 0.08, 0.08, 0.7])
_MAX_SIGMAS = 3.0
_IDENTIFIED_BELOW = 0.7
_MIN_GAIN = 0.02  # in the RMS error of the held-out current


def fitted_links(data: RigidData, start: Floats, source: str) -> dict[str, Any]:
    """Return the changes to the profile's `arm` section. There are none unless the data shows them.

    A value changes only if the data tells it from the profile's, given all else that is unsure,
    and if the changes together help on the held-out moves.

    Args:
        data: The samples.
        start: The best values of their model's own unknowns, with the links as they are.
        source: What the origin of a fitted value names.
    """
    if not data.held_out.any():
        return {}
    torque_nm = _sensitivities_nm(data, start)
    chosen = np.ones(torque_nm.shape[-1], bool)
    _, z, sigma = _fit(data, start, torque_nm, chosen)
    chosen = (sigma < _IDENTIFIED_BELOW) & (abs(z) > SIGMAS * sigma)
    if not chosen.any():
        return {}
    own, z, _ = _fit(data, start, torque_nm, chosen)
    before, after = (
        np.linalg.norm(errors[data.held_out])
        for errors in (data.errors(start), data.errors(own, torque_nm @ z))
    )
    if after > (1 - _MIN_GAIN) * before:
        return {}
    return _entries(data.model.profile.arm, z, sigma, chosen, source)


def _fit(
    data: RigidData, start: Floats, torque_nm: Floats, chosen: Flags
) -> tuple[Floats, Floats, Floats]:
    """Return the model's own unknowns, the links' unknowns, and the sigmas of those."""
    count, used, chosen_nm = len(start), ~data.held_out, torque_nm[..., chosen]

    def residuals(both: Floats) -> Floats:
        own, z = np.split(both, [count])
        errors = data.errors(own, chosen_nm @ z)[used]
        return np.concatenate([errors.ravel(), data.model.prior(own), z])

    reach = np.full(chosen.sum(), _MAX_SIGMAS)
    lower, upper = data.model.bounds
    fit = robust_fit(
        residuals, np.r_[start, 0 * reach], (np.r_[lower, -reach], np.r_[upper, reach])
    )
    z, sigma = np.zeros(len(chosen)), np.ones(len(chosen))
    z[chosen] = fit.x[count:]
    sigma[chosen] = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))[count:]
    return fit.x[:count], z, sigma


def _values(arm: Arm, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the masses, the centres, and the factors on the inertias, for the unknowns `z`."""
    steps = z.reshape(arm.joint_count, len(_SIGMAS)) * _SIGMAS
    length_m = np.linalg.norm([*arm.origin_xyz_m[1:], arm.tool0_xyz_m], axis=1)
    length_m = length_m.clip(min=0.2 * length_m.max())
    return (
        arm.mass_kg * np.exp(steps[:, 0]),
        arm.com_m + steps[:, 1:4] * length_m[:, None],
        np.exp(steps[:, 4]),
    )


def _sensitivities_nm(data: RigidData, own: Floats) -> Floats:
    """Return how one sigma of each unknown changes the torques, shaped (time, joint, unknown)."""
    profile, count = data.model.profile, data.model.profile.arm.joint_count
    model = plant_spec(profile).compile()
    model.opt.gravity = poses.rotation_of(profile.world_T_base).apply(data.model.gravity_m_s2(own))
    links, state = model.jnt_bodyid[:count], mujoco.MjData(model)
    model.body_sameframe[links] = 0  # Their centres are about to move.
    inertia_kgm2, steps = model.body_inertia[links], np.eye(count * len(_SIGMAS))
    torque_nm = np.empty((len(steps) + 1, len(data.current_a), count))
    for z, rows in zip([0 * steps[0], *steps], torque_nm, strict=True):
        model.body_mass[links], model.body_ipos[links], factor = _values(profile.arm, z)
        model.body_inertia[links] = inertia_kgm2 * factor[:, None]
        mujoco.mj_setConst(model, state)
        for row, (state.qpos, state.qvel, state.qacc) in zip(rows, data.model.motion, strict=True):
            mujoco.mj_kinematics(model, state)
            mujoco.mj_comPos(model, state)
            mujoco.mj_comVel(model, state)
            mujoco.mj_rne(model, state, 1, row)
    return np.asarray(np.moveaxis(torque_nm[1:] - torque_nm[0], 0, -1))


def _entries(arm: Arm, z: Floats, sigma: Floats, chosen: Flags, source: str) -> dict[str, Any]:
    """Return the changed keys, with an interval for each number that was fitted."""
    sides = []
    for at in (z, z - SIGMAS * sigma, z + SIGMAS * sigma):
        mass_kg, com_m, factor = _values(arm, at)
        sides.append((mass_kg, com_m, factor[:, None] * arm.inertia_kgm2))
    by_link = chosen.reshape(arm.joint_count, len(_SIGMAS))
    masks = by_link[:, 0], by_link[:, 1:4], by_link[:, 4:] & np.not_equal(arm.inertia_kgm2, 0)
    entries = {}
    for key, mask, value, *ends in zip(KEYS, masks, *sides, strict=True):
        if mask.any():
            pairs = np.sort(np.reshape(ends, (2, -1)).T).tolist()
            intervals = [
                pair if is_fitted else None
                for pair, is_fitted in zip(pairs, mask.flat, strict=True)
            ]
            entries[key] = fitted(value.tolist(), intervals, source)
    return entries
