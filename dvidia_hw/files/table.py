"""Tables of numbers as recorders, people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dvidia_hw.arrays import Floats, Indices
from dvidia_hw.errors import InputError
from dvidia_hw.files.text import open_text

SEPARATORS = (",", ";", "\t", "|", " ")
MOST_TITLE_LINES = 50
_ROWS_PER_BLOCK = 8192
_NOTHING = "".join(SEPARATORS) + '"\n'

Line = tuple[int, str]


@dataclass(frozen=True)
class Table:
    """Columns of finite numbers, in which NaN stands for a cell left empty."""

    columns: dict[str, Floats]
    line_numbers: Indices
    cut_line: int | None  # a last row that stopped short, and was left out
    text: dict[str, list[str]]


def read_table(
    path: Path, key: str, choose: Callable[[list[str]], list[str]], text: Collection[str] = ()
) -> Table:
    """Read `key` and the columns that `choose` picks from the first header line that has `key`.

    Names are matched in lower case, with `_` for spaces and dashes. Those in `text` stay text.
    """
    with open_text(path) as file:
        lines = (
            (number, line) for number, line in enumerate(file, start=1) if line.strip(_NOTHING)
        )
        separator, names = _find_header(path, lines, key, text)
        wanted = {key, *choose(names)}
        chosen = {name: i for i, name in enumerate(names) if name in wanted}
        if repeated := [name for name in chosen if names.count(name) > 1]:
            raise InputError(path, f"has two columns named {repeated[0]}", "remove one")
        parser = _Parser(path, separator, len(names), chosen, text)
        rows = parser.whole_rows(lines)
        blocks = [parser.parse(b) for b in iter(lambda: list(islice(rows, _ROWS_PER_BLOCK)), [])]
    if not blocks:
        raise InputError(path, "has a header but no rows", "record again")
    columns = {name: np.concatenate([block[name] for _, block in blocks]) for name in chosen}
    return Table(
        {name: values for name, values in columns.items() if name not in text},
        np.concatenate([numbers for numbers, _ in blocks]),
        parser.cut_line,
        {name: values.tolist() for name, values in columns.items() if name in text},
    )


def _find_header(
    path: Path, lines: Iterator[Line], key: str, text: Collection[str]
) -> tuple[str, list[str]]:
    is_empty = True
    for _, line in islice(lines, MOST_TITLE_LINES):
        is_empty = False
        if "\0" in line or key not in line.lower():
            continue
        for separator in SEPARATORS:
            cells = _cells(_tidy(line.lstrip("#"), separator), separator)
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            is_no_title = any("_" in name for name in names) or len({*text} & {*names}) > 1
            if key in names and len(names) > 2 and is_no_title:
                return separator, names
    if is_empty:
        raise InputError(path, "is empty", "record again")
    raise InputError(path, f"has no header line with a `{key}` column", "add the column names")


def _tidy(line: str, separator: str) -> str:
    return " ".join(line.split()) if separator == " " else line.rstrip("\n")


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:
        return [line]


@dataclass
class _Parser:
    path: Path
    separator: str
    width: int
    chosen: dict[str, int]
    text: Collection[str]
    cut_line: int | None = None

    def whole_rows(self, lines: Iterator[Line]) -> Iterator[Line]:
        """The rows that are as wide as the header. Only the very last may fall short."""
        short: InputError | None = None
        for number, raw in lines:
            if short:
                raise short
            line = _tidy(raw, self.separator)
            quoted = '"' in line
            count = len(_cells(line, self.separator)) if quoted else line.count(self.separator) + 1
            if count > self.width and line.endswith(self.separator * (count - self.width)):
                line, count = line[: self.width - count], self.width
            if count == self.width and line.count('"') % 2 == 0:
                yield number, line
                continue
            if line.startswith("#"):  # A remark. A full row that starts with #N/A is not one.
                continue
            short = InputError(
                f"{self.path}, line {number}",
                f"has {count} values under a header of {self.width}",
                "repair or remove that row",
            )
            self.cut_line = number
            if count > self.width:
                raise short

    def parse(self, rows: list[Line]) -> tuple[Indices, dict[str, Floats]]:
        numbers = np.array([number for number, _ in rows])
        keys = [str(i) for i in self.chosen.values()]
        try:
            cells = pyarrow.csv.read_csv(
                io.BytesIO("\n".join(line for _, line in rows).encode()),
                pyarrow.csv.ReadOptions(column_names=[str(i) for i in range(self.width)]),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=keys, column_types=dict.fromkeys(keys, pa.string())
                ),
            )
        except pa.ArrowInvalid as error:
            where = f"{self.path}, lines {numbers[0]} to {numbers[-1]}"
            raise InputError(where, str(error)[:120], "repair that row") from None
        return numbers, {
            name: self._numbers(name, cells[str(i)], numbers) for name, i in self.chosen.items()
        }

    def _numbers(self, name: str, cells: pa.ChunkedArray, line_numbers: Indices) -> Floats:
        if name in self.text:
            return np.array(pc.utf8_trim_whitespace(cells).to_pylist(), object)
        text = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
        if self.separator != ",":  # Elsewhere a comma can only be a decimal mark.
            text = pc.replace_substring(text, ",", ".")
        empty = pc.equal(text, "")
        try:
            values = pc.if_else(empty, None, text).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            values = np.array([_number_or_nan(cell) for cell in text.to_pylist()])
        if len(bad := np.flatnonzero(~np.isfinite(values) & ~empty.to_numpy())):
            raise InputError(
                f"{self.path}, line {line_numbers[bad[0]]}, column {name}",
                f"{cells[int(bad[0])].as_py()[:40]!r} is not a finite number",
                "correct or remove that row",
            )
        return np.asarray(values)


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
