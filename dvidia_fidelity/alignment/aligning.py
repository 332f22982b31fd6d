"""What is left of the residuals once lag and frame offsets are taken out."""

from dataclasses import replace
from typing import Any

import numpy as np

from dvidia_fidelity.alignment.causes import causes
from dvidia_fidelity.alignment.frames import LEVER_M, Frames, fit_frames
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.alignment.timing import Timing
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.residuals.comparison import Comparison
from dvidia_fidelity.residuals.pairing import Paired, Pairing
from dvidia_hw.robot import poses
from dvidia_hw.traces.trace import Notice, Signal, Trace
from dvidia_sim.profile.schema import Profile

FEWEST_POSES, LEAST_DELAY_S = 20, 5e-4


def blocks_of(real: Trace, sim: Trace, profile: Profile) -> dict[str, Any] | None:
    comparison = Comparison(profile)
    if Signal.POSITION not in comparison.update(real, sim):
        return None
    return comparison.summary() | comparison.tool_summary()


def aligned(real: Trace, sim: Trace, timing: Timing, profile: Profile) -> dict[str, Any]:
    """The report's `aligned` and `frames`."""
    sim = timing.clock.applied(sim)
    if isinstance(timing.lag, Shift):
        sim = timing.lag.applied(sim)
    pairs = Pairing(Signal.TCP_POSE).update(real, sim)
    if pairs is None or len(pairs.time_s) < FEWEST_POSES:
        return {"aligned": blocks_of(real, sim, profile), "frames": {"base": None, "tool": None}}
    frames, delay_s = fit_frames(pairs.real, pairs.sim), 0.0
    # A tracker's poses may be stamped later than the joints of the same instant.
    for _ in range(3):
        step_s = _delay_s(pairs, frames)
        late = Shift(0.0, step_s).applied(sim.only(Signal.TCP_POSE))
        moved = (
            Pairing(Signal.TCP_POSE).update(real, late)
            if abs(step_s) > LEAST_DELAY_S / 10
            else None
        )
        if (
            moved is None
            or len(moved.time_s) < FEWEST_POSES
            or abs(delay_s + step_s) < LEAST_DELAY_S
        ):
            break
        if (better := fit_frames(moved.real, moved.sim)).left_m > 0.5 * frames.left_m:
            break
        frames, pairs, delay_s = better, moved, delay_s + step_s
        sim = replace(sim, channels={**sim.channels, **late.channels})
    blocks, from_joints_m = blocks_of(real, frames.applied(sim), profile), 0.0
    if blocks:
        joints = blocks["tcp"]["from_joints"]
        from_joints_m = joints["translation"]["rmse"] + LEVER_M * joints["rotation"]["rmse"]
    found = [*causes(frames, from_joints_m)]
    if delay_s:
        message = f"The poses are stamped {quantity(delay_s, 's')} later than the joints show them."
        found.append(Notice("pose_delay", message))
    summary = frames.summary() | {"pose_delay_s": delay_s, "causes": [*map(vars, found)]}
    return {"aligned": blocks, "frames": summary}


def _delay_s(pairs: Paired, frames: Frames) -> float:
    """How much of what the offsets leave lies along the tool's velocity."""
    pairs = Paired(*(part[np.diff(pairs.time_s, prepend=-np.inf) > 0] for part in pairs))
    own_m = poses.compose(poses.compose(frames.base, pairs.sim), frames.tool)[:, :3]
    velocity = np.gradient(own_m, pairs.time_s - pairs.time_s[0], axis=0)
    return float(np.sum((own_m - pairs.real[:, :3]) * velocity) / max(np.sum(velocity**2), 1e-12))
