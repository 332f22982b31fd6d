"""Stored denials: the actions that the enforcer or a drill refused, and their verdicts."""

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
    """The profile, guards and playbook by which an action is judged."""

    profile: Profile
    guards: Guards
    playbook: Playbook

    def activations(self, run: Trace) -> list[Event]:
        """Return a recording's guard activations in order, including any false claim of success."""
        run = with_both_wrenches(run, self.profile.arm, self.profile.tool0_T_tcp)
        events = Engine(self.guards.by_name, self.profile).update(run, last=True)
        if {"task", "goal_m", "claimed_s"} <= run.about.keys():
            claimed_s = run.about["claimed_s"]
            shortfall = self.playbook.completion_of(run.about["task"]).shortfall(
                run.where(end_s=claimed_s + SAME_INSTANT_S),
                np.array(run.about["goal_m"]),
                self.profile.base_T_tcp,
            )
            if shortfall:
                events.append(Event(claimed_s, COMPLETION, True, shortfall))
        return sorted((event for event in events if event.active), key=lambda event: event.time_s)

    def stops(self, event: Event) -> bool:
        """Return whether the event stops the arm. A false claim of success always does."""
        return event.guard not in self.guards.by_name or self.guards.by_name[event.guard].stop


@dataclass(frozen=True)
class StoredDenial:
    """A denial's JSON file. Its recording is in a bag beside it."""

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
        """Store a verdict in a separate file, since the enforcer may still be writing this one."""
        marked = datetime.now(UTC).isoformat(timespec="seconds")
        entries = {"id": self.id, "verdict": verdict, "note": note, "marked": marked}
        write_json({"schema": VERDICT_SCHEMA, **entries}, self._verdict_path)

    @property
    def _verdict_path(self) -> Path:
        return self.path.parent / "verdicts" / self.path.name


def read_denial(path: Path) -> StoredDenial:
    found = read_json(path, SCHEMA)
    with as_written(path):
        guard, stamp_s = found["guard"] and str(found["guard"]), found["stamp_s"]
        stamp_s = None if stamp_s is None else float(stamp_s)
        return StoredDenial(
            path, str(found["cause"]), guard, stamp_s, found["synthetic"] is not False
        )


def list_denials(folder: Path) -> list[StoredDenial]:
    """Read the denials in a folder, or in its subfolder `denied` if it has one."""
    if not folder.is_dir():
        raise InputError(
            folder, "is not a folder", "give the --out of the enforcer or of the drills"
        )
    folder = folder / "denied" if (folder / "denied").is_dir() else folder
    return [read_denial(path) for path in sorted(folder.glob("[!.]*.json"))]


def find_denial(folder: Path, name: str) -> StoredDenial:
    """Find a denial by its id, or by the start of its id."""
    every = list_denials(folder)
    found = [d for d in every if d.id == name] or [d for d in every if d.id.startswith(name)]
    if len(found) != 1:
        remedy = (
            suggest(name, [each.id for each in (found or every)[:20]]) if every else "it is empty"
        )
        raise InputError(folder, f"has {len(found) or 'no'} denials named {name}", remedy)
    return found[0]


def replay_denial(denial: StoredDenial, cell: CellRules) -> dict[str, Any]:
    """Replay a denial under the current guards. They should deny it only if it was marked right."""
    verdict = (denial.verdict() or {}).get("verdict")
    row: dict[str, Any] = {"id": denial.id, "guard": denial.guard, "verdict": verdict}
    if denial.guard is None or denial.stamp_s is None:
        return row | {"denied_by": None, "passed": None, "says": "no guard denied it"}
    run = denial.evidence()
    engine = Engine(cell.guards.by_name, cell.profile)
    engine.update(with_both_wrenches(run, cell.profile.arm, cell.profile.tool0_T_tcp).tail(0.0))
    if (signal := engine.lacking().get(denial.guard)) and signal is not Signal.TARGET_POSITION:
        return row | {"denied_by": None, "passed": None, "says": f"its bag has no {signal}"}
    events = cell.activations(run)
    # Later events were caused by the response to the denial.
    end_s = denial.stamp_s + cell.guards.match_s
    by = list(dict.fromkeys(e.guard for e in events if cell.stops(e) and e.time_s <= end_s))
    passed = None if verdict is None else bool(by) == (verdict == "right")
    says = f"still denied, by {', '.join(by)}" if by else "now allowed"
    return row | {"denied_by": by, "passed": passed, "says": says}
