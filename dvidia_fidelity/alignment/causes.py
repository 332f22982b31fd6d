"""The usual reasons for a frame offset."""

from collections.abc import Iterator

import numpy as np

from dvidia_core import poses
from dvidia_core.traces.inspection import MISFIT_M
from dvidia_core.traces.trace import Notice
from dvidia_fidelity.alignment.frames import LEVER_M, Frames
from dvidia_fidelity.report.units import quantity

# Fitting nominal kinematics to a calibrated arm moves both frames by about this much.
NOTABLE_M, NOTABLE_RAD = 0.003, 0.01
CALIBRATION_M = 1e-4
_HALF_TURN = poses.from_rpy((0, 0, 0), (0, 0, np.pi))


def causes(frames: Frames, from_joints_m: float) -> Iterator[Notice]:
    """Yield the likely causes of the offsets.

    `from_joints_m` is the part of the pose error that the joint error explains.
    """
    if frames.left_m > 3 * from_joints_m + MISFIT_M:
        left = quantity(frames.left_m, "m")
        yield Notice(
            "wrong_arm",
            f"No offsets bring the poses nearer than {left}: they look like different arms.",
        )
        return
    sizes = {
        name: (float(np.linalg.norm(pose[:3])), float(poses.rotation_of(pose).magnitude()))
        for name, pose in (("base", frames.base), ("tool", frames.tool))
    }
    notable = {
        name: f"{quantity(round(size_m, 7), 'm')} and {quantity(round(size_rad, 7), 'rad')}"
        for name, (size_m, size_rad) in sizes.items()
        if size_m > NOTABLE_M + frames.left_m or size_rad > NOTABLE_RAD + frames.left_m / LEVER_M
    }
    if poses.geodesic_rad(frames.base, _HALF_TURN) < 5 * NOTABLE_RAD:
        message = "The bases are half a turn apart: one side uses base, the other base_link."
        yield Notice("base_against_base_link", message)
    elif "base" in notable:
        yield Notice("base_offset", f"The two sides' bases are {notable['base']} apart.")
    if "tool" in notable:
        yield Notice(
            "tcp_offset", f"The two sides' TCPs are {notable['tool']} apart on the flange."
        )
    if frames.left_m > 3 * from_joints_m + CALIBRATION_M:
        message = (
            f"After both offsets the poses still differ by {quantity(frames.left_m, 'm')}, "
            "more than the joints do. That is typical of nominal against calibrated kinematics."
        )
        yield Notice("calibration", message)
