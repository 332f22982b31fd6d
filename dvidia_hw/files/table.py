"""Tables of numbers as recorders, people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dvidia_hw.arrays import Floats, Indices
from dvidia_hw.errors import InputError
from dvidia_hw.files.text import open_text
from dvidia_hw.progress import Progress, quietly

SEPARATORS = (",", ";", "\t", "|", " ")
MOST_TITLE_LINES, MOST_LINE_CHARACTERS = 50, 1 << 20
_ROWS_PER_BLOCK, _CHARACTERS_PER_BLOCK = 2048, 1 << 21
_NOTHING = "".join(SEPARATORS) + '"\n'
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")

Names = list[str]
Line = tuple[int, str]


@dataclass(frozen=True)
class Table:
    """Columns of finite numbers, in which NaN stands for a cell left empty."""

    columns: dict[str, Floats]
    line_numbers: Indices
    cut_line: int | None  # a last row that stopped short, and was left out
    text: dict[str, list[str]]

    @staticmethod
    def join(blocks: Sequence["Table"]) -> "Table":
        first = blocks[0]
        return Table(
            {name: np.concatenate([b.columns[name] for b in blocks]) for name in first.columns},
            np.concatenate([block.line_numbers for block in blocks]),
            blocks[-1].cut_line,
            {name: [cell for block in blocks for cell in block.text[name]] for name in first.text},
        )


@dataclass(frozen=True)
class Layout:
    """How to find a table's columns. Names are in lower case, with `_` for spaces and dashes."""

    key: str  # The header is the first line that has it.
    choose: Callable[[Names], Names]  # the others to read
    text: Collection[str] = ()  # These stay text.
    rename: Callable[[Names], Names] = list
    numbered: Collection[int] = ()  # With these, the rows start where those columns hold numbers.
    remedy: str = "add the column names"


def read_table(
    path: Path, key: str, choose: Callable[[Names], Names], text: Collection[str] = ()
) -> Table:
    return Table.join([*table_blocks(path, Layout(key, choose, text))])


def table_blocks(path: Path, layout: Layout, progress: Progress = quietly) -> Iterator[Table]:
    with open_text(path, progress) as file:
        separator, names, lines = _find_header(path, _lines(path, file), layout)
        wanted = {layout.key, *layout.choose(names)}
        chosen = {name: i for i, name in enumerate(names) if name in wanted}
        if repeated := [name for name in chosen if names.count(name) > 1]:
            raise InputError(path, f"has two columns named {repeated[0]}", "remove one")
        parser = _Parser(path, separator, len(names), chosen, layout.text)
        rows = parser.whole_rows(lines)
        if not (block := _block(rows)):
            raise InputError(path, "has a header but no rows", "record again")
        while block:
            following = _block(rows)  # Only then is it known whether the last row was cut.
            yield parser.parse(block, is_last=not following)
            block = following


def plain_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _lines(path: Path, file: TextIO) -> Iterator[Line]:
    for number, line in enumerate(iter(partial(file.readline, MOST_LINE_CHARACTERS), ""), start=1):
        if len(line) == MOST_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}", "is over 1 MiB", "check that this is a table"
            )
        if line.strip(_NOTHING):
            yield number, line


def _block(rows: Iterator[Line]) -> list[Line]:
    block, size = [], 0
    for row in islice(rows, _ROWS_PER_BLOCK):
        block.append(row)
        if (size := size + len(row[1])) > _CHARACTERS_PER_BLOCK:
            break
    return block


def _find_header(
    path: Path, lines: Iterator[Line], layout: Layout
) -> tuple[str, Names, Iterator[Line]]:
    """Also returns the lines that follow it."""
    is_empty, key = True, layout.key
    for number, line in islice(lines, MOST_TITLE_LINES):
        is_empty = False
        for separator in SEPARATORS if "\0" not in line else ():
            cells = _cells(_tidy(line.lstrip("#"), separator), separator)
            if layout.numbered:
                own = [cells[i].replace(",", ".") for i in layout.numbered if i < len(cells)]
                if len(own) == len(layout.numbered) and not np.isnan([*map(_number, own)]).any():
                    return (
                        separator,
                        layout.rename([""] * len(cells)),
                        chain([(number, line)], lines),
                    )
                continue
            names = layout.rename([*map(plain_name, cells)])
            is_no_title = any("_" in name for name in names) or len({*layout.text} & {*names}) > 1
            if key in names and len(names) > 2 and is_no_title:
                return separator, names, lines
    if is_empty:
        raise InputError(path, "is empty", "record again")
    if layout.numbered:
        cause = f"has no row with numbers in the mapped columns, up to {max(layout.numbered) + 1}"
        raise InputError(path, cause, "correct the column map")
    raise InputError(path, f"has no header line with a `{key}` column", layout.remedy)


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

    def parse(self, rows: list[Line], *, is_last: bool) -> Table:
        numbers = np.array([number for number, _ in rows])
        keys = [str(i) for i in self.chosen.values()]
        try:
            cells = pyarrow.csv.read_csv(
                io.BytesIO("\n".join(line for _, line in rows).encode()),
                pyarrow.csv.ReadOptions(
                    column_names=[*map(str, range(self.width))],
                    use_threads=False,
                    block_size=4 * _CHARACTERS_PER_BLOCK,
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=keys, column_types=dict.fromkeys(keys, pa.string())
                ),
                memory_pool=pa.system_memory_pool(),  # Arrow's own would keep 30 MB.
            )
        except pa.ArrowInvalid as error:
            where = f"{self.path}, lines {numbers[0]} to {numbers[-1]}"
            raise InputError(where, str(error)[:120], "repair that row") from None
        trimmed = {name: pc.utf8_trim_whitespace(cells[str(i)]) for name, i in self.chosen.items()}
        return Table(
            {n: self._numbers(n, own, numbers) for n, own in trimmed.items() if n not in self.text},
            numbers,
            self.cut_line if is_last else None,
            {name: own.to_pylist() for name, own in trimmed.items() if name in self.text},
        )

    def _numbers(self, name: str, cells: pa.ChunkedArray, line_numbers: Indices) -> Floats:
        text = pc.replace_substring(cells, "−", "-")
        if self.separator != ",":  # Elsewhere a comma can only be a decimal mark.
            text = pc.replace_substring(text, ",", ".")
        empty = pc.equal(text, "")
        try:
            values = pc.if_else(empty, None, text).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            values = np.array([_number(cell) for cell in text.to_pylist()])
        if len(bad := np.flatnonzero(~np.isfinite(values) & ~empty.to_numpy())):
            raise InputError(
                f"{self.path}, line {line_numbers[bad[0]]}, column {name}",
                f"{cells[int(bad[0])].as_py()[:40]!r} is not a finite number",
                "correct or remove that row",
            )
        return np.asarray(values)


def _number(cell: str) -> float:
    """A date with a time of day is its seconds since 1970, in UTC unless it says otherwise."""
    try:
        if not _DATE.match(cell):
            return float(cell)
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return np.nan
