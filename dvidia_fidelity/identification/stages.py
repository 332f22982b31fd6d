"""Which segments fit which unknowns.

Sticking and backlash make a free arm's response rough in the gear's values, and that would drown
what the bench experiments say clearly. So those experiments alone fit the gear.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dvidia_fidelity.identification.catalogue import Shows
from dvidia_fidelity.identification.segments import Segment
from dvidia_fidelity.identification.unknowns import Unknowns
from dvidia_hw.arrays import Flags

_BENCH = (Shows.LOCKED, Shows.RINGING)


class Stage(NamedTuple):
    shows: Shows  # which bench experiment it is, if any
    segments: list[Segment]
    owns: Flags  # by unknown


def stages_of(segments: Sequence[Segment], unknowns: Unknowns) -> list[Stage]:
    """The first has whatever the others do not."""
    stages, left = [], np.ones(len(unknowns.all), bool)
    for shows in _BENCH:
        if own := [segment for segment in segments if segment.shows & shows]:
            owns = left & [bool(each.kind.shown_by & shows) for each in unknowns.all]
            stages.append(Stage(shows, own, owns))
            left = left & ~owns
    if ordinary := [s for s in segments if not any(s.shows & shows for shows in _BENCH)]:
        return [Stage(Shows(0), ordinary, left), *stages]
    *others, last = stages
    return [last._replace(owns=last.owns | left), *others]
