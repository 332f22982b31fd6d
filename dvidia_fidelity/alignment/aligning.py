"""What is left of the residuals once lag and frame offsets are taken out."""

from typing import Any

from dvidia_fidelity.alignment.causes import causes
from dvidia_fidelity.alignment.frames import LEVER_M, fit_frames
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.alignment.timing import Timing
from dvidia_fidelity.residuals.comparison import Comparison
from dvidia_fidelity.residuals.pairing import Pairing
from dvidia_hw.traces.trace import Signal, Trace
from dvidia_sim.profile.schema import Profile

FEWEST_POSES = 20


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
    frames = fit_frames(pairs.real, pairs.sim)
    blocks, from_joints_m = blocks_of(real, frames.applied(sim), profile), 0.0
    if blocks:
        joints = blocks["tcp"]["from_joints"]
        from_joints_m = joints["translation"]["rmse"] + LEVER_M * joints["rotation"]["rmse"]
    found = [vars(notice) for notice in causes(frames, from_joints_m)]
    return {"aligned": blocks, "frames": frames.summary() | {"causes": found}}
