"""One run in the format of SAGE (isaac-sim2real/sage): a folder of two tables and a joint list."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.table import Table, read_table
from dvidia_core.io.text import read_text
from dvidia_core.traces.trace import Channel, Notice, Signal, Trace
from dvidia_hw.recordings.lerobot import SO101_JOINTS

JOINT_LIST, COMMANDS, STATES, EVENTS = (
    "joint_list.txt",
    "control.csv",
    "state_motor.csv",
    "event.csv",
)
# SAGE calls LeRobot's motors by these names, and changes neither their zeros nor their signs.
SO101_NAMES = dict(
    zip(
        ("Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"),
        SO101_JOINTS,
        strict=True,
    )
)
JAW_RANGE_RAD = (-0.174533, 1.7453292)  # closed and open, in the SO-101's model
MIN_STEP_US = 50.0  # Stamps that are closer together than this are in seconds.
_TIME, _POSITIONS, _VELOCITIES = "timestamp", "positions", "velocities"
_SERVO_READINGS = Notice(
    "unread_column",
    "The velocities and torques were left out. An SO-101's servos report a coarse velocity that "
    "is about 20 ms late, and a current with no sign.",
)
_TORQUES = Notice(
    "unread_column", "The torques were left out, since SAGE fills them differently for each robot."
)


def is_run(folder: Path) -> bool:
    """Return whether a folder holds a run. One file of the three may be missing."""
    return sum((folder / name).is_file() for name in (JOINT_LIST, COMMANDS, STATES)) >= 2


def read_sage(folder: Path, arm: Arm | None = None) -> Trace:
    """Read a run. Its commands are held setpoints.

    An SO-101's joints get LeRobot's names, unless `arm` uses SAGE's.

    Raises:
        InputError: A file is missing or damaged, or the files do not agree.
    """
    for name in (JOINT_LIST, COMMANDS, STATES):
        if not (folder / name).is_file():
            raise InputError(folder, f"is a SAGE run with no {name}", "copy the whole folder")
    names = _joint_names(folder / JOINT_LIST)
    is_so101 = {*names} == SO101_NAMES.keys()
    commands = _read(folder / COMMANDS, [_POSITIONS])
    states = _read(folder / STATES, [_POSITIONS] if is_so101 else [_POSITIONS, _VELOCITIES])

    # A real robot's stamps are in microseconds, and those of SAGE's simulator are in seconds.
    is_in_seconds = bool(np.median(np.diff(states.columns[_TIME])) < MIN_STEP_US)
    is_simulated = is_in_seconds and not (folder / EVENTS).exists()

    def channel(file: str, table: Table, field: str) -> Channel:
        time_s = table.columns[_TIME] / (1 if is_in_seconds else 1e6)
        return Channel(time_s, _matrix(folder / file, table, field, len(names)), "sage")

    channels = {
        Signal.POSITION: channel(STATES, states, _POSITIONS),
        Signal.HELD_SETPOINT: channel(COMMANDS, commands, _POSITIONS),
    }
    _check_overlap(folder, channels[Signal.POSITION], channels[Signal.HELD_SETPOINT])
    if f"{_VELOCITIES}_0" in states.columns:
        channels[Signal.VELOCITY] = channel(STATES, states, _VELOCITIES)
    warnings = [
        Notice("cut_row", f"Line {table.cut_line} of {file} is cut short and was left out.")
        for file, table in ((COMMANDS, commands), (STATES, states))
        if table.cut_line
    ]
    trace = Trace(str(folder), channels, is_simulated, joint_names=names)
    if is_so101 and not (arm and "Jaw" in arm.joint_names):
        trace = replace(trace, joint_names=tuple(SO101_NAMES[name] for name in names))
    if is_so101 and not is_simulated:
        trace = _with_jaw_in_rad(trace, names.index("Jaw"), arm)
        warnings.append(_SERVO_READINGS)
    else:
        warnings.append(_TORQUES)
    return replace(trace, warnings=(*trace.warnings, *warnings))


def _joint_names(path: Path) -> tuple[str, ...]:
    names = tuple(filter(None, map(str.strip, read_text(path, max_mib=1).splitlines())))
    if not names or len({*names}) < len(names):
        raise InputError(path, "names no joint, or one twice", "give each joint one line")
    return names


def _read(path: Path, fields: list[str]) -> Table:
    """Read a table's stamps and its list-valued `fields`, and check the stamps."""
    table = read_table(
        path,
        _TIME,
        lambda names: [name for name in names if name.rpartition("_")[0] in fields],
        text=("type", _POSITIONS),  # These show which line is the header, even with no rows.
    )
    stamps, lines = table.columns[_TIME], table.line_numbers
    if len(stamps) < 2:
        raise InputError(path, "has only one row", "record again")
    if len(rows := np.flatnonzero(np.isnan(stamps))):
        raise InputError(f"{path}, line {lines[rows[0]]}", "has no timestamp", "remove that row")
    if len(rows := np.flatnonzero(np.diff(stamps) < 0)):
        cause = f"time goes back from {stamps[rows[0]]} to {stamps[rows[0] + 1]}"
        remedy = "sort the rows, or split the file if it holds two runs"
        raise InputError(f"{path}, line {lines[rows[0] + 1]}", cause, remedy)
    return table


def _matrix(path: Path, table: Table, field: str, joint_count: int) -> Floats:
    columns = [own for name, own in table.columns.items() if name.startswith(field)]
    if len(columns) != joint_count:
        cause = f"has {len(columns)} {field} in a row, and {JOINT_LIST} has {joint_count} joints"
        raise InputError(path, cause, f"each cell of `{field}` must list a value for every joint")
    values = np.column_stack(columns)
    if len(rows := np.flatnonzero(np.isnan(values).any(axis=1))):
        where = f"{path}, line {table.line_numbers[rows[0]]}, column {field}"
        raise InputError(where, "is empty", "fill it in or remove that row")
    return values


def _check_overlap(folder: Path, states: Channel, commands: Channel) -> None:
    """Refuse tables that are of different runs, or whose stamps are in different units."""
    starts_s, ends_s = np.transpose([own.time_s[[0, -1]] for own in (states, commands)])
    if ends_s.min() - starts_s.max() < 0.01 * (ends_s - starts_s).max():
        cause = (
            f"has states from {starts_s[0]:.6g} to {ends_s[0]:.6g} s, "
            f"but commands from {starts_s[1]:.6g} to {ends_s[1]:.6g} s"
        )
        raise InputError(folder, cause, "use the files of one run, with stamps in microseconds")


def _with_jaw_in_rad(trace: Trace, jaw: int, arm: Arm | None) -> Trace:
    """Spread the jaw's 0 to 1 over its range in `arm`, or else in the SO-101's model."""
    name = trace.joint_names[jaw]
    ranges_rad = dict(zip(arm.joint_names, arm.range_rad, strict=True)) if arm else {}
    closed_rad, open_rad = ranges_rad.get(name) or JAW_RANGE_RAD
    measured = trace[Signal.POSITION].values[:, jaw]
    if len(outside := measured[(measured < 0) | (measured > 1)]):
        cause = f"has a jaw at {outside[0]:.4g}, and SAGE logs it from 0 to 1"
        raise InputError(Path(trace.name) / STATES, cause, "use the file as SAGE wrote it")
    channels = {}
    for signal, channel in trace.channels.items():
        values = channel.values.copy()
        # SAGE logs a command as it was given, and clips it before it goes to the servo.
        values[:, jaw] = np.interp(values[:, jaw], (0, 1), (closed_rad, open_rad))
        channels[signal] = replace(channel, values=values)
    message = f"The jaw's 0 to 1 was read as {closed_rad:.3f} to {open_rad:.3f} rad."
    return replace(trace, channels=channels, warnings=(Notice("converted", message),))
