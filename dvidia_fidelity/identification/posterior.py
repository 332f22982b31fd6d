"""Which unknowns the data has identified, and how well."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_fidelity.identification.search import Search

STRETCHES = 3  # Each segment is cut into this many parts, to see whether they agree.


class Posterior:
    """The posterior, linearised at the searches' current values.

    Each unknown is informed only by the data of its own stage.
    """

    def __init__(self, searches: Sequence[Search]) -> None:
        self._unknowns, size = searches[0].unknowns, len(searches[0].x)
        self._information, self._curvature, self._scatter, self._disagreement = np.zeros(
            (4, size, size)
        )
        self._gradient, self._x = np.zeros(size), searches[0].x.copy()
        for search in searches:
            self._add(search)
        by_stage = np.array([search.differences.stage.fitted_unknowns for search in searches])
        self._is_fitted, self._share_a_stage = by_stage.any(axis=0), by_stage.T @ by_stage
        # An effect that was left off is no part of the model, so it makes no other value unsure.
        self._information[:, ~self._is_fitted & self._unknowns.starts_at_zero] = 0.0

    def _add(self, search: Search) -> None:
        size, fitted_unknowns = len(search.x), search.differences.stage.fitted_unknowns
        information, rough, scatter = np.zeros((3, size, size))
        gradients: dict[int, Floats] = defaultdict(
            lambda: np.zeros((STRETCHES, size))
        )  # by segment
        for noise, unknowns, weighted_residual, weighted in search.channels(2):
            block, mean = np.ix_(unknowns, unknowns), np.mean(weighted, axis=0)
            # The product of a noisy Jacobian with itself would count its noise as information.
            information[block] += weighted[0].T @ weighted[-1]
            rough[block] += mean.T @ mean
            scatter[block] += noise.scatter(mean, weighted_residual)
            parts = np.array_split(mean * weighted_residual[:, None], STRETCHES)
            gradients[id(noise)][:, unknowns] += [part.sum(axis=0) for part in parts]
        gradient = np.vstack([*gradients.values()])
        # The scatter is scaled down by as much as the information was.
        scale = np.sqrt(np.diag(rough) + 1)
        scales = np.outer(scale, scale)
        root = _power((information + information.T) / 2 / scales, 0.5)
        smoothing = (
            scale[:, None] * root @ _power(rough / scales + 1e-9 * np.eye(size), -0.5) / scale
        )
        prior, rows = search.prior(search.x)
        gravity, own = np.outer(rows[-1], rows[-1]), np.ix_(fitted_unknowns, fitted_unknowns)
        self._information[fitted_unknowns] = (root @ root * scales + gravity)[fitted_unknowns]
        self._curvature[fitted_unknowns] = (rough + gravity)[fitted_unknowns]
        self._scatter[own] = (smoothing @ scatter @ smoothing.T + gravity)[own]
        self._disagreement[own] = (smoothing @ np.cov(gradient.T) @ smoothing.T)[own] * len(
            gradient
        )
        self._gradient[fitted_unknowns] = (gradient.sum(axis=0) + prior @ rows)[fitted_unknowns]
        self._x[fitted_unknowns] = search.x[fitted_unknowns]

    def identified(self) -> Flags:
        """Return which unknowns the data identifies.

        The most uncertain one is fixed at its prior, repeatedly, until the rest are known well
        enough.
        """
        thresholds = self._unknowns.identified_below
        free: Flags = np.array(self._is_fitted)
        while free.any():
            uncertainty = np.sqrt(np.diag(self._of_free(free)[0])) / thresholds[free]
            if uncertainty.max() < 1:
                break
            free[np.flatnonzero(free)[uncertainty.argmax()]] = False
        return free

    def covariance(self, free: Flags) -> Floats:
        """Return the full parameter covariance.

        Fixed parameters keep their prior variance, and it propagates into the `free` ones.
        """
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
        """Return the free unknowns' covariance with the rest fixed, and the inverse Hessian."""
        block = np.ix_(free, free)
        covariance = self._unknowns.covariance[block]
        prior = np.linalg.inv(covariance * self._share_a_stage[block])  # as the searches have it
        inverse = np.linalg.inv(self._information[block] + prior)
        return inverse @ (self._scatter[block] + prior @ covariance @ prior) @ inverse.T, inverse


def _power(matrix: Floats, exponent: float) -> Floats:
    """Return a power of a symmetric matrix, with negative eigenvalues taken as zero."""
    squares, directions = np.linalg.eigh(matrix)
    return np.asarray((directions * squares.clip(min=1e-30) ** exponent) @ directions.T)
