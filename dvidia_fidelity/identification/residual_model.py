"""Fitting the residual model to the current that the physical model does not explain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.rollouts import Rollouts
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.profile.schema import Profile, Residual
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.sensors.correction import Correction, features_of

BOUND_SHARE = 0.02  # of a joint's largest torque
_RIDGE = 0.05  # against each feature's mean square


def correctable(segments: Sequence[Segment]) -> list[Segment]:
    """Return the segments that have current in free motion, and refuse if there are none."""
    usable = [
        s
        for s in segments
        if Signal.CURRENT in s.signals
        and s.excitation & Excitation.SERVO
        and not s.excitation & Excitation.CONTACT
    ]
    if not usable:
        cause = "has no current in free motion, which is what a residual model corrects"
        raise InputError(segments[0].recording.name, cause, "record it, or leave out --residual")
    return usable


def corrected(
    profile: Profile, segments: Sequence[Segment], validation: Sequence[Segment]
) -> tuple[Profile, dict[str, Any]]:
    """Return the profile with a residual model, and that model's score on held-out data."""
    rollouts, segments = Rollouts(profile, None), correctable(segments)
    features, left_a = _rows(rollouts, [s.at(~s.held_out) for s in segments])
    weights = []
    for x, y in zip(features.swapaxes(0, 1), left_a.T, strict=True):
        gram = x.T @ x / len(x)
        ridge = _RIDGE * np.diag(np.diag(gram).clip(min=0.1))
        weights.append(np.linalg.solve(gram + ridge, x.T @ y / len(x)).round(6).tolist())
    bound_a = BOUND_SHARE * np.array(profile.arm.max_effort_nm) / profile.motor.torque_nm_a
    model = Residual(bound_a=bound_a.round(4).tolist(), weights=tuple(weights))

    held_out_segments = [
        j for j in validation if Signal.CURRENT in j.signals and j.excitation & Excitation.SERVO
    ]
    held_out_segments = held_out_segments or [
        s.at(s.held_out) for s in segments if s.held_out.any()
    ]
    if held_out_segments:
        features, left_a = _rows(rollouts, held_out_segments)
    after_a = left_a - (correction := Correction(model)).of(features)
    scores = {
        key: float(np.sqrt(np.square(values).mean())) if held_out_segments else None
        for key, values in (("current_without_a", left_a), ("current_with_a", after_a))
    }
    return profile.model_copy(update={"residual": model}), correction.summary() | scores


def _rows(rollouts: Rollouts, segments: Sequence[Segment]) -> tuple[Floats, Floats]:
    runs = [rollouts.run(segment, {})[0] for segment in segments]
    left_a = [
        s.signals[Signal.CURRENT] - r["current_a"] for s, r in zip(segments, runs, strict=True)
    ]
    return np.concatenate([*map(features_of, runs)]), np.concatenate(left_a)
