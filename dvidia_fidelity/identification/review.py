"""How a fit does on data that it has not seen, and what is odd about the data that it has."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.identification.rigid import SLIDING_RAD_S
from dvidia_fidelity.identification.rollouts import Bench, Changes
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.segments import Segment
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.world import DivergenceError

SIGNALS = (Signal.POSITION, Signal.CURRENT)
PUSH_S, PUSH_SHARE, PUSH_N = 0.25, 0.08, 25.0
_WEAKEST_NM = 50.0  # A small joint has a larger share of error.
_OFF = {"enabled": False}
# Each effect, and the change that takes it out.
EFFECTS: dict[str, Changes] = {
    "mounting tilt": {"mount": {"gravity_base_m_s2": [0, 0, -9.81]}},
    "payload": {"payload": {"mass_kg": 0}},
    "friction": {"friction": _OFF},
    "friction's growth with load": {"friction": {"load_share": 0}},
    "friction current at standstill": {"servo": {"standstill_share": 0}},
    "delay": {"servo": {"delay_s": 0}},
    "gear ripple": {"ripple": {f"gear_{p}_{u}": 0 for p in ("cos", "sin") for u in ("rad", "nm")}},
    "cogging": {"ripple": {"motor_cos_nm": 0, "motor_sin_nm": 0}},
    "harness": {"harness": _OFF},
    "gear compliance": dict.fromkeys(("stiffness", "hysteresis", "backlash"), _OFF),
    "hysteresis": {"hysteresis": _OFF},
    "backlash": {"backlash": _OFF},
}


@dataclass(frozen=True)
class Review:
    held_out: str  # which data that was
    before: dict[str, float | None]  # pooled RMS, by signal
    after: dict[str, float | None]
    without: dict[str, dict[str, float | None]]  # by effect, with nothing else refitted
    shown: tuple[Segment, Floats, Floats]  # one segment, and its residuals before and after
    segments: Sequence[Segment]
    warnings: list[Notice]


def reviewed(search: Search, bench: Bench, judges: Sequence[Segment], pool: Executor) -> Review:
    segments, fitted = search.prober.segments, search.unknowns.changes(search.x)
    held_out = (
        ", ".join(dict.fromkeys(j.recording.name for j in judges)) or "a fifth of the recordings"
    )
    judges = [replace(j, held_out=~j.held_out) for j in judges] or [
        s for s in segments if s.held_out.any()
    ]

    def residuals(changes: Changes) -> list[Floats]:
        with suppress(DivergenceError):
            return [bench.residual(judge, changes) for judge in judges]
        return []

    variants = [
        {name: fitted.get(name, {}) | off.get(name, {}) for name in fitted | off}
        for off in EFFECTS.values()
    ]
    before, after, *others = pool.map(residuals, [{}, fitted, *variants])
    longest = max(
        range(len(segments)),
        key=lambda s: (Signal.CURRENT in segments[s].signals, segments[s].time_s[-1]),
    )
    shown = (segments[longest], bench.residual(segments[longest], {}), search.residuals[longest])
    if before and after:
        shown = judges[0], before[0], after[0]
    return Review(
        held_out=held_out if judges else "",
        before=_pooled(judges, before),
        after=_pooled(judges, after),
        without={name: _pooled(judges, own) for name, own in zip(EFFECTS, others, strict=True)},
        shown=shown,
        segments=segments,
        warnings=[*dict.fromkeys(_pushes(search))],
    )


def _pooled(judges: Sequence[Segment], residuals: Sequence[Floats]) -> dict[str, Any]:
    found = {}
    for signal in SIGNALS:
        parts = [
            r[j.held_out][:, j.columns(signal)].ravel()
            for j, r in zip(judges, residuals, strict=False)
        ]
        values = np.concatenate([np.empty(0), *parts])
        found[signal.value] = float(np.sqrt(np.square(values).mean())) if len(values) else None
    return found


def _pushes(search: Search) -> Iterator[Notice]:
    profile = search.unknowns.prior
    for segment, residual in zip(search.prober.segments, search.residuals, strict=True):
        if segment.shows & (Excitation.CONTACT | Excitation.LOCKED):
            continue
        if sign := _unexplained(segment, residual, profile) or _felt(segment.recording, profile):
            message = (
                f"Something may have pushed the arm in {segment.recording.name}, or its load "
                f"changed: {sign}. That biases the fit. Cut it out, or give the scene."
            )
            yield Notice("outside_push", message)


def _lasting(values: Floats, time_s: Floats) -> Floats:
    size = 2 * max(round(PUSH_S / np.median(np.diff(time_s))), 1) + 1
    return np.column_stack([median_filter(column, size) for column in values.T])


def _unexplained(segment: Segment, residual: Floats, profile: Profile) -> str | None:
    """A lasting torque on a joint that slides. At rest, friction can hold as much either way."""
    if Signal.CURRENT not in segment.signals:
        return None
    speed = np.gradient(segment.signals[Signal.POSITION], segment.time_s, axis=0)
    error_nm = residual[:, segment.columns(Signal.CURRENT)] * profile.motor.torque_nm_a
    error_nm = abs(_lasting(error_nm * (abs(speed) > SLIDING_RAD_S), segment.time_s)).max(axis=0)
    j = int((share := error_nm / np.maximum(profile.arm.max_effort_nm, _WEAKEST_NM)).argmax())
    return f"{error_nm[j]:.1f} N·m at {JOINTS[j]} is unexplained" if share[j] > PUSH_SHARE else None


def _felt(recording: Trace, profile: Profile) -> str | None:
    if not profile.arm.has_wrench_sensor or Signal.WRENCH not in recording:
        return None
    force_n = _lasting(recording[Signal.WRENCH].values[:, :3], recording[Signal.WRENCH].time_s)
    swing_n = np.linalg.norm(force_n - np.median(force_n, axis=0), axis=1).max()
    return f"its wrist sensor swings by {swing_n:.0f} N" if swing_n > PUSH_N else None
