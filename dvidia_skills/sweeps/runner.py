"""Runs a sweep's trials on threads or on Dask, and stores each as soon as it is done."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from dvidia_core.errors import InputError
from dvidia_core.io.atomic import replacing
from dvidia_core.io.json_file import read_json, write_json
from dvidia_core.machine import cores
from dvidia_skills.sweeps.trials import SCHEMA, SweepPlan, Trial, run_trial

PLAN_SCHEMA, PLAN_FILE = "dvidia.sweep-plan/v1", "plan.json"
CONNECT_TIMEOUT_S = 10
THREAD_SWITCH_INTERVAL_S = 5e-5
Submit = Callable[[int], Future[Trial]]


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
    folder = folder / "trials"
    stored = folder / PLAN_FILE
    is_resumed = stored.exists() and any(folder.glob("[0-9]*.json"))
    if is_resumed and (changed := plan.differences(read_json(stored, PLAN_SCHEMA))):
        raise InputError(
            folder.parent, f"holds a sweep with another {changed}", "name a new folder"
        )
    write_json({"schema": PLAN_SCHEMA, **plan.identity(), "arguments": {**plan.arguments}}, stored)
    trials = {n: trial for n in range(count) if (trial := _load_trial(folder, n))}
    with _on_dask(plan, scheduler) if scheduler else _on_threads(plan, workers) as submit:
        running = {submit(n): n for n in range(count) if n not in trials}
        try:
            for done in as_completed(running):
                trials[running[done]] = done.result()
                _store_trial(folder, done.result())
                progress(len(trials) / count)
        finally:
            for future in running:
                future.cancel()
    return [trials[n] for n in range(count)]


@contextmanager
def _on_threads(plan: SweepPlan, workers: int | None) -> Iterator[Submit]:
    # With Python's default interval, a thread that builds its twin stalls the others' steps.
    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_S)
    try:
        with threadpool_limits(1), ThreadPoolExecutor(workers or cores()) as pool:
            yield lambda number: pool.submit(run_trial, plan, number)
    finally:
        sys.setswitchinterval(usual_s)


@contextmanager
def _on_dask(plan: SweepPlan, address: str) -> Iterator[Submit]:
    if find_spec("distributed") is None:
        raise InputError("--scheduler", "needs Dask", "install dvidia with its [dask] extra")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = f"does not answer as a Dask scheduler ({str(error)[:80]})"
        raise InputError(address, cause, "give it like tcp://127.0.0.1:8786") from None
    with client, client.get_executor(pure=False) as pool:
        sent = client.submit(_identity, plan, pure=False)  # Send the plan only once.
        yield lambda number: pool.submit(run_trial, sent, number)


def _identity(plan: SweepPlan) -> SweepPlan:
    return plan


def _store_trial(folder: Path, trial: Trial) -> None:
    """Write the JSON last, so that a trial with a JSON file is always complete."""
    path = folder / f"{trial.facts['number']:05}.json"
    if trial.response is not None:
        with replacing(path.with_suffix(".npy")) as scratch:
            np.save(scratch, trial.response)
    write_json(trial.facts, path)


def _load_trial(folder: Path, number: int) -> Trial | None:
    path = folder / f"{number:05}.json"
    try:
        facts = read_json(path, SCHEMA)
        has_response = facts["ending"] == "replayed"
        return Trial(facts, np.load(path.with_suffix(".npy")) if has_response else None)
    except (InputError, OSError, ValueError, EOFError, KeyError):  # It is simply run again.
        return None
