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
from dvidia_skills.sweeps.trials import METHOD, Plan, Trial

SCHEMA = "dvidia.sweep/v1"
_CAUSES_SHOWN = 6


def report_of(plan: Plan, trials: Sequence[Trial]) -> Report:
    facts, profile = [trial.facts for trial in trials], plan.ensemble.profile
    stopping = {name for name, guard in plan.guards.by_name.items() if guard.stop}
    succeeded = np.array([each["ending"] in ("done", "replayed") for each in facts])
    failed = ~succeeded | [bool(stopping & {*each["guards"]}) for each in facts]
    responses = [trial.response for trial in trials if trial.response is not None]
    band, figures = (
        band_of(plan.recording, responses) if plan.recording and responses else (None, [])
    )
    data: dict[str, Any] = {
        "schema": SCHEMA,
        "synthetic": True,
        "policy": plan.policy and plan.policy.identity(),
        "recording": plan.recording and plan.recording.name,
        "recorded_failure": plan.failure,
        "profile": profile.name,
        "plan": plan.identity(),
        "trials": len(trials),
        "success": rate(succeeded),
        "clean": rate(~failed),
        "endings": Counter(each["ending"] for each in facts),
        "force_n": tail([each["force_n"] for each in facts if "force_n" in each]),
        "joint_speed_rad_s": max(each.get("joint_speed_rad_s", 0.0) for each in facts),
        "guards": {
            name: rate([name in each["guards"] for each in facts]) | {"stops": name in stopping}
            for name in plan.guards.by_name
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
    return Report(data, [*figures, *_forces(data, facts, failed)], "sweep.html.jinja")


def _share(found: dict[str, Any], trials: int) -> str:
    return "{} of {} trials ({:.0%} to {:.0%})".format(found["count"], trials, *found["interval"])


def _findings(data: dict[str, Any]) -> Iterator[str]:
    trials = data["trials"]
    if data["policy"]:
        done, clean = (_share(data[key], trials) for key in ("success", "clean"))
        sentence = f"{data['policy']['name']} does {data['plan']['task']} in {done}"
        yield sentence + f", and with no stopping guard in {clean}" * (clean != done) + "."
    if others := {k: n for k, n in data["endings"].items() if k not in ("done", "replayed")}:
        yield f"The rest: {', '.join(f'{n} {k}' for k, n in others.items()).replace('_', ' ')}."
    for signal, found in data["band"]["signals"].items() if data["band"] else ():
        yield (
            f"The recorded {signal} lies {'inside' if found['is_inside'] else 'outside'} the band: "
            f"{found['inside_share']:.0%} of its samples are within it, where one more member "
            f"would have {data['band']['expected_share']:.0%}."
        )
    if force := data["force_n"]:
        yield (
            "The peak force is {median:.0f} N at the median, {p95:.0f} N at the 95th percentile, "
            "and {max:.0f} N at worst.".format(**force)
        )
    for name, found in data["guards"].items():
        if found["stops"]:
            recorded = ", which stopped the recorded run," * (name == data["recorded_failure"])
            yield f"Guard {name}{recorded} is set off in {_share(found, trials)}."
    clear = [row for row in data["causes"] if row["is_clear"]]
    for row in clear:
        yield "It fails when {} is {}: failures had {:.3g} to {:.3g}, of {:.3g} to {:.3g}.".format(
            row["cause"], row["fails_when"], *row["failed_range"], *row["drawn_range"]
        )
    if len(data["failed_trials"]) == trials:
        yield "No trial is clean, so none of the drawn causes is to blame."
    elif data["failed_trials"] and not clear:
        yield "No one cause explains the failures. More trials, or --around one of them, may."


def _warnings(plan: Plan, facts: Sequence[dict[str, Any]]) -> Iterator[Notice]:
    yield Notice("synthetic", "A sweep is simulation: it can reject a policy, and approve none.")
    if plan.ensemble.centre:
        yield Notice("around", "The trials stay near one failure, so their rates are no others'.")
    if earlier := sum(each.get("method") != METHOD for each in facts):
        message = (
            f"{earlier} trials were kept from an earlier release, whose controller knew each drawn "
            "robot's friction. They flatter the policy; sweep into a new folder to run them again."
        )
        yield Notice("earlier_trials", message)
    if any(each["ending"] == "diverged" for each in facts):
        yield Notice("diverged", "Some simulations diverged. They count as failures.")
    found = plan.recording and relation_to(plan.ensemble.profile, plan.recording)
    if found and not found.is_held_out:
        yield Notice("fitted", f"The profile was fitted to this data ({found.source}).")


def _forces(
    data: dict[str, Any], facts: Sequence[dict[str, Any]], failed: Flags
) -> Iterator[Figure]:
    names = ([row["cause"] for row in data["causes"]] or [*facts[0]["causes"]])[:_CAUSES_SHOWN]
    if not (names and data["force_n"]):
        return
    x = np.array([[each["causes"][name] for name in names] for each in facts])
    y = np.array([[each.get("force_n", np.nan)] * len(names) for each in facts])
    groups = [("clean", REAL, ~failed), ("failed", SIM, failed)]
    lines = [Line(name, colour, np.where(own[:, None], y, np.nan)) for name, colour, own in groups]
    yield Figure(
        "Causes", "Each trial's peak force, N, against what was drawn", points(x, lines, names)
    )
