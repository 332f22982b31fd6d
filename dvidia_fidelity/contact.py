"""How the two sides differ once they touch something, or hold it."""

from typing import Any

import numpy as np

from dvidia_fidelity.residuals.blocks import Blocks
from dvidia_fidelity.residuals.comparison import pose_residual
from dvidia_fidelity.residuals.pairing import Paired, Pairing
from dvidia_hw.arrays import Floats
from dvidia_hw.robot import poses
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.trace import Signal, Trace
from dvidia_sim.profile.schema import Profile

ONSET_N, LASTING_S, ZEROING_S = 10.0, 0.1, 0.2
LIFTED_M, OPENING_RAD = 0.002, 0.01


def contact_summary(
    real: Trace, sim: Trace, wrench: Paired | None, profile: Profile
) -> tuple[dict[str, Any], dict[str, str]]:
    """The report's `contact`, and why each part of it that is None is."""
    found: dict[str, Any] = dict.fromkeys(("onset_s", "peak_force_n", "slip_m", "object"))
    if sim.about.get("has_scene") is False:
        return found, {"contact.*": "the twin had no scene to touch; give yours with --scene"}
    touching = "it needs a wrench from both sides"
    if wrench:
        touching = f"neither side's force rose by {ONSET_N:g} N"
        forces_n = [_force_n(wrench.time_s, side) for side in (wrench.real, wrench.sim)]
        onsets_s = [_onset_s(wrench.time_s - wrench.time_s[0], force_n) for force_n in forces_n]
        if onsets_s != [None, None]:
            found["onset_s"] = _both(*onsets_s)
            found["peak_force_n"] = _both(*(float(force_n.max()) for force_n in forces_n))
    holding = "it needs the object's pose from both sides"
    if pose := Pairing(Signal.OBJECT_POSE).update(real, sim):
        (blocks := Blocks(2)).add(pose_residual(pose))
        found["object"] = {"translation": blocks.block(0), "rotation": blocks.block(1)}
        sides = zip((real, sim), (pose.real, pose.sim), strict=True)
        slips_m = [_slip_m(side, pose.time_s, own, profile) for side, own in sides]
        found["slip_m"] = _both(*slips_m) if slips_m != [None, None] else None
        holding = "neither side's gripper carried the object"
    reasons = zip(found, (touching, touching, holding, holding), strict=True)
    return found, {
        **{f"contact.{key}": reason for key, reason in reasons if found[key] is None},
        "contact.*": "only one side touched, or carried the object",
    }


def _both(real: float | None, sim: float | None) -> dict[str, float | None]:
    return {
        "real": real,
        "sim": sim,
        "difference": None if real is None or sim is None else real - sim,
    }


def _force_n(time_s: Floats, wrench: Floats) -> Floats:
    """Less what it was at first, since a real sensor's zero drifts."""
    zero_n = np.median(wrench[time_s < time_s[0] + ZEROING_S, :3], axis=0)
    return np.asarray(np.linalg.norm(wrench[:, :3] - zero_n, axis=1))


def _onset_s(time_s: Floats, force_n: Floats) -> float | None:
    """The start of the first stretch above the threshold that is more than a jolt."""
    edges = np.flatnonzero(np.diff(force_n > ONSET_N, prepend=False, append=False))
    starts_s, ends_s = time_s[edges[::2]], time_s[edges[1::2].clip(max=len(time_s) - 1)]
    return next(iter(starts_s[ends_s - starts_s >= LASTING_S].tolist()), None)


def _slip_m(side: Trace, time_s: Floats, base_T_object: Floats, profile: Profile) -> float | None:
    """How far the object moves in the hand, from when it is carried until the gripper opens."""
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
