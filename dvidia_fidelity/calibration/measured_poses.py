"""A table of joint angles, with the tool's pose at each as an outside reference measured it."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.io.table import Table
from dvidia_fidelity.calibration.tables import SYNTHETIC, Warn, metres, read_known
from dvidia_hw.recordings.unit_check import FARTHEST_RAD

_QUATERNION, _ROTVEC = [f"q{axis}" for axis in "xyzw"], [f"r{axis}_rad" for axis in "xyz"]
_KNOWN = re.compile(rf"actual_q_\d+|[xyz]_mm?|q[xyzw]|r[xyz]_rad|{SYNTHETIC}")


class MeasuredPoses(NamedTuple):
    q_rad: Floats
    xyz_m: Floats
    rotation: Rotation | None
    table: Table


def read_poses(path: Path, arm: Arm, warn: Warn) -> MeasuredPoses:
    """Read and check a table of measured poses of `arm`."""
    angles = [f"actual_q_{j}" for j in range(arm.joint_count)]
    table = read_known(path, angles[0], _KNOWN, warn)
    columns = {**table.columns, **{f"{axis}_m": metres(table, axis) for axis in "xyz"}}

    def block(names: list[str]) -> Floats:
        for name in names:
            if (column := columns.get(name)) is None:
                remedy = (
                    f"give actual_q_0 to {len(angles) - 1}, x_m, y_m, z_m, and optionally qx to qw"
                )
                raise InputError(path, f"has no column {name}", remedy)
            if np.isnan(column).any():
                where = (
                    f"{path}, line {table.line_numbers[np.isnan(column).argmax()]}, column {name}"
                )
                raise InputError(where, "is empty", "fill it in or remove that row")
        return np.transpose([columns[name] for name in names])

    q_rad, xyz_m, rotation = block(angles), block([f"{axis}_m" for axis in "xyz"]), None
    # A last wrist or a continuous joint may have turned any number of times.
    limited = [j for j, ends in enumerate(arm.range_rad[:-1]) if ends and not arm.is_slide[j]]
    if abs(q_rad[:, limited]).max(initial=0.0) > FARTHEST_RAD:
        raise InputError(path, "has joint angles beyond two pi", "convert degrees to radians")
    if np.ptp(xyz_m, axis=0).max() > 10:
        raise InputError(
            path,
            "has positions over 10 m apart",
            "for millimetres, name the columns x_mm, y_mm, z_mm",
        )
    if columns.keys() & _QUATERNION:
        if abs(np.linalg.norm(block(_QUATERNION), axis=1) - 1).max() > 0.01:
            raise InputError(path, "has a quaternion whose length is not 1", "correct it")
        rotation = Rotation.from_quat(block(_QUATERNION))
    elif columns.keys() & _ROTVEC:
        rotation = Rotation.from_rotvec(block(_ROTVEC))
    return MeasuredPoses(q_rad, xyz_m, rotation, table)
