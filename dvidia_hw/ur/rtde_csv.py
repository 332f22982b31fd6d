"""CSV logs with RTDE's column names, as UR's record.py and ur_rtde write them, for any arm."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats, Indices
from dvidia_core.errors import InputError
from dvidia_core.io.table import Table, table_blocks
from dvidia_core.modes import DIGITAL_PINS
from dvidia_core.progress import Progress
from dvidia_core.traces.interpolation import resample, thinned
from dvidia_core.traces.stretches import Stretch
from dvidia_core.traces.targets import COMMANDS
from dvidia_core.traces.time_order import JUMP_S, Ordering, notices
from dvidia_core.traces.trace import SAME_INSTANT_S, STATUS, Channel, Jump, Notice, Signal, Trace
from dvidia_hw.recordings.unit_check import bounded_joints
from dvidia_hw.ur import marks
from dvidia_hw.ur.rtde_columns import (
    FIELDS,
    SCALARS,
    SYNTHETIC,
    TIME,
    TIME_NS,
    VECTORS,
    Header,
    parts_of,
)
from dvidia_hw.ur.rtde_joints import name_columns
from dvidia_hw.ur.rtde_units import Units
from dvidia_hw.ur.servoj_settings import SETTINGS, SettingsInColumns

SAME_RUN_RAD = 0.2  # as far as the arm may move while its clock jumps back
_MAX_REPEATED_SHARE = 0.75
FIRST_ROWS, ROWS_PER_CHUNK = 1 << 14, 1 << 12  # The first must show the units.


def read_rtde_csv(
    path: Path,
    column_map: Path | None,
    progress: Progress,
    joint_names: Sequence[str] = (),
    arm: Arm | None = None,
) -> Iterator[Trace]:
    """Yield a log's chunks, with the joints in the log's own order."""
    header, log = Header(path, column_map, joint_names), None
    for table, is_last in _chunks(table_blocks(path, header.layout, progress)):
        fields = {TIME: _stamps(path, table)[:, None]}
        fields |= {n: table.columns[n][:, None] for n in SCALARS if n in table.columns}
        for field in VECTORS:
            if (values := _vectors(path, table, field, header.joint_count)) is not None:
                fields[field] = values
        log = log or _Log(path, header, fields, arm)
        yield log.chunk(table, fields, is_last)


def _stamps(path: Path, table: Table) -> Floats:
    stamps = table.columns[TIME]
    if TIME_NS in table.columns:
        stamps = stamps + table.columns[TIME_NS] / 1e9
    if len(rows := np.flatnonzero(np.isnan(stamps))):
        where = f"{path}, line {table.line_numbers[rows[0]]}"
        raise InputError(where, "has no timestamp", "remove that row")
    is_whole_seconds = not np.any(stamps % 1) and np.ptp(stamps) > 0
    if is_whole_seconds and np.mean(np.diff(stamps) == 0) > _MAX_REPEATED_SHARE:
        cause = "has whole numbers for stamps, which most rows share"
        remedy = "if the nanoseconds are in another column, map `timestamp: [SECONDS, NANOSECONDS]`"
        raise InputError(path, cause, remedy)
    return stamps


def _chunks(blocks: Iterator[Table]) -> Iterator[tuple[Table, bool]]:
    held, rows = list[Table](), FIRST_ROWS
    for block in blocks:
        if sum(len(each.line_numbers) for each in held) >= rows:
            yield Table.join(held), False
            held, rows = [], ROWS_PER_CHUNK
        held.append(block)
    yield Table.join(held), True


class _Log:
    """Converts a log's rows to chunks, and keeps the state that carries over between them."""

    def __init__(
        self, path: Path, header: Header, first: dict[str, Floats], arm: Arm | None
    ) -> None:
        self._path, self._joint_names, self._joint_count = (
            path,
            header.joint_names,
            header.joint_count,
        )
        names = self._joint_names or [""] * header.joint_count
        slides = np.array(arm.joint_names)[arm.is_slide].tolist() if arm else []
        self._units = Units(
            path, header.units, first, bounded_joints(names, arm), np.isin(names, slides)
        )
        self._warnings = (*header.notices, *self._units.notices)
        self._jumps: list[Jump] = []
        self._ordering = Ordering(self._jumps, joint_count=header.joint_count)
        self._newest: Channel | None = None
        self._held_rad = np.full(header.joint_count, np.nan)
        self._servoj = SettingsInColumns()

    def chunk(self, table: Table, fields: dict[str, Floats], is_last: bool) -> Trace:
        stamps_s = self._units.in_si(TIME, fields.pop(TIME))
        columns = {(VECTORS | SCALARS)[f]: self._units.in_si(f, own) for f, own in fields.items()}
        # Whole rows are put in order, with joint angles first, since those show a clock's jump.
        lead = next(signal for signal in (Signal.POSITION, *COMMANDS) if signal in columns)
        columns = {lead: columns[lead]} | columns
        whole = np.column_stack([*columns.values(), stamps_s, table.line_numbers])
        rows = self._ordering.feed(Channel(stamps_s[:, 0], whole), last=is_last)
        self._check_one_run(rows)
        parts = np.split(rows.values, np.cumsum([own.shape[1] for own in columns.values()]), axis=1)
        channels = {
            signal: channel
            for signal, values in zip(columns, parts, strict=False)
            if (channel := self._channel(signal, rows.time_s, values))
        }
        flaws, self._ordering.flaws = self._ordering.flaws, Counter()
        warnings = [*self._warnings, *notices(flaws), *self._servoj.add(table.columns)]
        if line := table.cut_line:
            warnings.append(Notice("cut_row", f"Line {line} is cut short and was left out."))
        marked = ((SYNTHETIC, 1), (marks.REGISTER_FIELD, marks.REGISTER_VALUE))
        synthetic = any(np.any(table.columns.get(name, 0) == mark) for name, mark in marked)
        has_only_torque = Signal.TORQUE in columns and Signal.CURRENT not in columns
        about = {"effort_unit": "Nm" if has_only_torque else "A", **self._servoj.settings}
        return Trace(
            str(self._path),
            channels,
            synthetic,
            about,
            tuple(warnings),
            flaws,
            tuple(self._jumps),
            self._joint_names,
        )

    def _channel(self, signal: Signal, time_s: Floats, values: Floats) -> Channel | None:
        if signal is Signal.HELD_SETPOINT:  # It also holds for the empty rows after it.
            values = np.vstack([self._held_rad, values])
            newest: Indices = np.arange(len(values)) * ~np.isnan(values[:, 0])
            values = values[np.maximum.accumulate(newest)]
            self._held_rad, values = values[-1], values[1:]
        if not (logged := ~np.isnan(values[:, 0])).any():
            return None
        values = poses.from_rotvec(values[logged]) if signal.is_pose else values[logged]
        values = values % (1 << DIGITAL_PINS) if signal is Signal.DIGITAL_INPUTS else values
        channel = Channel(time_s if logged.all() else time_s[logged], values, "controller")
        return thinned(channel) if signal in STATUS else channel

    def _check_one_run(self, rows: Channel) -> None:
        rows = Channel(rows.time_s, rows.values[:, [*range(self._joint_count), -2, -1]])
        rows = Channel.join([self._newest, rows]) if self._newest else rows
        self._newest = rows[-1:]
        q_rad, (stamps_s, lines) = rows.values[:, :-2], rows.values[:, -2:].T
        went_back = np.diff(stamps_s - rows.time_s) < -JUMP_S / 2
        leapt = abs(np.diff(q_rad, axis=0)).max(axis=1) > SAME_RUN_RAD
        for i in np.flatnonzero(went_back & leapt):
            raise InputError(
                f"{self._path}, line {lines[i + 1]:.0f}",
                f"time goes back from {stamps_s[i]} to {stamps_s[i + 1]}, and the arm is elsewhere",
                "sort the rows, or split the file if it holds two runs",
            )


def write_rtde_csv(trace: Trace, stretches: Iterable[Stretch], path: Path) -> None:
    """Write the stretches. `trace` is their whole, or its outline."""
    if Signal.POSITION not in trace:
        raise InputError(trace.name, "has no joint positions, which a CSV needs", "write .mcap")
    with path.open("w", encoding="utf-8") as file:
        for number, stretch in enumerate(stretches):
            header = next(lines := csv_lines(stretch.trace))
            file.write("" if number else header)
            file.writelines(compress(lines, stretch.owns(stretch.trace[Signal.POSITION].time_s)))


def csv_lines(trace: Trace) -> Iterator[str]:
    """Yield the header, and then a row for each position sample."""
    time_s = trace[Signal.POSITION].time_s
    names, blocks = [TIME], [time_s[:, None]]
    for field, signal in (FIELDS | SCALARS).items():
        if signal in trace:
            values = resample(trace[signal], time_s, signal)
            if signal.is_held:  # It has no value before its first sample.
                values = np.where(
                    time_s[:, None] + SAME_INSTANT_S < trace[signal].time_s[0], np.nan, values
                )
            blocks.append(poses.to_rotvec(values) if signal.is_pose else values)
            names += parts_of(field, trace.joint_count)
    constants = {title: j for j, title in enumerate(name_columns(trace.joint_names))}
    constants |= {name: trace.about[name] for name in SETTINGS if name in trace.about}
    if trace.synthetic:
        constants[SYNTHETIC] = 1
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*names, *constants])
    yield header.getvalue()
    ending = "".join(f",{value}" for value in constants.values()) + "\n"
    for row in np.hstack(blocks):
        yield ",".join(map(repr, row.tolist())).replace("nan", "") + ending


def _vectors(path: Path, table: Table, field: str, joint_count: int) -> Floats | None:
    """Return one field's columns, if it was logged. A row must have all of them or none."""
    found = {name for name in table.columns if name.rpartition("_")[0] == field}
    names = parts_of(field, joint_count)
    if not found:
        return None
    if odd := sorted(set(names) - found) or sorted(found - set(names)):
        cause = f"has a column {odd[0]}" if odd[0] in found else f"has no column {odd[0]}"
        remedy = f"an arm of {joint_count} joints logs {names[0]} to {names[-1]}"
        raise InputError(path, cause, f"{remedy}; for another arm, use its profile")
    values = np.column_stack([table.columns[name] for name in names])
    empty = np.isnan(values)
    if len(holes := np.argwhere(empty & ~empty.all(axis=1, keepdims=True))):
        where = f"{path}, line {table.line_numbers[holes[0, 0]]}, column {names[holes[0, 1]]}"
        raise InputError(where, "is empty", "fill it in or remove that row")
    return values
