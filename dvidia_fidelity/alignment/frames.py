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
MIN_EFFECT = 0.003  # An offset is observable if it moves the poses by this share of itself.
WORST_BIAS_M = 0.02  # It is not if a misfit, such as a calibration's, could bias it this much.
PARTS = [
    f"{frame} {axis}" for frame in ("base", "tool") for axis in ("x", "y", "z", "rx", "ry", "rz")
]
UNITS = np.tile(np.repeat([1.0, LEVER_M], 3), 2)
_FITTED_POSES = 3000


@dataclass(frozen=True)
class Frames:
    """The fitted base and tool offsets."""

    base: Floats  # the simulated side's base, in the real side's
    tool: Floats  # the real side's TCP, in the simulated side's
    sigmas: Floats  # of `PARTS`
    unobservable: Floats  # a row for each combination of `PARTS` that the motion cannot show
    left_m: float  # RMS distance that no offset explains

    def applied(self, sim: Trace) -> Trace:
        """Return `sim` with both offsets applied to its TCP poses."""
        pose = sim[Signal.TCP_POSE]
        moved = replace(
            pose, values=poses.compose(poses.compose(self.base, pose.values), self.tool)
        )
        return replace(sim, channels={**sim.channels, Signal.TCP_POSE: moved})

    def summary(self) -> FrameOffsets:
        """Return the report's `frames`. A part that is not observable has no sigma."""
        observable = np.linalg.norm(self.unobservable, axis=0) < 0.1
        sigmas = [
            float(sigma) if known else None
            for sigma, known in zip(self.sigmas, observable, strict=True)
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
            "unobservable": [
                part for part, known in zip(PARTS, observable, strict=True) if not known
            ],
            "unobservable_directions": self.unobservable.round(4).tolist(),
            "unexplained_m": self.left_m,
        }


def fit_frames(real: Floats, sim: Floats, *, fit_all: bool = False) -> Frames:
    """Fit both offsets to paired poses.

    Where the motion cannot tell a base offset from a tool offset, the tool gets it.
    Offsets that the misfit could bias stay at their first guess, unless `fit_all` is set.
    """
    every = len(real) // _FITTED_POSES + 1
    real, sim = real[::every], sim[::every]
    fits = [(base, _refined(real, sim, base, MIN_EFFECT)) for base in _first_guesses(real, sim)]
    best_m = min(fit.left_m for _, fit in fits)
    # With little turning, any base fits about as well: a stranger one has to be clearly better.
    base, free = next(pair for pair in fits if pair[1].left_m <= 2 * best_m + 1e-7)
    if fit_all:
        return free
    min_effect = max(MIN_EFFECT, _misfit_m(real, sim, free) / WORST_BIAS_M)
    return replace(_refined(real, sim, base, min_effect), left_m=free.left_m)


def _misfit_m(real: Floats, sim: Floats, fit: Frames) -> float:
    """Return the slow part of the residual, which does not average out."""
    _, residual = linearised(real, sim, fit.base, fit.tool)
    means = [part.mean(axis=0) for part in np.array_split(residual, min(len(real), 2 * BLOCKS))]
    return float(np.sqrt(np.square(means).sum(axis=1).mean()))


def _first_guesses(real: Floats, sim: Floats) -> Iterator[Floats]:
    """Yield base offsets to start from: none, half a turn, and a closed-form estimate."""
    for yaw_rad in (0, np.pi):
        yield poses.from_rpy((0, 0, 0), (0, 0, yaw_rad))
    A, B = (poses.rotation_of(side).as_matrix() for side in (real, sim))
    # With A = X B Y, the sum of A ⊗ B has X, flattened, for its first singular vector.
    X = np.linalg.svd(np.einsum("tik,tjl->ijkl", A, B).reshape(9, 9))[0][:, 0].reshape(3, 3)
    U, _, V = np.linalg.svd(X)
    yield poses.pose((0, 0, 0), Rotation.from_matrix(U @ V * np.sign(np.linalg.det(U @ V))))


def _refined(real: Floats, sim: Floats, base: Floats, min_effect: float) -> Frames:
    """Refine the offsets by Gauss-Newton, in the observable directions only."""
    each = poses.compose(poses.invert(poses.compose(base, sim)), real)
    tool = poses.pose(each[:, :3].mean(axis=0), poses.rotation_of(each).mean())
    for _ in range(20):
        jacobian, residual = linearised(real, sim, base, tool)
        normal = np.einsum("tvp,tvq->pq", jacobian, jacobian)
        squares, directions = np.linalg.eigh(normal)
        is_observable = squares > min_effect**2 * len(real)
        observable = directions[:, is_observable]
        step = (
            observable
            @ (np.einsum("tvp,tv->p", jacobian, residual) @ observable / squares[is_observable])
            / UNITS
        )
        if abs(step).max() < 1e-10:
            break
        base, tool = _nudged(base, step[:6]), _nudged(tool, step[6:])
    covariance = observable @ block_covariance(jacobian @ observable, residual) @ observable.T
    left_m = float(np.sqrt(np.mean(np.square(residual).sum(axis=1))))
    return Frames(
        base,
        tool,
        np.sqrt(abs(np.diag(covariance))) / UNITS,
        directions[:, ~is_observable].T,
        left_m,
    )


def _nudged(pose: Floats, step: Floats) -> Floats:
    return poses.pose(pose[:3] + step[:3], Rotation.from_rotvec(step[3:]) * poses.rotation_of(pose))


def linearised(real: Floats, sim: Floats, base: Floats, tool: Floats) -> tuple[Floats, Floats]:
    """Return the Jacobian and the residual, in metres and in the real base's axes."""
    flange = poses.compose(base, sim)
    predicted = poses.compose(flange, tool)
    turn_rad = (poses.rotation_of(real) * poses.rotation_of(predicted).inv()).as_rotvec()
    jacobian = np.zeros((len(real), 6, 12))
    jacobian[:, :, :6] = np.eye(6)
    jacobian[:, :3, 3:6] = np.cross((predicted[:, :3] - base[:3])[:, None], np.eye(3)) / LEVER_M
    jacobian[:, :3, 6:9] = jacobian[:, 3:, 9:] = poses.rotation_of(flange).as_matrix()
    return jacobian, np.hstack([real[:, :3] - predicted[:, :3], LEVER_M * turn_rad])
