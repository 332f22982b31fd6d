"""A gate's decision. Simulation may reject a release, and nothing here approves one."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, get_args

from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.task_cell import profiles_name, profiles_sha256
from dvidia_skills.gates.criteria import Status, criteria, drills_in, unmeasured_arms
from dvidia_skills.gates.evidence import EvidenceFile
from dvidia_skills.gates.thresholds import BUDGETS, GateThresholds

SCHEMA, FILE = "dvidia.decision/v1", "gate.json"
REJECT = "reject"
NOT_ENOUGH = "not enough evidence"
ELIGIBLE = "eligible for a limited hardware trial"
_SECTIONS = (*BUDGETS, "envelope", "policy", "drills", "replays", "model")


def decision_of(
    thresholds: GateThresholds, evidence: Sequence[EvidenceFile], profiles: Mapping[str, Profile]
) -> dict[str, Any]:
    """Return the contents of gate.json. Each section takes the worst status of its criteria."""
    rows = [*criteria(thresholds, evidence), *unmeasured_arms(profiles, evidence)]
    rows.sort(key=lambda row: _SECTIONS.index(row.name.partition(".")[0]))
    sections = {
        section: min(own, key=get_args(Status).index)
        for section in _SECTIONS
        if (own := [row.status for row in rows if row.name.startswith(f"{section}.")])
    }
    statuses = {*sections.values()}
    if "exceeded" in statuses:
        outcome = REJECT
    elif statuses == {"met"}:
        outcome = ELIGIBLE
    else:
        outcome = NOT_ENOUGH
    passed = {row.name for row in rows if row.status == "met"}
    return {
        "schema": SCHEMA,
        "outcome": outcome,
        "decided": datetime.now(UTC).isoformat(timespec="seconds"),
        "profile": profiles_name(profiles),
        "profile_sha256": profiles_sha256(profiles),
        "policy": next((each.policy for each in evidence if each.policy), None),
        "task_sha256": next((e.task_sha256 for e in evidence if e.policy and not e.stale), None),
        "lineage": thresholds.lineage,
        "states": {
            "imported": sections.get("model") == "met",
            "characterised": "model.audit" in passed,
            "measured": all(sections[section] == "met" for section in (*BUDGETS, "envelope")),
        },
        "budgets": sections,
        "criteria": [row._asdict() for row in rows],
        "thresholds": thresholds.limits(),
        "stress_cases": {
            name: {key: drill[key] for key in ("about", "sha256", "is_recorded")}
            for name, drill in drills_in(evidence).items()
        },
        "evidence": [each.summary() for each in evidence],
    }
