"""The report of a sweep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Flags
from dvidia_core.traces.trace import Notice
from dvidia_fidelity.identification.lineage import relation_to
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.panels import REAL, SIM, Figure, Line, points
from dvidia_skills.sweeps.band import band_of
from dvidia_skills.sweeps.statistics import causes_of, rate, tail
from dvidia_skills.sweeps.trials import METHOD, SweepPlan, Trial

SCHEMA = "dvidia.sweep/v1"
_CAUSES_SHOWN = 6


def report_of(plan: SweepPlan, trials: Sequence[Trial]) -> Report[dict[str, Any]]:
    """Summarise the trials as report.json's data and the report's figures."""
    facts = [trial.facts for trial in trials]
    # A task may draw other things in each episode. Only what all have can be compared.
    shared = [name for name in facts[0]["causes"] if all(name in f["causes"] for f in facts)]
    facts = [each | {"causes": {name: each["causes"][name] for name in shared}} for each in facts]
    stopping = {name for name, guard in plan.guards[0].by_name.items() if guard.stop}
    succeeded = np.array([each["ending"] in ("done", "replayed") for each in facts])
    failed = ~succeeded | [bool(stopping & {*each["guards"]}) for each in facts]
    responses = [trial.response for trial in trials if trial.response is not None]
    band, figures = None, list[Figure]()
    if plan.recording and responses:
        band, figures = band_of(plan.recording, responses)
    data: dict[str, Any] = {
        "schema": SCHEMA,
        "synthetic": True,
        "policy": plan.policy and plan.policy.identity(),
        "recording": plan.recording and plan.recording.name,
        "recorded_failure": plan.failure,
        "profile": " + ".join(profile.name for profile in plan.profiles.values()),
        "plan": plan.identity(),
        "trials": len(trials),
        "success": rate(succeeded),
        "clean": rate(~failed),
        "endings": Counter(each["ending"] for each in facts),
        "force_n": tail([each["force_n"] for each in facts if "force_n" in each]),
        "joint_speed_rad_s": max(each.get("joint_speed_rad_s", 0.0) for each in facts),
        "guards": {
            name: rate([name in each["guards"] for each in facts]) | {"stops": name in stopping}
            for name in plan.guards[0].by_name
            if name == plan.failure or any(name in each["guards"] for each in facts)
        },
        "drawn": {
            name: np.percentile([each["causes"][name] for each in facts], [0, 100]).tolist()
            for name in facts[0]["causes"]
        },
        "failed_trials": np.flatnonzero(failed).tolist(),
        "causes": causes_of(failed, [each["causes"] for each in facts]),
        "band": band,
        "warnings": [vars(notice) for notice in _warnings(plan, facts)],
    }
    data["findings"] = [*_findings(data)]
    return Report(data, [*figures, *_force_figures(data, facts, failed)], "sweep.html.jinja")


def _format_rate(found: dict[str, Any], trials: int) -> str:
    return "{} of {} trials ({:.0%} to {:.0%})".format(found["count"], trials, *found["interval"])


def _findings(data: dict[str, Any]) -> Iterator[str]:
    trials = data["trials"]
    if data["policy"]:
        done, clean = (_format_rate(data[key], trials) for key in ("success", "clean"))
        sentence = f"{data['policy']['name']} does {data['plan']['task']} in {done}"
        if clean != done:
            sentence += f", and with no stopping guard in {clean}"
        yield f"{sentence}."
    if others := {k: n for k, n in data["endings"].items() if k not in ("done", "replayed")}:
        listed = ", ".join(f"{count} {ending}" for ending, count in others.items())
        yield f"The other trials ended as follows: {listed.replace('_', ' ')}."
    for signal, found in data["band"]["signals"].items() if data["band"] else ():
        yield (
            f"The recorded {signal} lies {'inside' if found['is_inside'] else 'outside'} the band: "
            f"{found['inside_share']:.0%} of its samples are within it, and a new member "
            f"would have {data['band']['expected_share']:.0%}."
        )
    if force := data["force_n"]:
        yield (
            "The peak force is {median:.0f} N at the median, {p95:.0f} N at the 95th percentile, "
            "and {max:.0f} N at worst.".format(**force)
        )
    for name, found in data["guards"].items():
        if found["stops"]:
            recorded = (
                ", which stopped the recorded run," if name == data["recorded_failure"] else ""
            )
            yield f"Guard {name}{recorded} activates in {_format_rate(found, trials)}."
    clear = [row for row in data["causes"] if row["is_clear"]]
    for row in clear:
        yield "It fails when {} is {}: failures had {:.3g} to {:.3g}, of {:.3g} to {:.3g}.".format(
            row["cause"], row["fails_when"], *row["failed_range"], *row["drawn_range"]
        )
    if len(data["failed_trials"]) == trials:
        yield "Every trial failed, so none of the drawn causes explains the failures."
    elif data["failed_trials"] and not clear:
        yield "No single cause explains the failures. Try more trials, or --around a failed one."


def _warnings(plan: SweepPlan, facts: Sequence[dict[str, Any]]) -> Iterator[Notice]:
    yield Notice("synthetic", "A sweep is simulation: it can reject a policy, but not approve one.")
    if plan.ensemble.centre:
        yield Notice("around", "The trials stay near one failure, so their rates are biased.")
    if earlier := sum(each.get("method") != METHOD for each in facts):
        message = (
            f"{earlier} trials were kept from an earlier release, whose controller knew each drawn "
            "robot's friction. They flatter the policy; sweep into a new folder to run them again."
        )
        yield Notice("earlier_trials", message)
    if any(each["ending"] == "diverged" for each in facts):
        yield Notice("diverged", "Some simulations diverged. They count as failures.")
    found = plan.recording and relation_to(plan.profiles[""], plan.recording)
    if found and not found.is_held_out:
        yield Notice("fitted", f"The profile was fitted to this data ({found.source}).")


def _force_figures(
    data: dict[str, Any], facts: Sequence[dict[str, Any]], failed: Flags
) -> Iterator[Figure]:
    names = ([row["cause"] for row in data["causes"]] or [*facts[0]["causes"]])[:_CAUSES_SHOWN]
    if not (names and data["force_n"]):
        return
    x = np.array([[each["causes"][name] for name in names] for each in facts])
    y = np.array([[each.get("force_n", np.nan)] * len(names) for each in facts])
    groups = [("clean", REAL, ~failed), ("failed", SIM, failed)]
    lines = [
        Line(name, colour, np.where(rows[:, None], y, np.nan)) for name, colour, rows in groups
    ]
    yield Figure(
        "Causes", "Each trial's peak force, N, against what was drawn", points(x, lines, names)
    )
