"""Resampling a channel at other times, and finding its gaps."""

import numpy as np

from dvidia_core.arrays import Flags, Floats, Indices
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Signal

# An interval this many times the usual one, and this long, is a gap.
GAP_PERIODS = 3.5
SHORTEST_GAP_S = 0.02


def resample(channel: Channel, time_s: Floats, signal: Signal) -> Floats:
    """Interpolate linearly. The result is exact at the stamps, and held beyond the ends."""
    if np.array_equal(channel.time_s, time_s):
        return channel.values
    if signal.is_held:
        return channel.values[latest(channel.time_s, time_s)]
    before, after, weight = _bracket(channel.time_s, time_s)
    first, second = channel.values[before], channel.values[after]
    if signal.is_pose:  # q and -q are one rotation: take the short way round.
        second[np.sum(first[:, 3:] * second[:, 3:], axis=1) < 0, 3:] *= -1
    values = first + weight[:, None] * (second - first)
    if signal.is_pose:
        values[:, 3:] /= np.linalg.norm(values[:, 3:], axis=1, keepdims=True)
    return values


def latest(stamps_s: Floats, time_s: Floats) -> Indices:
    """Return the index of the newest stamp at each time, or 0 before the first stamp."""
    return (np.searchsorted(stamps_s, time_s + SAME_INSTANT_S, side="right") - 1).clip(min=0)


def first_in_each_tenth(time_s: Floats, after_s: float = -np.inf) -> Flags:
    """Return a mask of ten samples a second, which does not depend on the chunking."""
    return np.asarray(np.diff(np.floor(10 * np.r_[after_s, time_s])) > 0)


def thinned(channel: Channel) -> Channel:
    """Return the samples that change a held signal, and ten more a second."""
    changes = np.diff(channel.values, axis=0, prepend=channel.values[:1]).any(axis=1)
    return channel[changes | first_in_each_tenth(channel.time_s)]


def longest_step_s(channel: Channel) -> float:
    """Return the longest interval between samples that is not a gap."""
    return max(GAP_PERIODS * (channel.period_s or 0.0), SHORTEST_GAP_S)


def covers(channel: Channel, time_s: Floats, longest_s: float | None = None) -> Flags:
    """Return which times fall on one of the channel's samples, or between two with no gap."""
    before, after, _ = _bracket(channel.time_s, time_s)
    start_s, end_s = channel.time_s[before], channel.time_s[after]
    on_sample = np.minimum(abs(time_s - start_s), abs(time_s - end_s)) <= SAME_INSTANT_S
    if on_sample.all():
        return np.asarray(on_sample)
    short = end_s - start_s <= (longest_s or longest_step_s(channel))
    return np.asarray(on_sample | (start_s < time_s) & (time_s < end_s) & short)


def _bracket(stamps_s: Floats, time_s: Floats) -> tuple[Indices, Indices, Floats]:
    """Return the samples before and after each time, and the weight of the later one."""
    after = np.minimum(stamps_s.searchsorted(time_s), len(stamps_s) - 1)
    # On a stamp or past the end, both are one sample, since a + (b - a) may not round to b.
    before = np.maximum(after - (stamps_s[after] > time_s), 0)
    span_s = np.maximum(stamps_s[after] - stamps_s[before], 1e-12)
    return before, after, ((time_s - stamps_s[before]) / span_s).clip(0.0, 1.0)
