"""The record of each action that the enforcer denied."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Event
from dvidia_core.io.json_file import write_json
from dvidia_core.traces.interpolation import latest
from dvidia_core.traces.targets import COMMANDS
from dvidia_core.traces.trace import SAME_INSTANT_S, Signal, Trace
from dvidia_hw.recordings.formats import write_recording

SCHEMA = "dvidia.denial/v1"


class Denial(NamedTuple):
    """One stop. docs/guards.md describes the fields, which are None until they are measured."""

    id: str
    cause: str
    guard: str | None
    controllers: list[str] | None
    evidence: Trace
    stamp_s: float | None = None
    detection_s: float | None = None
    deactivation_s: float | None = None
    standstill_s: float | None = None
    tcp_travel_m: float | None = None
    program_stopped: bool = False

    @staticmethod
    def of(
        cause: str, event: Event | None, controllers: list[str] | None, recent: Trace, now_s: float
    ) -> "Denial":
        """Start the record of a stop, with the `recent` samples as its evidence."""
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
        denial = Denial(name, cause, event.guard if event else None, controllers, recent)
        if Signal.POSITION not in recent:
            return denial
        states = recent[Signal.POSITION]
        stamp_s = event.time_s if event else float(states.time_s[-1])
        if states.arrival_s is None:
            return denial._replace(stamp_s=stamp_s)
        row = latest(states.time_s, np.array([stamp_s]))[0]
        return denial._replace(stamp_s=stamp_s, detection_s=float(now_s - states.arrival_s[row]))

    def outcome(
        self, still_s: float, recent: Trace, base_T_tcp: Callable[[Floats], Floats]
    ) -> dict[str, float]:
        """Return for how long and how far the arm moved on after the cause."""
        if self.stamp_s is None:
            return {}
        then = self.evidence[Signal.POSITION]
        row = latest(then.time_s, np.array([self.stamp_s]))
        before, after = base_T_tcp(
            np.vstack([then.values[row], recent[Signal.POSITION].values[-1]])
        )
        return {
            "standstill_s": max(still_s - self.stamp_s, 0.0),
            "tcp_travel_m": float(poses.distance_m(before, after)),
        }

    def last_commands(self, at_s: float = np.inf) -> dict[str, list[float]]:
        before = self.evidence.where(end_s=at_s + SAME_INSTANT_S)
        return {s: before[s].values[-1].tolist() for s in COMMANDS if s in before}

    def summary(self, commands_at_s: float = np.inf) -> dict[str, Any]:
        evidence = self.evidence
        return self._asdict() | {
            "schema": SCHEMA,
            "synthetic": evidence.synthetic,
            "last_commands": self.last_commands(commands_at_s),
            "evidence": f"{self.id}.mcap" if Signal.POSITION in evidence else None,
        }

    def write(self, folder: Path, commands_at_s: float = np.inf) -> None:
        """Write or update the JSON file, and write the evidence once."""
        summary = self.summary(commands_at_s)
        write_json(summary, folder / f"{self.id}.json")
        if summary["evidence"] and not (bag := folder / summary["evidence"]).exists():
            write_recording(self.evidence, bag)
