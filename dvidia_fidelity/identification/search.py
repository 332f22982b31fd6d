"""The most probable unknowns, by scipy's trust-region least squares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import least_squares, lsq_linear

from dvidia_core.arrays import Flags, Floats, Indices
from dvidia_fidelity.identification.noise import Noise
from dvidia_fidelity.identification.segments import JOINT_SIGNALS
from dvidia_fidelity.identification.sensitivity import FiniteDifferenceJacobian, Jacobian
from dvidia_sim.randomization.catalogue import ENCODER_ERROR, Excitation
from dvidia_sim.randomization.unknowns import GRAVITY, GRAVITY_M_S2
from dvidia_sim.world import DivergenceError

_RADIUS = 4.0  # of a first step, in the priors' sigmas
_GRAVITY_SIGMA_M_S2 = 0.02  # between the equator and the poles


class Search:
    """The least-squares search of one stage. `x` is its current vector of unknowns."""

    def __init__(self, differences: FiniteDifferenceJacobian, x: Floats) -> None:
        self.differences, self.unknowns = differences, differences.unknowns
        self.x, self.residuals = x, differences.residuals(x)
        self.free: Flags = differences.stage.fitted_unknowns
        self.noise: list[Noise] = []
        # The last two are kept. They step in opposite directions, so their noise differs.
        self.jacobians: list[Jacobian] = []
        self._sign, self._radius = 1, _RADIUS
        self._is_near, self._last_linearisation = False, (x + np.inf, False)

    def estimate_noise(self, *, with_held_out: bool = False) -> None:
        """Estimate the noise from the current residuals."""
        self.noise = [
            Noise.of(segment, residual, ~segment.held_out | with_held_out)
            for segment, residual in zip(self.differences.segments, self.residuals, strict=True)
        ]

    def cost(self, residuals: list[Floats]) -> float:
        """Return the robust cost of `residuals`, without the prior's."""
        pairs = zip(self.noise, residuals, strict=True)
        return float(sum(np.square(noise.weighted(residual)[0]).sum() for noise, residual in pairs))

    def joint_costs(self, residuals: list[Floats]) -> Floats:
        """Return each joint's part of that cost."""
        costs = np.zeros(self.unknowns.prior.arm.joint_count)
        for segment, noise, residual in zip(
            self.differences.segments, self.noise, residuals, strict=True
        ):
            by_channel = np.square(noise.weighted(residual)[0]).sum(axis=0)
            for signal in set(JOINT_SIGNALS) & set(segment.signals):
                costs += by_channel[segment.columns(signal)]
        return costs

    def set_fitted(self, unknowns: Flags, fitted: Flags | bool) -> None:
        """Say whether the stage fits these `unknowns`. The others of them go to the prior."""
        own = self.differences.stage.fitted_unknowns
        own[unknowns] = np.broadcast_to(fitted, own.shape)[unknowns]
        self.free = np.where(unknowns, own, self.free)
        self.move_to(np.where(unknowns & ~own, 0.0, self.x))

    def move_to(self, x: Floats) -> None:
        """Set the unknowns, and run the twin for their residuals."""
        if not np.array_equal(x, self.x):
            self.x, self.residuals = x, self.differences.residuals(x)

    def update_jacobian(self, *, wide: bool) -> None:
        """Take a new Jacobian. It costs about thirty evaluations, so each serves several steps."""
        self._sign = -self._sign
        newest = self.differences.jacobian(self.x, self.residuals, self._sign, wide=wide)
        self.jacobians = [*self.jacobians[-1:], newest]
        self._radius = max(self._radius, _RADIUS / 8)
        # Two from about one place make a central difference.
        before, self._last_linearisation = self._last_linearisation, (self.x, wide)
        same_unknowns = before[1] == wide or self.differences.stage.excitation is Excitation.MOTION
        self._is_near = same_unknowns and bool(abs(self.x - before[0]).max() < 0.5)

    def converge(self, *, with_held_out: bool = False) -> None:
        """Alternate between estimating the noise and descending.

        A better fit leaves smaller residuals, which lets the data weigh more against the prior.
        """
        for _ in range(2):
            self.estimate_noise(with_held_out=with_held_out)
            self.descend(evaluations=4)
        self._order_gains()
        self.estimate_noise(with_held_out=with_held_out)

    def _order_gains(self) -> None:
        """Make the position gain the larger of it and the integral gain.

        The servo's law is the same with the two swapped, so a fit may find either order. An
        encoder's error or a link's wind-up tells them apart, since only the position loop sees it.
        """
        unknowns, values = self.unknowns, self.unknowns.values(self.x)
        gains = [unknowns.of(f"servo.{loop}_gain_1_s") for loop in ("integral", "position")]
        if not all(gains):
            return
        both = np.array(gains)
        has_error = values[[unknowns.of(path) for path in ENCODER_ERROR]].any(axis=0)
        is_swapped = self.free[both].all(axis=0) & (values[both[0]] > values[both[1]])
        is_on_motor = np.equal(unknowns.prior.servo.feedback, "motor")
        both = both[:, is_swapped & is_on_motor & ~has_error]
        if both.size:
            values[both], x = values[both[::-1]], self.x.copy()
            x[both] = unknowns.vector(values).clip(unknowns.lower, unknowns.upper)[both]
            self.move_to(x)

    def descend(self, evaluations: int) -> None:
        """Take trust-region steps with the current Jacobian, for so many rollouts."""
        start, tried = self.x, {self.x.tobytes(): self.residuals}
        moving, lower, upper = self._unblocked(), self.unknowns.lower, self.unknowns.upper
        if not moving.any():
            return

        def whole(step: Floats) -> Floats:
            x = start.copy()
            x[moving] = (x[moving] + step).clip(lower[moving], upper[moving])
            return x

        # scipy needs only JᵀJ, Jᵀr and |r|. A QR factor of [r J] has them in a few rows.
        def length(step: Floats) -> Floats:
            x, row = whole(step), np.zeros(moving.sum() + 1)
            try:
                tried[x.tobytes()] = tried.get(x.tobytes()) or self.differences.residuals(x)
            except DivergenceError:
                return row + np.inf
            row[0] = np.sqrt(self.cost(tried[x.tobytes()]) + np.square(self.prior(x)[0]).sum())
            return row

        def factor(step: Floats) -> Floats:
            self.x = whole(step)
            self.residuals = tried[self.x.tobytes()]
            return self._factor(moving)[:, 1:]

        here = np.zeros(moving.sum())
        least_squares(length, here, factor, x_scale=self._radius, ftol=1e-6, max_nfev=evaluations)
        # The next call starts with about the step that worked in this one.
        self._radius = max(
            min(2 * float(np.linalg.norm(self.x - start)), _RADIUS), self._radius / 8
        )

    def _unblocked(self) -> Flags:
        """Return the free unknowns, except those that press against a bound.

        A bounded search would spend its few steps on finding these.
        """
        free, moving = self.free, self.free.copy()
        if free.any():
            factor = self._factor(free)
            room = [(ends - self.x)[free] for ends in (self.unknowns.lower, self.unknowns.upper)]
            side = lsq_linear(factor[:, 1:], -factor[:, 0], room, method="bvls").active_mask
            moving[free] = ~((side < 0) & (room[0] > -1e-6) | (side > 0) & (room[1] < 1e-6))
        return moving

    def prior(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the prior's residuals at `x`, and their Jacobian in all the unknowns."""
        free, unknowns, gravity = self.free, self.unknowns, self.unknowns.of(GRAVITY)
        rows = np.zeros((free.sum() + 1, len(x)))
        rows[:-1, free] = np.linalg.inv(np.linalg.cholesky(unknowns.covariance[np.ix_(free, free)]))
        g = unknowns.values(x)[gravity]
        rows[-1, gravity] = g / np.linalg.norm(g) * unknowns.sigma[gravity] / _GRAVITY_SIGMA_M_S2
        return np.r_[rows[:-1] @ x, (np.linalg.norm(g) - GRAVITY_M_S2) / _GRAVITY_SIGMA_M_S2], rows

    def channels(self, count: int = 1) -> Iterator[tuple[Noise, Any, Floats, list[Floats]]]:
        """Yield each channel's noise, unknowns, weighted residuals and last `count` Jacobians."""
        for s, (noise, residual) in enumerate(zip(self.noise, self.residuals, strict=True)):
            weighted_residual, slope = noise.weighted(residual)
            for c in range(residual.shape[1]):
                unknowns: Indices = self.jacobians[-1][s][c].unknowns
                weighted = [
                    jacobian[s][c].matrix * slope[:, c, None]
                    for jacobian in self.jacobians[-count:]
                ]
                yield noise, unknowns, weighted_residual[:, c], weighted

    def _factor(self, among: Flags) -> Floats:
        residual, rows = self.prior(self.x)
        gram = (both := np.column_stack([residual, rows])).T @ both
        for _, unknowns, weighted_residual, weighted in self.channels(1 + self._is_near):
            both = np.column_stack([weighted_residual, np.mean(weighted, axis=0)])
            gram[np.ix_(*[np.r_[0, unknowns + 1]] * 2)] += both.T @ both
        kept = np.r_[True, among]
        gram = gram[np.ix_(kept, kept)]
        return np.asarray(np.linalg.cholesky(gram + 1e-12 * np.diag(np.diag(gram))).T)
