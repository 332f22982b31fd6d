"""Fits to physical logs, scored on others, with a compliant gear and with a rigid one.

Name cases to run only those.
"""

import sys
import time
from typing import NamedTuple

import numpy as np
from recordings import FLEXCELL, NTNU, RIVALS, SO101, UR10E, misses, ratios, recording, row
from remainder import what_is_left

from dvidia_fidelity import identify, score
from dvidia_sim import Profile, load_profile

RIGID = {section: {"enabled": False} for section in ("stiffness", "hysteresis", "backlash")}
FAST_MOVES = [f"ur5-ringing/fast_move_{move}.txt" for move in "123"]


class Score(NamedTuple):
    """A log that the fit did not use, and the largest ratios to `RIVALS` that are allowed."""

    log: str
    block: str
    bounds: dict[str, float]


class Case(NamedTuple):
    arm: str
    fitted_to: list[str]
    scores: list[Score]
    follow_measured: bool = False


def in_motion(log: str, **bounds: float) -> Score:
    return Score(log, "moving", bounds)


CASES = {
    "ntnu": Case(
        "ur5",
        NTNU,
        [
            in_motion("ur5-ntnu/path_a.csv", position=0.8, velocity=0.8, current=0.45),
            Score("ur5-ntnu/path_a.csv", "rest", {"current": 0.8}),
        ],
    ),
    "flexcell": Case(
        "ur5e",
        FLEXCELL,
        [in_motion("ur5e-flexcell/tool_a_50hz.csv", position=0.8, velocity=1.0, current=0.85)],
    ),
    **{
        f"ringing{number}": Case(
            "ur5",
            [other for other in FAST_MOVES if other != move],
            [
                in_motion(move, velocity=0.55),
                in_motion("ur5-ringing/velocity_step.txt", position=1.0),
            ],
        )
        for number, move in enumerate(FAST_MOVES, 1)
    },
    "ur10e": Case(
        "ur10e",
        UR10E,
        [
            Score(f"ur10e-excitation/ur-20_{run}.csv", "pooled", {"current": 0.9})
            for run in ("02_06-20sec_10harm", "01_17-ptp_10_points")
        ],
        follow_measured=True,
    ),
    "so101": Case("so101", SO101, [in_motion("so101-sage/pick_place", position=0.45)]),
    "servoj": Case(
        "ur5e",
        ["ur5e-servoj/wrist_2_retimed.csv"],
        [Score("ur5e-servoj/base_retimed.csv", "pooled", {"position": 0.2})],
    ),
}


def run(case: Case) -> list[str]:
    """Print a case's rows of the table, and return what it missed."""
    logs, options = [*map(recording, case.fitted_to)], {"follow_measured": case.follow_measured}
    started_s = time.monotonic()
    compliant, _ = identify(logs, load_profile(case.arm), **options)
    took_s, data_s = time.monotonic() - started_s, sum(np.ptp(log.span_s) for log in logs)
    rigid, _ = identify(logs, load_profile(case.arm, **RIGID), **options)
    missed = []
    for name, block, bounds in case.scores:
        own, plain = (score(recording(name), each, **options).data for each in (compliant, rigid))
        with_rigid = ", ".join(f"{ratio:.2f}×" for ratio in ratios(plain, block).values())
        cells = name, block, row(own, block), with_rigid, f"{took_s:.0f} s for {data_s:.0f} s"
        print(f"| {' | '.join(cells)} |", flush=True)
        for miss in misses(own, block, bounds):
            missed.append(f"{name}: {miss}. {what_is_left(recording(name), compliant, block)}")
    return missed


def overlaps(first: Profile, second: Profile) -> dict[str, list[bool]]:
    """Return by key whether the intervals overlap, for the numbers that both fits identified."""
    found = {}
    for key, origin in first.origins.items():
        others = second.origins[key].interval if key in second.origins else None
        pairs = zip(origin.interval or (), others or (), strict=False)
        found[key] = [a[0] <= b[1] and b[0] <= a[1] for a, b in pairs if a and b]
    return found


def compare_intervals() -> list[str]:
    """Print how well the fits to two different paths of one robot agree."""
    by_key = overlaps(*(identify(recording(name), "ur5")[0] for name in NTNU))
    every = [overlap for own in by_key.values() for overlap in own]
    print(f"Of {len(every)} intervals from each of {' and '.join(NTNU)}, {sum(every)} overlap.")
    print("Apart:", ", ".join(key for key, own in by_key.items() for o in own if not o))
    return ["Under nine in ten overlap."] if sum(every) < 0.9 * len(every) else []


def main(names: list[str]) -> int:
    print(f"| Scored on | Samples | {' | '.join(RIVALS)} | With a rigid gear | Time |")
    missed = [miss for name in names if name in CASES for miss in run(CASES[name])]
    if "intervals" in names:
        missed += compare_intervals()
    print(*missed, sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    known = [*CASES, "intervals"]
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"The cases are {', '.join(known)}.")
    sys.exit(main(sys.argv[1:] or known))
