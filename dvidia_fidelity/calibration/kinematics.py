"""Base, tool and serial kinematics, from poses that an outside reference measured."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_core.kinematics import base_T_tool0
from dvidia_core.statistics import Blocks
from dvidia_fidelity.calibration.measured_poses import MeasuredPoses, read_poses
from dvidia_fidelity.calibration.tables import Warn, with_table
from dvidia_fidelity.identification.profiles import SIGMAS, source_text
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile

MIN_POSES, HELD_OUT_EVERY = 12, 4
WRONG_M = 0.01
_SAME_POSE_RAD = 0.01
# The priors' sigmas, along and about each axis.
_BASE_PRIOR, _JOINT_PRIOR, _TOOL_PRIOR = (1.0, 1.0), (5e-4, 1.5e-3), (0.3, 1.0)
_BASE, _JOINTS, _TOOL = 0, slice(1, -1), -1  # rows of a chain


def calibrate_kinematics(
    path: Path, profile: Profile, sigma_m: float, sigma_rad: float, warn: Warn
) -> tuple[Profile, dict[str, Any]]:
    """Return the calibrated profile, and a summary of the fit.

    The sigmas are the reference's, on each axis. Every fourth pose is held out for validation.
    """
    measured = read_poses(path, profile.arm, warn)
    # A pose that was measured again must not be on both sides.
    _, first, same = np.unique(
        (measured.q_rad / _SAME_POSE_RAD).round(), axis=0, return_index=True, return_inverse=True
    )
    if len(first) < MIN_POSES:
        cause = f"has {len(first)} different poses"
        raise InputError(path, cause, f"measure at least {MIN_POSES}, and preferably 40, far apart")
    held_out = np.argsort(np.argsort(first))[same.ravel()] % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
    chain = _Chain(profile, measured, ~held_out, np.repeat([sigma_m, sigma_rad], 3))
    rigid, _ = chain.fit(np.zeros_like(chain.centre), serial=False)
    misfit_m = np.median(np.linalg.norm(chain.errors(rigid)[:, :3], axis=1))
    if misfit_m > WRONG_M + 3 * sigma_m:
        cause = (
            f"misses a {profile.arm.model} by {1e3 * misfit_m:.0f} mm whatever the base and tool"
        )
        raise InputError(path, cause, "check the arm's type, the units and the joints' order")
    x, sigmas = chain.fit(rigid, serial=True)

    def held_out_errors(x: Floats) -> dict[str, Any]:
        blocks = Blocks(2)
        blocks.add(np.linalg.norm(chain.errors(x)[held_out].reshape(-1, 2, 3), axis=2))
        return {"translation": blocks.block(0), "rotation": measured.rotation and blocks.block(1)}

    values, profile = chain.centre + x, with_table(profile, path, measured.table)

    def entry(rows: slice | int, columns: slice) -> dict[str, Any]:
        value, reach = values[rows, columns], SIGMAS * sigmas[rows, columns]
        known = sigmas[rows, columns] < 0.7 * chain.prior[rows, columns]
        ends = zip((value - reach).ravel().tolist(), (value + reach).ravel().tolist(), strict=True)
        interval = [pair if sure else None for pair, sure in zip(ends, known.ravel(), strict=True)]
        return {
            "value": value.tolist(),
            "origin": "fitted",
            "source": source_text(profile),
            "interval": interval,
        }

    along, about = slice(3), slice(3, 6)
    arm = {"origin_xyz_m": entry(_JOINTS, along), "origin_rpy_rad": entry(_JOINTS, about)}
    tool = {"tcp_xyz_m": entry(_TOOL, along)} | (
        {"tcp_rpy_rad": entry(_TOOL, about)} if measured.rotation else {}
    )
    summary = {
        "schema": "dvidia.kinematics/v1",
        "synthetic": bool(profile.fit and profile.fit.synthetic),
        "fitted_poses": int(np.sum(~held_out)),
        "held_out_poses": int(held_out.sum()),
        "reference": {
            "translation_m": np.sqrt(3) * sigma_m,
            "rotation_rad": np.sqrt(3) * sigma_rad,
        },
        "base_and_tool_only": held_out_errors(rigid),
        "with_serial": held_out_errors(x),
        **{
            name: {
                "xyz_m": values[i, along].tolist(),
                "rpy_rad": values[i, about].tolist(),
                "sigmas": sigmas[i].tolist(),
            }
            for name, i in (("base", _BASE), ("tool", _TOOL))
        },
    }
    return changed(profile, arm=arm, tool=tool), summary


class _Chain:
    """Poses as rows of xyz and rpy: the base in the reference's frame, each joint, and the tool."""

    def __init__(
        self, profile: Profile, measured: MeasuredPoses, used: Flags, sigmas: Floats
    ) -> None:
        self._profile, self._measured, self._used, self._sigmas = profile, measured, used, sigmas
        arm, tool = profile.arm, profile.tool
        tcp, measured_m = profile.base_T_tcp(measured.q_rad[used]), measured.xyz_m[used]
        turn = Rotation.align_vectors(
            measured_m - measured_m.mean(axis=0), tcp[:, :3] - tcp[:, :3].mean(axis=0)
        )[0]
        tool_rpy_rad = np.array(tool.tcp_rpy_rad)
        if measured.rotation:  # A marker may sit any way round.
            flange = turn * poses.rotation_of(tcp) * poses.rotation_of(profile.tool0_T_tcp).inv()
            tool_rpy_rad = (flange.inv() * measured.rotation[used]).mean().as_euler("xyz")
        base = np.r_[
            measured_m.mean(axis=0) - turn.apply(tcp[:, :3].mean(axis=0)), turn.as_euler("xyz")
        ]
        joints = np.hstack([arm.origin_xyz_m, arm.origin_rpy_rad])
        self.centre = np.vstack([base, joints, np.r_[tool.tcp_xyz_m, tool_rpy_rad]])
        priors = [_BASE_PRIOR, *[_JOINT_PRIOR] * arm.joint_count, _TOOL_PRIOR]
        self.prior = np.repeat(priors, 3, axis=1)

    def errors(self, x: Floats) -> Floats:
        """Return measured minus predicted: metres, and then a rotation vector or zeros."""
        values, measured = self.centre + x, self._measured
        origins = {
            "origin_xyz_m": tuple(map(tuple, values[_JOINTS, :3])),
            "origin_rpy_rad": tuple(map(tuple, values[_JOINTS, 3:])),
        }
        flange = base_T_tool0(self._profile.arm.model_copy(update=origins), measured.q_rad)
        base, tool = (poses.from_rpy(row[:3], row[3:]) for row in values[[_BASE, _TOOL]])
        tcp = poses.compose(poses.compose(base, flange), tool)
        turn = (measured.rotation or poses.rotation_of(tcp)) * poses.rotation_of(tcp).inv()
        return np.hstack([measured.xyz_m - tcp[:, :3], turn.as_rotvec()])

    def fit(self, start: Floats, *, serial: bool) -> tuple[Floats, Floats]:
        """Return the changes from `centre`, and their sigmas.

        Only with `serial` are the joints' origins fitted.
        """
        free = np.ones(self.centre.shape, bool)
        free[_JOINTS], free[_TOOL, 3:] = serial, self._measured.rotation is not None
        # Without the serial part the arm itself is the larger error.
        scale = self._sigmas if serial else np.hypot(self._sigmas, 1e-3)

        def whole(own: Floats) -> Floats:
            x = np.zeros_like(self.centre)
            x[free] = own * self.prior[free]
            return x

        def residuals(own: Floats) -> Floats:
            return np.append(self.errors(whole(own))[self._used] / scale, own)

        fit = least_squares(
            residuals, (start / self.prior)[free], loss="soft_l1", f_scale=4, x_scale="jac"
        )
        rows = self._used.sum() * (6 if self._measured.rotation else 3)
        # If the misfit is more than the reference claims, the intervals grow with it.
        excess = max(np.square(fit.fun[: -free.sum()]).sum() / rows, 1.0)
        covariance = excess * np.linalg.inv(fit.jac.T @ fit.jac)
        return whole(fit.x), whole(np.sqrt(np.diag(covariance)))
