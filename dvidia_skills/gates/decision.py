"""A gate's decision. Simulation may reject a release, and nothing here approves one."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, get_args

from dvidia_sim.profile.schema import Profile
from dvidia_skills.gates.criteria import Status, criteria, drills_in
from dvidia_skills.gates.evidence import EvidenceFile
from dvidia_skills.gates.thresholds import BUDGETS, GateThresholds

SCHEMA, FILE = "dvidia.decision/v1", "gate.json"
REJECT = "reject"
NOT_ENOUGH = "not enough evidence"
ELIGIBLE = "eligible for a limited hardware trial"
_SECTIONS = (*BUDGETS, "envelope", "policy", "drills", "replays", "model")


def decision_of(
    thresholds: GateThresholds, evidence: Sequence[EvidenceFile], profile: Profile
) -> dict[str, Any]:
    """Return the contents of gate.json. Each section takes the worst status of its criteria."""
    rows = sorted(
        criteria(thresholds, evidence), key=lambda row: _SECTIONS.index(row.name.partition(".")[0])
    )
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
        "profile": profile.name,
        "profile_sha256": profile.sha256,
        "policy": next((each.policy for each in evidence if each.policy), None),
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
