"""How late one side's poses are stamped, fitted together with the frame offsets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import covers, resample
from dvidia_core.traces.trace import Channel, Signal
from dvidia_fidelity.alignment.frames import UNITS, Frames, fit_frames, linearised
from dvidia_fidelity.alignment.uncertainty import block_covariance

MIN_POSES, MAX_POSES, MAX_DELAY_S = 20, 3000, 0.5
MIN_SPEED_M_S = 1e-3  # RMS, of the motion that no offset could pass for
_DIFFERENCE_S, _SETTLED_S, _SEARCH_STEP_S, _TURN_S = 0.01, 1e-5, 0.01, 0.3


class DelayedFrames(NamedTuple):
    """The sigmas of `frames` allow for the uncertainty of the delay."""

    frames: Frames
    delay_s: float
    sigma_s: float


def rough_delay_s(real: Channel, sim: Channel) -> float:
    """Return the delay at which both sides turn alike. A turn's angle depends on no frame."""
    real = real[:: len(real) // MAX_POSES + 1]
    later = np.searchsorted(real.time_s, real.time_s + _TURN_S).clip(max=len(real) - 1)
    seen_rad = poses.geodesic_rad(real.values, real.values[later])

    def mismatch(delay_s: float) -> float:
        own = _poses_at(sim, real.time_s - delay_s)
        return float(abs(poses.geodesic_rad(own, own[later]) - seen_rad).mean())

    delays_s = np.arange(-MAX_DELAY_S, MAX_DELAY_S, _SEARCH_STEP_S)
    mismatches = np.array([*map(mismatch, delays_s)])
    return float(delays_s[mismatches.argmin()]) if mismatches.min() < mismatch(0.0) / 2 else 0.0


def paired_poses(real: Channel, sim: Channel, delay_s: float) -> tuple[Floats, Floats, Floats]:
    """Return the times on the simulated side's clock that both have, and each side's poses."""
    real = real[covers(sim, real.time_s - delay_s)]
    real = real[:: len(real) // MAX_POSES + 1]
    return real.time_s - delay_s, real.values, _poses_at(sim, real.time_s - delay_s)


def fit_delay(
    real: Channel,
    sim: Channel,
    frames: Frames,
    start_s: float = 0.0,
    min_s: float = 0.0,
    *,
    fit_all: bool = False,
) -> DelayedFrames | None:
    """Refine a delay and the `frames` that were fitted with it, by Gauss-Newton.

    Returns None if the motion does not show the delay, or that is below `min_s`.
    `fit_all` is passed on to `fit_frames`.
    """
    delay_s = start_s
    for turn in range(8):
        time_s, seen, own = paired_poses(real, sim, delay_s)
        if len(time_s) < MIN_POSES:
            return None
        frames = fit_frames(seen, own, fit_all=fit_all) if turn else frames
        jacobian, residual = linearised(seen, own, frames.base, frames.tool)
        sooner, later = (
            linearised(seen, _poses_at(sim, time_s + step_s), frames.base, frames.tool)[1]
            for step_s in (-_DIFFERENCE_S, _DIFFERENCE_S)
        )
        observable = null_space(np.vstack([frames.unobservable, np.zeros(len(UNITS))]))
        columns = np.dstack([jacobian @ observable, (later - sooner) / (2 * _DIFFERENCE_S)])
        orthonormal, triangle = np.linalg.qr(columns.reshape(residual.size, -1))
        if abs(triangle[-1, -1]) < MIN_SPEED_M_S * np.sqrt(len(time_s)):
            return None
        step_s = float(orthonormal[:, -1] @ residual.ravel() / triangle[-1, -1])
        if not min_s <= abs(delay_s + step_s) <= 2 * MAX_DELAY_S:
            return None
        if abs(step_s) < _SETTLED_S:
            break
        delay_s += step_s
    covariance = block_covariance(columns, residual)
    variances = np.diag(observable @ covariance[:-1, :-1] @ observable.T)
    frames = replace(frames, sigmas=np.sqrt(abs(variances)) / UNITS)
    return DelayedFrames(frames, delay_s, float(np.sqrt(covariance[-1, -1])))


def _poses_at(channel: Channel, time_s: Floats) -> Floats:
    return resample(channel, time_s, Signal.TCP_POSE)
