"""The page of a sweep."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dvidia_core.arrays import Flags
from dvidia_fidelity.report.document import Page
from dvidia_fidelity.report.panels import REAL, SIM, Figure, Line, points
from dvidia_fidelity.report.tables import Column, Row, Table

_CAUSES_DRAWN, _CAUSES_LISTED, _TRIALS_LISTED = 6, 12, 40
_ENSEMBLES = {
    "fit": "the covariance of",
    "causes": "heat and wear around",
    "none": "the sensors' noise of",
}
_FORCES = {
    "median": "Median",
    "p95": "95th percentile",
    "p95_at_most": "Upper bound on the 95th percentile",
    "worst_twentieth": "Mean of the worst 5 %",
    "max": "Worst",
}


def sweep_page(
    data: dict[str, Any], facts: Sequence[dict[str, Any]], failed: Flags, band: Sequence[Figure]
) -> Page:
    subject, plan = data["policy"]["name"] if data["policy"] else data["recording"], data["plan"]
    heading = f"{subject} on {data['trials']} simulated robots"
    subheading = (
        f"Drawn from {_ENSEMBLES[plan['ensemble']]} profile {data['profile']}, "
        f"with seed {plan['seed']}."
    )
    figures = [*band, *_force_figures(data, facts, failed)]
    return Page(heading, subheading, _outcomes(data), figures, [_forces(data), _causes(data)])


def _outcomes(data: dict[str, Any]) -> Table:
    def row(name: str, found: dict[str, Any]) -> Row:
        interval = "{:.0f} to {:.0f}".format(*np.multiply(100, found["interval"]))
        cells = [found["count"], round(100 * found["rate"]), interval]
        return Row(name, cells, is_main=found is data["clean"])

    rows = [row("Done", data["success"])] if data["policy"] else []
    ending = "Done" if data["policy"] else "Replayed"
    rows.append(row(f"{ending}, with no stopping guard", data["clean"]))
    for name, found in data["guards"].items():
        rows.append(row(f"Guard {name}{'' if found['stops'] else ', which only reports'}", found))
    columns = [Column("Trials"), Column("Rate", "%"), Column("95 % interval", "%")]
    return Table("outcomes", "Outcomes", "Outcome", columns, rows)


def _forces(data: dict[str, Any]) -> Table:
    rows = [Row(_FORCES[key], [value]) for key, value in (data["force_n"] or {}).items()]
    note = "The upper bound needs 59 trials."
    return Table("forces", "Peak force", "Over the trials", [Column("Force", "N")], rows, note)


def _causes(data: dict[str, Any]) -> Table:
    rows = []
    for cause in data["causes"][:_CAUSES_LISTED]:
        ranges = ("{:z.3g} to {:z.3g}".format(*cause[k]) for k in ("failed_range", "drawn_range"))
        cells = [cause["fails_when"], f"{cause['separation']:.2f}", f"{cause['p']:.2g}", *ranges]
        rows.append(Row(cause["cause"], cells, is_main=cause["is_clear"]))
    columns = [*map(Column, ("Fails when", "Separation", "p", "Failures had", "Drawn"))]
    note = (
        "Separation is 0.5 for a cause that says nothing, and 1 for one that alone tells the "
        "failures. p allows for the number of causes. Failed trials: "
        f"{', '.join(map(str, data['failed_trials'][:_TRIALS_LISTED]))}."
    )
    return Table("separation", "What the failures have in common", "Cause", columns, rows, note)


def _force_figures(
    data: dict[str, Any], facts: Sequence[dict[str, Any]], failed: Flags
) -> Iterator[Figure]:
    names = ([row["cause"] for row in data["causes"]] or [*facts[0]["causes"]])[:_CAUSES_DRAWN]
    if not (names and data["force_n"]):
        return
    x = np.array([[each["causes"][name] for name in names] for each in facts])
    y = np.array([[each.get("force_n", np.nan)] * len(names) for each in facts])
    groups = [("clean", REAL, ~failed), ("failed", SIM, failed)]
    lines = [
        Line(name, colour, np.where(rows[:, None], y, np.nan)) for name, colour, rows in groups
    ]
    yield Figure(
        "Causes", "Each trial's peak force, N, against what was drawn", points(x, lines, names)
    )
