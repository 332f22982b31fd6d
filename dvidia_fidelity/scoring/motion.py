"""Separate residuals for motion and for rest, since a long standstill makes any twin look good."""

from collections import defaultdict

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Flags, Floats
from dvidia_core.statistics import Blocks
from dvidia_core.traces.health import MOVING_RAD_S
from dvidia_core.traces.interpolation import longest_step_s, resample
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import Channel, Signal
from dvidia_fidelity.report.schema import ByMotion, BySignal, InMotion
from dvidia_fidelity.scoring.joints import (
    SLIDE,
    listed_signals,
    pools,
    scored_signals,
)
from dvidia_fidelity.scoring.pairs import Paired

_STRIDE_S = 0.05  # A measured speed spans twice this, so that an encoder's noise does not count.


def moving_at(source: TargetCurve | Channel, time_s: Floats) -> Flags:
    """Return which joints move at each time, by their commands or by a channel of angles."""
    if isinstance(source, TargetCurve):
        return np.asarray(abs(source.at(time_s)[:, 1]) > MOVING_RAD_S)
    before, after = (resample(source, time_s + s, Signal.POSITION) for s in (-_STRIDE_S, _STRIDE_S))
    return np.asarray(abs(after - before) > MOVING_RAD_S * 2 * _STRIDE_S)


class MovingAndRest:
    """Pooled statistics of the joint residuals, split by whether each joint moves or rests."""

    def __init__(self, arm: Arm, exact_rows: int) -> None:
        self._arm = arm
        self._blocks = defaultdict[tuple[str, Signal], Blocks](lambda: Blocks(1, exact_rows))

    def add(self, paired: dict[Signal, Paired], source: TargetCurve | Channel) -> None:
        for signal in paired.keys() & scored_signals(self._arm):
            residual, moving = paired[signal].residual, moving_at(source, paired[signal].time_s)
            for suffix, joints in pools(self._arm).items():
                for key, chosen in (("moving", moving[:, joints]), ("rest", ~moving[:, joints])):
                    if chosen.any():
                        self._blocks[key + suffix, signal].add(residual[:, joints][chosen][:, None])

    def summary(self, pooled: BySignal) -> ByMotion:
        """Return `moving` and `rest`. A signal that is None in `pooled` is None in both."""

        def blocks_of(key: str) -> BySignal:
            return {
                signal.value: self._blocks[key, signal].block()
                if pooled[signal] and (key, signal) in self._blocks
                else None
                for signal in listed_signals(self._arm)
            }

        summary = ByMotion(moving=blocks_of("moving"), rest=blocks_of("rest"))
        if SLIDE in pools(self._arm):
            summary["moving_slide"] = blocks_of("moving_slide")
            summary["rest_slide"] = blocks_of("rest_slide")
        return summary


class Motion:
    """How long the arm moves, and the residuals of the TCP and the gripper while they move."""

    def __init__(self, exact_rows: int) -> None:
        self._duration_s, self._tcp, self._gap = 0.0, Blocks(1, exact_rows), Blocks(1, exact_rows)

    def add_arm(self, position: Paired, tcp_m: Floats, source: TargetCurve | Channel) -> None:
        moving = np.asarray(moving_at(source, position.time_s).any(axis=1))
        step_s = np.diff(position.time_s)
        is_no_gap = step_s <= longest_step_s(Channel(position.time_s, position.real))
        self._duration_s += float(step_s[is_no_gap & moving[1:] & moving[:-1]].sum())
        if moving.any():
            self._tcp.add(tcp_m[moving, None])

    def add_gripper(self, knuckle: Paired, gap_m: Floats) -> None:
        sides = Channel(knuckle.time_s, np.hstack([knuckle.real, knuckle.sim]))
        if (moving := moving_at(sides, knuckle.time_s).any(axis=1)).any():
            self._gap.add(gap_m[moving])

    def summary(self) -> InMotion:
        """Return the report's `motion`."""
        return {
            "duration_s": self._duration_s,
            "tcp": self._tcp.block() if self._tcp.rows else None,
            "gap": self._gap.block() if self._gap.rows else None,
        }
