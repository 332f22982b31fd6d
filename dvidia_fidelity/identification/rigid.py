"""A first guess with no rollouts: rigid dynamics and sliding friction, against the current."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from scipy.optimize import OptimizeResult, least_squares

from dvidia_core import poses
from dvidia_core.arrays import Flags, Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.kernel.friction_curve import friction_curve_nm
from dvidia_sim.kernel.heat import DATASHEET_C
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.specs import subtree_end
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.priors import value_of
from dvidia_sim.randomization.unknowns import GRAVITY, GRAVITY_M_S2, Unknowns

SLIDING_RAD_S = 0.03
_SAMPLES, _LEVER_M = 1500, 0.1
INDEPENDENT_S = 0.3  # Samples this far apart are taken to have independent errors.
_ERROR_SHARE = 0.012  # The model's expected error, as a share of a joint's largest torque.
_PATHS = (
    *(GRAVITY, "payload.mass_kg", "payload.com_tool0_m", "harness.bias_nm"),
    *("motor.motor_torque_nm_a", "motor.motor_inertia_kgm2"),
    *(f"friction.{key}" for key in ("coulomb_nm", "viscous_nm", "viscous_exponent", "load_share")),
)


def regressors(profile: Profile, motion: Floats) -> Floats:
    """Return the regressors of the rigid-body joint torques.

    The torques are linear in (1, gravity) and in (1, the payload's mass and first moments).
    `motion` is shaped (time, 3, joint), and the result (time, joint, 4, 5).
    """
    point = {"mass_kg": 1.0, "com_tool0_m": [0, 0, 0], "inertia_kgm2": [1e-9] * 3 + [0] * 3}
    model = plant_spec(changed(profile, payload=point)).compile()
    data, payload = mujoco.MjData(model), model.body("payload")
    payload.sameframe = 0  # Its centre is about to move.
    gravities = poses.rotation_of(profile.world_T_base).apply(np.vstack([np.zeros(3), np.eye(3)]))
    loads = [
        (0.0, np.zeros(3)),
        (1.0, np.zeros(3)),
        *((1.0, _LEVER_M * axis) for axis in np.eye(3)),
    ]
    torque_nm = np.empty((len(motion), 4, 5, profile.arm.joint_count))
    for load, (payload.mass, payload.ipos) in enumerate(loads):
        model.body_subtreemass[:] = [
            model.body_mass[body : subtree_end(model, body) if body else None].sum()
            for body in range(model.nbody)
        ]
        for t, (data.qpos, data.qvel, data.qacc) in enumerate(motion):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            for axis, model.opt.gravity in enumerate(gravities):
                mujoco.mj_rne(model, data, 1, torque_nm[t, axis, load])
    torque_nm[:, 1:] -= torque_nm[:, :1]
    torque_nm[:, :, 2:] = (torque_nm[:, :, 2:] - torque_nm[:, :, 1:2]) / _LEVER_M
    torque_nm[:, :, 1] -= torque_nm[:, :, 0]
    return torque_nm.transpose(0, 3, 1, 2)


def gravity_nm(profile: Profile, q_rad: Floats) -> Floats:
    """Return the torque that holds each joint at rest, for each row of `q_rad`."""
    torques = regressors(profile, np.stack([q_rad, 0 * q_rad, 0 * q_rad], axis=1))
    moments = profile.payload.mass_kg * np.r_[1, profile.payload.com_tool0_m]
    return np.asarray(torques @ np.r_[1, moments] @ np.r_[1, profile.mount.gravity_base_m_s2])


class RigidModel:
    """The current that rigid links and sliding friction need for some motion.

    Args:
        unknowns: The unknowns of a fit. Those of this model are at the indices `own`.
        profile: The arm, with its end effector merged into the tool.
        motion: Position, velocity and acceleration, shaped (time, 3, joint).
        warmth_k: The joints' temperatures above the datasheet's.
    """

    def __init__(
        self, unknowns: Unknowns, profile: Profile, motion: Floats, warmth_k: ArrayLike = 0.0
    ) -> None:
        self.unknowns, self.profile, self.motion = unknowns, profile, motion
        self._warmth_k, self.torques = warmth_k, regressors(profile, motion)
        self._groups = [unknowns.of(path) for path in _PATHS]
        self.own = [i for group in self._groups for i in group]
        self.covariance = unknowns.covariance[np.ix_(self.own, self.own)]
        self.bounds = unknowns.lower[self.own], unknowns.upper[self.own]
        self._whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))
        # Friction is unknown at rest, but is at most what it is in motion.
        trust = np.where(abs(motion[:, 1]) > SLIDING_RAD_S, 1.0, 0.25)
        sigma_nm = _ERROR_SHARE * np.array(profile.arm.max_effort_nm)
        self.weight_1_a: Floats = trust * profile.motor.torque_nm_a / sigma_nm

    def whole(self, own: Floats) -> Floats:
        """Return the vector of all the unknowns, with the others at their priors."""
        x = np.zeros(len(self.unknowns.all))
        x[self.own] = own
        return x

    def gravity_m_s2(self, own: Floats) -> Floats:
        return self.unknowns.values(self.whole(own))[self._groups[0]]

    def prior(self, own: Floats) -> Floats:
        """Return the residuals of the prior, and of gravity's known length."""
        length_error = 50 * (np.linalg.norm(self.gravity_m_s2(own)) - GRAVITY_M_S2)
        return np.append(self._whitening @ own, length_error)

    def current_a(self, own: Floats, extra_nm: ArrayLike = 0.0) -> Floats:
        """Return the current by time and joint, with `extra_nm` added to the links' torque."""
        profile, values = self.profile, self.unknowns.values(self.whole(own))
        g, mass, com, bias, kt, rotor, dry, viscous, exponent, share = (
            values[group] if group else np.array(value_of(profile, path))
            for path, group in zip(_PATHS, self._groups, strict=True)
        )
        _, qd, qdd = self.motion.swapaxes(0, 1)
        ratio, heat = np.array(profile.motor.gear_ratio), profile.heat
        load_nm = self.torques @ np.r_[1, mass, mass * com] @ np.r_[1, g] + bias + extra_nm
        friction_nm = np.tanh(qd / 0.005) * friction_curve_nm(
            profile.friction,
            qd,
            load_nm,
            np.exp(np.multiply(heat.viscous_1_k, self._warmth_k)),
            enabled=True,
            breakaway_ratio=1,  # Only sliding friction is fitted here.
            coulomb_nm=dry,
            load_share=share,
            viscous_nm=viscous,
            viscous_exponent=exponent,
        )
        torque_nm_a = kt * ratio * (1 + np.multiply(heat.torque_1_k, self._warmth_k))
        return np.asarray((load_nm + rotor * ratio**2 * qdd + friction_nm) / torque_nm_a)


class RigidData(NamedTuple):
    """Samples in which the arm moves, with the model of them."""

    model: RigidModel
    current_a: Floats
    weight_1_a: Floats  # allowing for the correlation of neighbouring samples
    held_out: Flags

    def errors(self, own: Floats, extra_nm: ArrayLike = 0.0) -> Floats:
        """Return the weighted errors by time and joint."""
        return self.weight_1_a * (self.current_a - self.model.current_a(own, extra_nm))


def rigid_data(
    unknowns: Unknowns, profile: Profile, segments: Sequence[Segment]
) -> RigidData | None:
    """Return the samples that have current and motion, or None if there are too few."""
    usable = [s for s in segments if s.mode is not Mode.CURRENT and Signal.CURRENT in s.signals]
    if not usable:
        return None
    motion, current_a, warmth_k, held_out = map(
        np.concatenate, zip(*(_samples(s, profile) for s in usable), strict=True)
    )
    rows = np.flatnonzero(abs(motion[:, 1]).max(axis=1) > SLIDING_RAD_S)
    if np.sum(~held_out[rows]) < 10:
        return None
    moving_s = len(rows) / len(motion) * sum(segment.time_s[-1] for segment in usable)
    rows = rows[:: len(rows) // _SAMPLES + 1]
    model = RigidModel(unknowns, profile, motion[rows], warmth_k[rows])
    weight_1_a = model.weight_1_a * np.sqrt(min(moving_s / INDEPENDENT_S / len(rows), 1))
    return RigidData(model, current_a[rows], weight_1_a, held_out[rows])


def first_guess(data: RigidData) -> Floats:
    """Return the model's own unknowns that best fit the samples that are not held out."""
    model, used = data.model, ~data.held_out

    def residuals(own: Floats) -> Floats:
        return np.concatenate([data.errors(own)[used].ravel(), model.prior(own)])

    starts = (np.zeros(len(model.own)), with_best_gravity(data))
    fits = [robust_fit(residuals, start, model.bounds) for start in starts]
    return np.asarray(min(fits, key=lambda fit: fit.cost).x)


def with_best_gravity(data: RigidData) -> Floats:
    """Return the model's own unknowns at their priors, except that gravity is turned to fit.

    The mount may be any way up, and the length of gravity would keep a search from turning it.
    """
    model, used = data.model, ~data.held_out
    unknowns, gravity = model.unknowns, model.unknowns.of(GRAVITY)
    at_prior = np.zeros(len(model.own))
    weight_1_nm = data.weight_1_a / model.profile.motor.torque_nm_a
    per_gravity = (model.torques[:, :, 1:, 0] * weight_1_nm[:, :, None])[used].reshape(-1, 3)
    change, *_ = np.linalg.lstsq(per_gravity, data.errors(at_prior)[used].ravel(), rcond=0.01)
    values = unknowns.values(model.whole(at_prior))
    values[gravity] += change
    values[gravity] *= GRAVITY_M_S2 / np.linalg.norm(values[gravity])
    return np.asarray(unknowns.vector(values)[model.own])


def robust_fit(
    residuals: Callable[[Floats], Floats], start: Floats, bounds: tuple[Floats, Floats]
) -> OptimizeResult:
    """Minimise residuals that are in sigmas, of which a few may be outliers."""
    return least_squares(
        residuals, start.clip(*bounds), bounds=bounds, loss="soft_l1", f_scale=3, ftol=1e-4
    )


def smoothed_motion(time_s: Floats, q: Floats) -> Floats:
    """Return positions with their smoothed derivatives, shaped (time, 3, joint)."""
    size = max(round(0.04 / np.median(np.diff(time_s))), 1)
    qd = uniform_filter1d(np.gradient(q, time_s, axis=0), size, axis=0)
    qdd = uniform_filter1d(np.gradient(qd, time_s, axis=0), size, axis=0)
    return np.stack([q, qd, qdd], axis=1)


def _samples(segment: Segment, profile: Profile) -> tuple[Floats, Floats, Floats, Flags]:
    if segment.mode is Mode.TARGET and profile.servo.law == "cascade":
        motion = segment.commands[(segment.time_s / profile.step_s).round().astype(np.intp)]
    else:  # The arm trails these commands, so its measured motion is the better estimate.
        motion = smoothed_motion(segment.time_s, segment.signals[Signal.POSITION])
    start_c = profile.heat.start_c if segment.start_c is None else segment.start_c
    warmth_k = np.tile(np.subtract(start_c, DATASHEET_C) * profile.heat.enabled, (len(motion), 1))
    return motion, segment.signals[Signal.CURRENT], warmth_k, segment.held_out
