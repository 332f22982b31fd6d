"""Which segments are used to fit which unknowns.

Where the twin rings or rattles out of phase with the robot, least squares would distort every value
to damp it. So the rigid dynamics are fitted only to the smoothed current, the gear to its bench
experiments if there are any, and breakaway friction only to creep.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Flags
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.randomization.unknowns import Unknowns

SLOW_S = 0.12  # The current is averaged over this long: a period of the arm's slowest ringing.
BENCH = Excitation.LOCKED | Excitation.RINGING | Excitation.CREEP
_SHOWN_AT_REST = ("motor.motor_torque_nm_a", "harness.bias_nm")
_QUICK = Excitation.SERVO | Excitation.FAST | Excitation.SERVOJ | Excitation.CONTACT


class Stage(NamedTuple):
    """Some segments, and the unknowns that are fitted to them."""

    excitation: Excitation  # A bench experiment, MOTION for smoothed current, or SERVO.
    segments: list[Segment]
    fitted_unknowns: Flags  # by unknown


def stages_of(segments: Sequence[Segment], unknowns: Unknowns) -> list[Stage]:
    """Return the stages in the order to fit them. The first gets the unknowns that no other has."""
    stages: list[Stage] = []
    left = np.ones(len(unknowns.all), bool)

    def add(excitation: Excitation, own: list[Segment], excited_by: Excitation) -> None:
        fitted_unknowns = left & [
            bool(each.parameter.excited_by & excited_by) for each in unknowns.all
        ]
        if not excitation & BENCH:  # A bench experiment shows the gear better.
            fitted_unknowns &= [not u.parameter.excited_by & bench_kinds for u in unknowns.all]
        left[fitted_unknowns] = False
        stages.append(Stage(excitation, own, fitted_unknowns))

    bench_kinds = Excitation(0)
    for segment in segments:
        bench_kinds |= segment.excitation & BENCH
    if ordinary := [segment for segment in segments if not segment.excitation & BENCH]:
        if slow := [_slow(segment) for segment in ordinary if Signal.CURRENT in segment.signals]:
            add(Excitation.MOTION, slow, Excitation.MOTION)
        if commanded := [s for s in ordinary if s.excitation & _QUICK]:
            add(Excitation.SERVO, commanded, _QUICK)
    for excitation in (Excitation.LOCKED, Excitation.RINGING, Excitation.CREEP):
        if own := [segment for segment in segments if segment.excitation & excitation]:
            add(excitation, own, excitation)
    # With no ordinary log, any free motion shows the rest better than a clamped arm does.
    first = next(
        (stage for stage in stages if stage.excitation is not Excitation.LOCKED), stages[0]
    )
    stages = [
        first._replace(fitted_unknowns=first.fitted_unknowns | left),
        *(s for s in stages if s is not first),
    ]
    return [_without_still_joints(stage, unknowns) for stage in stages]


def _without_still_joints(stage: Stage, unknowns: Unknowns) -> Stage:
    """Leave the drives of joints that never move alone. They would be fitted to the noise."""
    if stage.excitation & BENCH:
        return stage
    moving = np.vstack([segment.moving for segment in stage.segments])
    is_still = ~np.asarray(moving.any(axis=0))
    unseen = unknowns.of_joints(is_still) & ~unknowns.starting_with(*_SHOWN_AT_REST)
    return stage._replace(fitted_unknowns=stage.fitted_unknowns & ~unseen)


def _slow(segment: Segment) -> Segment:
    return replace(
        segment, signals={Signal.CURRENT: segment.signals[Signal.CURRENT]}, smoothing_s=SLOW_S
    )
