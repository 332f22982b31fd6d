"""What a second thread gains in a sweep and in the threaded environments, and a second process."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from distributed import LocalCluster

from dvidia_sim import load_profile, replay
from dvidia_sim.environments import ThreadedEnvs, load_policy
from dvidia_sim.playback.stand_in import point_to_point
from dvidia_sim.tasks.task_cell import cell_of
from dvidia_skills.sweeps.planner import policy_plan
from dvidia_skills.sweeps.runner import run_sweep
from dvidia_skills.sweeps.trials import SweepPlan

ROUNDS, TRIALS, ENVS, MIN_GAIN = 5, 16, 16, 1.8
PLAN = policy_plan("careful", cell_of("press_fit"))
WAYPOINTS_RAD = np.add(load_profile().arm.home_rad, np.outer([0, 0.3] * 8, np.ones(6)))
LOG = replay(point_to_point(WAYPOINTS_RAD, 1.0, 0.2, 0.008), load_profile())


def sweep_s(threads: int, plan: SweepPlan = PLAN, scheduler: str | None = None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.perf_counter()
        run_sweep(plan, TRIALS, Path(folder), workers=threads, scheduler=scheduler)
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


def gain_on_dask() -> float:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as two:
        schedulers = {1: None, 2: two.scheduler_address}
        name = "The press fits again, on two Dask workers"
        return gain(name, lambda count: sweep_s(1, scheduler=schedulers[count]))


if __name__ == "__main__":
    print("| Case | One thread | Two | Gain |\n|---|---|---|---|")
    of_a_sweep = gain(f"A sweep of {TRIALS} careful press fits", sweep_s)
    gain_on_dask()
    replays = replace(PLAN, policy=None, cell=None, recording=LOG)
    gain(f"A sweep of {TRIALS} replays of 18 s", partial(sweep_s, plan=replays))
    of_environments = gain(f"600 steps of {ENVS} environments", environments_s)
    sys.exit(int(min(of_a_sweep, of_environments) < MIN_GAIN))
