"""Tables of numbers as recorders, people and spreadsheets save them, read a block at a time."""

import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dvidia_core.arrays import Floats, Indices
from dvidia_core.errors import InputError
from dvidia_core.io.table_cells import LIST_START, split_lists, to_numbers
from dvidia_core.io.table_header import (
    BLANK,
    MAX_LINE_CHARACTERS,
    Column,
    Layout,
    Names,
    TableHeader,
    check_length,
    find_header,
)
from dvidia_core.io.text import open_text
from dvidia_core.progress import Progress, quietly
from dvidia_core.traces.windows import with_last

_BLOCK_CHARACTERS = 1 << 19
_REMARK = re.compile(r"^#(?!N/A).*", re.MULTILINE)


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


def read_table(
    path: Path, key: str, choose: Callable[[Names], Names], text: Collection[str] = ()
) -> Table:
    """Read a whole table. The arguments are those of `Layout`."""
    return Table.join([*table_blocks(path, Layout(key, choose, text))])


def table_blocks(path: Path, layout: Layout, progress: Progress = quietly) -> Iterator[Table]:
    """Yield a table's rows in blocks, so that memory stays bounded."""
    with open_text(path, progress) as file:
        header, row_count = find_header(path, file, layout), 0
        parser = _BlockParser(path, header, layout)
        for (text, first_line), is_last in with_last(_text_blocks(path, file, header)):
            block = parser.parse(text, first_line, is_last=is_last)
            if row_count := row_count + len(block.line_numbers):
                yield block
        if not row_count:
            raise InputError(path, "has a header but no rows", "record again")


def _text_blocks(path: Path, file: TextIO, header: TableHeader) -> Iterator[tuple[str, int]]:
    """Yield runs of whole rows, each with the number of its first line."""
    text, first_line = header.first_rows, header.first_line
    while text := text + file.read(_BLOCK_CHARACTERS):
        text += file.readline(MAX_LINE_CHARACTERS)
        check_length(text.rstrip("\n").rpartition("\n")[2], path, first_line + text.count("\n"))
        if '"' in text:  # A quote in a remark must not open a cell.
            text = _REMARK.sub("", text)
        for _ in range(100):  # A quoted cell may go on over the next few lines.
            if text.count('"') % 2 == 0:
                break
            text += file.readline(_BLOCK_CHARACTERS // 100)
        if text.strip(BLANK):
            yield text, first_line
        text, first_line = "", first_line + text.count("\n")


class _BlockParser:
    def __init__(self, path: Path, header: TableHeader, layout: Layout) -> None:
        self._path, self._separator, self._text_names = path, header.separator, layout.text
        self._width = header.columns[-1].cell + 1
        wanted = {layout.key, *layout.choose([column.name for column in header.columns])}
        self._columns = [column for column in header.columns if column.name in wanted]

    def parse(self, text: str, first_line: int, *, is_last: bool) -> Table:
        cells, lines, cut_line = self._whole_rows(text, first_line, is_last)
        numbers: dict[str, Floats] = {}
        texts: dict[str, list[str]] = {}
        listed = {column.cell for column in self._columns if column.list_length}
        lists = {cell: split_lists(cells[cell]) for cell in listed}
        for column in self._columns:
            own = cells[column.cell]
            if column.list_length:
                own = self._item(lists[column.cell], column, lines)
            if column.name in self._text_names:
                self._store(texts, column.name, pc.utf8_trim_whitespace(own).to_pylist())
            else:
                self._store(numbers, column.name, self._numbers(own, column.name, lines))
        return Table(numbers, lines, cut_line, texts)

    def _whole_rows(
        self, text: str, first_line: int, is_last: bool
    ) -> tuple[dict[int, pa.Array], Indices, int | None]:
        """Return the wanted cells, their rows' line numbers, and that of a cut last row."""
        if self._separator == " ":
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        cells, lines, uneven = self._split(text, first_line)
        last_line, cut_line = first_line + text.rstrip(BLANK).count("\n"), None
        padded: dict[int, str] = {}
        for line, row in uneven.items():
            extra = row.actual_columns - self._width
            if not row.text.strip(BLANK) or row.text.startswith("#"):
                continue  # It is blank or a remark. A full row that starts with #N/A is neither.
            if extra > 0 and row.text.endswith(self._separator * extra):
                padded[line] = row.text[:-extra]
            elif extra < 0 and is_last and line == last_line:
                cut_line = line
            else:
                cause = f"has {row.actual_columns} values under a header of {self._width}"
                raise InputError(f"{self._path}, line {line}", cause, "repair or remove that row")
        if padded:
            more, _, _ = self._split("\n".join(padded.values()), 0)
            cells, lines = pa.concat_tables([cells, more]), np.r_[lines, [*padded]]
            cells, lines = cells.take(np.argsort(lines)), np.sort(lines)

        wanted = {c.cell: cells[str(c.cell)].combine_chunks() for c in self._columns}
        kept = np.any([pc.binary_length(own).to_numpy() for own in wanted.values()], axis=0)
        if is_last and text.rstrip("\n").rpartition("\n")[2].count('"') % 2 and text.count('"') % 2:
            cut_line, kept = last_line, kept & (lines != last_line)  # It ends inside a quoted cell.
        return {cell: own.filter(kept) for cell, own in wanted.items()}, lines[kept], cut_line

    def _split(self, text: str, first_line: int) -> tuple[pa.Table, Indices, dict[int, Any]]:
        """Return the rows as wide as the header, their line numbers, and the others by line."""
        uneven: list[Any] = []

        def set_aside(row: Any) -> str:
            uneven.append(row)
            return "skip"

        names, data, has_quotes = [*map(str, range(self._width))], text.encode(), '"' in text
        wanted = names if has_quotes else sorted({str(column.cell) for column in self._columns})
        cells = pyarrow.csv.read_csv(
            io.BytesIO(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
            memory_pool=pa.system_memory_pool(),  # Arrow's own would keep 30 MB.
        )
        is_even = np.ones(len(cells) + len(uneven), bool)
        is_even[[row.number - 1 for row in uneven]] = False
        line_counts = np.ones(len(is_even), np.intp)
        if has_quotes:
            line_counts[is_even] += sum(pc.count_substring(c, "\n").to_numpy() for c in cells)
        lines = first_line + np.cumsum(line_counts) - line_counts
        if (line_counts > 1).any():
            self._check_closed(cells, lines[is_even])
        return cells, lines[is_even], dict(zip(lines[~is_even].tolist(), uneven, strict=True))

    def _check_closed(self, cells: pa.Table, lines: Indices) -> None:
        """Refuse a quote that was never closed, which would swallow the rows after it."""
        whole_row = rf"\n([^\n]*[{self._separator}]){{{min(self._width - 1, 100)}}}"
        for column in cells.itercolumns():
            has_row = pc.match_substring_regex(column, whole_row).to_numpy()
            is_list = pc.match_substring_regex(column, rf"^{LIST_START}[^\]]*\]\)?\s*$").to_numpy()
            if len(open_rows := np.flatnonzero(has_row & ~is_list)):
                where = f"{self._path}, line {lines[open_rows[0]]}"
                raise InputError(where, "opens a quote that it does not close", "repair that row")

    def _item(self, lists: pa.Array, column: Column, lines: Indices) -> pa.Array:
        lengths = pc.list_value_length(lists).to_numpy()
        is_empty = pc.equal(pc.list_element(lists, 0), "").to_numpy(zero_copy_only=False)
        if len(odd := np.flatnonzero((lengths != column.list_length) & ~is_empty)):
            raise InputError(
                f"{self._path}, line {lines[odd[0]]}, column {column.name.rpartition('_')[0]}",
                f"has {lengths[odd[0]]} values, and the first row has {column.list_length}",
                "correct or remove that row",
            )
        return lists.flatten().take(np.cumsum(lengths) - lengths + column.item * ~is_empty)

    def _numbers(self, cells: pa.Array, name: str, lines: Indices) -> Floats:
        values = to_numbers(cells, decimal_comma=self._separator != ",")
        if len(bad := np.flatnonzero(np.isinf(values))):
            raise InputError(
                f"{self._path}, line {lines[bad[0]]}, column {name}",
                f"{cells[int(bad[0])].as_py().strip()[:40]!r} is not a finite number",
                "correct or remove that row",
            )
        return values

    def _store(self, columns: dict[str, Any], name: str, values: Any) -> None:
        """A field that was recorded twice is read once, if both columns agree."""
        before = columns.setdefault(name, values)
        if not np.array_equal(before, values, equal_nan=isinstance(values, np.ndarray)):
            cause = f"has two columns named {name}, with different values"
            raise InputError(self._path, cause, "remove one")
