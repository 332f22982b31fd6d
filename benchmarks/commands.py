"""Running `dvidia` as a user does, for the benchmarks that learn. Each command resumes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def dvidia(*words: object) -> float:
    """Run a command on one core, and return the seconds that it took."""
    started_s = time.perf_counter()
    command = [sys.executable, "-m", "dvidia_cli", *map(str, words)]
    one_core = dict.fromkeys(("OMP_NUM_THREADS", "LP_NUM_THREADS"), "1")
    subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | one_core)
    return time.perf_counter() - started_s


def collect(dataset: Path, episodes: int, *options: object) -> None:
    sidecar = dataset / "meta/dvidia.json"
    present = len(json.loads(sidecar.read_text())["episodes"]) if sidecar.exists() else 0
    if present < episodes:
        dvidia("collect", "teacher", "--out", dataset, "--episodes", episodes - present, *options)


def train(dataset: Path, out: Path, *options: object) -> float:
    """Return the seconds that the training took, which are kept beside it."""
    if not (kept := out.with_suffix(".seconds")).exists():
        kept.write_text(str(dvidia("train", dataset, "--out", out, *options)))
    return float(kept.read_text())


def sweep(policy: object, out: Path, *options: object) -> dict[str, Any]:
    dvidia("sweep", policy, "--out", out, "--workers", 1, *options)
    return json.loads((out / "report.json").read_text())
