"""How much a second thread gains in a sweep, and in the threaded environments."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dvidia_sim import load_profile, replay
from dvidia_sim.environments import ThreadedEnvs, load_policy
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.tasks.task_cell import cell_of
from dvidia_skills.sweeps.planner import policy_plan
from dvidia_skills.sweeps.runner import run_sweep
from dvidia_skills.sweeps.trials import SweepPlan

ROUNDS, TRIALS, ENVS, LEAST = 7, 16, 16, 1.7
PLAN = policy_plan("careful", cell_of("press_fit"))
WAYPOINTS_RAD = np.add(load_profile().arm.home_rad, np.outer([0, 0.3] * 8, np.ones(6)))
LOG = replay(point_to_point(WAYPOINTS_RAD, 1.0, 0.2, 0.008), load_profile())


def sweep_s(threads: int, plan: SweepPlan = PLAN) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.perf_counter()
        run_sweep(plan, TRIALS, Path(folder), workers=threads)
        return time.perf_counter() - started_s


def environments_s(threads: int) -> float:
    envs = ThreadedEnvs(ENVS, threads, task="press_fit")
    seen, _ = envs.reset(seed=0)
    policy, started_s = load_policy("careful", "press_fit"), time.perf_counter()
    for _ in range(600):
        action = policy({name: rows[0] for name, rows in seen.items()})
        seen, *_ = envs.step(np.tile(action, (ENVS, 1)))
    envs.close()
    return time.perf_counter() - started_s


def gain(name: str, took_s: Callable[[int], float]) -> float:
    took_s(2)
    times_s = np.array([(took_s(1), took_s(2)) for _ in range(ROUNDS)])
    ratios = times_s[:, 0] / times_s[:, 1]
    one_s, two_s = np.median(times_s, axis=0)
    print(
        f"| {name} | {one_s:.1f} s | {two_s:.1f} s "
        f"| {np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f}) |"
    )
    return float(np.median(ratios))


if __name__ == "__main__":
    print("| Case | One thread | Two | Gain |\n|---|---|---|---|")
    of_a_sweep = gain(f"A sweep of {TRIALS} careful press fits", sweep_s)
    replays = replace(PLAN, policy=None, cell=None, recording=LOG)
    gain(f"A sweep of {TRIALS} replays of 18 s", partial(sweep_s, plan=replays))
    gain(f"600 steps of {ENVS} environments", environments_s)
    sys.exit(int(of_a_sweep < LEAST))
