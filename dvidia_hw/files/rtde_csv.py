"""RTDE logs: space-separated from UR's record.py, comma-separated from ur_rtde."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from dvidia_hw.arrays import Floats, Indices
from dvidia_hw.errors import InputError
from dvidia_hw.files.table import Table, read_table
from dvidia_hw.robot import marks, poses
from dvidia_hw.robot.modes import DIGITAL_PINS
from dvidia_hw.traces.interpolation import resample, thinned
from dvidia_hw.traces.ordering import JUMP_S, Ordering, notices
from dvidia_hw.traces.targets import COMMANDS
from dvidia_hw.traces.trace import SAME_INSTANT_S, STATUS, Channel, Notice, Signal, Trace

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
    "joint_temperatures": Signal.TEMPERATURE,
    # RTDE has none of these.
    "setpoint_q": Signal.SETPOINT,
    "held_setpoint_q": Signal.HELD_SETPOINT,
    "gripper_request": Signal.GRIPPER_REQUEST,
    "gyro": Signal.GYRO,
    "object_pose": Signal.OBJECT_POSE,
    "gripper_q": Signal.GRIPPER_POSITION,
}
SCALARS = {
    "safety_mode": Signal.SAFETY_MODE,
    "actual_digital_input_bits": Signal.DIGITAL_INPUTS,
    "speed_scaling": Signal.SPEED_SCALING,
    "program_running": Signal.PROGRAM_RUNNING,
    "freedrive": Signal.FREEDRIVE,
}
SAME_RUN_RAD = 0.2  # as far as the arm may move while its clock jumps back
TIME = "timestamp"
SYNTHETIC = "synthetic"  # 1 in every row that a twin made
_POSITIONS = ("actual_q_", "target_q_", "setpoint_q_", "held_setpoint_q_")
_VECTOR_COLUMN = re.compile(rf"({'|'.join(FIELDS).lower()})_\d+")


def read_rtde_csv(path: Path) -> Trace:
    table = read_table(path, TIME, partial(_wanted_columns, path))
    columns = {
        signal: values
        for field, signal in FIELDS.items()
        if (values := _vectors(path, table, field.lower(), _width(signal))) is not None
    }
    columns |= {
        s: table.columns[name][:, None] for name, s in SCALARS.items() if name in table.columns
    }
    q_rad = next(columns[s] for s in (Signal.POSITION, *COMMANDS) if s in columns)
    rows, time_s, flaws = _in_order(path, table, q_rad)
    channels = {}
    for signal, values in columns.items():
        values = values[rows]
        if (logged := ~np.isnan(values[:, 0])).any():
            if signal is Signal.HELD_SETPOINT:  # It stands in the empty rows after it.
                values = values[np.maximum.accumulate(np.arange(len(values)) * logged)]
                logged = np.maximum.accumulate(logged)
            values = values[logged]
            values = poses.from_rtde(values) if signal.is_pose else values
            values = values % (1 << DIGITAL_PINS) if signal is Signal.DIGITAL_INPUTS else values
            channel = Channel(time_s[logged], values, "controller")
            channels[signal] = thinned(channel) if signal in STATUS else channel
    warnings = notices(flaws)
    if table.cut_line:
        warnings.append(Notice("cut_row", f"Line {table.cut_line} is cut short and was left out."))
    synthetic = bool(np.any(table.columns.get(SYNTHETIC, 0) == 1))
    synthetic |= bool(np.any(table.columns.get(marks.REGISTER_FIELD, 0) == marks.REGISTER_VALUE))
    return Trace(str(path), channels, synthetic, {"effort_unit": "A"}, tuple(warnings), flaws)


def write_rtde_csv(trace: Trace, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(csv_lines(trace))


def csv_lines(trace: Trace) -> Iterator[str]:
    """The header, and a row for each position sample."""
    time_s = trace[Signal.POSITION].time_s
    names, blocks = [TIME], [time_s[:, None]]
    for field, signal in (FIELDS | SCALARS).items():
        if signal in trace:
            values = resample(trace[signal], time_s, signal)
            if signal.is_held:  # Nothing was asked for before the first.
                values = np.where(
                    time_s[:, None] + SAME_INSTANT_S < trace[signal].time_s[0], np.nan, values
                )
            blocks.append(poses.to_rtde(values) if signal.is_pose else values)
            names += (
                [field] if field in SCALARS else [f"{field}_{i}" for i in range(_width(signal))]
            )
    mark = ",1" if trace.synthetic else ""
    yield ",".join([*names, SYNTHETIC] if mark else names) + "\n"
    for row in np.hstack(blocks):
        yield ",".join(map(repr, row.tolist())).replace("nan", "") + mark + "\n"


def _width(signal: Signal) -> int:
    return min(len(signal.columns), 6)  # A pose's rotation is a vector here.


def _wanted_columns(path: Path, names: list[str]) -> list[str]:
    vectors = [name for name in names if _VECTOR_COLUMN.fullmatch(name)]
    if not any(name.startswith(_POSITIONS) for name in vectors):
        cause = "has no joint positions: no column is named like actual_q_0 or target_q_0"
        raise InputError(path, cause, "record actual_q and target_q over RTDE")
    return [*vectors, *SCALARS, SYNTHETIC, marks.REGISTER_FIELD]


def _in_order(path: Path, table: Table, q_rad: Floats) -> tuple[Indices, Floats, Counter[str]]:
    """The rows to keep, in the order of their stamps, and those stamps with any jump undone."""
    time_s = table.columns[TIME]
    if len(rows := np.flatnonzero(np.isnan(time_s))):
        where = f"{path}, line {table.line_numbers[rows[0]]}"
        raise InputError(where, "has no timestamp", "remove that row")
    ordering, numbered = Ordering([]), np.column_stack([q_rad, np.arange(len(time_s))])
    mended = ordering.feed(Channel(time_s, numbered), last=True)
    rows = mended.values[:, -1].astype(np.intp)
    went_back = np.diff(time_s[rows] - mended.time_s) < -JUMP_S / 2
    leapt = abs(np.diff(q_rad[rows], axis=0)).max(axis=1) > SAME_RUN_RAD
    if len(breaks := np.flatnonzero(went_back & leapt)):
        before, after = rows[breaks[0] : breaks[0] + 2]
        raise InputError(
            f"{path}, line {table.line_numbers[after]}",
            f"time goes back from {time_s[before]} to {time_s[after]}, and the arm is elsewhere",
            "sort the rows, or split the file if it holds two runs",
        )
    return rows, mended.time_s, ordering.flaws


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
