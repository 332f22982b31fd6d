"""Finding a table's separator and column names, below any title lines."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa

from dvidia_core.errors import InputError
from dvidia_core.io.table_cells import LIST_START, is_number, split_lists

SEPARATORS = (",", ";", "\t", "|", " ")
BLANK = "".join(SEPARATORS) + '"\n\ufeff'  # A row of only these characters holds nothing.
MAX_TITLE_LINES, MAX_LINE_CHARACTERS = 50, 1 << 20

Names = list[str]


@dataclass(frozen=True)
class Layout:
    """How to find a table's columns. Names are in lower case, with `_` for spaces and dashes."""

    key: str  # The header is the first line that has this column.
    choose: Callable[[Names], Names]  # Returns the other columns to read.
    text: Collection[str] = ()  # These stay text.
    rename: Callable[[Names], Names] = list
    numbered: Collection[int] = ()  # With these, the rows start where those columns hold numbers.
    remedy: str = "add the column names"
    # Gets the cells of each candidate header as they are written, before `rename` is called.
    note_titles: Callable[[Names], object] = list
    has_lists: bool = True  # False where columns are counted, since a list would shift the count


class Column(NamedTuple):
    """Where a named value stands. Each value of a list-valued cell is a column of its own."""

    name: str
    cell: int
    item: int = 0
    list_length: int = 0  # 0 if the cell is no list


class TableHeader(NamedTuple):
    separator: str
    columns: list[Column]
    first_rows: str  # the text that was read beyond the header
    first_line: int  # the number of the line at which that text starts


def plain_name(cell: str) -> str:
    """Return a column's title in lower case, with underscores for spaces and dashes."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def find_header(path: Path, file: TextIO, layout: Layout) -> TableHeader:
    """Find a table's header line and separator, and name its columns."""
    lines = [*islice(_lines(path, file), 2 * MAX_TITLE_LINES)]
    filled = [i for i, line in enumerate(lines) if line.strip(BLANK)]
    if not filled:
        raise InputError(path, "is empty", "record again")
    lines[0] = lines[0].removeprefix("\ufeff")
    for i in filled[:MAX_TITLE_LINES]:
        for separator in SEPARATORS:
            if layout.numbered:
                start, columns = i, _numbered_columns(lines[i], separator, layout)
            else:
                start, columns = i + 1, _named_columns(lines[i], lines[i + 1 :], separator, layout)
            if columns:
                return TableHeader(separator, columns, "".join(lines[start:]), start + 1)
    if layout.numbered:
        cause = f"has no row with numbers in the mapped columns, up to {max(layout.numbered) + 1}"
        raise InputError(path, cause, "correct the column map")
    raise InputError(path, f"has no header line with a `{layout.key}` column", layout.remedy)


def check_length(line: str, path: Path, number: int) -> None:
    if len(line) >= MAX_LINE_CHARACTERS:
        raise InputError(f"{path}, line {number}", "is over 1 MiB", "check that this is a table")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), start=1):
        check_length(line, path, number)
        yield line


def _named_columns(line: str, rows: list[str], separator: str, layout: Layout) -> list[Column]:
    """Return the columns if `line` is the header, and otherwise none."""
    titles = _cells(line.lstrip("#"), separator)
    layout.note_titles(titles)
    names = [*map(plain_name, titles)]
    lengths = _list_lengths(rows, separator) if layout.has_lists else {}
    columns = _renamed(_columns(names, lengths), layout)
    names = [column.name for column in columns]
    is_no_title = any("_" in name for name in names) or len({*layout.text} & {*names}) > 1
    return columns if layout.key in names and len(names) > 2 and is_no_title else []


def _numbered_columns(line: str, separator: str, layout: Layout) -> list[Column]:
    """Return the columns if `line` holds data, and otherwise none."""
    cells = _cells(line, separator)
    if not all(i < len(cells) and is_number(cells[i]) for i in layout.numbered):
        return []
    return _renamed(_columns([""] * len(cells), {}), layout)


def _cells(line: str, separator: str) -> list[str]:
    try:
        line = " ".join(line.split()) if separator == " " else line
        return next(csv.reader([line], delimiter=separator), [])
    except csv.Error:
        return []


def _list_lengths(rows: list[str], separator: str) -> dict[int, int]:
    """Return the number of values in each list-valued column, by the first list in it."""
    lengths: dict[int, int] = {}
    if any(re.search(LIST_START, row) for row in rows):
        with suppress(csv.Error):
            for row in csv.reader((r for r in rows if r[0] != "#"), delimiter=separator):
                for i, cell in enumerate(row):
                    if i not in lengths and re.match(LIST_START, cell):
                        lengths[i] = len(split_lists(pa.array([cell]))[0])
    return {i: length for i, length in lengths.items() if length > 1}


def _columns(names: Names, list_lengths: dict[int, int]) -> list[Column]:
    columns = []
    for cell, name in enumerate(names):
        if length := list_lengths.get(cell):
            columns += [Column(f"{name}_{item}", cell, item, length) for item in range(length)]
        else:
            columns.append(Column(name, cell))
    return columns


def _renamed(columns: list[Column], layout: Layout) -> list[Column]:
    names = layout.rename([column.name for column in columns])
    return [column._replace(name=name) for column, name in zip(columns, names, strict=True)]
