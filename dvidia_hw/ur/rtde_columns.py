"""RTDE's fields, and the other names that logs give them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dvidia_core.config import Section, Text
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.table_header import Layout, Names, plain_name
from dvidia_core.io.yaml_file import read_versioned, validated
from dvidia_core.traces.trace import Notice, Signal
from dvidia_hw.robotiq.registers import KNUCKLE
from dvidia_hw.ur import marks
from dvidia_hw.ur.joints import JOINTS
from dvidia_hw.ur.rtde_joints import declared_joint_names, usual_joint_count
from dvidia_hw.ur.servoj_settings import SETTINGS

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
    "actual_torque": Signal.TORQUE,
    "setpoint_q": Signal.SETPOINT,
    "held_setpoint_q": Signal.HELD_SETPOINT,
    "gripper_request": Signal.GRIPPER_REQUEST,
    "gyro": Signal.GYRO,
    "object_pose": Signal.OBJECT_POSE,
    "marker_pose": Signal.MARKER_POSE,
    "gripper_q": Signal.GRIPPER_POSITION,
}
SCALARS = {
    "safety_mode": Signal.SAFETY_MODE,
    "actual_digital_input_bits": Signal.DIGITAL_INPUTS,
    "speed_scaling": Signal.SPEED_SCALING,
    "program_running": Signal.PROGRAM_RUNNING,
    "freedrive": Signal.FREEDRIVE,
}
TIME = "timestamp"
TIME_NS = "timestamp_nanosec"  # the second part of a stamp that is split as ROS splits it
SYNTHETIC = "synthetic"  # 1 in every row that a twin made
MAP_SCHEMA = "dvidia.columns/v1"
VECTORS = {field.lower(): signal for field, signal in FIELDS.items()}
_POSE_WIDTH = 6  # RTDE gives a rotation as a rotation vector.
_POSITIONS = ("actual_q", "target_q", "setpoint_q", "held_setpoint_q")
_ALIASES = {
    "actual_dq": "actual_qd",
    "target_dq": "target_qd",
    "target_ddq": "target_qdd",
    "joint_temperature": "joint_temperatures",
}
_UNIT = r"(?:_?[\[(]([^\])]{1,12})[\])])?"
_PART = re.compile(rf"([a-z_]*[a-z])[_.\[]?(\d\d?)\]?{_UNIT}")  # actual_q_0, actual_q[0] (deg)
_TIME = re.compile(rf"(?:time|time_?stamp)(?:_([mnuµ]?s))?{_UNIT}")

# As in `header.stamp.sec` and `stamp_nsecs`.
_STAMP_PART = re.compile(r"(?:.*stamp[._/]|time_)?(nano|n)?secs?")

Column = Annotated[int, Field(strict=True, ge=1)] | Annotated[str, Field(min_length=1)]


class ColumnMap(Section):
    """A table's columns and units by field, and a bag's names for the arm's joints."""

    columns: dict[str, Column | list[Column]] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    joints: dict[str, Text] | list[Text] = Field(default_factory=dict)


def read_column_map(path: Path) -> ColumnMap:
    return validated(ColumnMap, read_versioned(path, MAP_SCHEMA), path)


def read_joint_map(path: Path, joint_names: Sequence[str] = JOINTS) -> dict[str, str]:
    """Return the arm's name for each joint that a bag names otherwise."""
    given, where = read_column_map(path), f"{path}, joints"
    if given.columns or given.units or not given.joints:
        raise InputError(path, "is a column map for a table", "for a bag, give only `joints`")
    if isinstance(joints := given.joints, list):
        if len(joints) != len(joint_names):
            remedy = f"give {len(joint_names)}, from base to tip"
            raise InputError(where, f"has {len(joints)} names", remedy)
        joints = dict(zip(joint_names, joints, strict=True))
    for name in joints.keys() - {*joint_names, KNUCKLE}:
        raise InputError(where, f"has the key {name[:60]}", suggest(name, [*joint_names, KNUCKLE]))
    if len({*joints.values()}) < len(joints):
        raise InputError(where, "gives two joints one name", "correct it")
    return {theirs: ours for ours, theirs in joints.items()}


def parts_of(field: str, joint_count: int) -> Names:
    """Return the names of a field's columns."""
    if field.lower() not in VECTORS:
        return [field]
    signal = VECTORS[field.lower()]
    if signal.is_per_joint:
        width = joint_count
    else:
        width = _POSE_WIDTH if signal.is_pose else len(signal.columns)
    return [f"{field}_{i}" for i in range(width)]


class Header:
    """Renames a log's columns to RTDE's, and notes its joints, its units and any assumptions.

    `joint_names` are the joints of a log that does not name its own. Without them, the number of
    joints is that of the columns, or a UR's if there is a column map.
    """

    def __init__(self, path: Path, map_path: Path | None, joint_names: Sequence[str] = ()) -> None:
        self._path, self._map_path, self._expected = path, map_path, tuple(joint_names)
        self._titles: Names = []
        self.joint_count = len(joint_names or JOINTS)
        self._mapped: dict[str | int, str] = {}
        self._map_units: dict[str, str] = {}
        if map_path:
            self._read_map(map_path)
        self.units: dict[str, str] = {}
        self.notices: list[Notice] = []

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The joints in the order of the log's columns, or none if they are unknown."""
        if declared := declared_joint_names(self._path, self._titles):
            return declared
        if self._expected and {*self._expected} != {*JOINTS}:  # RTDE fixes the order of a UR's.
            return self._expected
        return JOINTS if self.joint_count == len(JOINTS) else ()

    @property
    def layout(self) -> Layout:
        numbers = [column - 1 for column in self._mapped if isinstance(column, int)]
        has_names = len(numbers) < len(self._mapped) or TIME not in self._mapped.values()
        remedy = "correct the column map" if self._mapped else "add one, or give --columns"
        numbered = () if has_names else numbers
        return Layout(
            TIME,
            self._choose,
            rename=self._rename,
            numbered=numbered,
            remedy=remedy,
            note_titles=self._note_titles,
            has_lists=not numbers,
        )

    def _note_titles(self, titles: Names) -> None:
        self._titles = titles

    def _read_map(self, path: Path) -> None:
        given = read_column_map(path)
        if given.joints:
            raise InputError(path, "names a bag's joints", "for a table, give `columns`")
        for field in (*given.columns, *given.units):
            if field.lower() not in (TIME, *VECTORS, *SCALARS, *SETTINGS):
                remedy = suggest(field, [TIME, *FIELDS, *SCALARS, *SETTINGS])
                raise InputError(f"{path}, {field[:60]}", "is not a known field", remedy)
        for field, columns in given.columns.items():
            own = columns if isinstance(columns, list) else [columns]
            parts = parts_of(field.lower(), self.joint_count)
            if parts == [TIME] and len(own) == 2:
                parts = [TIME, TIME_NS]
            elif isinstance(columns, str) and len(parts) > 1:  # It names a list-valued column.
                own = [f"{columns}_{i}" for i in range(len(parts))]
            if len(own) != len(parts):
                cause = f"has {len(own)} columns"
                raise InputError(f"{path}, {field}", cause, f"give {len(parts)}")
            for column, part in zip(own, parts, strict=True):
                key = plain_name(column) if isinstance(column, str) else column
                if self._mapped.setdefault(key, part) != part:
                    raise InputError(path, f"uses column {column} twice", "correct it")
        self._map_units = {field.lower(): unit for field, unit in given.units.items()}

    def _rename(self, given: Names) -> Names:
        self.units, self.notices, taken = {}, [], {*self._mapped.values()}
        names = [self._usual(name, given) for name in given]
        self.joint_count = self._count_joints(names)
        for field in VECTORS:  # Some logs count their joints from 1.
            parts = parts_of(field, self.joint_count)
            shifted = dict(zip([*parts[1:], f"{field}_{len(parts)}"], parts, strict=True))
            if parts[0] not in names and shifted.keys() <= {*names}:
                names = [shifted.get(name, name) for name in names]
        if TIME not in (*names, *taken):
            names = [_stamp_part(name) for name in names]
        self.units |= self._map_units
        return [
            self._mapped.get(number) or self._mapped.get(was) or ("" if name in taken else name)
            for number, (was, name) in enumerate(zip(given, names, strict=True), start=1)
        ]

    def _count_joints(self, names: Names) -> int:
        if declared := [name for name in names if re.match(r"joint_\d+=", name)]:
            return len(declared)
        if self._expected or self._mapped:
            return len(self._expected or JOINTS)
        parts = defaultdict(set)
        for name in names:
            field, _, number = name.rpartition("_")
            if field in VECTORS and VECTORS[field].is_per_joint and number.isdecimal():
                parts[field].add(number)
        return usual_joint_count(map(len, parts.values()))

    def _usual(self, name: str, given: Names) -> str:
        if (found := _TIME.fullmatch(name)) and (name == TIME or TIME not in given):
            field, unit, name = TIME, found[1] or found[2], TIME
        elif found := _PART.fullmatch(name):
            field, unit = _ALIASES.get(found[1], found[1]), found[3]
            if field not in VECTORS or (field != found[1] and f"{field}_{found[2]}" in given):
                return name
            if field != found[1] and found[2] == "1":
                self.notices.append(Notice("renamed", f"{found[1]} was read as {field}."))
            name = f"{field}_{found[2]}"
        else:
            return name
        if unit:
            self.units[field] = unit
        return name

    def _choose(self, names: Names) -> Names:
        for column, part in self._mapped.items():
            if part not in names:
                cause = f"has no column {column}, which {self._map_path} names"
                raise InputError(self._path, cause, "correct the column map")
        fields = {found[1] for name in names if (found := _PART.fullmatch(name))}
        self.notices += _near_misses(fields)
        if fields.isdisjoint(_POSITIONS):
            cause = "has no joint positions: no column is named like actual_q_0 or target_q_0"
            remedy = "record actual_q and target_q over RTDE, or name them with --columns"
            raise InputError(self._path, cause, remedy)
        vectors = [
            name for name in names if name.rpartition("_")[0] in VECTORS and name[-1].isdigit()
        ]
        return [*vectors, *SCALARS, *SETTINGS, TIME_NS, SYNTHETIC, marks.REGISTER_FIELD]


def _stamp_part(name: str) -> str:
    if found := _STAMP_PART.fullmatch(name):
        return TIME_NS if found[1] else TIME
    return name


def _near_misses(fields: set[str]) -> Iterator[Notice]:
    for field in sorted(fields - VECTORS.keys()):
        if close := get_close_matches(field, VECTORS.keys() - fields, n=1, cutoff=0.87):
            message = (
                f"{field[:60]} was not read. If it is {close[0]}, rename it or give --columns."
            )
            yield Notice("unread_column", message)
