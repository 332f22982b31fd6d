"""The four records of a denied action, and a check that they are consistent."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.io.json_file import read_json, write_json
from dvidia_core.traces.trace import Signal, Trace
from dvidia_hw.enforcer.denials import Denial
from dvidia_sim.tasks.supervisor import Intervention
from dvidia_skills.drills.denials import CellRules, read_denial

SCHEMA = "dvidia.drill-record/v1"
KINDS = ("proposal", "response", "operator", "quality")
_STOPPED_M_S = 0.002
_WINDOW = 10  # The TCP's speed is averaged over this many samples.


def write_records(
    name: str,
    run: Trace,
    first: Intervention,
    quality: dict[str, Any],
    cell: CellRules,
    folder: Path,
) -> str:
    """Write the records and the denial under `folder`, and return the denial's id."""
    digest = hashlib.sha256(b"".join(c.values.tobytes() for c in run.channels.values()))
    digest.update(first.event.guard.encode())
    event, latency = first.event, _latency(run, first, cell)
    denial = Denial(f"{name}-{digest.hexdigest()[:8]}", str(event), event.guard, None, run)
    denial = denial._replace(stamp_s=event.time_s, detection_s=latency["detection_s"])
    denial.write(folder / "denied", commands_at_s=first.time_s)
    replay = f"denied/{denial.id}.mcap"
    answer = first.answer
    records: dict[str, Any] = {
        "proposal": {
            "time_s": first.time_s,
            "action": first.proposed or None,
            "last_commands": denial.last_commands(first.time_s),
        },
        "response": {"guard": event.guard, "cause": str(event), "do": first.do, **latency},
        "operator": answer and {"message": answer.message, "recovery": answer.recovery},
        "quality": quality | {"replay": replay, "replay_sha256": _sha256(folder / replay)},
    }
    for kind, entries in records.items():
        path = _path(folder, name, kind)
        path.unlink(missing_ok=True)
        if entries:
            write_json({"schema": SCHEMA, "record": kind, "denial": denial.id, **entries}, path)
    return denial.id


def check_records(name: str, denial_id: str, cell: CellRules, folder: Path) -> Iterator[str]:
    """Read the records back from their files, and yield each inconsistency."""
    records = {}
    for kind in KINDS:
        try:
            records[kind] = read_json(_path(folder, name, kind), SCHEMA)
        except InputError:
            hint = ", since the playbook does not answer that guard" if kind == "operator" else ""
            yield f"the {kind} record is missing{hint}"
    yield from (
        f"the {kind} record belongs to another denial"
        for kind, record in records.items()
        if record["denial"] != denial_id
    )
    if (proposal := records.get("proposal")) and not (
        proposal["action"] or proposal["last_commands"]
    ):
        yield "the proposal record has no action, since the recording has no commands"
    if quality := records.get("quality"):
        denied = read_denial(folder / "denied" / f"{denial_id}.json")
        if _sha256(folder / quality["replay"]) != quality["replay_sha256"]:
            yield "the replay is not the one that the quality record names"
        elif denied.guard not in {e.guard for e in cell.activations(denied.evidence())}:
            yield f"the replay does not activate {denied.guard} again"


def _latency(run: Trace, first: Intervention, cell: CellRules) -> dict[str, float | None]:
    """Measure the time from the violation to its detection, and to when the TCP stopped."""
    guard = cell.guards.by_name.get(first.event.guard)
    began_s = first.event.time_s - (guard.debounce_s if guard else 0.0)
    found: dict[str, float | None] = {"detection_s": first.time_s - began_s}
    states = run[Signal.POSITION]
    start = max(int(np.searchsorted(states.time_s, began_s)) - _WINDOW, 0)
    time_s, tcp_m = states.time_s[start:], cell.profile.base_T_tcp(states.values[start:])[:, :3]
    if len(time_s) > 2 * _WINDOW:
        direction_m = tcp_m[_WINDOW] - tcp_m[0]
        along_m = (
            (tcp_m - tcp_m[_WINDOW]) @ direction_m / max(float(np.linalg.norm(direction_m)), 1e-12)
        )
        spans_s = time_s[2 * _WINDOW :] - time_s[_WINDOW:-_WINDOW]
        slow = along_m[2 * _WINDOW :] - along_m[_WINDOW:-_WINDOW] < _STOPPED_M_S * spans_s
        if len(rows := np.flatnonzero(slow & (time_s[_WINDOW:-_WINDOW] >= first.time_s))):
            row = rows[0] + _WINDOW
            return found | {"stopping_s": time_s[row] - began_s, "overtravel_m": along_m[row]}
    return found | {"stopping_s": None, "overtravel_m": None}


def _path(folder: Path, name: str, kind: str) -> Path:
    return folder / "records" / name / f"{kind}.json"


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
