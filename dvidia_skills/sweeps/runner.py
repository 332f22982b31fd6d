"""Runs a sweep's trials on threads or on Dask, and stores each as soon as it is done."""

from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path

import numpy as np

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import read_json, write_json
from dvidia_sim.workers.pool import pool_of
from dvidia_skills.sweeps.trials import SCHEMA, SweepPlan, Trial, run_trial

PLAN_SCHEMA, PLAN_FILE = "dvidia.sweep-plan/v1", "plan.json"

_TRIALS = "trials"


def trial_path(folder: Path, number: int) -> Path:
    """Return the file in which a sweep's folder keeps one trial."""
    return folder / _TRIALS / f"{number:05}.json"


def run_sweep(
    plan: SweepPlan,
    count: int,
    folder: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Trial]:
    """Return the first `count` trials. Those already stored in `folder` are not run again."""
    stored = folder / _TRIALS / PLAN_FILE
    is_resumed = stored.exists() and any(stored.parent.glob("[0-9]*.json"))
    if is_resumed and (changed := plan.differences(read_json(stored, PLAN_SCHEMA))):
        raise InputError(folder, f"holds a sweep with another {changed}", "name a new folder")
    write_json({"schema": PLAN_SCHEMA, **plan.identity(), "arguments": {**plan.arguments}}, stored)
    trials = {n: trial for n in range(count) if (trial := _load_trial(folder, n))}
    with pool_of(workers, scheduler) as pool:
        pool.share(plan)
        running = {pool.submit(run_trial, plan, n): n for n in range(count) if n not in trials}
        for done in as_completed(running):
            trials[running[done]] = done.result()
            _store_trial(folder, done.result())
            progress(len(trials) / count)
    return [trials[n] for n in range(count)]


def _store_trial(folder: Path, trial: Trial) -> None:
    """Write the JSON last, so that a trial with a JSON file is always complete."""
    path = trial_path(folder, trial.facts["number"])
    if trial.response is not None:
        with replacing(path.with_suffix(".npy")) as scratch:
            np.save(scratch, trial.response)
    write_json(trial.facts, path)


def _load_trial(folder: Path, number: int) -> Trial | None:
    path = trial_path(folder, number)
    try:
        facts = read_json(path, SCHEMA)
        has_response = facts["ending"] == "replayed"
        return Trial(facts, np.load(path.with_suffix(".npy")) if has_response else None)
    except (InputError, OSError, ValueError, EOFError, KeyError):  # It is simply run again.
        return None
