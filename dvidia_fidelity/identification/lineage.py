"""Which data a profile was fitted to, and whether a recording is any of it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, one_line
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.report.schema import Relation
from dvidia_sim.profile.fit import Fit, Source, line_of, numbers_of
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile

MAX_LANDMARKS, LANDMARK_PERIOD_S = 400, 0.1
# A few times a six-digit log's rounding, and a third of an encoder's noise.
SAME_SAMPLE_RAD, SAME_TIME_S = 6e-6, 1e-3
SAME_PATH_RAD, MOVED_RAD = 0.01, 2e-3
_MIN_MATCHES, _REPEATED_SHARE = 3, 0.6

_NEAREST_FIRST: tuple[Relation, ...] = ("fitted", "same_group", "repeat", "new")


class Lineage(NamedTuple):
    """How a recording relates to the data of a fit, and to which of its sources."""

    relation: Relation
    source: str | None

    @property
    def is_held_out(self) -> bool:
        return self.relation in ("repeat", "new")


def source_of(recording: Trace) -> Source:
    """Return a recording's fingerprint.

    The hash is of the joint positions, so it is the same in any format that keeps them exactly.
    """
    states, group = recording[Signal.POSITION], recording.about.get("source_group")
    ticks = np.floor((states.time_s - states.time_s[0]) / LANDMARK_PERIOD_S)
    marks = states[np.diff(ticks, prepend=-1) > 0]
    marks = marks[:: len(marks) // MAX_LANDMARKS + 1]
    rows = np.column_stack([marks.time_s - states.time_s[0], marks.values])
    return Source(
        name=one_line(Path(recording.name).name or recording.name),
        sha256=hashlib.sha256(states.values.astype("<f8").tobytes()).hexdigest(),
        source_group=None if group is None else str(group),
        synthetic=recording.synthetic,
        landmarks=tuple(line_of(row, ".7f") for row in rows),
    )


def with_sources(profile: Profile, sources: Sequence[Source]) -> Profile:
    """Add `sources` to those of the profile. The fit is synthetic if any source is."""
    fit = profile.fit or Fit()
    every = tuple(dict.fromkeys((*fit.sources, *sources)))
    synthetic = fit.synthetic or any(source.synthetic for source in every)
    return changed(profile, fit=fit.model_copy(update={"sources": every, "synthetic": synthetic}))


def lineage_of(recording: Trace, sources: Sequence[Source]) -> Lineage:
    """Return the recording's closest relation to any of `sources`."""
    if not sources:
        return Lineage("new", None)
    own, states = source_of(recording), recording[Signal.POSITION]
    tree = KDTree(states.values, balanced_tree=False)
    found = [Lineage(_relation(own, states, tree, source), source.name) for source in sources]
    return nearest(*found) or Lineage("new", None)


def nearest(*found: Lineage | None) -> Lineage | None:
    """Return the closest of several relations.

    None means unknown, which counts as closer than held out.
    """
    known = min(filter(None, found), key=lambda f: _NEAREST_FIRST.index(f.relation), default=None)
    if known is None or (known.is_held_out and None in found):
        return None
    return known if known.relation != "new" else Lineage("new", None)


def relation_to(profile: Profile, recording: Trace) -> Lineage | None:
    """Return how the recording relates to the data that the profile was fitted to.

    It is None if the recording seems held out, but some values were fitted to data that left no
    fingerprint.
    """
    found = lineage_of(recording, profile.fit.sources if profile.fit else ())
    untraced = any(
        o.origin == "fitted" and not (o.interval and profile.fit) for o in profile.origins.values()
    )
    return None if untraced and found.is_held_out else found


def check_independent(
    recordings: Sequence[Trace], holdout: Sequence[Trace], start: Profile
) -> None:
    """Refuse a recording that is already in the fit.

    Repeated data would narrow the intervals, and fitted data would make a validation look too good.
    """
    sources = [*(start.fit.sources if start.fit else ())]
    for recording in recordings:
        if (found := lineage_of(recording, sources)).relation == "fitted":
            cause = f"is {found.source} again, or a part of it, and would count twice"
            raise InputError(recording.name, cause, "leave it out, or start from a bundled profile")
        sources.append(source_of(recording))
    for recording in holdout:
        if (found := lineage_of(recording, sources)).relation == "fitted":
            cause = f"is {found.source}, or a part of it, and so cannot validate the fit"
            raise InputError(recording.name, cause, "hold out another recording")


def _has_moved(q_rad: Floats) -> np.ndarray:
    return np.append(False, abs(np.diff(q_rad, axis=0)).max(axis=1, initial=0.0) > MOVED_RAD)


def _relation(own: Source, states: Channel, tree: KDTree, source: Source) -> Relation:
    width = 1 + states.values.shape[1]
    marks = np.reshape([numbers_of(line) for line in source.landmarks], (-1, width))
    if own.sha256 == source.sha256 or _shares_samples(marks, states, tree):
        return "fitted"
    if own.source_group is not None and own.source_group == source.source_group:
        return "same_group"
    own_marks = np.array([numbers_of(line) for line in own.landmarks])[:, 1:]
    own_marks, marks = own_marks[_has_moved(own_marks)], marks[_has_moved(marks[:, 1:])]
    if len(marks) < _MIN_MATCHES or len(own_marks) < _MIN_MATCHES:
        return "new"
    # Most of its motion lies on the source's path, or most of that path is in it.
    shares = (
        np.mean(_off_path_rad(points, path) < SAME_PATH_RAD)
        for points, path in ((own_marks, marks[:, 1:]), (marks[:, 1:], own_marks))
    )
    return "repeat" if max(shares) > _REPEATED_SHARE else "new"


def _shares_samples(marks: Floats, states: Channel, tree: KDTree) -> bool:
    """Return whether the landmarks are samples of `states`, as far as either side is rounded."""
    rounding_rad = _rounding_rad(states.values) + _rounding_rad(marks[:, 1:])
    same_rad = max(SAME_SAMPLE_RAD, 1.01 * rounding_rad)
    if is_coarse := same_rad > SAME_SAMPLE_RAD:  # Any two runs of a path then agree at rest.
        marks = marks[_has_moved(marks[:, 1:]) & _has_moved(marks[::-1, 1:])[::-1]]
    apart_rad, rows = tree.query(marks[:, 1:], p=np.inf)
    # One sample may agree by chance, but not several with the same offset in time.
    same = apart_rad < same_rad
    offsets_s = np.sort(states.time_s[rows[same]] - marks[same, 0])
    agreeing = np.searchsorted(offsets_s, offsets_s + SAME_TIME_S) - np.arange(len(offsets_s))
    if agreeing.max(initial=0) < _MIN_MATCHES:
        return False
    at_s = marks[:, 0] + offsets_s[agreeing.argmax()]
    rows = np.searchsorted(states.time_s, at_s - SAME_TIME_S).clip(max=len(states) - 1)
    on_samples = abs(states.time_s[rows] - at_s) < 2 * SAME_TIME_S
    matches = abs(states.values[rows] - marks[:, 1:]).max(axis=1)[on_samples] < same_rad
    return bool(matches.mean() > (0.9 if is_coarse else 0.5))


def _rounding_rad(q_rad: Floats) -> float:
    """Return the largest error of rounding, if the angles have few decimals in rad or degrees."""
    errors_rad = [0.0]
    for unit_rad in (1.0, np.pi / 180):
        # With a fixed number of significant digits, the largest values have the fewest decimals.
        sizes = abs(q_rad) / unit_rad
        largest_rad = q_rad[sizes >= 10 ** np.floor(np.log10(sizes.max(initial=1e-9)))]
        values_rad = largest_rad if len(np.unique(largest_rad)) > 10 else q_rad
        for step_rad in unit_rad * 10.0 ** -np.arange(1, 6):
            off_rad = abs(values_rad - step_rad * np.round(values_rad / step_rad)).max(initial=0.0)
            if step_rad > 2e-6 and off_rad < min(0.06 * step_rad, 6e-7):
                errors_rad.append(step_rad / 2)
    return max(errors_rad)


def _off_path_rad(points: Floats, path: Floats) -> Floats:
    """Return each point's distance from the polyline through `path`."""
    legs, from_starts = np.diff(path, axis=0), points[:, None] - path[:-1]
    squared_lengths = np.square(legs).sum(axis=1).clip(min=1e-18)
    along = (np.sum(from_starts * legs, axis=2) / squared_lengths).clip(0, 1)
    return np.asarray(np.linalg.norm(from_starts - along[..., None] * legs, axis=2).min(axis=1))
