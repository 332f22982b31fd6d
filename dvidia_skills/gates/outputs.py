"""The files of a decision: gate.json, junit.xml and the release note."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from dvidia_core.errors import one_line
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import as_written, read_json, write_json
from dvidia_skills.gates.decision import FILE, SCHEMA
from dvidia_skills.gates.evidence import EvidenceFile

Decision = dict[str, Any]
JUNIT, NOTE = "junit.xml", "release.md"


def read_decision(path: Path) -> Decision:
    """Read gate.json, given the file or its folder."""
    path = path / FILE if path.is_dir() else path
    decision = read_json(path, SCHEMA)
    with as_written(path):
        list(_note(decision, decision))  # Rendering the note reads every key that is needed.
    return decision


def write_decision(
    decision: Decision, previous: Decision | None, evidence: Sequence[EvidenceFile], folder: Path
) -> None:
    """Write the decision's files and a copy of the evidence, so that the folder is complete."""
    for each in evidence:
        with replacing(folder / "evidence" / each.file_name) as scratch:
            shutil.copyfile(each.path, scratch)
    with replacing(folder / JUNIT) as junit, replacing(folder / NOTE) as note:
        ElementTree.ElementTree(_junit(decision)).write(junit, "utf-8", xml_declaration=True)
        note.write_text("\n".join(_note(decision, previous)) + "\n", encoding="utf-8")
        write_json(decision, folder / FILE)


def _junit(decision: Decision) -> ElementTree.Element:
    """Report everything that is not met as a failure, since CI takes a skipped test for a pass."""
    root = ElementTree.Element("testsuites", name=f"dvidia gate: {decision['outcome']}")
    for section in decision["budgets"]:
        rows = [row for row in decision["criteria"] if row["name"].startswith(f"{section}.")]
        failures = sum(row["status"] != "met" for row in rows)
        counts = {"tests": str(len(rows)), "failures": str(failures), "errors": "0"}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=section)
        for row in rows:
            name, says = one_line(row["name"].partition(".")[2]), one_line(row["says"])
            case = ElementTree.SubElement(suite, "testcase", classname=f"gate.{section}", name=name)
            if row["status"] == "met":
                ElementTree.SubElement(case, "system-out").text = says
            else:
                ElementTree.SubElement(case, "failure", type=row["status"], message=says)
    ElementTree.indent(root)
    return root


def _escape(value: object) -> str:
    """Return a value as one line of text in which Markdown finds no markup."""
    return re.sub(r"[\\`*\[\]<>|~&!#$]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", one_line(str(value)))


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", f"## {title}", "", *([f"- {line}" for line in lines] or ["None."])]


def _note(decision: Decision, previous: Decision | None) -> Iterator[str]:
    policy = decision["policy"]
    yield f"# Release note: {_escape(decision['outcome'])}"
    yield ""
    subject = "Profile"
    if policy:
        subject = f"Policy {_escape(policy['name'])} ({policy['sha256'][:12]}), with profile"
    yield (
        f"{subject} {_escape(decision['profile'])} ({decision['profile_sha256'][:12]}), "
        f"on {decision['decided'][:10]}. This is no approval, and nothing here is safety-rated."
    )
    yield from ["", "| Criterion | Status | Finding |", "|---|---|---|"]
    for row in decision["criteria"]:
        yield f"| {_escape(row['name'])} | {row['status']} | {_escape(row['says'])} |"

    now, before = decision["thresholds"], (previous or {}).get("thresholds", {})
    changes = [
        f"{name}: {_escape(before.get(name, 'none'))} → {_escape(now.get(name, 'none'))}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    yield from _section(
        "Changed thresholds", changes if previous else ["There is no earlier gate."]
    )
    now, before = decision["stress_cases"], (previous or {}).get("stress_cases", {})
    cases = []
    for name, case in now.items():
        if before.get(name) != case:
            changed = " (changed)" if name in before else ""
            recorded = " (recorded)" if case["is_recorded"] else ""
            cases.append(f"{_escape(name)}{changed}{recorded}: {_escape(case['about'])}")
    yield from _section("New stress cases", cases)
    if dropped := [_escape(name) for name in before if name not in now]:
        yield from _section("Stress cases that were not run again", dropped)
    replays = [
        f"{_escape(row['name'].partition('.')[2])}: {_escape(row['says'])}"
        for row in decision["criteria"]
        if row["name"].startswith("replays.") and row["status"] == "met"
    ]
    yield from _section("Passed replays", replays)
    yield from _section(
        "Evidence", [_escape(describe_evidence(each)) for each in decision["evidence"]]
    )


def describe_evidence(evidence: dict[str, Any]) -> str:
    """Say in one sentence whether a piece of evidence supports the release."""
    path = evidence["path"]
    if not evidence["counts"]:
        return f"{path} cannot support the release: {', and '.join(evidence['objections'])}."
    if evidence["is_repeat"]:
        return f"{path} counts, but repeats a fitted path, which is weaker."
    return f"{path} counts."
