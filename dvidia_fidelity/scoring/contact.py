"""How the two sides differ once they touch something, or hold it."""

import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_core.statistics import Blocks
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Signal, Trace
from dvidia_fidelity.report.schema import BothSides, Contact
from dvidia_fidelity.scoring.comparison import pose_error, pose_residual
from dvidia_fidelity.scoring.pairs import Paired, Pairing
from dvidia_sim.profile.schema import Profile

ONSET_N, LASTING_S, ZEROING_S = 10.0, 0.1, 0.2
LIFTED_M, OPENING_RAD = 0.002, 0.01


class ContactComparison:
    """Compares contact and grasping over a run. Each list is [real, simulated]."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._object, self._has_scene = profile, Blocks(2), True
        self._first: Paired | None = None  # the wrench's first moments
        self._onsets_s: list[float | None] = [None, None]
        self._slips_m: list[float | None] = [None, None]
        self._peaks_n = [0.0, 0.0]
        self._force = Blocks(1)  # of the residual, while either side touches

    def add(self, real: Trace, sim: Trace, wrench: Paired | None) -> None:
        self._has_scene = sim.about.get("has_scene") is not False
        if wrench and self._has_scene:
            self._touch(wrench)
        if self._has_scene and (pose := Pairing(Signal.OBJECT_POSE).update(real, sim)):
            self._object.add(pose_residual(pose))
            for i, (side, own) in enumerate(((real, pose.real), (sim, pose.sim))):
                if (slip_m := _slip_m(side, pose.time_s, own, self._profile)) is not None:
                    self._slips_m[i] = max(slip_m, self._slips_m[i] or 0.0)

    def summary(self) -> tuple[Contact, dict[str, str]]:
        """Return the report's `contact`, and the reason for each part of it that is None."""
        found = Contact(onset_s=None, peak_force_n=None, slip_m=None, object=None, force=None)
        if not self._has_scene:
            return found, {"contact.*": "the twin had no scene to touch; give yours with --scene"}
        no_touch = "it needs a wrench from both sides"
        if self._first:
            no_touch = f"neither side's force rose by {ONSET_N:g} N"
        if self._onsets_s != [None, None]:
            found["onset_s"], found["peak_force_n"] = _both(*self._onsets_s), _both(*self._peaks_n)
            found["force"] = self._force.block()
        no_grasp = "it needs the object's pose from both sides"
        if self._object.rows:
            found["object"] = pose_error(self._object)
            found["slip_m"] = _both(*self._slips_m) if self._slips_m != [None, None] else None
            no_grasp = "neither side's gripper carried the object"
        reasons = {
            f"contact.{key}": no_grasp if key in ("slip_m", "object") else no_touch
            for key, value in found.items()
            if value is None
        }
        return found, reasons | {"contact.*": "only one side touched, or carried the object"}

    def _touch(self, wrench: Paired) -> None:
        early = wrench.time_s < wrench.time_s[0] + ZEROING_S
        first = self._first = self._first or Paired(*(part[early] for part in wrench))
        touches = np.zeros(len(wrench.time_s), bool)
        for i, (own, at_first) in enumerate(zip(wrench[1:], first[1:], strict=True)):
            # Less what it was at first, since a real sensor's zero drifts.
            force_n = np.linalg.norm((own - np.median(at_first, axis=0))[:, :3], axis=1)
            touches |= force_n > ONSET_N
            self._peaks_n[i] = max(self._peaks_n[i], float(force_n.max()))
            if self._onsets_s[i] is None:
                self._onsets_s[i] = _onset_s(wrench.time_s - first.time_s[0], force_n)
        if touches.any():
            self._force.add(np.linalg.norm(wrench.residual[touches, :3], axis=1, keepdims=True))


def _both(real: float | None, sim: float | None) -> BothSides:
    return {
        "real": real,
        "sim": sim,
        "difference": None if real is None or sim is None else real - sim,
    }


def _onset_s(time_s: Floats, force_n: Floats) -> float | None:
    """Return when the force first stays above the threshold for `LASTING_S`."""
    edges = np.flatnonzero(np.diff(force_n > ONSET_N, prepend=False, append=False))
    starts_s, ends_s = time_s[edges[::2]], time_s[edges[1::2].clip(max=len(time_s) - 1)]
    return next(iter(starts_s[ends_s - starts_s >= LASTING_S].tolist()), None)


def _slip_m(side: Trace, time_s: Floats, base_T_object: Floats, profile: Profile) -> float | None:
    """Return how far the object moves in the gripper, from its lift until the gripper opens."""
    if Signal.GRIPPER_POSITION not in side:
        return None
    q_rad, knuckle_rad = (
        resample(side[s], time_s, s) for s in (Signal.POSITION, Signal.GRIPPER_POSITION)
    )
    base_T_tcp, knuckle_rad = profile.base_T_tcp(q_rad), knuckle_rad[:, 0]
    closed = int(np.argmax(knuckle_rad > knuckle_rad.max() - OPENING_RAD))
    opened = np.flatnonzero(knuckle_rad[closed:] < knuckle_rad.max() - 2 * OPENING_RAD)
    rows = slice(closed, closed + opened[0] if len(opened) else None)
    moved = poses.distance_m(base_T_object[rows], base_T_object[closed]) > LIFTED_M
    if not moved.any():
        return None
    held_m = poses.compose(poses.invert(base_T_tcp[rows]), base_T_object[rows])[moved.argmax() :]
    return float(poses.distance_m(held_m, held_m[0]).max())
