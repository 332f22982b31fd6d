"""Measures the wall time of loading, stepping and drawing, each on its own.

When run as a module, this is the fresh process in which loading and drawing are timed.
"""

import json
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dvidia_core.errors import DvidiaError
from dvidia_sim.checks.audit.numerics import RIGS, out_and_back
from dvidia_sim.playback.replayer import DRIVER_PERIOD_S
from dvidia_sim.profile.schema import Profile
from dvidia_sim.viewer.film import render
from dvidia_sim.viewer.frames import FRAMES_1_S, holding_frames
from dvidia_sim.world import World

LOADS, FRAMES, FRAME_SIZE = 3, 12, (640, 480)


def cold_load(profiles: Mapping[str, Profile], scene: str | None) -> dict[str, Any]:
    """Time from starting Python to the first step, with the compiled kernel already on disk."""
    times_s = []
    for _ in range(LOADS):
        started_s = time.perf_counter()
        found = _in_a_fresh_process(profiles, scene, None)
        times_s.append(time.perf_counter() - started_s)
    return _summary(times_s, None, found["memory_bytes"])


def warm_physics(name: str, profiles: Mapping[str, Profile]) -> dict[str, Any]:
    """Time each cycle at the driver's rate, while the bases and the jaws move."""
    rig, times_s = RIGS[name](profiles), []
    rig.reset()
    for fraction in out_and_back(DRIVER_PERIOD_S).tolist():
        started_s = time.perf_counter()
        rig.advance(fraction, fraction, DRIVER_PERIOD_S)
        times_s.append(time.perf_counter() - started_s)
    return _summary(times_s[1:], DRIVER_PERIOD_S, _memory_bytes())


def rendering(profiles: Mapping[str, Profile], scene: str | None, backend: str) -> dict[str, Any]:
    found = _in_a_fresh_process(profiles, scene, backend)
    summary = _summary(found["frames_s"], 1 / FRAMES_1_S, found["memory_bytes"])
    return {**summary, "backend": backend, "size": FRAME_SIZE}


def machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return {
        "cpu": next(models, platform.machine()),
        "cores": os.cpu_count(),
        "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        "system": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("mujoco", "numba", "numpy")},
    }


def _summary(times_s: list[float], deadline_s: float | None, memory_bytes: int) -> dict[str, Any]:
    p50_s, p95_s, worst_s = np.percentile(times_s, [50, 95, 100]).tolist()
    return {
        "count": len(times_s),
        "p50_s": p50_s,
        "p95_s": p95_s,
        "worst_s": worst_s,
        "deadline_s": deadline_s,
        "missed": deadline_s and sum(t > deadline_s for t in times_s),
        "peak_memory_bytes": memory_bytes,
    }


def _memory_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _in_a_fresh_process(
    profiles: Mapping[str, Profile], scene: str | None, backend: str | None
) -> Any:
    values = {name: profile.model_dump(mode="json") for name, profile in profiles.items()}
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=json.dumps([values, scene, backend is not None]),
        env=os.environ | {"MUJOCO_GL": backend or "disable"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise DvidiaError(f"a timed process failed: {done.stderr[-200:]}")
    return json.loads(done.stdout)


def _main() -> None:
    values, scene, draws = json.load(sys.stdin)
    world = World({name: Profile.model_validate(each) for name, each in values.items()}, scene)
    first, _ = islice(holding_frames(world), 2)
    frames_s = []
    if draws:
        ends_s = [time.perf_counter() for _ in render(world, [first] * (FRAMES + 1), FRAME_SIZE)]
        frames_s = np.diff(ends_s).tolist()
    print(json.dumps({"frames_s": frames_s, "memory_bytes": _memory_bytes()}))


if __name__ == "__main__":
    _main()
