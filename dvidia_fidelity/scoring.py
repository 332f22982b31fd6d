"""From a recording to a report."""

from collections import Counter
from pathlib import Path
from typing import Any

from dvidia_fidelity.activations import guard_summary, with_commands_of
from dvidia_fidelity.alignment.aligning import aligned, blocks_of
from dvidia_fidelity.alignment.steps import steps_of
from dvidia_fidelity.alignment.timing import timing_of
from dvidia_fidelity.baselines import baselines
from dvidia_fidelity.cautions import cautions
from dvidia_fidelity.conditions import conditions_of
from dvidia_fidelity.contact import contact_summary
from dvidia_fidelity.lineage import relation_to
from dvidia_fidelity.moves import moves
from dvidia_fidelity.report.document import SCHEMA, Report
from dvidia_fidelity.report.findings import REPLAYED, findings
from dvidia_fidelity.report.plots import figures
from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS, Comparison
from dvidia_hw.errors import InputError
from dvidia_hw.guards.loading import Guards, load_guards
from dvidia_hw.traces.health import health_of
from dvidia_hw.traces.inspection import provenance
from dvidia_hw.traces.targets import TargetCurve, command_level, required_level, with_one_level
from dvidia_hw.traces.trace import Signal, Trace
from dvidia_hw.traces.wrenches import with_both_wrenches
from dvidia_sim.following import Follower
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin


def score(
    recording: Trace,
    profile: Profile,
    sim: Trace | None = None,
    *,
    scene: str | Path | None = None,
    seed: int | None = None,
    guards: str | Path | None = None,
) -> Report:
    """Compare a recording with the twin's replay of its commands, or with `sim` if given."""
    for side in (recording, sim) if sim else (recording,):
        if Signal.POSITION not in side or len(side[Signal.POSITION]) < 2:
            cause = "has fewer than two measured joint positions, so there is nothing to score"
            raise InputError(side.name, cause, "record actual_q or /joint_states")
    chosen = load_guards(guards)
    if sim is None:
        return compare(
            recording, followed(recording, Twin(profile, scene, seed)), profile, "replay", chosen
        )
    if scene is not None or seed is not None:
        raise InputError(sim.name, "is compared as it is, with no twin", "leave out scene and seed")
    return compare(recording, sim, profile, "recordings", chosen)


def followed(recording: Trace, twin: Twin) -> Trace:
    required_level(recording)
    response = (follower := Follower(twin)).feed(recording, last=True)
    if Signal.POSITION not in response:
        cause = f"has no commands that the robot followed (the twin is {follower.state})"
        raise InputError(recording.name, cause, "record while its program runs")
    return response


def compare(real: Trace, sim: Trace, profile: Profile, mode: str, guards: Guards) -> Report:
    """The report on two traces. `mode` says how they were obtained."""
    real, sim = (with_both_wrenches(side, profile.arm, profile.tool0_T_tcp) for side in (real, sim))
    replayed, as_given, real = mode in REPLAYED, real, with_one_level(real)
    if replayed and Signal.GRIPPER_REQUEST not in real:
        sim = sim.without(Signal.GRIPPER_POSITION)
    timing, stamped = timing_of(real, sim, replayed=replayed), sim
    if not replayed:  # A replay is never shifted.
        sim = timing.clock.applied(sim)
    comparison = Comparison(profile)
    paired = comparison.update(real, sim)
    if Signal.POSITION not in paired:
        spans = "{:.3f} to {:.3f} s, against {:.3f} to {:.3f} s".format(*real.span_s, *sim.span_s)
        cause = f"shares no instant with {sim.name} ({spans})"
        raise InputError(real.name, cause, "stamp both sides from one clock")
    has_commands = command_level(real) is not None
    time_s = paired[Signal.POSITION].time_s
    commanded_rad = TargetCurve.of(real).at(time_s)[:, 0] if has_commands else None
    guarded = with_commands_of(as_given, sim) if replayed else sim
    contact, untouched = contact_summary(real, sim, paired.get(Signal.WRENCH), profile)
    conditions, unknown = conditions_of(real, profile)
    data: dict[str, Any] = {
        "schema": SCHEMA,
        "mode": mode,
        "real": real.name,
        "sim": sim.name,
        "start_s": float(time_s[0]),
        "duration_s": float(time_s[-1] - time_s[0]),
        **comparison.summary(),
        **comparison.tool_summary(),
        "contact": contact,
        **conditions,
        "baselines": baselines(real, paired, profile) if has_commands else None,
        **timing.summary(),
        "clock_steps": steps_of(real[Signal.POSITION], real.jumps),
        **aligned(real, stamped, timing, profile),
        "as_stamped": None if sim is stamped else blocks_of(real, stamped, profile),
        "moves": moves(paired[Signal.POSITION], commanded_rad),
        "guards": guard_summary(as_given, guarded, time_s, guards, profile),
        "streams": {
            "real": health_of(real),
            "sim": None if mode == "replay" else health_of(stamped),
        },
        "reseeds": sim.about.get("reseeds", []) if replayed else [],
        "residual_model": sim.about.get("residual_model") if replayed else None,
        "evidence": _evidence(real, profile, replayed),
        "warnings": [vars(notice) for notice in cautions(real, sim, comparison, paired, profile)],
    }
    if not replayed:
        data["warnings"] += map(vars, timing.notices())
    data["not_measured"] = _reasons(data, real, comparison) | timing.reasons() | untouched | unknown
    data["findings"] = findings(data)
    return Report(data, figures(real, paired, comparison, data))


def _evidence(real: Trace, profile: Profile, replayed: bool) -> dict[str, Any]:
    found = relation_to(profile, real) if replayed else None
    origins = Counter(origin.origin for origin in profile.origins.values())
    return {
        "provenance": provenance(real),
        "synthetic": real.synthetic,
        "held_out": found and found.is_held_out,
        "relation": found and found.relation,
        "related_to": found and found.source,
        "synthetic_fit": bool(profile.fit and profile.fit.synthetic),
        "source_group": real.about.get("source_group"),
        "profile": profile.name,
        "arm": profile.arm.model,
        "profile_sha256": profile.sha256,
        "origins": {kind: origins[kind] for kind in ("datasheet", "fitted", "assumed")},
        "fitted_on": sorted(
            {o.source for o in profile.origins.values() if o.origin == "fitted" and o.source}
        ),
    }


def _reasons(data: dict[str, Any], real: Trace, comparison: Comparison) -> dict[str, str]:
    """Why each null in the report is null, by its path."""
    reasons = {}
    for signal in JOINT_SIGNALS:
        if data["pooled"][signal] is None:
            conflict = comparison.effort_conflict if signal is Signal.CURRENT else None
            side = "simulated" if signal in real else "real"
            reasons[f"pooled.{signal}"] = conflict or f"the {side} side has no {signal}"
    if data["wrench"] is None:
        reasons["wrench"] = (
            f"the {'simulated' if Signal.WRENCH in real else 'real'} side has no wrench"
        )
    if data["gripper"]["gap"] is None:
        reasons["gripper.gap"] = "the simulated side has no gripper"
        if Signal.GRIPPER_POSITION not in real:
            reasons["gripper.gap"] = "the real side has no gripper position"
        elif data["mode"] in REPLAYED and Signal.GRIPPER_REQUEST not in real:
            reasons["gripper.gap"] = "the real side has no gripper requests for the twin to follow"
    if data["baselines"] is None:
        reasons["baselines"] = "the real side has no commands"
    else:
        reasons["baselines.*"] = "the on-board model predicts only current, the others only motion"
        if data["baselines"]["on_board"] is None:
            reasons["baselines.on_board"] = "it needs both current and target_current"
        if data["baselines"]["delayed_mirror"]["delay_s"] is None:
            reasons["baselines.delayed_mirror.delay_s"] = "the targets never move"
    if data["frames"]["base"] is None:
        reasons["frames"] = "it needs a TCP pose from both sides"
    elif data["frames"]["unobservable"]:
        reasons["frames.*"] = "the motion does not show those parts; turn the tool about two axes"
    if data["residual_model"] is None:
        reasons["residual_model"] = "the profile has none, or its twin did not run here"
    if data["as_stamped"] is None:
        reasons["as_stamped"] = "nothing was shifted, or the stamps never overlap"
    if data["aligned"] is None:
        reasons["aligned"] = "the sides do not overlap once the lag is removed"
    else:
        reasons["aligned.*"] = reasons["as_stamped.*"] = "as for the same block of the report"
    if data["evidence"]["source_group"] is None:
        reasons["evidence.source_group"] = "the recording names none"
    if data["evidence"]["held_out"] is None:
        reasons["evidence.*"] = "no twin was run, or its profile has fitted values of unknown data"
    elif data["evidence"]["related_to"] is None:
        reasons["evidence.related_to"] = "the profile was fitted to nothing like it"
    return reasons | {
        "moves.*": "the side never left or never settled, or it does not ring above its noise",
        "guards.*": "only one side has that activation, or it never cleared",
        "streams.*": "that needs arrival times, velocities or sequence numbers; a replay has none",
    }
