"""Which unknowns the data has identified, and how well."""

import numpy as np

from dvidia_fidelity.identification.search import Search
from dvidia_hw.arrays import Flags, Floats


class Posterior:
    """Linearised where the search stands."""

    def __init__(self, search: Search) -> None:
        self._search, size = search, len(search.x)
        information, self._scatter = np.zeros((2, size, size))
        for noise, unknowns, softened, weighted in search.channels():
            block = np.ix_(unknowns, unknowns)
            # One rough Jacobian times itself would count its roughness as knowledge.
            information[block] += weighted[0].T @ weighted[-1]
            self._scatter[block] += noise.scatter(np.mean(weighted, axis=0), softened)
        squares, directions = np.linalg.eigh((information + information.T) / 2)
        self._information = (directions * squares.clip(min=0)) @ directions.T
        gravity = search.prior(search.x)[1][-1]
        self._information += np.outer(gravity, gravity)
        self._scatter += np.outer(gravity, gravity)

    def identified(self) -> Flags:
        """The least known is held at its prior, and so on until the rest are known well enough."""
        useful = self._search.unknowns.useful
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
        held = self._search.unknowns.covariance[np.ix_(~free, ~free)]
        follows = np.zeros((len(free), len(held)))
        follows[free] = -inverse @ self._information[np.ix_(free, ~free)]
        follows[~free] = np.eye(len(held))
        covariance = follows @ held @ follows.T
        covariance[np.ix_(free, free)] += own
        return np.asarray((covariance + covariance.T) / 2)

    def _of_free(self, free: Flags) -> tuple[Floats, Floats]:
        """Their covariance if the rest were known, and the inverse of the cost's curvature."""
        block = np.ix_(free, free)
        prior = np.linalg.inv(self._search.unknowns.covariance[block])
        inverse = np.linalg.inv(self._information[block] + prior)
        return inverse @ (self._scatter[block] + prior) @ inverse, inverse
