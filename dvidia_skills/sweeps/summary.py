"""The report of a sweep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.traces.trace import Notice
from dvidia_fidelity.identification.lineage import relation_to
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.findings import listed
from dvidia_fidelity.report.panels import Figure
from dvidia_fidelity.report.schema import Level, Message, Verdict
from dvidia_fidelity.verdicts.next_steps import as_argument, next_step
from dvidia_sim.tasks.task_cell import profiles_name
from dvidia_skills.gates.thresholds import load_thresholds
from dvidia_skills.sweeps.band import band_of
from dvidia_skills.sweeps.page import sweep_page
from dvidia_skills.sweeps.runner import trial_path
from dvidia_skills.sweeps.statistics import causes_of, rate, tail
from dvidia_skills.sweeps.trials import METHOD, SweepPlan, Trial

SCHEMA = "dvidia.sweep/v1"


def report_of(
    plan: SweepPlan, trials: Sequence[Trial], folder: Path = Path()
) -> Report[dict[str, Any]]:
    """Summarise the trials that are kept in `folder`."""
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
        "profile": profiles_name(plan.profiles),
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
    data["verdict"] = _verdict(data, folder)
    return Report(data, sweep_page(data, facts, failed, figures))


def _verdict(data: dict[str, Any], folder: Path) -> Verdict:
    """Hold a policy to the bundled gate's rate of success, and a recording to its band."""
    clean = data["clean"]
    level: Level = "good"
    if data["policy"]:
        needed = load_thresholds().policy.min_success
        sentence = f"{data['policy']['name']} succeeds with no stopping guard in "
        sentence += _format_rate(clean, data["trials"])
        if clean["interval"][0] >= needed:
            sentence += f". That is above the bundled gate's {needed:.0%}."
        elif clean["interval"][1] >= needed:
            level = "fair"
            sentence += f". It takes more trials to tell if that reaches the gate's {needed:.0%}."
        else:
            level = "poor"
            sentence += f". That is below the bundled gate's {needed:.0%}."
    else:
        signals = data["band"]["signals"] if data["band"] else {}
        if outside := [signal for signal, found in signals.items() if not found["is_inside"]]:
            level = "poor"
            sentence = f"The simulated robots do not cover the recorded {listed(outside)}."
        elif signals:
            sentence = "The recording lies inside the band of the simulated robots."
        else:
            level = "unknown"
            sentence = f"The replay is clean in {_format_rate(clean, data['trials'])}."
    causes = [
        Message(code=row["cause"], message=_cause_sentence(row))
        for row in data["causes"]
        if row["is_clear"]
    ]
    step = None
    if data["failed_trials"]:
        trial = as_argument(trial_path(folder, data["failed_trials"][0]))
        step = next_step("Watch the first trial that failed.", "dvidia", "view", trial)
    return Verdict(level=level, sentence=sentence, causes=causes, next_step=step)


def _cause_sentence(row: dict[str, Any]) -> str:
    return "It fails when {} is {}: failures had {:z.3g} to {:z.3g}, of {:z.3g} to {:z.3g}.".format(
        row["cause"], row["fails_when"], *row["failed_range"], *row["drawn_range"]
    )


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
        endings = ", ".join(f"{count} {ending}" for ending, count in others.items())
        yield f"The other trials ended as follows: {endings.replace('_', ' ')}."
    for signal, found in data["band"]["signals"].items() if data["band"] else ():
        yield (
            f"The recorded {signal} lies {'inside' if found['is_inside'] else 'outside'} the band: "
            f"{found['inside_share']:.0%} of its samples are within it, and a simulated run "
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
    yield from map(_cause_sentence, clear)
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
