"""An arm's own kinematics: ur_calibration's YAML, or the controller's calibration.conf."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.config import Number, Section
from dvidia_core.errors import InputError
from dvidia_core.io.text import read_text
from dvidia_core.io.yaml_file import MAX_MIB, read_mapping, validated
from dvidia_hw.ur.denavit_hartenberg import Parameters

FARTHEST_M, FARTHEST_RAD = 0.01, 0.05  # that a calibration moves a joint
_DELTAS = ("delta_theta", "delta_d", "delta_a", "delta_alpha")
_ALPHA_RAD = np.pi / 2 * np.array([1, 0, 0, 1, -1, 0])


class _Origin(Section):
    x: Number
    y: Number
    z: Number
    roll: Number
    pitch: Number
    yaw: Number


class _Kinematics(Section):
    shoulder: _Origin
    upper_arm: _Origin
    forearm: _Origin
    wrist_1: _Origin
    wrist_2: _Origin
    wrist_3: _Origin
    hash: Any = None


class _File(Section):
    kinematics: _Kinematics


class Calibration(NamedTuple):
    origins: Floats  # each joint's pose in the link before, as ur_description has them
    hash: str | None


def read_calibration(path: Path, nominal: Arm) -> Calibration:
    """Read either format, and refuse a calibration that is not near the `nominal` arm."""
    text = read_text(path, MAX_MIB)
    if re.search(r"^\s*delta_\w+\s*=", text, re.MULTILINE):
        stated = _with_deltas(nominal, *(_deltas(path, text, name) for name in _DELTAS))
        origins, name = _origins_of(stated, nominal), stated.hash
    elif "kinematics" not in text:
        raise InputError(
            path, "is not a UR calibration", "give ur_calibration's YAML or calibration.conf"
        )
    else:
        joints = validated(_File, read_mapping(path), path).kinematics
        rows = np.array([[v for _, v in origin] for key, origin in joints if key != "hash"])
        origins, name = poses.from_rpy(rows[:, :3], rows[:, 3:]), str(joints.hash or "")[:100]
    usual = poses.from_rpy(nominal.origin_xyz_m, nominal.origin_rpy_rad)
    far_m, far_rad = (
        poses.distance_m(origins, usual).max(),
        poses.geodesic_rad(origins, usual).max(),
    )
    if far_m > FARTHEST_M or far_rad > FARTHEST_RAD:
        cause = f"moves a joint of a {nominal.model} by {1e3 * far_m:.0f} mm and {far_rad:.2f} rad"
        raise InputError(path, cause, "name this arm's type with --profile")
    return Calibration(origins, name or None)


def _deltas(path: Path, text: str, name: str) -> Floats:
    found = re.findall(rf"^\s*{name}\s*=\s*\[([^\]]*)\]", text, re.MULTILINE)
    try:
        (line,) = found
        return np.asarray_chkfinite(line.split(","), float).reshape(6)
    except ValueError:
        cause = f"does not have one line `{name} = [...]` of six numbers"
        raise InputError(path, cause, "copy the controller's file whole") from None


def _with_deltas(nominal: Arm, theta: Floats, d: Floats, a: Floats, alpha: Floats) -> Parameters:
    xyz_m = np.array(nominal.origin_xyz_m)
    d = d + np.array([xyz_m[0, 2], 0, 0, xyz_m[3, 2], -xyz_m[4, 1], xyz_m[5, 1]])
    a = a + np.array([0, xyz_m[2, 0], xyz_m[3, 0], 0, 0, 0])
    return Parameters(theta, d, a, alpha + _ALPHA_RAD)


def _origins_of(stated: Parameters, nominal: Arm) -> Floats:
    """Return the joints' origins for the given Denavit-Hartenberg parameters.

    Nearly parallel axes put those frames hundreds of metres away along the axes.
    Each is slid back and turned on its own axis, to lie as near the nominal frame as it can. That
    leaves the kinematics as they are, and the links' masses and shapes in place.
    """
    (theta, d, a, alpha), xyz_m = stated, nominal.origin_xyz_m
    dh = usual = previous = poses.from_rpy((0, 0, 0), (0, 0, 0))
    origins = []
    for j in range(6):
        usual = poses.compose(usual, poses.from_rpy(xyz_m[j], nominal.origin_rpy_rad[j]))
        wanted = poses.compose(poses.invert(dh), usual)
        x_axis = poses.rotation_of(wanted).apply([1, 0, 0])
        frame = poses.compose(dh, _screw(wanted[2], np.arctan2(x_axis[1], x_axis[0])))
        dh = poses.compose(dh, _screw(d[j], theta[j]))
        dh = poses.compose(dh, poses.from_rpy((a[j], 0, 0), (alpha[j], 0, 0)))
        frame = dh if j == 5 else frame  # The last is the flange itself.
        origins.append(poses.compose(poses.invert(previous), frame))
        previous = frame
    return np.array(origins)


def _screw(along_m: float, about_rad: float) -> Floats:
    return poses.pose((0, 0, along_m), Rotation.from_rotvec([0, 0, about_rad]))
