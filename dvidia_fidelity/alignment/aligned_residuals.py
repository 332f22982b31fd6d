"""What is left of the residuals once lag and frame offsets are taken out."""

from dataclasses import replace
from statistics import median

import numpy as np

from dvidia_core.traces.sample import Sample
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.alignment.causes import causes
from dvidia_fidelity.alignment.frames import LEVER_M, Frames, fit_frames
from dvidia_fidelity.alignment.pose_delay import MIN_POSES, fit_delay
from dvidia_fidelity.alignment.shift import Shift
from dvidia_fidelity.alignment.timing import Timing
from dvidia_fidelity.report.schema import FrameOffsets, Residuals, message_of
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.pairs import Paired, Pairing

MIN_DELAY_S = 5e-4


class Aligned:
    """Residuals with each window's frame offsets removed, and its lag if that is significant."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._poses, self._delays_s = comparison, Sample(), list[float]()
        self._frames: Frames | None = None
        self.has_removed_lag = False

    def add(self, real: Trace, sim: Trace, timing: Timing) -> None:
        sim = timing.clock.applied(sim)
        if isinstance(timing.lag, Shift) and timing.lag.is_significant:
            shifted = timing.lag.applied(sim)
            # At a steady speed, an offset in angle can pass for a lag that does not help.
            if _position_error_rad(real, shifted) < _position_error_rad(real, sim):
                sim, self.has_removed_lag = shifted, True
        pairs = Pairing(Signal.TCP_POSE).update(real, sim)
        if pairs and len(pairs.time_s) >= MIN_POSES:
            sim, pairs, self._frames, delay_s = _fitted(real, sim, pairs)
            sim = self._frames.applied(sim)
            self._poses.add(np.hstack([pairs.real, pairs.sim]))
            self._delays_s.append(delay_s)
        self._comparison.add_window(real, sim)

    def residuals(self) -> Residuals | None:
        """Return the report's `aligned`."""
        return self._comparison.residuals()

    def frames(self) -> FrameOffsets:
        """Return the report's `frames`."""
        frames, from_joints_m = self._frames, 0.0
        if frames is None:
            return FrameOffsets(base=None, tool=None)
        if len(self._delays_s) > 1:
            frames = fit_frames(*np.hsplit(self._poses.rows, 2))
        if tcp := self._comparison.summary()["tcp"]:
            joints = tcp["from_joints"]
            from_joints_m = joints["translation"]["rmse"] + LEVER_M * joints["rotation"]["rmse"]
        found = [*causes(frames, from_joints_m)]
        if delay_s := median(self._delays_s):
            late = f"{quantity(abs(delay_s), 's')} {'later' if delay_s > 0 else 'earlier'}"
            message = f"The poses are stamped {late} than the joints show them."
            found.append(Notice("pose_delay", message))
        return {**frames.summary(), "pose_delay_s": delay_s, "causes": [*map(message_of, found)]}


def _position_error_rad(real: Trace, sim: Trace) -> float:
    paired = Pairing(Signal.POSITION).update(real, sim)
    return float(np.sqrt(np.mean(np.square(paired.residual)))) if paired else np.inf


def _fitted(real: Trace, sim: Trace, pairs: Paired) -> tuple[Trace, Paired, Frames, float]:
    """Fit the frame offsets and the poses' own delay.

    Returns `sim` and `pairs` without that delay, the offsets, and the delay.
    """
    frames = fit_frames(pairs.real, pairs.sim)
    # A tracker's poses may be stamped later than the joints of the same instant.
    late = fit_delay(real[Signal.TCP_POSE], sim[Signal.TCP_POSE], frames, min_s=MIN_DELAY_S)
    if late is None or late.frames.left_m > 0.5 * frames.left_m:
        return sim, pairs, frames, 0.0
    shifted = Shift(0.0, late.delay_s).applied(sim.only(Signal.TCP_POSE))
    sim = replace(sim, channels={**sim.channels, **shifted.channels})
    return sim, Pairing(Signal.TCP_POSE).update(real, sim) or pairs, late.frames, late.delay_s
