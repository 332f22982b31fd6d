"""Which unknowns the data has identified, and how well."""

from collections.abc import Sequence

import numpy as np

from dvidia_fidelity.identification.search import Search
from dvidia_hw.arrays import Flags, Floats


class Posterior:
    """Linearised where the stages stand. Each unknown answers only to its own stage's data."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self._unknowns, size = searches[0].unknowns, len(searches[0].x)
        self._information, self._scatter = np.zeros((2, size, size))
        self._gradient, self._x = np.zeros(size), searches[0].x.copy()
        for search in searches:
            gradient = np.zeros(size)
            information, rough, scatter = np.zeros((3, size, size))
            for noise, unknowns, softened, weighted in search.channels(2):
                block, mean = np.ix_(unknowns, unknowns), np.mean(weighted, axis=0)
                # One rough Jacobian times itself would count its roughness as knowledge.
                information[block] += weighted[0].T @ weighted[-1]
                gradient[unknowns] += mean.T @ softened
                rough[block] += mean.T @ mean
                scatter[block] += noise.scatter(mean, softened)
            # So its scatter is scaled down as its information is.
            scale = np.sqrt(np.diag(rough) + 1)
            information, rough, scatter = (
                m / np.outer(scale, scale) for m in (information, rough, scatter)
            )
            root = _power((information + information.T) / 2, 0.5)
            smoothing = root @ _power(rough + 1e-9 * np.eye(size), -0.5)
            gravity, owns = search.prior(search.x)[1][-1], search.prober.stage.owns
            information, scatter = (
                m * np.outer(scale, scale) + np.outer(gravity, gravity)
                for m in (root @ root, smoothing @ scatter @ smoothing.T)
            )
            self._information[owns], self._x[owns] = information[owns], search.x[owns]
            prior, rows = search.prior(search.x)
            self._gradient[owns] = (gradient + prior @ rows)[owns]
            self._scatter[np.ix_(owns, owns)] = scatter[np.ix_(owns, owns)]

    def identified(self) -> Flags:
        """The least known is held at its prior, and so on until the rest are known well enough."""
        useful = self._unknowns.useful
        free = np.ones(len(useful), bool)
        while free.any():
            doubt = np.sqrt(np.diag(self._of_free(free)[0])) / useful[free]
            if doubt.max() < 1:
                break
            free[np.flatnonzero(free)[doubt.argmax()]] = False
        return free

    def covariance(self, free: Flags) -> Floats:
        """Of all. Those that were held are as unsure as ever, and the others share in that."""
        own, inverse = self._of_free(free)
        held = self._unknowns.covariance[np.ix_(~free, ~free)]
        follows = np.zeros((len(free), len(held)))
        follows[free] = -inverse @ self._information[np.ix_(free, ~free)]
        follows[~free] = np.eye(len(held))
        covariance = follows @ held @ follows.T
        # The search stops short of the best fit, and that is an error too.
        best = self._x[free] - inverse @ self._gradient[free]
        short = best.clip(self._unknowns.lower[free], self._unknowns.upper[free]) - self._x[free]
        covariance[np.ix_(free, free)] += own + np.outer(short, short)
        return np.asarray((covariance + covariance.T) / 2)

    def _of_free(self, free: Flags) -> tuple[Floats, Floats]:
        """Their covariance if the rest were known, and the inverse of the cost's curvature."""
        block = np.ix_(free, free)
        prior = np.linalg.inv(self._unknowns.covariance[block])
        inverse = np.linalg.inv(self._information[block] + prior)
        return inverse @ (self._scatter[block] + prior) @ inverse.T, inverse


def _power(matrix: Floats, exponent: float) -> Floats:
    """Of a symmetric one, with any negative direction taken for none."""
    squares, directions = np.linalg.eigh(matrix)
    return np.asarray((directions * squares.clip(min=1e-30) ** exponent) @ directions.T)
