"""Which unknowns the data has identified, and how well."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_fidelity.identification.search import Search

STRETCHES = 3  # of a segment, each of which is asked what it would make of the unknowns


class Posterior:
    """Linearised where the stages stand. Each unknown answers only to its own stage's data."""

    def __init__(self, searches: Sequence[Search]) -> None:
        self._unknowns, size = searches[0].unknowns, len(searches[0].x)
        self._information, self._curvature, self._scatter, self._disagreement = np.zeros(
            (4, size, size)
        )
        self._gradient, self._x = np.zeros(size), searches[0].x.copy()
        for search in searches:
            self._add(search)

    def _add(self, search: Search) -> None:
        size, owns = len(search.x), search.model.stage.owns
        information, rough, scatter = np.zeros((3, size, size))
        pulls: dict[int, Floats] = defaultdict(lambda: np.zeros((STRETCHES, size)))  # by segment
        for noise, unknowns, softened, weighted in search.channels(2):
            block, mean = np.ix_(unknowns, unknowns), np.mean(weighted, axis=0)
            # One rough Jacobian times itself would count its roughness as knowledge.
            information[block] += weighted[0].T @ weighted[-1]
            rough[block] += mean.T @ mean
            scatter[block] += noise.scatter(mean, softened)
            parts = np.array_split(mean * softened[:, None], STRETCHES)
            pulls[id(noise)][:, unknowns] += [part.sum(axis=0) for part in parts]
        pull = np.vstack([*pulls.values()])
        # So its scatter is scaled down as its information is.
        scale = np.sqrt(np.diag(rough) + 1)
        scales = np.outer(scale, scale)
        root = _power((information + information.T) / 2 / scales, 0.5)
        smoothing = (
            scale[:, None] * root @ _power(rough / scales + 1e-9 * np.eye(size), -0.5) / scale
        )
        prior, rows = search.prior(search.x)
        gravity, own = np.outer(rows[-1], rows[-1]), np.ix_(owns, owns)
        self._information[owns] = (root @ root * scales + gravity)[owns]
        self._curvature[owns] = (rough + gravity)[owns]
        self._scatter[own] = (smoothing @ scatter @ smoothing.T + gravity)[own]
        self._disagreement[own] = (smoothing @ np.cov(pull.T) @ smoothing.T)[own] * len(pull)
        self._gradient[owns], self._x[owns] = (
            (pull.sum(axis=0) + prior @ rows)[owns],
            search.x[owns],
        )

    def identified(self) -> Flags:
        """The least known is held at its prior, and so on until the rest are known well enough."""
        thresholds = self._unknowns.identified_below
        free = np.ones(len(thresholds), bool)
        while free.any():
            uncertainty = np.sqrt(np.diag(self._of_free(free)[0])) / thresholds[free]
            if uncertainty.max() < 1:
                break
            free[np.flatnonzero(free)[uncertainty.argmax()]] = False
        return free

    def covariance(self, free: Flags) -> Floats:
        """Of all. Those that were held are as unsure as ever, and the others share in that."""
        own, inverse = self._of_free(free)
        # Where stretches disagree by more than their noise explains, the model is at fault.
        block = np.ix_(free, free)
        beyond = np.diag(inverse @ (self._disagreement - self._scatter)[block] @ inverse.T).clip(
            min=0
        )
        widening = np.sqrt(1 + beyond / np.diag(own))
        own = own * np.outer(widening, widening)
        held = self._unknowns.covariance[np.ix_(~free, ~free)]
        follows = np.zeros((len(free), len(held)))
        follows[free] = -inverse @ self._information[np.ix_(free, ~free)]
        follows[~free] = np.eye(len(held))
        covariance = follows @ held @ follows.T
        # The search stops short of the best fit, and that is an error too.
        curvature = self._curvature[block] + np.linalg.inv(self._unknowns.covariance[block])
        best = self._x[free] - np.linalg.solve(curvature, self._gradient[free])
        short = best.clip(self._unknowns.lower[free], self._unknowns.upper[free]) - self._x[free]
        covariance[block] += own + np.outer(short, short)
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
