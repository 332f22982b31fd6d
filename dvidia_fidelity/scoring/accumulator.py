"""Gathering a report's figures, a window at a time."""

from collections import Counter
from math import inf
from typing import Any

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.health import Health
from dvidia_core.traces.inspection import Inspection
from dvidia_core.traces.origin import COPY_RAD, CURRENT_NOISE_A
from dvidia_core.traces.targets import TargetCurve, command_level, with_one_level
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_core.traces.windows import Window
from dvidia_fidelity.alignment.aligned_residuals import Aligned
from dvidia_fidelity.alignment.hand_eye import HandEye
from dvidia_fidelity.alignment.steps import steps_in
from dvidia_fidelity.alignment.tracker import Tracker
from dvidia_fidelity.identification.lineage import Lineage, nearest, relation_to
from dvidia_fidelity.report.document import SCHEMA, Report
from dvidia_fidelity.report.findings import findings, has_warning
from dvidia_fidelity.report.plots import Plots
from dvidia_fidelity.report.reasons import reasons_for
from dvidia_fidelity.report.schema import (
    REPLAYED,
    ClockStep,
    Evidence,
    Mode,
    ScoreData,
    ScoreVerdict,
    message_of,
)
from dvidia_fidelity.report.score_page import score_page
from dvidia_fidelity.scoring import conditions
from dvidia_fidelity.scoring.activations import Activations, with_commands_of
from dvidia_fidelity.scoring.baselines import Baselines
from dvidia_fidelity.scoring.comparison import Comparison, pose_residual
from dvidia_fidelity.scoring.contact import ContactComparison
from dvidia_fidelity.scoring.followed import remove_motion_figures
from dvidia_fidelity.scoring.joints import units_of
from dvidia_fidelity.scoring.motion import Motion, MovingAndRest
from dvidia_fidelity.scoring.moves import MAX_LISTED, Moves
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_fidelity.scoring.warnings import Warnings, losses
from dvidia_fidelity.verdicts.dynamics import DynamicsCheck
from dvidia_fidelity.verdicts.next_steps import Invocation
from dvidia_fidelity.verdicts.score_verdict import score_verdict
from dvidia_fidelity.verdicts.timing import timing_causes
from dvidia_hw.ur.layout import is_ur
from dvidia_sim.playback.signals import effort_per_ampere, effort_signal
from dvidia_sim.profile.schema import Profile


class Accumulator:
    """Takes the windows of a run, and returns its report.

    Percentiles are exact up to `exact_rows` samples.
    """

    def __init__(
        self, profile: Profile, mode: Mode, guards: Guards, tracker: Tracker, exact_rows: int
    ) -> None:
        self._profile, self._mode, self._tracker = profile, mode, tracker
        self._replayed = mode in REPLAYED
        self._real, self._sim_health = Inspection(profile.arm), Health()
        self._sim, self._sim_s = Trace("", {}), (inf, -inf)
        self._comparison, self._as_stamped, aligned = (
            Comparison(profile, exact_rows) for _ in range(3)
        )
        self._aligned, self._baselines = Aligned(aligned), Baselines(profile, exact_rows)
        self._activations, self._contact = Activations(guards, profile), ContactComparison(profile)
        self._warnings, self._conditions = Warnings(profile), conditions.Conditions(profile.arm)
        self._moves, self._plots = Moves(profile.arm), Plots(profile.arm)
        self._by_motion, self._motion = MovingAndRest(profile.arm, exact_rows), Motion(exact_rows)
        self._hand_eye, self._dynamics = HandEye(profile), DynamicsCheck(profile)
        self._steps: list[ClockStep] = []
        self._lineages: set[Lineage | None] = set()
        self._span_s = inf, -inf  # of what was paired

    def add(self, window: Window) -> None:
        """Add the next window from `prepared_windows`."""
        given, sim = window.real, window.sim
        real = with_one_level(given)
        own = window.own(real)
        self._real.add(own, last=window.is_last)
        self._track_sim(sim, window)
        paired: dict[Signal, Paired] = {}
        if states := own.channels.get(Signal.POSITION):
            self._conditions.add(own)
            self._hand_eye.add(own)
            self._lineages.add(relation_to(self._profile, own) if self._replayed else None)
            steps = steps_in(real)
            self._steps += [s for s in steps if window.start_s <= s["time_s"] < window.end_s]
        if states and Signal.POSITION in sim:
            sim, paired = self._compare(real, sim, window)
        elif not self._replayed:
            sim = sim.only()  # Its clock is not known.
        guarded = with_commands_of(given, sim) if self._replayed else sim
        paired_s = paired[Signal.POSITION].time_s if Signal.POSITION in paired else None
        sides = window.own(given), window.own(guarded)
        self._activations.add(sides, paired_s, last=window.is_last)

    def report(self, invocation: Invocation) -> Report[ScoreData]:
        """Return the report, once the last window has been added."""
        real, sim, comparison = self._real.whole, self._sim, self._comparison
        self._check_overlap()
        timing, (contact, contact_reasons) = self._tracker.overall(), self._contact.summary()
        residuals, lag = comparison.summary(), timing.lag_summary()
        if lag:
            lag["removed"] = self._aligned.has_removed_lag
        notices = [*self._warnings.notices(self._real, sim, comparison)]
        if not self._replayed:
            notices += timing.notices()
        notices += losses(self._sim_health.counts()["lost"], sim)
        data: ScoreData = {
            "schema": SCHEMA,
            "mode": self._mode,
            "follows_measured": real.follows_measured,
            "real": real.name,
            "sim": sim.name,
            "start_s": self._span_s[0],
            "duration_s": self._span_s[1] - self._span_s[0],
            "units": units_of(self._profile.arm),
            **residuals,
            **self._by_motion.summary(residuals["pooled"]),
            "motion": self._motion.summary(),
            **comparison.tool_summary(),
            "contact": contact,
            "conditions": self._conditions.summary(self._profile),
            "latency": self._conditions.latency(),
            "baselines": self._baselines.summary(),
            "clock": timing.clock_summary(),
            "lag": lag,
            "clock_steps": self._steps,
            "aligned": self._aligned.residuals(),
            "frames": self._aligned.frames(),
            "camera": self._hand_eye.summary(),
            "as_stamped": self._as_stamped.residuals(),
            "moves": self._moves.first,
            "guards": self._activations.summary(),
            "streams": {"real": self._real.health.counts(), "sim": self._sim_counts()},
            "reseeds": sim.about.get("reseeds", []) if self._replayed else [],
            "residual_model": sim.about.get("residual_model") if self._replayed else None,
            "evidence": self._evidence(),
            "warnings": [*map(message_of, notices)],
            # These four are derived from the rest.
            "not_measured": {},
            "findings": [],
            "unlisted": {},
            "verdict": ScoreVerdict(
                level="unknown", sentence="", causes=[], next_step=None, errors=[]
            ),
        }
        reasons = reasons_for(data, real, comparison) | timing.reasons()
        reasons |= self._hand_eye.reasons(data["camera"])
        if real.follows_measured:
            reasons |= remove_motion_figures(data)
        data["not_measured"] = reasons | contact_reasons | conditions.REASONS
        data["findings"] = findings(data)
        data["unlisted"] = _shorten_lists(data) | {"moves": self._moves.count - len(data["moves"])}
        data["verdict"] = self._verdict(data, invocation)
        return Report(data, score_page(data, self._plots.figures(data, command_level(real))))

    def _verdict(self, data: ScoreData, invocation: Invocation) -> ScoreVerdict:
        on_a_ur, level = is_ur(self._profile.arm), command_level(self._real.whole)
        has_own_targets = on_a_ur and self._replayed and level is Signal.TARGET_POSITION
        causes = [*timing_causes(data, has_own_targets=has_own_targets)]
        # With the wrong clock, the sides' efforts are those of different moments.
        has_one_clock = all(cause.code != "clock" for cause in causes)
        is_comparable = not (self._comparison.effort_conflict or has_warning(data, "hand_guided"))
        if self._replayed and has_one_clock and is_comparable:
            causes += self._dynamics.causes()
        return score_verdict(data, causes, invocation, is_ur=on_a_ur)

    def _sim_counts(self) -> dict[str, int | None] | None:
        """Return the health of the twin's stream, whose `lost` includes what the shadow lost."""
        if self._mode == "replay":
            return None
        counts = self._sim_health.counts()
        if self._replayed and (lost := self._sim.about.get("lost_inputs")):
            counts["lost"] = lost + (counts["lost"] or 0)
        return counts

    def _track_sim(self, sim: Trace, window: Window) -> None:
        """Update the simulated side's span and health with the samples that are new."""
        self._sim = Trace.join([self._sim, sim.only()])
        new = sim.where(np.nextafter(self._sim_s[1], inf))
        if states := new.channels.get(Signal.POSITION):
            self._sim_s = min(self._sim_s[0], states.time_s[0]), states.time_s[-1]
        if self._mode != "replay":
            self._sim_health.update(new, last=window.is_last)

    def _compare(
        self, real: Trace, sim: Trace, window: Window
    ) -> tuple[Trace, dict[Signal, Paired]]:
        """Return `sim` on the real side's clock, and the samples that were paired."""
        own, timing, stamped = window.own(real), self._tracker.add(real, sim), sim
        if not self._replayed:  # A replay is never shifted.
            sim = timing.clock.applied(sim)
        paired, residuals = self._comparison.add_window(own, sim)
        if (position := paired.get(Signal.POSITION)) is None:
            return sim, paired
        time_s, commanded_rad = position.time_s, None
        self._span_s = min(self._span_s[0], float(time_s[0])), float(time_s[-1])
        if sim is not stamped:
            self._as_stamped.add_window(own, stamped)
        self._aligned.add(own, stamped, timing)
        motion: TargetCurve | Channel = real[Signal.POSITION]
        if level := command_level(real):
            curve = TargetCurve.of(real)
            motion = motion if level.is_held else curve  # A held command has no speed.
            self._baselines.add(real, curve, paired, motion)
            commanded_rad = None if real.follows_measured else curve.at(time_s)[:, 0]
        self._by_motion.add(paired, motion)
        tcp_m = pose_residual(self._comparison.tool_poses(position))[:, 0]
        self._motion.add_arm(position, tcp_m, motion)
        if knuckle := paired.get(Signal.GRIPPER_POSITION):
            self._motion.add_gripper(knuckle, residuals[Signal.GRIPPER_POSITION])
        if real.is_timed and not real.follows_measured:
            self._moves.add(position, commanded_rad, last=window.is_last)
        self._contact.add(own, sim, paired.get(Signal.WRENCH))
        self._warnings.add(sim, paired)
        self._dynamics.add(paired)
        tool = Channel(paired.get(Signal.TCP_POSE, position).time_s, residuals[Signal.TCP_POSE])
        self._plots.add(paired, commanded_rad, tool, knuckle and self._comparison.gaps(knuckle))
        return sim, paired

    def _check_overlap(self) -> None:
        real, sim = self._real.whole, self._sim
        for side, is_short in (
            (real, self._real.samples < 2),
            (sim, self._sim_s[0] >= self._sim_s[1]),
        ):
            if is_short:
                cause = "has fewer than two measured joint positions, so there is nothing to score"
                raise InputError(side.name, cause, "record actual_q or /joint_states")
        if self._span_s[0] >= self._span_s[1]:
            shared = "only one instant" if self._span_s[0] < inf else "no instant"
            ends_s = (*self._real.span_s, *self._sim_s)
            spans = "{:.3f} to {:.3f} s, against {:.3f} to {:.3f} s".format(*ends_s)
            cause = f"shares {shared} with {sim.name} ({spans})"
            raise InputError(real.name, cause, "stamp both sides from one clock")

    def _is_too_close(self) -> bool:
        """Return whether the twin predicts the recording more closely than a sensor could read."""
        measured, profile = self._comparison.measured(), self._profile
        noise = {
            Signal.POSITION: np.array(COPY_RAD),
            effort_signal(profile.arm): CURRENT_NOISE_A * effort_per_ampere(profile),
        }
        if self._real.whole.follows_measured:
            del noise[Signal.POSITION]
        return self._replayed and any(
            (measured[signal].rmse < noise[signal]).all() for signal in noise.keys() & measured
        )

    def _evidence(self) -> Evidence:
        real, profile, found = self._real.whole, self._profile, nearest(*self._lineages)
        origins = Counter(origin.origin for origin in profile.origins.values())
        return {
            "provenance": "simulated" if self._is_too_close() else self._real.provenance,
            "synthetic": real.synthetic,
            "held_out": found.is_held_out if found else None,
            "relation": found.relation if found else None,
            "related_to": found.source if found else None,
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


def _shorten_lists(data: ScoreData) -> dict[str, int]:
    """Cut each list to `MAX_LISTED` entries, and return how many each has lost."""
    guards, unlisted = data["guards"], {}

    def shortened(key: str, entries: list[Any]) -> list[Any]:
        unlisted[key] = len(entries[MAX_LISTED:])
        return sorted(entries[:MAX_LISTED], key=lambda entry: entry["time_s"])

    if len(guards["activations"]) > MAX_LISTED:  # Those that did not match matter most.
        guards["activations"].sort(key=lambda row: row["outcome"] == "matched")
    guards["activations"] = shortened("activations", guards["activations"])
    guards["out_of_order"] = shortened("out_of_order", guards["out_of_order"])
    data["reseeds"] = shortened("reseeds", data["reseeds"])
    data["clock_steps"] = shortened("clock_steps", data["clock_steps"])
    return unlisted
