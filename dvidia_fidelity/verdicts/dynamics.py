"""Whether a wrong mount, payload or friction explains the residual in current or torque."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime

from dvidia_core.arrays import Floats, Indices
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.trace import Notice, Signal
from dvidia_fidelity.identification import rigid
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_fidelity.scoring.joints import unit_of
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_sim.playback.signals import effort_per_ampere, effort_signal
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import GRAVITY, Unknowns

MIN_SAMPLES, MAX_SAMPLES, ITERATIONS = 30, 256, 4
MIN_ERROR_SHARE = 0.001  # of a joint's largest torque. Less than this is never explained.
MIN_SIGMAS, MIN_TILT_RAD = 5.0, np.radians(2)
MIN_EFFECT = 0.7  # of what no cause explains
# Weaker motors look much like a payload. So a payload with a large effect is named once a
# chi-square test of its four unknowns passes at 99 %.
PROBABLE_SIGMAS, LARGE_EFFECT = 3.64, 2.0


class _Fit(NamedTuple):
    """The rigid model's unknowns, as distances from the profile's values."""

    model: rigid.RigidModel
    own: Floats
    covariance: Floats
    left_a: Floats  # each joint's RMS error after the fit

    def columns(self, beginning: str) -> Indices:
        return np.flatnonzero(self.model.unknowns.starting_with(beginning)[self.model.own])

    def sigmas(self, beginning: str) -> float:
        """Return how sure it is that these unknowns differ, whatever the others are."""
        own = self.columns(beginning)
        spread = self.covariance[np.ix_(own, own)]
        return float(np.sqrt(self.own[own] @ np.linalg.solve(spread, self.own[own])))

    def effect_a(self, beginning: str) -> Floats:
        """Return what these unknowns add to the current, by time and joint."""
        without = self.own.copy()
        without[self.columns(beginning)] = 0
        return self.model.current_a(self.own) - self.model.current_a(without)

    def is_a_cause(
        self, beginning: str, min_sigmas: float = MIN_SIGMAS, min_effect: float = MIN_EFFECT
    ) -> bool:
        effect = np.sqrt(np.mean((self.effect_a(beginning) / self.left_a) ** 2))
        return bool(effect > min_effect and self.sigmas(beginning) > min_sigmas)


class DynamicsCheck:
    """Keeps a few samples of motion, and fits rigid dynamics and friction to their residuals."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._sample, self._moving_s = profile, Sample(MAX_SAMPLES), 0.0

    def add(self, paired: dict[Signal, Paired]) -> None:
        position, effort = paired[Signal.POSITION], paired.get(effort_signal(self._profile.arm))
        if effort is None:
            return
        time_s, rows, effort_rows = np.intersect1d(
            position.time_s, effort.time_s, return_indices=True
        )
        if len(time_s) < MIN_SAMPLES:
            return
        motion = rigid.smoothed_motion(time_s, position.sim[rows])
        residual_a = effort.residual[effort_rows] / effort_per_ampere(self._profile)
        is_moving = abs(motion[:, 1]).max(axis=1) > rigid.SLIDING_RAD_S
        self._sample.add(np.concatenate([motion, residual_a[:, None]], axis=1)[is_moving])
        self._moving_s += is_moving.sum() * float(np.median(np.diff(time_s)))

    def causes(self) -> Iterator[Notice]:
        """Yield those of `mount`, `payload` and `friction` that are clear, and large."""
        if len(self._sample) < MIN_SAMPLES or (fit := self._fit()) is None:
            return
        if fit.is_a_cause(GRAVITY):
            yield from _mount(fit)
        if fit.is_a_cause("payload.") or fit.is_a_cause("payload.", PROBABLE_SIGMAS, LARGE_EFFECT):
            yield _payload(fit)
        if fit.is_a_cause("friction."):
            yield _friction(fit)

    def _fit(self) -> _Fit | None:
        profile, motion, residual_a = self._profile, *np.split(self._sample.rows, [3], axis=1)
        floor_a = MIN_ERROR_SHARE * np.divide(profile.arm.max_effort_nm, profile.motor.torque_nm_a)
        if (np.sqrt(np.mean(residual_a**2, axis=0)) < 2 * floor_a).all():
            return None
        in_free_space = Rollouts(profile, None).in_free_space
        # An earlier fit's covariance would rule out that the robot has changed since.
        model = rigid.RigidModel(Unknowns(in_free_space, Excitation.MOTION), in_free_space, motion)
        # So the twin stands for all that the rigid model lacks.
        current_a = model.current_a(np.zeros(len(model.own))) + residual_a[:, 0]
        data = rigid.RigidData(model, current_a, model.weight_1_a, np.zeros(len(motion), bool))
        independence = np.sqrt(min(self._moving_s / rigid.INDEPENDENT_S / len(motion), 1))
        trust = independence * model.weight_1_a / model.weight_1_a.max(axis=0)

        def left_a(own: Floats) -> Floats:
            return np.asarray(np.hypot(np.std(current_a - model.current_a(own), axis=0), floor_a))

        def residuals(own: Floats, weight_1_a: Floats) -> Floats:
            errors = weight_1_a * (current_a - model.current_a(own))
            return np.concatenate([errors.ravel(), model.prior(own)])

        low, high = model.bounds
        is_mass = model.unknowns.starting_with("payload.mass_kg")[model.own]
        low = np.where(is_mass, -np.inf, low)  # The robot may lack the profile's tool.
        # Gauss-Newton, with each joint weighted by the error that is left in it.
        own = rigid.with_best_gravity(data).clip(low, high)
        for _ in range(ITERATIONS):
            weight_1_a = trust / left_a(own)
            jacobian = approx_fprime(own, residuals, 1e-6, weight_1_a)
            covariance = np.linalg.inv(jacobian.T @ jacobian)
            own = (own - covariance @ jacobian.T @ residuals(own, weight_1_a)).clip(low, high)
        return _Fit(model, own, covariance, left_a(own))


def _mount(fit: _Fit) -> Iterator[Notice]:
    found, given = fit.model.gravity_m_s2(fit.own), fit.model.profile.mount.gravity_base_m_s2
    tilt_rad = np.arctan2(np.linalg.norm(np.cross(found, given)), found @ given)
    if tilt_rad > MIN_TILT_RAD:
        gravity = ", ".join(f"{value:z.1f}" for value in found)
        message = (
            f"The mount is wrong by about {np.degrees(tilt_rad):.0f}°: the robot feels gravity "
            f"along [{gravity}] m/s² in its base frame."
        )
        yield Notice("mount", message)


def _payload(fit: _Fit) -> Notice:
    wrong = "wrong" if fit.sigmas("payload.") > MIN_SIGMAS else "probably wrong"
    unknowns = fit.model.unknowns
    (mass_kg,) = unknowns.values(fit.model.whole(fit.own))[unknowns.of("payload.mass_kg")]
    extra_kg = mass_kg - fit.model.profile.payload.mass_kg
    if fit.sigmas("payload.mass_kg") < MIN_SIGMAS / 2:
        return Notice("payload", f"The payload's centre of mass is {wrong} in the profile.")
    amount = f"{abs(extra_kg):.2g} kg {'more' if extra_kg > 0 else 'less'}"
    return Notice("payload", f"The payload is {wrong}: the robot carries about {amount}.")


def _friction(fit: _Fit) -> Notice:
    profile, qd = fit.model.profile, fit.model.motion[:, 1]
    direction = np.sign(qd) * (abs(qd) > rigid.SLIDING_RAD_S)
    extra_a = (fit.effect_a("friction.") * direction).sum(axis=0)
    extra_nm = extra_a / abs(direction).sum(axis=0).clip(min=1) * profile.motor.torque_nm_a
    j = int(np.argmax(abs(extra_nm) / profile.arm.max_effort_nm))
    amount = f"{abs(extra_nm[j]):.2g} {unit_of(profile.arm, j, 'N·m')}"
    message = (
        f"The friction is wrong, most of all in {profile.arm.joint_names[j]}, where the robot has "
        f"about {amount} {'more' if extra_nm[j] > 0 else 'less'}."
    )
    return Notice("friction", message)
