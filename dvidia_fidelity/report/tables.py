"""A report's tables, and how their numbers are written."""

from collections.abc import Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from dvidia_fidelity.report.units import decimals_for, scale_for

_PREFIXED = ("rad", "rad/s", "m", "m/s", "s", "A")  # Other units are written as they are.


class Estimate(NamedTuple):
    """A value with its standard deviation, which is None if the data does not show the value."""

    value: float
    sigma: float | None


Cell = float | Estimate | str | None


class Column(NamedTuple):
    """Columns of one `group` stand under one heading, and share their unit's prefix."""

    title: str
    unit: str = ""
    group: str = ""


class Row(NamedTuple):
    name: str
    cells: Sequence[Cell]
    is_main: bool = False
    link: str = ""  # a relative path


class Table(NamedTuple):
    """`rows_title` heads the column of the rows' names."""

    id: str
    title: str
    rows_title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    note: str = ""

    def groups(self) -> list[tuple[str, int]]:
        """Return each heading above the columns' own, with the number of columns under it."""
        runs = [(name, len([*own])) for name, own in groupby(c.group for c in self.columns)]
        return runs if any(name for name, _ in runs) else []

    def as_text(self) -> tuple[list[str], list[list[str]]]:
        """Return the columns' headings, and each row's cells. A column has one unit."""
        headings, columns = [], []
        for index, column in enumerate(self.columns):
            sizes = self._sizes(column)
            factor, unit = 1.0, column.unit
            if sizes and unit in _PREFIXED:
                factor, unit = scale_for(median(sizes), unit)
            decimals = decimals_for([size / factor for size in sizes])
            headings.append(f"{column.title}, {unit}" if unit else column.title)
            columns.append([_text(row.cells[index], factor, decimals) for row in self.rows])
        return headings, [list(cells) for cells in zip(*columns, strict=True)]

    def _sizes(self, column: Column) -> list[float]:
        """Return the sizes of the numbers that share this column's prefix, except zeros."""
        cells = [
            row.cells[index]
            for index, other in enumerate(self.columns)
            if other == column or (column.group and other[1:] == column[1:])
            for row in self.rows
        ]
        values = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
        return [abs(value) for value in values if isinstance(value, float) and value]


def _text(cell: Cell, factor: float, decimals: int) -> str:
    if cell is None:
        return "–"
    if isinstance(cell, Estimate):
        spread = (
            "(unobservable)" if cell.sigma is None else f"± {_text(cell.sigma, factor, decimals)}"
        )
        return f"{_text(cell.value, factor, decimals)} {spread}"
    return f"{cell / factor:z.{decimals}f}" if isinstance(cell, float) else str(cell)
