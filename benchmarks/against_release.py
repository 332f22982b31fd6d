"""Seeded UR rollouts and the cost of a step, here and in a checkout of another release.

Run it as `python benchmarks/against_release.py OTHER_CHECKOUT`. It uses only the public API.
"""

import hashlib
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from release import HERE, importing

from dvidia_sim import Mode, Profile, Twin, load_profile

ROUNDS, STEPS, MAX_COST = 41, 1000, 1.1
WORN = {"harness": {"enabled": True}, "backlash": {"width_rad": 1e-3}}
# The profile, its changes, the scene, and the steps in one call. A controller takes two.
CASES = [
    ("ur5", WORN, None, STEPS),
    ("ur10e", {"payload": {"mass_kg": 2.0}}, None, 2),
    ("ur10e", {"gripper": {"enabled": True}}, "press_fit", STEPS),
]


def as_released(name: str, changes: dict) -> Profile:
    """Return a profile with the values of format version 1, which no release changes."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "arm.yaml")).write_text(f"schema: dvidia.profile/v1\nextends: {name}")
        return load_profile(path, **changes)


def serve() -> None:
    """For each case's number on the input, print a hash of its rollout and a step's cost."""
    twins = [Twin(as_released(name, changes), scene, 1) for name, changes, scene, _ in CASES]
    for index in map(int, sys.stdin):
        twin, size = twins[index], CASES[index][3]
        twin.reset()
        if twin.profile.gripper.enabled:
            twin.gripper.move(200)
        rows = np.tile([0.3, -0.2, -0.2, 0.2, 0.1, 0.4], (size, 1))
        started_s = time.thread_time()
        blocks = [twin.step(rows, Mode.VELOCITY) for _ in range(STEPS // size)]
        cost_us = 1e6 * (time.thread_time() - started_s) / STEPS
        print(hashlib.sha256(b"".join(blocks)).hexdigest(), cost_us, flush=True)


def worker(checkout: Path) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, __file__, "serve"], env=importing(checkout), text=True, **pipes
    )


def rollout(process: subprocess.Popen[str], index: int) -> tuple[str, float]:
    print(index, file=process.stdin, flush=True)
    digest, cost_us = process.stdout.readline().split()
    return digest, float(cost_us)


def compare(other: Path) -> bool:
    passed = True
    with worker(HERE) as here, worker(other) as there:
        for index, (name, _, scene, size) in enumerate(CASES):
            # Alternating, so that both meet the same noise.
            rounds = [(rollout(here, index), rollout(there, index)) for _ in range(ROUNDS)]
            is_same = all(ours[0] == theirs[0] for ours, theirs in rounds)
            ratio = statistics.median(ours[1] / theirs[1] for ours, theirs in rounds)
            bits = "bit-identical" if is_same else "DIFFERENT"
            print(f"{name}, scene {scene}, {size} steps a call: {bits}, {ratio:.2f}× the cost")
            passed &= is_same and ratio <= MAX_COST
    return passed


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "serve":
        serve()
    else:
        sys.exit(0 if compare(Path(sys.argv[1])) else 1)
