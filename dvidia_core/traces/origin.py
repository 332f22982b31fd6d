"""Signs of where a recording comes from: a real arm, a simulator, or guidance by hand."""

import numpy as np

from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.targets import command_level
from dvidia_core.traces.trace import Signal, Trace

COPY_RAD = 2e-6  # A tenth of a real encoder's noise, and above a six-digit log's rounding.
# Of the fourth differences of a physical motor's current, the smallest tenth still reach 10 mA.
CURRENT_NOISE_A, POSITION_NOISE_RAD = 0.002, 2e-7
MOVING_M_S, HAND_N, ALONG = 0.01, 2.0, 0.6
_MIN_SAMPLES, _STRIDE_S, _FLOAT_ERROR = 20, 0.1, 1e-13


def is_noisy(trace: Trace) -> bool:
    """Return whether the current is as rough as a real motor's, even where it is smoothest."""
    return (_current_roughness_a(trace) or 0.0) > CURRENT_NOISE_A


def _current_roughness_a(trace: Trace) -> float | None:
    """Return None if the current is mostly constant, as with the motors off."""
    current = trace.channels.get(Signal.CURRENT)
    if not current or len(current) < _MIN_SAMPLES:
        return None
    changing = [own[own > _FLOAT_ERROR] for own in abs(np.diff(current.values, 4, axis=0)).T]
    floors_a = [np.percentile(own, 10) for own in changing if len(own) > len(current) / 2]
    return float(np.median(floors_a)) if floors_a else None


def is_noise_free(trace: Trace) -> bool:
    """Return whether a trace is smoother than any real sensor, as a simulation can be."""
    if (roughness_a := _current_roughness_a(trace)) is not None:
        return roughness_a <= CURRENT_NOISE_A
    if Signal.POSITION not in trace:
        return False
    # An encoder's readings change by whole counts or not at all. A simulation's settle smoothly.
    roughness_rad = abs(np.diff(trace[Signal.POSITION].values, 4, axis=0))
    is_below_a_count = (roughness_rad > _FLOAT_ERROR) & (roughness_rad < POSITION_NOISE_RAD)
    return len(roughness_rad) >= _MIN_SAMPLES and bool(is_below_a_count.mean() > 0.1)


def is_pushed_along(trace: Trace) -> bool:
    """Return whether the force on the tool drives its motion, as a guiding hand's does."""
    if Signal.TCP_POSE not in trace or Signal.RTDE_WRENCH not in trace:
        return False
    pose = trace[Signal.TCP_POSE]
    pose = pose[np.diff(pose.time_s // 0.05, prepend=-np.inf) > 0]
    velocity_m_s = np.diff(pose.values[:, :3], axis=0) / np.diff(pose.time_s)[:, None]
    moving = np.linalg.norm(velocity_m_s, axis=1) > MOVING_M_S
    if moving.sum() < 20:
        return False
    force_n = resample(trace[Signal.RTDE_WRENCH], pose.time_s[1:], Signal.RTDE_WRENCH)[moving, :3]
    # Subtract the means, since a real sensor has an unknown offset.
    force_n, velocity_m_s = (own - own.mean(axis=0) for own in (force_n, velocity_m_s[moving]))
    sizes = np.linalg.norm(force_n), np.linalg.norm(velocity_m_s)
    is_felt = sizes[0] > HAND_N * np.sqrt(len(force_n))
    return bool(is_felt and np.sum(force_n * velocity_m_s) > ALONG * sizes[0] * sizes[1])


def is_copied(trace: Trace) -> bool:
    """Return whether positions equal targets, to within two samples, wherever the arm moves."""
    if Signal.POSITION not in trace or (level := command_level(trace)) is None:
        return False
    if trace.follows_measured:  # These targets are ours, and say nothing of the source.
        return False
    actual = trace[Signal.POSITION]
    target = resample(trace[level], actual.time_s, level)
    # While no program runs, a real controller's targets copy the positions, with their noise.
    later = resample(trace[level], actual.time_s + _STRIDE_S, level)
    earlier = resample(trace[level], actual.time_s - _STRIDE_S, level)
    travel_rad = np.minimum(abs(later - target), abs(target - earlier)).max(axis=1)
    moving = np.flatnonzero(travel_rad > MOVING_RAD_S * _STRIDE_S)
    moving = moving[(moving >= 2) & (moving < len(actual) - 2)]
    return len(moving) > 10 and any(
        np.median(abs(actual.values[moving + shift] - target[moving]).max(axis=1)) < COPY_RAD
        for shift in range(-2, 3)
    )
