"""The page of a folder's scores."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dvidia_fidelity.report.document import Page
from dvidia_fidelity.report.panels import REAL, Figure, bars
from dvidia_fidelity.report.schema import Verdict
from dvidia_fidelity.report.tables import Column, Row, Table

_ON_THE_FIRST_SCREEN = 5


def summary_page(data: Mapping[str, Any], verdicts: Mapping[str, Verdict], each: str) -> Page:
    """Return the page, which links to each recording's own in the folder `each`."""
    scored, units = [row for row in data["recordings"] if not row["error"]], data["units"]
    effort = ("torque", "torque_rmse_nm") if "torque" in units else ("current", "current_rmse_a")
    errors = {
        "position_rmse_rad": Column("Position", units["position"]),
        effort[1]: Column(effort[0].capitalize(), units[effort[0]]),
    }
    others = {
        "velocity_rmse_rad_s": Column("Velocity", units["velocity"]),
        "position_max_abs_rad": Column("Largest position error", units["position"]),
        "duration_s": Column("Duration", "s"),
        "provenance": Column("Provenance"),
        "relation": Column("Against the fit"),
    }

    def row_of(row: Mapping[str, Any], *cells: Any) -> Row:
        cells = (*(row[key] for key in errors), *cells)
        return Row(row["recording"], cells, link=f"{each}/{row['recording']}/report.html")

    worst = sorted(scored, key=lambda row: [row[key] or 0 for key in reversed(errors)])[::-1]
    rows = [*map(row_of, worst[:_ON_THE_FIRST_SCREEN])]
    headline = Table("headline", "The largest errors", "Recording", [*errors.values()], rows)
    rows = [
        row_of(
            row,
            *(row[key] for key in others),
            verdicts[row["recording"]]["level"],
            ", ".join(row["warnings"]),
        )
        for row in scored
    ]
    columns = [*errors.values(), *others.values(), Column("Verdict"), Column("Warnings")]
    table = Table("recordings", "Each recording", "Recording", columns, rows)
    subheading = "Errors are RMS, with rest included. summary.csv has them in SI units."
    if simulated := sum(row["provenance"] == "simulated" for row in scored):
        subheading += f" Synthetic or simulated recordings: {simulated} of {len(scored)}."
    figures = [*_overview(scored, errors)]
    heading = f"The twin against {data['folder']}"
    return Page(heading, subheading, headline if scored else None, figures, [table])


def _overview(scored: list[Mapping[str, Any]], errors: dict[str, Column]) -> Iterator[Figure]:
    if scored:
        values = np.array([[row[key] for key in errors] for row in scored], dtype=float)
        names = [row["recording"] for row in scored]
        spec = bars(names, {("error", REAL): values}, [column[:2] for column in errors.values()])
        yield Figure("", "Each recording's error", spec)
