"""Measures how well the twin ranks policies in the same order as the robot."""

import hashlib
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import DegenerateDataWarning, pearsonr, rankdata

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.table import Table, read_table

SCHEMA = "dvidia.ranking/v1"
SIDES, DRAWS, MAX_POLICIES = ("real", "sim"), 4000, 500
_COUNTS = ("trials", "real_trials", "sim_trials")


class SuccessRates(NamedTuple):
    policies: list[str]
    real: Floats
    sim: Floats
    trials: tuple[Floats, Floats] | None
    synthetic: bool


def mmrv(real: Floats, sim: Floats) -> Floats:
    """Return the mean maximum rank violation along the last axis. It is not symmetric."""
    worst = np.zeros(real.shape)
    for j in range(real.shape[-1]):
        r, s = real[..., j, None], sim[..., j, None]
        worst = np.maximum(worst, abs(real - r) * ((sim > s) != (real > r)))
    return np.asarray(worst.mean(axis=-1))


def agreement(real: Floats, sim: Floats) -> dict[str, Floats]:
    """Return the MMRV and both correlations. A correlation is NaN if one side is constant."""
    with warnings.catch_warnings(action="ignore", category=DegenerateDataWarning):
        pearson = pearsonr(real, sim, axis=-1).statistic
        spearman = pearsonr(rankdata(real, axis=-1), rankdata(sim, axis=-1), axis=-1).statistic
    return {"mmrv": mmrv(real, sim), "pearson": pearson, "spearman": spearman}


def ranking_of(path: Path) -> dict[str, Any]:
    """Read a table of success rates, and return a `dvidia.ranking/v1` document."""
    rates, intervals = read_rates(path), None
    values = {key: float(value) for key, value in agreement(rates.real, rates.sim).items()}
    reasons = {k: "one side's rates are all the same" for k, v in values.items() if np.isnan(v)}
    if rates.trials:  # Draw each true rate from its posterior, under Jeffreys' prior.
        random, size = np.random.default_rng(0), (DRAWS, len(rates.policies))
        sides = zip((rates.real, rates.sim), rates.trials, strict=True)
        drawn = agreement(*(random.beta(n * p + 0.5, n * (1 - p) + 0.5, size) for p, n in sides))
        intervals = {k: np.percentile(v, [2.5, 97.5]).tolist() for k, v in drawn.items()}
    else:
        reasons["intervals"] = "it needs a column of trials, or real_trials and sim_trials"
    return {
        "schema": SCHEMA,
        "table": str(path),
        "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        "synthetic": rates.synthetic,
        "policies": rates.policies,
        **{key: None if key in reasons else value for key, value in values.items()},
        "intervals": intervals,
        "not_measured": reasons,
    }


def read_rates(path: Path) -> SuccessRates:
    table = read_table(path, "policy", partial(_columns_to_read, path), text=("policy", *SIDES))
    policies = table.text["policy"]
    if table.cut_line:
        raise InputError(f"{path}, line {table.cut_line}", "is cut short", "complete or remove it")
    if not 2 <= len(policies) <= MAX_POLICIES:
        raise InputError(path, f"has {len(policies)} policies", f"give from 2 to {MAX_POLICIES}")
    for i, name in enumerate(policies):
        if name in policies[:i] or not name:
            cause = f"names {name[:60]} again" if name else "names no policy"
            raise InputError(f"{path}, line {table.line_numbers[i]}", cause, "give each one row")
    real, sim = (_rates(path, table, side) for side in SIDES)
    counts = [_counts(path, table, side) for side in SIDES]
    if (counts[0] is None) != (counts[1] is None):
        raise InputError(path, "has trials for one side only", "give real_trials and sim_trials")
    trials = None if counts[0] is None or counts[1] is None else (counts[0], counts[1])
    synthetic = bool(np.any(table.columns.get("synthetic", 0) == 1))
    return SuccessRates(policies, real, sim, trials, synthetic)


def _columns_to_read(path: Path, names: list[str]) -> list[str]:
    for side in SIDES:
        if side not in names:
            raise InputError(path, f"has no column {side}", "name them policy, real and sim")
    for name in {*names} - {*_COUNTS}:
        if "trial" in name:
            raise InputError(path, f"has a column {name[:40]}", suggest(name, _COUNTS))
    return [*SIDES, *_COUNTS, "synthetic"]


def _rates(path: Path, table: Table, side: str) -> Floats:
    rates = []
    for line, cell in zip(table.line_numbers, table.text[side], strict=True):
        try:
            rate = float(cell.removesuffix("%").replace(",", ".")) / (100 if "%" in cell else 1)
        except ValueError:
            rate = np.nan
        if not 0 <= rate <= 1:
            where, cause = f"{path}, line {line}, column {side}", f"{cell[:40]!r} is not a rate"
            raise InputError(where, cause, "write it like 0.85 or 85%")
        rates.append(round(rate, 12))  # 85.3% must tie with 0.853.
    return np.array(rates)


def _counts(path: Path, table: Table, side: str) -> Floats | None:
    name = f"{side}_trials" if f"{side}_trials" in table.columns else "trials"
    if (counts := table.columns.get(name)) is None:
        return None
    if len(bad := np.flatnonzero(~((counts >= 1) & (counts % 1 == 0)))):
        where = f"{path}, line {table.line_numbers[bad[0]]}, column {name}"
        raise InputError(where, "is not a count of trials", "give a whole number from 1 up")
    return counts
