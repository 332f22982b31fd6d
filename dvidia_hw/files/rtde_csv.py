"""RTDE logs: space-separated from UR's record.py, comma-separated from ur_rtde."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.errors import InputError
from dvidia_hw.files.table import Table, read_table
from dvidia_hw.robot import poses
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.trace import SAME_INSTANT_S, Channel, Notice, Signal, Trace

FIELDS = {
    "target_q": Signal.TARGET_POSITION,
    "target_qd": Signal.TARGET_VELOCITY,
    "target_qdd": Signal.TARGET_ACCELERATION,
    "target_current": Signal.TARGET_CURRENT,
    "actual_q": Signal.POSITION,
    "actual_qd": Signal.VELOCITY,
    "actual_current": Signal.CURRENT,
    "actual_TCP_pose": Signal.TCP_POSE,
    "actual_TCP_force": Signal.RTDE_WRENCH,
    # RTDE has none of these.
    "setpoint_q": Signal.SETPOINT,
    "held_setpoint_q": Signal.HELD_SETPOINT,
    "gripper_request": Signal.GRIPPER_REQUEST,
    "gripper_q": Signal.GRIPPER_POSITION,
}
TIME = "timestamp"
SYNTHETIC = "synthetic"  # 1 in every row that a twin made
_POSITIONS = ("actual_q_", "target_q_", "setpoint_q_", "held_setpoint_q_")
_VECTOR_COLUMN = re.compile(rf"({'|'.join(FIELDS).lower()})_\d+")


def read_rtde_csv(path: Path) -> Trace:
    table = read_table(path, TIME, partial(_wanted_columns, path))
    time_s = _times(path, table)
    channels = {}
    for field, signal in FIELDS.items():
        values = _vectors(path, table, field.lower(), _width(signal))
        if values is not None and (logged := ~np.isnan(values[:, 0])).any():
            if signal is Signal.HELD_SETPOINT:  # It stands in the empty rows after it.
                values = values[np.maximum.accumulate(np.arange(len(values)) * logged)]
                logged = np.maximum.accumulate(logged)
            values = values[logged]
            values = poses.from_rtde(values) if signal is Signal.TCP_POSE else values
            channels[signal] = Channel(time_s[logged], values, "controller")
    warnings: tuple[Notice, ...] = ()
    if table.cut_line:
        warnings = (Notice("cut_row", f"Line {table.cut_line} is cut short and was left out."),)
    synthetic = bool(np.any(table.columns.get(SYNTHETIC, 0) == 1))
    return Trace(str(path), channels, synthetic, {"effort_unit": "A"}, warnings)


def write_rtde_csv(trace: Trace, path: Path) -> None:
    """Write a row per position sample."""
    time_s = trace[Signal.POSITION].time_s
    names, blocks = [TIME], [time_s[:, None]]
    for field, signal in FIELDS.items():
        if signal in trace:
            values = resample(trace[signal], time_s, signal)
            if signal.is_held:  # Nothing was asked for before the first.
                values = np.where(
                    time_s[:, None] + SAME_INSTANT_S < trace[signal].time_s[0], np.nan, values
                )
            blocks.append(poses.to_rtde(values) if signal is Signal.TCP_POSE else values)
            names += [f"{field}_{i}" for i in range(_width(signal))]
    mark = ",1" if trace.synthetic else ""
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join([*names, SYNTHETIC] if mark else names) + "\n")
        file.writelines(
            ",".join(map(repr, row.tolist())).replace("nan", "") + mark + "\n"
            for row in np.hstack(blocks)
        )


def _width(signal: Signal) -> int:
    return min(len(signal.columns), 6)  # A pose's rotation is a vector here.


def _wanted_columns(path: Path, names: list[str]) -> list[str]:
    vectors = [name for name in names if _VECTOR_COLUMN.fullmatch(name)]
    if not any(name.startswith(_POSITIONS) for name in vectors):
        cause = "has no joint positions: no column is named like actual_q_0 or target_q_0"
        raise InputError(path, cause, "record actual_q and target_q over RTDE")
    return [*vectors, SYNTHETIC]


def _times(path: Path, table: Table) -> Floats:
    time_s = table.columns[TIME]
    if len(rows := np.flatnonzero(np.isnan(time_s))):
        where = f"{path}, line {table.line_numbers[rows[0]]}"
        raise InputError(where, "has no timestamp", "remove that row")
    if len(rows := np.flatnonzero(np.diff(time_s) < 0)):
        raise InputError(
            f"{path}, line {table.line_numbers[rows[0] + 1]}",
            f"time goes back from {time_s[rows[0]]} to {time_s[rows[0] + 1]}",
            "sort the rows, or split the file if it holds two runs",
        )
    return time_s


def _vectors(path: Path, table: Table, field: str, width: int) -> Floats | None:
    """One field's columns. A row holds all of its values or none."""
    found = {name for name in table.columns if name.rpartition("_")[0] == field}
    names = [f"{field}_{i}" for i in range(width)]
    if not found:
        return None
    if odd := sorted(set(names) - found) or sorted(found - set(names)):
        cause = f"has a column {odd[0]}" if odd[0] in found else f"has no column {odd[0]}"
        raise InputError(path, cause, f"a UR cell logs {names[0]} to {names[-1]}")
    values = np.column_stack([table.columns[name] for name in names])
    empty = np.isnan(values)
    if len(holes := np.argwhere(empty & ~empty.all(axis=1, keepdims=True))):
        where = f"{path}, line {table.line_numbers[holes[0, 0]]}, column {names[holes[0, 1]]}"
        raise InputError(where, "is empty", "fill it in or remove that row")
    return values
