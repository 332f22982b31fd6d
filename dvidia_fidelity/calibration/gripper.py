"""The gripper's curve, speed, force and delay, from a table of bench measurements."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import t as student

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.yaml_file import validated
from dvidia_fidelity.calibration.tables import SYNTHETIC, Warn, metres, read_known, with_table
from dvidia_fidelity.identification.profiles import fitted, source_text
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import WIDEST_GAP_M, Gripper, Profile

SETTING = "setting"
_KNOWN = re.compile(rf"(opening|closing)_gap_mm?|speed_counts_s|force_n|delay_s|{SYNTHETIC}")
_REMEDY = "give opening_gap_m and closing_gap_m, speed_counts_s, force_n or delay_s"
_SPARE = 2  # measurements beyond the unknowns, to judge their scatter by

Estimate = tuple[Floats, Floats]  # values, and half their 95 % intervals


def calibrate_gripper(path: Path, profile: Profile, warn: Warn) -> tuple[Profile, list[str]]:
    """Return the calibrated profile, and the keys that were fitted.

    Each row of the table holds what was measured at one request byte.
    """
    table = read_known(path, SETTING, _KNOWN, warn)
    byte, profile = table.columns[SETTING], with_table(profile, path, table)
    if not (is_byte := (byte >= 0) & (byte <= 255)).all():
        where = f"{path}, line {table.line_numbers[is_byte.argmin()]}"
        raise InputError(where, "has a setting that is out of range", "give 0 to 255")
    found: dict[str, Estimate] = {}
    line = np.column_stack([1 - byte / 255, byte / 255])
    for key, design in (
        ("speed_counts_s", line),
        ("force_n", line),
        ("delay_s", np.ones((len(byte), 1))),
    ):
        if not np.isnan(values := table.columns.get(key, np.nan * byte)).all():
            found[key] = _linear(f"{path}, {key}", design, values)
    gaps_m = [metres(table, f"{way}_gap") for way in ("opening", "closing")]
    entries: dict[str, Any] = {}
    if any(gap_m is not None and not np.isnan(gap_m).all() for gap_m in gaps_m):
        opening_m, closing_m = (np.nan * byte if gap_m is None else gap_m for gap_m in gaps_m)
        entries["curve"], found["hysteresis_m"] = _curve(path, profile, byte, opening_m, closing_m)
    if not found:
        raise InputError(path, "has no measurements", _REMEDY)
    for key, (values, reach) in found.items():
        value = values.tolist() if len(values) > 1 else max(float(values[0]), 0.0)
        entries[key] = fitted(
            value, np.column_stack([values - reach, values + reach]).tolist(), source_text(profile)
        )
    validated(
        Gripper, profile.gripper.model_dump() | {k: e["value"] for k, e in entries.items()}, path
    )
    return changed(profile, gripper={"enabled": True, **entries}), [*entries]


def _linear(where: str, design: Floats, values: Floats) -> Estimate:
    design, values = design[~np.isnan(values)], values[~np.isnan(values)]
    spare = len(values) - design.shape[1]
    if spare < _SPARE or np.linalg.matrix_rank(design) < design.shape[1]:
        remedy = f"give at least {design.shape[1] + _SPARE}, spread from 0 to 255"
        raise InputError(where, "has too few measurements", remedy)
    x: Floats = np.linalg.lstsq(design, values, rcond=None)[0].astype(float)
    variance = np.square(values - design @ x).sum() / spare
    return x, student.ppf(0.975, spare) * np.sqrt(
        variance * np.diag(np.linalg.inv(design.T @ design))
    )


def _curve(
    path: Path, profile: Profile, byte: Floats, opening_m: Floats, closing_m: Floats
) -> tuple[dict[str, Any], Estimate]:
    """Fit a piecewise-linear gap at the profile's own counts, and its hysteresis.

    The pads lag behind the motor, so closing leaves a wider gap than opening.
    """
    gaps_m, counts = np.r_[opening_m, closing_m], np.transpose(profile.gripper.curve)[0]
    if np.nanmax(gaps_m) > 1.1 * WIDEST_GAP_M:
        raise InputError(
            path,
            f"has a gap of {np.nanmax(gaps_m):g} m",
            "for millimetres, name the columns opening_gap_mm and closing_gap_mm",
        )
    hats = np.column_stack(
        [np.interp(np.r_[byte, byte], counts, row) for row in np.eye(len(counts))]
    )
    design = np.column_stack([hats, np.repeat([-0.5, 0.5], len(byte))])
    values, reach = _linear(f"{path}, the gaps in both directions", design, gaps_m)
    points = np.column_stack([counts, values[:-1].clip(0, WIDEST_GAP_M)]).tolist()
    ends = np.column_stack([values - reach, values + reach])[:-1].tolist()
    intervals = [entry for pair in ends for entry in (None, pair)]
    return fitted(points, intervals, source_text(profile)), (values[-1:], reach[-1:])
