"""Which of the robot's guard activations the twin had too."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np
from scipy.optimize import linear_sum_assignment

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Engine, Event
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.interpolation import longest_step_s
from dvidia_core.traces.targets import COMMANDS
from dvidia_core.traces.trace import SAME_INSTANT_S, Channel, Sides, Signal, Trace
from dvidia_fidelity.report.schema import (
    Activation,
    GuardResults,
    MatchedActivation,
    OrderSwap,
    Outcome,
)
from dvidia_sim.profile.schema import Profile

Span = tuple[float, float]
Lacking = Mapping[str, Signal]
_MAX_BURST = 2000


def with_commands_of(real: Trace, sim: Trace) -> Trace:
    """Return `sim` with the real side's commands, which a replay's guards compare it with."""
    return Trace(sim.name, {**sim.without(*COMMANDS).channels, **real.only(*COMMANDS).channels})


def with_neighbours_of(real: Trace, sim: Trace) -> Trace:
    """The twin's clearance is measured from the other arms as they were recorded."""
    neighbours = real.only(Signal.NEIGHBOUR_POSITION).channels
    return replace(sim, channels={**sim.without(Signal.NEIGHBOUR_POSITION).channels, **neighbours})


def spans_of(time_s: Floats) -> list[Span]:
    """Return the stretches of time that have no gap."""
    cuts = 1 + np.flatnonzero(np.diff(time_s) > longest_step_s(Channel(time_s, time_s)))
    return [(float(part[0]), float(part[-1])) for part in np.split(time_s, cuts)]


class Activations:
    """Takes consecutive chunks of two sides that are on one clock."""

    def __init__(self, guards: Guards, profile: Profile) -> None:
        self._guards, self._spans = guards, list[Span]()
        self._engines = [Engine(guards.by_name, profile) for _ in range(2)]
        self._events: list[list[Event]] = [[], []]

    def add(self, sides: Sides, paired_s: Floats | None, *, last: bool) -> None:
        real, sim = sides
        for engine, events, side in zip(
            self._engines, self._events, (real, with_neighbours_of(real, sim)), strict=True
        ):
            events += engine.update(side, last=last)
        if paired_s is not None:
            before_s = [self._spans[-1][1]] if self._spans else []
            first, *rest = spans_of(np.r_[before_s, paired_s])
            self._spans += [(self._spans.pop()[0] if before_s else first[0], first[1]), *rest]

    def summary(self) -> GuardResults:
        """Return the report's `guards`."""
        lacking = [engine.lacking() for engine in self._engines]
        return matched(self._events, lacking, self._spans, self._guards)


def matched(
    events: Sequence[Iterable[Event]],
    lacking: Sequence[Lacking],
    spans: Sequence[Span],
    guards: Guards,
) -> GuardResults:
    """Match the two sides' guard activations.

    `events` and `lacking` hold the real side's and then the simulated side's. Both sides were
    running only within `spans`.
    """
    real, sim = map(_activations, events)
    rows: list[MatchedActivation] = []
    for name in guards.by_name:
        own = [[a for a in side if a["guard"] == name] for side in (real, sim)]
        ran_on_both = not any(name in side for side in lacking)
        rows += [
            _row(*pair, spans if ran_on_both else ())
            for pair in _pairs(own[0], own[1], guards.match_s)
        ]
    rows.sort(key=lambda row: (row["time_s"], row["guard"]))
    counts = Counter(row["outcome"] for row in rows)
    differences_s = [row["difference_s"] for row in rows if row["difference_s"] is not None]
    return {
        "source": guards.source,
        "matched": counts["matched"],
        "missed": counts["missed"],
        "false": counts["false"],
        "uncompared": counts["uncompared"],
        "largest_difference_s": max(differences_s, key=abs, default=None),
        "out_of_order": _order_swaps(rows),
        "activations": rows,
        "not_run": {
            side: {name: f"it has no {signal}" for name, signal in lacks.items()}
            for side, lacks in zip(("real", "sim"), lacking, strict=True)
        },
    }


def _row(
    real: Activation | None, sim: Activation | None, spans: Sequence[Span]
) -> MatchedActivation:
    """Judge one pair. An activation on one side alone counts only within `spans`."""
    either = real or sim
    assert either is not None
    outcome: Outcome = "uncompared"
    if real and sim:
        outcome = "matched"
    elif _is_within(spans, either["time_s"]):
        outcome = "missed" if real else "false"
    return MatchedActivation(
        guard=either["guard"],
        time_s=either["time_s"],
        outcome=outcome,
        difference_s=real["time_s"] - sim["time_s"] if real and sim else None,
        real=real,
        sim=sim,
    )


def _order_swaps(rows: list[MatchedActivation]) -> list[OrderSwap]:
    """Return the consecutive matched activations that the two sides had in opposite orders."""
    both = [
        (row["time_s"], row["sim"]["time_s"], row["guard"])
        for row in rows
        if row["real"] and row["sim"]
    ]
    return [
        OrderSwap(time_s=real_s, real_first=guard, sim_first=next_guard)
        for (real_s, sim_s, guard), (_, next_sim_s, next_guard) in pairwise(sorted(both))
        if next_sim_s < sim_s - SAME_INSTANT_S
    ]


def _activations(events: Iterable[Event]) -> list[Activation]:
    found: list[Activation] = []
    active: dict[str, Activation] = {}
    for event in events:
        if event.active:
            activation = Activation(
                time_s=event.time_s,
                guard=event.guard,
                part=event.part,
                excess=event.excess,
                unit=event.unit,
                cleared_s=None,
            )
            found.append(active.setdefault(event.guard, activation))
        elif event.guard in active:
            active.pop(event.guard)["cleared_s"] = event.time_s
    return found


def _is_within(spans: Sequence[Span], time_s: float) -> bool:
    following = bisect_right(spans, (time_s + SAME_INSTANT_S, inf))
    return following > 0 and time_s <= spans[following - 1][1]


def _pairs(
    real: list[Activation], sim: list[Activation], match_s: float
) -> Iterable[tuple[Activation | None, Activation | None]]:
    """Yield as many pairs as possible, closest in time, and each leftover with None."""
    real_s, sim_s = (np.array([a["time_s"] for a in side]) for side in (real, sim))
    # No pair reaches across a silence, so each burst is solved alone.
    both_s = np.sort(np.r_[real_s, sim_s])
    bursts_s = np.split(both_s, 1 + np.flatnonzero(np.diff(both_s) > match_s))
    edges_s = np.r_[np.concatenate([own_s[::_MAX_BURST] for own_s in bursts_s]), inf]
    bursts = (
        pairwise(np.ravel(side_s.searchsorted(edges_s)).tolist()) for side_s in (real_s, sim_s)
    )
    for (a, b), (c, d) in zip(*bursts, strict=True):
        apart_s = abs(np.subtract.outer(real_s[a:b], sim_s[c:d]))
        cost = np.where(apart_s <= match_s, np.square(apart_s / match_s), 2.0 + b - a)
        rows = zip(*linear_sum_assignment(cost), strict=True)
        pairs = {a + i: c + j for i, j in rows if cost[i, j] <= 1}
        yield from ((real[i], sim[pairs[i]] if i in pairs else None) for i in range(a, b))
        yield from ((None, sim[j]) for j in sorted({*range(c, d)} - {*pairs.values()}))
