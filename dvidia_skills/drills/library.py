"""The library of denied actions: a folder of the enforcer's and the drills' denials."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dvidia_core.errors import InputError, suggest
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.io.json_file import as_written, read_json, write_json
from dvidia_core.traces.trace import SAME_INSTANT_S, Signal, Trace
from dvidia_hw.enforcer.denials import SCHEMA
from dvidia_hw.recordings.formats import read_recording
from dvidia_hw.ur.wrenches import with_both_wrenches
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.playbook import COMPLETION, Playbook

VERDICT_SCHEMA, REPLAYS_SCHEMA = "dvidia.verdict/v1", "dvidia.replays/v1"
Verdict = Literal["right", "wrong"]


@dataclass(frozen=True)
class CellRules:
    """What judges an action."""

    profile: Profile
    guards: Guards
    playbook: Playbook

    def activations(self, run: Trace) -> list[Event]:
        """On a recording, in which the policy may have said that it was done."""
        run = with_both_wrenches(run, self.profile.arm, self.profile.tool0_T_tcp)
        events = Engine(self.guards.by_name, self.profile.base_T_tcp).update(run, last=True)
        if {"task", "goal_m", "claimed_s"} <= run.about.keys():
            claimed_s = run.about["claimed_s"]
            shortfall = self.playbook.completion_of(run.about["task"]).shortfall(
                run.where(end_s=claimed_s + SAME_INSTANT_S),
                np.array(run.about["goal_m"]),
                self.profile.base_T_tcp,
            )
            events += [Event(claimed_s, COMPLETION, True, shortfall)] if shortfall else []
        return sorted((event for event in events if event.active), key=lambda event: event.time_s)

    def stops(self, event: Event) -> bool:
        return event.guard not in self.guards.by_name or self.guards.by_name[event.guard].stop


@dataclass(frozen=True)
class Denied:
    path: Path
    cause: str
    guard: str | None  # None if the enforcer failed closed
    stamp_s: float | None
    synthetic: bool

    @property
    def id(self) -> str:
        return self.path.stem

    def evidence(self) -> Trace:
        if not (bag := self.path.with_suffix(".mcap")).exists():
            raise InputError(self.path, f"has no {bag.name} beside it", "keep the two together")
        return read_recording(bag)

    def verdict(self) -> dict[str, Any] | None:
        if not self._verdict_path.exists():
            return None
        found = read_json(self._verdict_path, VERDICT_SCHEMA)
        with as_written(self._verdict_path):
            return {
                "verdict": {"right": "right", "wrong": "wrong"}[found["verdict"]],
                "note": found["note"],
            }

    def mark(self, verdict: Verdict, note: str) -> None:
        """In a file of its own, since the enforcer may still be writing the denial's."""
        marked = datetime.now(UTC).isoformat(timespec="seconds")
        entries = {"id": self.id, "verdict": verdict, "note": note, "marked": marked}
        write_json({"schema": VERDICT_SCHEMA, **entries}, self._verdict_path)

    @property
    def _verdict_path(self) -> Path:
        return self.path.parent / "verdicts" / self.path.name


def read_denied(path: Path) -> Denied:
    found = read_json(path, SCHEMA)
    with as_written(path):
        guard, stamp_s = found["guard"] and str(found["guard"]), found["stamp_s"]
        stamp_s = None if stamp_s is None else float(stamp_s)
        return Denied(path, str(found["cause"]), guard, stamp_s, found["synthetic"] is not False)


def library(folder: Path) -> list[Denied]:
    """Of that folder, or of the one called `denied` in it."""
    if not folder.is_dir():
        raise InputError(folder, "is no folder", "give the --out of the enforcer or of the drills")
    folder = folder / "denied" if (folder / "denied").is_dir() else folder
    return [read_denied(path) for path in sorted(folder.glob("[!.]*.json"))]


def denied_named(folder: Path, name: str) -> Denied:
    """By its id, or the start of it."""
    every = library(folder)
    found = [d for d in every if d.id == name] or [d for d in every if d.id.startswith(name)]
    if len(found) != 1:
        remedy = (
            suggest(name, [each.id for each in (found or every)[:20]]) if every else "it is empty"
        )
        raise InputError(folder, f"has {len(found) or 'no'} denials named {name}", remedy)
    return found[0]


def replayed(denied: Denied, cell: CellRules) -> dict[str, Any]:
    """Whether today's guards would deny it. They should if it was right, and not if wrong."""
    verdict = (denied.verdict() or {}).get("verdict")
    row: dict[str, Any] = {"id": denied.id, "guard": denied.guard, "verdict": verdict}
    if denied.guard is None or denied.stamp_s is None:
        return row | {"denied_by": None, "passed": None, "says": "no guard denied it"}
    run = denied.evidence()
    blind = Engine(cell.guards.by_name, cell.profile.base_T_tcp)
    blind.update(with_both_wrenches(run, cell.profile.arm, cell.profile.tool0_T_tcp).tail(0.0))
    if (signal := blind.lacking().get(denied.guard)) and signal is not Signal.TARGET_POSITION:
        return row | {"denied_by": None, "passed": None, "says": f"its bag has no {signal}"}
    events = cell.activations(run)
    # What came after the denial was the response's doing.
    end_s = denied.stamp_s + cell.guards.match_s
    by = [*dict.fromkeys(e.guard for e in events if cell.stops(e) and e.time_s <= end_s)]
    passed = None if verdict is None else bool(by) == (verdict == "right")
    says = f"still denied, by {', '.join(by)}" if by else "now allowed"
    return row | {"denied_by": by, "passed": passed, "says": says}
