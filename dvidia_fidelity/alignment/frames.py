"""The base and tool offsets between two sides' poses: real = base · simulated · tool."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.alignment.uncertainty import BLOCKS, block_covariance
from dvidia_fidelity.report.schema import FrameOffset, FrameOffsets

LEVER_M = 0.5  # A radian counts as this many metres.
MIN_EFFECT = 0.003  # An offset that moves the poses by less than this share of itself is unseen.
WORST_BIAS_M = 0.02  # Nor is one that a misfit, such as calibration's, could move by this much.
PARTS = [
    f"{frame} {axis}" for frame in ("base", "tool") for axis in ("x", "y", "z", "rx", "ry", "rz")
]
_UNITS = np.tile(np.repeat([1.0, LEVER_M], 3), 2)
_FITTED_POSES = 3000


@dataclass(frozen=True)
class Frames:
    base: Floats  # the simulated side's base, in the real side's
    tool: Floats  # the real side's TCP, in the simulated side's
    sigmas: Floats  # of `PARTS`
    unseen: Floats  # a row for each combination of `PARTS` that the motion cannot show
    left_m: float  # RMS distance that no offset explains

    def applied(self, sim: Trace) -> Trace:
        pose = sim[Signal.TCP_POSE]
        moved = replace(
            pose, values=poses.compose(poses.compose(self.base, pose.values), self.tool)
        )
        return replace(sim, channels={**sim.channels, Signal.TCP_POSE: moved})

    def summary(self) -> FrameOffsets:
        """The report's `frames`. A part that is involved in what is unseen has no sigma."""
        seen = np.linalg.norm(self.unseen, axis=0) < 0.1
        sigmas = [
            float(sigma) if known else None for sigma, known in zip(self.sigmas, seen, strict=True)
        ]

        def offset(pose: Floats, first: int) -> FrameOffset:
            return {
                "xyz_m": pose[:3].tolist(),
                "rotvec_rad": poses.rotation_of(pose).as_rotvec().tolist(),
                "xyz_sigma_m": sigmas[first : first + 3],
                "rotvec_sigma_rad": sigmas[first + 3 : first + 6],
            }

        return {
            "base": offset(self.base, 0),
            "tool": offset(self.tool, 6),
            "unobservable": [part for part, known in zip(PARTS, seen, strict=True) if not known],
            "unobservable_directions": self.unseen.round(4).tolist(),
            "unexplained_m": self.left_m,
        }


def fit_frames(real: Floats, sim: Floats) -> Frames:
    """From paired poses. Of what the motion cannot tell apart, the tool gets as much as it can."""
    every = len(real) // _FITTED_POSES + 1
    real, sim = real[::every], sim[::every]
    fits = [(base, _refined(real, sim, base, MIN_EFFECT)) for base in _first_guesses(real, sim)]
    least_m = min(fit.left_m for _, fit in fits)
    # With little turning, any base fits about as well: a stranger one has to be clearly better.
    base, free = next(pair for pair in fits if pair[1].left_m <= 2 * least_m + 1e-7)
    least_effect = max(MIN_EFFECT, _misfit_m(real, sim, free) / WORST_BIAS_M)
    return replace(_refined(real, sim, base, least_effect), left_m=free.left_m)


def _misfit_m(real: Floats, sim: Floats, fit: Frames) -> float:
    """The part of the residual that is slow, and so does not average out."""
    _, residual = _linearised(real, sim, fit.base, fit.tool)
    means = [part.mean(axis=0) for part in np.array_split(residual, min(len(real), 2 * BLOCKS))]
    return float(np.sqrt(np.square(means).sum(axis=1).mean()))


def _first_guesses(real: Floats, sim: Floats) -> Iterator[Floats]:
    """No offset, `base` against `base_link`, and the rotation that the turning implies."""
    for yaw_rad in (0, np.pi):
        yield poses.from_rpy((0, 0, 0), (0, 0, yaw_rad))
    A, B = (poses.rotation_of(side).as_matrix() for side in (real, sim))
    # With A = X B Y, the sum of A ⊗ B has X, flattened, for its first singular vector.
    X = np.linalg.svd(np.einsum("tik,tjl->ijkl", A, B).reshape(9, 9))[0][:, 0].reshape(3, 3)
    U, _, V = np.linalg.svd(X)
    yield poses.pose((0, 0, 0), Rotation.from_matrix(U @ V * np.sign(np.linalg.det(U @ V))))


def _refined(real: Floats, sim: Floats, base: Floats, least_effect: float) -> Frames:
    """Gauss-Newton, in the directions that the motion shows."""
    each = poses.compose(poses.invert(poses.compose(base, sim)), real)
    tool = poses.pose(each[:, :3].mean(axis=0), poses.rotation_of(each).mean())
    for _ in range(20):
        jacobian, residual = _linearised(real, sim, base, tool)
        normal = np.einsum("tvp,tvq->pq", jacobian, jacobian)
        squares, directions = np.linalg.eigh(normal)
        shown = squares > least_effect**2 * len(real)
        seen = directions[:, shown]
        step = seen @ (np.einsum("tvp,tv->p", jacobian, residual) @ seen / squares[shown]) / _UNITS
        if abs(step).max() < 1e-10:
            break
        base, tool = _nudged(base, step[:6]), _nudged(tool, step[6:])
    covariance = seen @ block_covariance(jacobian @ seen, residual) @ seen.T
    left_m = float(np.sqrt(np.mean(np.square(residual).sum(axis=1))))
    return Frames(
        base, tool, np.sqrt(abs(np.diag(covariance))) / _UNITS, directions[:, ~shown].T, left_m
    )


def _nudged(pose: Floats, step: Floats) -> Floats:
    return poses.pose(pose[:3] + step[:3], Rotation.from_rotvec(step[3:]) * poses.rotation_of(pose))


def _linearised(real: Floats, sim: Floats, base: Floats, tool: Floats) -> tuple[Floats, Floats]:
    """In the real base's axes, and all in metres."""
    flange = poses.compose(base, sim)
    predicted = poses.compose(flange, tool)
    turn_rad = (poses.rotation_of(real) * poses.rotation_of(predicted).inv()).as_rotvec()
    jacobian = np.zeros((len(real), 6, 12))
    jacobian[:, :, :6] = np.eye(6)
    jacobian[:, :3, 3:6] = np.cross((predicted[:, :3] - base[:3])[:, None], np.eye(3)) / LEVER_M
    jacobian[:, :3, 6:9] = jacobian[:, 3:, 9:] = poses.rotation_of(flange).as_matrix()
    return jacobian, np.hstack([real[:, :3] - predicted[:, :3], LEVER_M * turn_rad])
