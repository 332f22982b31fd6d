"""A decision's files: for programs, for CI, and for people."""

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
from dvidia_skills.gates.evidence import Evidence

Decision = dict[str, Any]
JUNIT, NOTE = "junit.xml", "release.md"


def read_decision(path: Path) -> Decision:
    """That file, or the one in that folder."""
    path = path / FILE if path.is_dir() else path
    decision = read_json(path, SCHEMA)
    with as_written(path):
        [*_note(decision, decision)]
    return decision


def publish(
    decision: Decision, previous: Decision | None, evidence: Sequence[Evidence], folder: Path
) -> None:
    """With a copy of the evidence, so that the folder stands alone."""
    for each in evidence:
        with replacing(folder / "evidence" / each.file_name) as scratch:
            shutil.copyfile(each.path, scratch)
    with replacing(folder / JUNIT) as junit, replacing(folder / NOTE) as note:
        ElementTree.ElementTree(_junit(decision)).write(junit, "utf-8", xml_declaration=True)
        note.write_text("\n".join(_note(decision, previous)) + "\n", encoding="utf-8")
        write_json(decision, folder / FILE)


def _junit(decision: Decision) -> ElementTree.Element:
    """What is not shown fails too: CI takes a skipped test for a pass."""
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


def _plain(value: object) -> str:
    return re.sub(r"[\\`*\[\]<>|~&!#$]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", one_line(str(value)))


def _listed(title: str, lines: Sequence[str]) -> list[str]:
    return ["", f"## {title}", "", *([f"- {line}" for line in lines] or ["None."])]


def _note(decision: Decision, previous: Decision | None) -> Iterator[str]:
    policy = decision["policy"]
    yield f"# Release note: {_plain(decision['outcome'])}"
    yield ""
    yield (
        (
            f"Policy {_plain(policy['name'])} ({policy['sha256'][:12]}), with profile "
            if policy
            else "Profile "
        )
        + f"{_plain(decision['profile'])} ({decision['profile_sha256'][:12]}), "
        + f"on {decision['decided'][:10]}. This is no approval, and nothing here is safety-rated."
    )
    yield from ["", "| Criterion | Status | Finding |", "|---|---|---|"]
    for row in decision["criteria"]:
        yield f"| {_plain(row['name'])} | {row['status']} | {_plain(row['says'])} |"

    now, before = decision["thresholds"], (previous or {}).get("thresholds", {})
    changes = [
        f"{name}: {_plain(before.get(name, 'none'))} → {_plain(now.get(name, 'none'))}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    yield from _listed("Changed thresholds", changes if previous else ["There is no earlier gate."])
    now, before = decision["stress_cases"], (previous or {}).get("stress_cases", {})
    cases = [
        f"{_plain(name)}{' (changed)' * (name in before)}{' (recorded)' * case['is_recorded']}: "
        + _plain(case["about"])
        for name, case in now.items()
        if before.get(name) != case
    ]
    yield from _listed("New stress cases", cases)
    if dropped := [_plain(name) for name in before if name not in now]:
        yield from _listed("Stress cases that were not run again", dropped)
    replays = [
        f"{_plain(row['name'].partition('.')[2])}: {_plain(row['says'])}"
        for row in decision["criteria"]
        if row["name"].startswith("replays.") and row["status"] == "met"
    ]
    yield from _listed("Passed replays", replays)
    yield from _listed("Evidence", [_plain(described(each)) for each in decision["evidence"]])


def described(evidence: dict[str, Any]) -> str:
    start = evidence["path"]
    if not evidence["counts"]:
        return f"{start} cannot support the release: {', and '.join(evidence['objections'])}."
    return (
        f"{start} counts{', but repeats a fitted path, which is weaker' * evidence['is_repeat']}."
    )
