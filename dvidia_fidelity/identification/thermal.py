"""The housing's warming, from logs long enough to show it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares
from scipy.signal import lsim

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.alignment.uncertainty import block_covariance
from dvidia_sim.kernel.friction_curve import friction_curve_nm
from dvidia_sim.kernel.heat import DATASHEET_C
from dvidia_sim.profile.schema import Profile

KEYS = ("housing_k_w", "housing_time_s")
EXPERIMENT = "half an hour of work from cold, over RTDE"
MIN_DURATION_S, MIN_RISE_K, _BIN_S = 300.0, 2.0, 2.0
_PRIOR_SIGMA, _USEFUL_SIGMA, _SENSOR_K = 1.0, 0.3, 0.3
_BOUNDS = np.log([[0.05, 5.0], [50.0, 1e6]])


class Warming(NamedTuple):
    """Each key's values and 95 % intervals, by joint. No interval means the prior's value."""

    values: dict[str, list[float]]
    intervals: dict[str, list[tuple[float, float] | None]]


def warming(profile: Profile, recordings: Sequence[Trace]) -> Warming:
    """Fit each housing's thermal resistance and time constant.

    The losses and the ambient temperature are taken from the profile.
    """
    needs = (Signal.TEMPERATURE, Signal.CURRENT, Signal.VELOCITY)
    runs = [
        _binned(profile, recording)
        for recording in recordings
        if all(s in recording for s in needs)
        and np.ptp(recording[Signal.CURRENT].time_s) > MIN_DURATION_S
    ]
    count = profile.arm.joint_count
    found = Warming(
        {key: [*getattr(profile.heat, key)] for key in KEYS}, {key: [None] * count for key in KEYS}
    )
    for j in range(count):
        if not profile.heat.enabled or not any(np.ptp(c[:, j]) > MIN_RISE_K for *_, c in runs):
            continue
        prior = np.log([found.values[key][j] for key in KEYS])

        def residuals(x: Floats, j: int = j, prior: Floats = prior) -> Floats:
            errors = [
                _error_k(profile, j, *np.exp(x), *(part[:, j] for part in run)) for run in runs
            ]
            return np.append(np.concatenate(errors) / _SENSOR_K, (x - prior) / _PRIOR_SIGMA)

        fit = least_squares(residuals, prior, bounds=_BOUNDS)
        covariance = block_covariance(fit.jac[:-2, None], fit.fun[:-2, None]) + np.linalg.inv(
            fit.jac.T @ fit.jac
        )
        for key, x, sigma in zip(KEYS, fit.x, np.sqrt(np.diag(covariance)), strict=True):
            if np.diag(covariance).max() < _USEFUL_SIGMA**2:
                found.values[key][j] = float(np.exp(x))
                found.intervals[key][j] = (
                    float(np.exp(x - 1.96 * sigma)),
                    float(np.exp(x + 1.96 * sigma)),
                )
    return found


def _binned(profile: Profile, recording: Trace) -> tuple[Floats, Floats, Floats]:
    """Return the copper loss, the friction loss and the temperature, in steps of `_BIN_S`."""
    current, friction, heat = recording[Signal.CURRENT], profile.friction, profile.heat
    speed, housing_c = (
        resample(recording[s], current.time_s, s) for s in (Signal.VELOCITY, Signal.TEMPERATURE)
    )
    speed, warmth_k = abs(speed), housing_c - DATASHEET_C
    copper_w = (
        np.square(current.values) * heat.resistance_ohm * (1 + warmth_k * heat.resistance_1_k)
    )
    load_nm = current.values * profile.motor.torque_nm_a
    viscosity = np.exp(warmth_k * heat.viscous_1_k)
    # At the speeds that warm a joint, friction is past its breakaway peak.
    friction_nm = friction_curve_nm(friction, speed, load_nm, viscosity, breakaway_ratio=1)
    edges_s = np.arange(current.time_s[0], current.time_s[-1], _BIN_S)

    def means(power_w: Floats) -> Floats:
        energy_j = cumulative_trapezoid(power_w, current.time_s, axis=0, initial=0)
        return np.asarray(
            np.diff([np.interp(edges_s, current.time_s, e) for e in energy_j.T]).T / _BIN_S
        )

    at_edges_c = resample(recording[Signal.TEMPERATURE], edges_s[:-1], Signal.TEMPERATURE)
    return means(copper_w), means(friction_nm * speed), at_edges_c


def _error_k(
    profile: Profile,
    j: int,
    k_w: float,
    time_s: float,
    copper_w: Floats,
    friction_w: Floats,
    housing_c: Floats,
) -> Floats:
    heat, count = profile.heat, len(housing_c)
    inner_1_s, outer_k_j = 1 / heat.winding_time_s[j], k_w / time_s
    through_1_s = outer_k_j / heat.winding_k_w[j]
    # The winding's and the housing's rise over the ambient, fed by the two losses.
    a = [[-inner_1_s, inner_1_s], [through_1_s, -through_1_s - 1 / time_s]]
    nodes = (a, np.diag([heat.winding_k_w[j] * inner_1_s, outer_k_j]), [[0, 1]], [[0, 0]])
    at_s, losses_w = _BIN_S * np.arange(count), np.column_stack([copper_w, friction_w])
    error_k = housing_c - heat.ambient_c[j] - lsim(nodes, losses_w, at_s, interp=False)[1]
    # How warm it was at the start is fitted too: the first reading is no better than another.
    fading = lsim(nodes, 0 * losses_w, at_s, X0=[1, 1])[1]
    return np.asarray(error_k - fading * (error_k @ fading) / (fading @ fading))
