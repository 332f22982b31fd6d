"""Which segments fit which unknowns.

Where the twin rings or rattles out of step with the robot, least squares would bend every value to
quieten it. So the rigid dynamics answer only to the current's slow part, the gear only to its bench
experiments, and stick-slip at a creep only to the friction that causes it.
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
_QUICK = Excitation.SERVO | Excitation.SERVOJ | Excitation.CONTACT


class Stage(NamedTuple):
    excitation: (
        Excitation  # its bench experiment; or MOTION for the slow part, and SERVO for the whole
    )
    segments: list[Segment]
    owns: Flags  # by unknown


def stages_of(segments: Sequence[Segment], unknowns: Unknowns) -> list[Stage]:
    """In the order to fit them in. The first has whatever the others do not."""
    stages, left = [], np.ones(len(unknowns.all), bool)

    def add(excitation: Excitation, own: list[Segment], excited_by: Excitation) -> None:
        owns = left & [bool(each.parameter.excited_by & excited_by) for each in unknowns.all]
        left[owns] = False
        stages.append(Stage(excitation, own, owns))

    if ordinary := [segment for segment in segments if not segment.excitation & BENCH]:
        if slow := [_slow(segment) for segment in ordinary if Signal.CURRENT in segment.signals]:
            add(Excitation.MOTION, slow, Excitation.MOTION)
        add(Excitation.SERVO, ordinary, _QUICK)
    for excitation in (Excitation.LOCKED, Excitation.RINGING, Excitation.CREEP):
        if own := [segment for segment in segments if segment.excitation & excitation]:
            add(excitation, own, excitation)
    # With no ordinary log, any free motion shows the rest better than a clamped arm does.
    first = next(
        (stage for stage in stages if stage.excitation is not Excitation.LOCKED), stages[0]
    )
    return [first._replace(owns=first.owns | left), *(s for s in stages if s is not first)]


def _slow(segment: Segment) -> Segment:
    return replace(
        segment, signals={Signal.CURRENT: segment.signals[Signal.CURRENT]}, smoothing_s=SLOW_S
    )
