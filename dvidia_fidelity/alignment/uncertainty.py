"""Uncertainty of a least-squares fit whose residuals are not independent."""

import numpy as np
from scipy.stats import t as student

from dvidia_core.arrays import Floats

BLOCKS = 16
# So that two sigmas hold 95 %, although the scatter of only so many blocks is known.
_WIDENING = float(student.ppf(0.975, BLOCKS - 1)) / 1.96


def block_covariance(jacobian: Floats, residual: Floats) -> Floats:
    """Return the parameters' covariance by a block jackknife.

    `jacobian` is shaped (time, value, parameter). Each block of time holds an equal share of the
    information, so that a long standstill does not fill a block.
    """
    information = np.cumsum(np.square(jacobian).sum(axis=(1, 2)))
    cuts = np.searchsorted(information, information[-1] * np.arange(1, BLOCKS) / BLOCKS)
    blocks = list(zip(np.split(jacobian, cuts), np.split(residual, cuts), strict=True))
    normal = np.array([np.einsum("tvp,tvq->pq", J, J) for J, _ in blocks])
    pull = np.array([np.einsum("tvp,tv->p", J, r) for J, r in blocks])
    rest = np.linalg.pinv(normal.sum(axis=0) - normal, hermitian=True)
    moves = np.einsum("bpq,bq->bp", rest, pull)
    return np.asarray(_WIDENING**2 * (BLOCKS - 1) / BLOCKS * moves.T @ moves)
