"""Validation of a fit on held-out data, and warnings about the data that was fitted."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.identification.rollouts import Changes, Rollouts
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.segments import Segment
from dvidia_fidelity.scoring.joints import pools, unit_of
from dvidia_sim.playback.signals import effort_per_ampere, effort_signal
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.workers.pool import Pool
from dvidia_sim.world import DivergenceError

PUSH_S, PUSH_SHARE, PUSH_N = 0.25, 0.08, 25.0
_MIN_EFFORT_NM = 50.0  # A small joint has a larger share of error.
_OFF = {"enabled": False}
# Each effect, and the change that takes it out.
EFFECTS: dict[str, Changes] = {
    "mounting tilt": {"mount": {"gravity_base_m_s2": [0, 0, -9.81]}},
    "payload": {"payload": {"mass_kg": 0}},
    "friction": {"friction": _OFF},
    "friction's growth with load": {"friction": {"load_share": 0}},
    "friction current at standstill": {"servo": {"standstill_share": 0}},
    "delay": {"servo": {"delay_s": 0}},
    "feed-forward shares": {
        "servo": {f"{part}_feedforward": 1 for part in ("link", "rotor", "friction")}
    },
    "presliding": {"friction": {"presliding_rad": 0}},
    "transmission error": {
        "ripple": {f"transmission{n}_{p}_rad": 0 for n in ("", "2") for p in ("cos", "sin")}
    },
    "gear ripple": {"ripple": {f"gear_{p}_{u}": 0 for p in ("cos", "sin") for u in ("rad", "nm")}},
    "cogging": {"ripple": {f"motor{n}_{p}_nm": 0 for n in ("", "2") for p in ("cos", "sin")}},
    "harness": {"harness": _OFF},
    "gear compliance": dict.fromkeys(("stiffness", "hysteresis", "backlash"), _OFF),
    "hysteresis": {"hysteresis": _OFF},
    "backlash": {"backlash": _OFF},
}


@dataclass(frozen=True)
class Review:
    """How a fit does on held-out data."""

    held_out: str  # the names of the held-out data
    before: dict[str, float | None]  # pooled RMS, by signal
    after: dict[str, float | None]
    without: dict[str, dict[str, float | None]]  # by effect, with nothing else refitted
    shown: tuple[Segment, Floats, Floats]  # one segment, and its residuals before and after
    segments: Sequence[Segment]
    warnings: list[Notice]


def reviewed(
    search: Search,
    unfitted: Rollouts,
    rollouts: Rollouts,
    validation: Sequence[Segment],
    pool: Pool,
) -> Review:
    """Score the fit, and the fit without each effect in turn, on the held-out data."""
    segments, fitted = search.differences.segments, search.unknowns.changes(search.x)
    profile = search.unknowns.prior
    held_out = (
        ", ".join(dict.fromkeys(j.recording.name for j in validation)) or "a quarter of the moves"
    )
    validation = [replace(j, held_out=~j.held_out) for j in validation] or [
        s for s in segments if s.held_out.any()
    ]

    variants = [
        {name: fitted.get(name, {}) | off.get(name, {}) for name in fitted | off}
        for off in EFFECTS.values()
    ]
    pool.share(unfitted, rollouts, *validation)
    running = [
        [pool.submit(Rollouts.residual, own, segment, changes) for segment in validation]
        for own, changes in [(unfitted, {}), *((rollouts, each) for each in (fitted, *variants))]
    ]
    before, after, *others = map(_unless_diverged, running)
    longest = max(
        range(len(segments)),
        key=lambda s: (Signal.CURRENT in segments[s].signals, segments[s].time_s[-1]),
    )
    if before and after:
        shown = validation[0], before[0], after[0]
    else:
        segment = segments[longest]
        shown = segment, unfitted.residual(segment, {}), search.residuals[longest]
    return Review(
        held_out=held_out if validation else "",
        before=_pooled(validation, before, profile),
        after=_pooled(validation, after, profile),
        without={
            name: _pooled(validation, own, profile)
            for name, own in zip(EFFECTS, others, strict=True)
        },
        shown=shown,
        segments=segments,
        warnings=[*dict.fromkeys(_outside_pushes(search))],
    )


def reported_signals(profile: Profile) -> list[tuple[Signal, Signal, Floats]]:
    """Return each signal that is fitted, the one that the arm reports for it, and their factor."""
    return [
        (Signal.POSITION, Signal.POSITION, np.ones(profile.arm.joint_count)),
        (Signal.VELOCITY, Signal.VELOCITY, np.ones(profile.arm.joint_count)),
        (Signal.CURRENT, effort_signal(profile.arm), effort_per_ampere(profile)),
    ]


def _unless_diverged(running: list[Future[Floats]]) -> list[Floats]:
    with suppress(DivergenceError):
        return [each.result() for each in running]
    return []


def _pooled(
    segments: Sequence[Segment], residuals: Sequence[Floats], profile: Profile
) -> dict[str, float | None]:
    """Return the RMS of the held-out samples, pooled over the same joints as in a score."""
    found, joints = {}, pools(profile.arm)[""]
    for signal, reported, factor in reported_signals(profile):
        parts = [
            (residual[segment.held_out][:, segment.columns(signal)] * factor)[:, joints].ravel()
            for segment, residual in zip(segments, residuals, strict=False)
            if signal in segment.signals
        ]
        values = np.concatenate([np.empty(0), *parts])
        found[reported.value] = float(np.sqrt(np.square(values).mean())) if len(values) else None
    return found


def _outside_pushes(search: Search) -> Iterator[Notice]:
    profile = search.unknowns.prior
    for segment, residual in zip(search.differences.segments, search.residuals, strict=True):
        if segment.excitation & (Excitation.CONTACT | Excitation.LOCKED):
            continue
        if sign := _unexplained_torque(segment, residual, profile) or _force_swing(
            segment.recording, profile
        ):
            message = (
                f"Something may have pushed the arm in {segment.recording.name}, or its load "
                f"changed: {sign}. That biases the fit. Cut that part out, or give --scene."
            )
            yield Notice("outside_push", message)


def _median_filtered(values: Floats, time_s: Floats) -> Floats:
    size = 2 * max(round(PUSH_S / np.median(np.diff(time_s))), 1) + 1
    return np.column_stack([median_filter(column, size) for column in values.T])


def _unexplained_torque(segment: Segment, residual: Floats, profile: Profile) -> str | None:
    """Describe a lasting unexplained torque on a moving joint, if there is one.

    A joint at rest is ignored, since friction can hold as much either way.
    """
    if Signal.CURRENT not in segment.signals:
        return None
    error_nm = residual[:, segment.columns(Signal.CURRENT)] * profile.motor.torque_nm_a
    error_nm = abs(_median_filtered(error_nm * segment.moving, segment.time_s)).max(axis=0)
    effort_nm = profile.arm.max_effort_nm
    share = error_nm / np.maximum(effort_nm, min(_MIN_EFFORT_NM, max(effort_nm)))
    j = int(share.argmax())
    if share[j] <= PUSH_SHARE:
        return None
    arm = profile.arm
    return f"{error_nm[j]:.1f} {unit_of(arm, j, 'N·m')} at {arm.joint_names[j]} is unexplained"


def _force_swing(recording: Trace, profile: Profile) -> str | None:
    if not profile.arm.has_wrench_sensor or Signal.WRENCH not in recording:
        return None
    force_n = _median_filtered(
        recording[Signal.WRENCH].values[:, :3], recording[Signal.WRENCH].time_s
    )
    swing_n = np.linalg.norm(force_n - np.median(force_n, axis=0), axis=1).max()
    return f"its wrist sensor swings by {swing_n:.0f} N" if swing_n > PUSH_N else None
