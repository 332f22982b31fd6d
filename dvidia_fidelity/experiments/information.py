"""How much a motion would tell about the values that are least known."""

from collections.abc import Sequence

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_fidelity.experiments.plan import PERIOD_S
from dvidia_fidelity.identification.rigid import RigidModel
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import Unknowns

_SAMPLES = 50  # They are far enough apart for their errors to be independent.
_STEP = 0.01  # of a finite difference, in sigmas


def variances_left(profile: Profile, paths_rad: Sequence[Floats]) -> Floats:
    """Return the sum of the variances that a fit to each path's current would leave.

    It covers the load, the drives and the friction, each in units of its unfitted variance. For a
    fitted profile it starts from that fit's covariance, so what is already known counts for little.

    Args:
        profile: The arm.
        paths_rad: The joint angles of each path, with a row for each period.
    """
    motion = np.concatenate([_sampled(path_rad) for path_rad in paths_rad])
    unknowns = Unknowns(profile, Excitation.MOTION)
    model = RigidModel(unknowns, Rollouts(profile, None).in_free_space, motion)
    steps = _STEP * np.eye(len(model.own))
    at_prior_a = model.current_a(0 * steps[0])
    changes = [model.weight_1_a * (model.current_a(step) - at_prior_a) for step in steps]
    jacobians = np.reshape(changes, (len(steps), len(paths_rad), -1)).swapaxes(0, 1) / _STEP
    information = np.linalg.inv(model.covariance) + jacobians @ jacobians.swapaxes(1, 2)
    return np.asarray(np.trace(np.linalg.inv(information), axis1=1, axis2=2))


def _sampled(q_rad: Floats) -> Floats:
    qd_rad_s = np.gradient(q_rad, PERIOD_S, axis=0)
    motion = np.stack([q_rad, qd_rad_s, np.gradient(qd_rad_s, PERIOD_S, axis=0)], axis=1)
    return np.asarray(motion[np.linspace(0, len(motion) - 1, _SAMPLES).astype(int)])
