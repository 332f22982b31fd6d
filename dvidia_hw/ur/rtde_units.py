"""The units of a log's fields: declared by the log or the user, or evident from the values."""

from pathlib import Path

import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError, suggest
from dvidia_core.traces.trace import Notice
from dvidia_hw.recordings.unit_check import FARTHEST_M, FARTHEST_RAD, speed_ratio
from dvidia_hw.ur.rtde_columns import TIME, VECTORS

_DEGREE = np.pi / 180
_TIMES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_POSES: dict[str, float | Floats] = {
    "m": 1.0,
    "mm": np.repeat([1e-3, 1], 3),
    "mm, deg": np.repeat([1e-3, _DEGREE], 3),
}
# By the unit that we keep: each other one's factor. The first is the unit itself.
_UNITS: dict[str, dict[str, float | Floats]] = {
    "s": {**_TIMES},
    "rad": {"rad": 1.0, "deg": _DEGREE},
    "rad/s": {"rad/s": 1.0, "deg/s": _DEGREE},
    "rad/s²": {"rad/s^2": 1.0, "deg/s^2": _DEGREE},
    "N·m": {"nm": 1.0, "n·m": 1.0, "n.m": 1.0, "n*m": 1.0, "n_m": 1.0, "n": 1.0},
    "A": {"a": 1.0, "ma": 1e-3},
    "m, quaternion": {**_POSES, "m, deg": np.repeat([1, _DEGREE], 3)},
}
_RATES = {"actual_q": "actual_qd", "target_q": "target_qd"}
_EPOCHS = {"ns": 1e17, "us": 1e14, "ms": 1e11}  # Any date since 1973 is larger in that unit.
_LONGEST_STEP_S, _MANY_ROWS = 1.9, 100


class Units:
    """The unit of each field, decided on a log's first rows."""

    def __init__(
        self,
        path: Path,
        named: dict[str, str],
        first: dict[str, Floats],
        is_bounded: Flags,
        is_slide: Flags,
    ) -> None:
        self._path, self._first = path, first
        self._is_bounded, self._is_slide = is_bounded, is_slide
        self._units = {field: self._checked(field, unit) for field, unit in named.items()}
        named = dict(self._units)
        for field in first.keys() - named.keys() - {TIME}:
            self._guess_by_size(field)
        for position, rate in _RATES.items():
            self._guess_by_motion(position, rate)
        if self._units.get("target_qd") == "deg/s":
            self._units.setdefault("target_qdd", "deg/s^2")
        if TIME not in self._units:
            self._guess_by_stamps()
        guessed = [
            f"{field} in {unit}"
            for field, unit in sorted(self._units.items())
            if field in first and field not in named and np.any(self._factor(field) != 1)
        ]
        message = f"Judging by their values, these were converted: {'; '.join(guessed)}."
        self.notices = [Notice("converted", message)] if guessed else []

    def in_si(self, field: str, values: Floats) -> Floats:
        if field == TIME:  # Whole milliseconds then give the very floats that seconds would.
            return values / round(1 / _TIMES[self._units.get(TIME, "s")])
        return values * self._factor(field) if field in self._units else values

    def _factor(self, field: str) -> float | Floats:
        factor = _choices(field).get(self._units[field], 1.0)
        if self._units[field].startswith("deg") and _is_per_joint(field):
            return np.where(self._is_slide, 1.0, factor)  # A slide stays in metres.
        return factor

    def _checked(self, field: str, unit: str) -> str:
        spelt = unit.lower().replace("°", "deg").replace("µ", "u").replace("²", "^2")
        if (choices := _choices(field)) and spelt not in choices:
            cause = f"gives {field} in {unit[:20]}"
            raise InputError(self._path, cause, suggest(spelt, choices))
        return spelt

    def _guess_by_size(self, field: str) -> None:
        largest = np.nan_to_num(abs(self._first[field])).max(axis=0)
        if "deg" in _choices(field) and _is_per_joint(field):
            if FARTHEST_RAD < largest[self._is_bounded].max(initial=0.0) < FARTHEST_RAD / _DEGREE:
                self._units[field] = "deg"
        elif "mm" in _choices(field):
            length = "mm" if FARTHEST_M < largest[:3].max() < 1e3 * FARTHEST_M else "m"
            self._units[field] = f"{length}, deg" if largest[3:].max() > FARTHEST_RAD else length

    def _guess_by_motion(self, position: str, rate: str) -> None:
        """Find the units of time and speed for which distance is speed times time."""
        if position not in self._first or rate not in self._first:
            return
        q_rad, is_in_degrees = self.in_si(position, self._first[position]), position in self._units
        ratio = speed_ratio(self._first[TIME][:, 0], q_rad, self._first[rate])
        for time in [self._units[TIME]] if TIME in self._units else _TIMES:
            for speed in [self._units[rate]] if rate in self._units else _UNITS["rad/s"]:
                if ratio and 0.5 < ratio * _TIMES[time] * _UNITS["rad/s"][speed] < 2:
                    self._units |= {TIME: time, rate: speed}
                    return
        if is_in_degrees and self._units[position] == "deg":
            self._units.setdefault(rate, "deg/s")

    def _guess_by_stamps(self) -> None:
        stamps = self._first[TIME][:, 0]
        if unit := next((unit for unit, least in _EPOCHS.items() if stamps[0] > least), None):
            self._units[TIME] = unit
        elif len(stamps) > _MANY_ROWS and (step := np.median(np.diff(stamps))) > _LONGEST_STEP_S:
            raise InputError(
                self._path,
                f"its stamps are {step:.4g} apart, and nothing in it shows their unit",
                "give stamps in seconds, or name their column timestamp_ms, _us, _ns or _s",
            )


def _is_per_joint(field: str) -> bool:
    return field in VECTORS and VECTORS[field].is_per_joint


def _choices(field: str) -> dict[str, float | Floats]:
    return _UNITS.get("s" if field == TIME else VECTORS[field].unit if field in VECTORS else "", {})
