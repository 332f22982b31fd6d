"""Success rates, percentiles and causes of failure, with their confidence bounds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import binom, binomtest, mannwhitneyu

from dvidia_core.arrays import Flags

CONFIDENCE = 0.95


def rate(flags: Sequence[bool] | Flags) -> dict[str, Any]:
    """Return the rate of true flags, with its exact (Clopper-Pearson) interval."""
    count, trials = int(np.sum(flags)), len(flags)
    interval = binomtest(count, trials).proportion_ci(CONFIDENCE, "exact")
    return {"count": count, "rate": count / trials, "interval": [*map(float, interval)]}


def tail(values: Sequence[float]) -> dict[str, float | None] | None:
    """Return the upper percentiles, or None if there are no values.

    `p95_at_most` is a distribution-free bound on the 95th percentile. It needs 59 values.
    """
    if not values:
        return None
    ranked = np.sort(values)
    rank = int(binom.ppf(CONFIDENCE, len(ranked), 0.95))
    median, p95 = np.percentile(ranked, [50, 95], method="inverted_cdf")
    return {
        "median": float(median),
        "p95": float(p95),
        "p95_at_most": float(ranked[rank]) if rank < len(ranked) else None,
        "worst_twentieth": float(ranked[-max(len(ranked) // 20, 1) :].mean()),
        "max": float(ranked[-1]),
    }


def causes_of(failed: Flags, causes: Sequence[Mapping[str, float]]) -> list[dict[str, Any]]:
    """Test each cause for a link with the failures, and return the likeliest first.

    Each is tested by its value and by its distance from the median, since an offset may do harm
    in either direction. Holm's method corrects for the number of causes.
    """
    if failed.all() or not failed.any():
        return []
    rows: list[dict[str, Any]] = []
    for name in causes[0]:
        values = np.array([each[name] for each in causes], float)
        tests = []
        for labels, tested in (
            (("low", "high"), values),
            (("central", "extreme"), abs(values - np.median(values))),
        ):
            u, p = mannwhitneyu(tested[failed], tested[~failed])
            above = u / (failed.sum() * (~failed).sum())
            tests.append(
                (float(np.nan_to_num(p, nan=1.0)), labels[int(above > 0.5)], max(above, 1 - above))
            )
        p, when, separation = min(tests)
        rows.append(
            {
                "cause": name,
                "fails_when": when,
                "separation": float(separation),
                "p": 2 * p,
                "failed_range": [float(values[failed].min()), float(values[failed].max())],
                "drawn_range": [float(values.min()), float(values.max())],
            }
        )
    rows.sort(key=lambda row: row["p"])
    adjusted = np.maximum.accumulate([row["p"] * (len(rows) - i) for i, row in enumerate(rows)])
    return [
        row | {"p": min(p, 1.0), "is_clear": p < 1 - CONFIDENCE}
        for row, p in zip(rows, adjusted.tolist(), strict=True)
    ]
