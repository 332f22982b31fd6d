"""The order in which the stages' searches take their turns."""

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.progress import Progress
from dvidia_fidelity.identification import scans
from dvidia_fidelity.identification.harmonics import Harmonics
from dvidia_fidelity.identification.search import Search
from dvidia_fidelity.identification.stages import BENCH
from dvidia_sim.randomization.catalogue import Excitation

# Jacobians in a first pass over the stages, and in a second.
ROUNDS = {
    Excitation.MOTION: (2, 2),
    Excitation.SERVO: (2, 3),
    Excitation.LOCKED: (1, 4),
    Excitation.RINGING: (2, 2),
    Excitation.CREEP: (0, 2),
}
_MAX_EXTRA_ROUNDS, _MIN_GAIN = 4, 0.05  # The gain is in any one joint's cost.
_FINER = ("ripple.", "friction.presliding_rad", "stiffness.", "hysteresis.", "backlash.")
# A slow log shows these only through the ripple. Fitted before that, they would hide it.
_LOOP = tuple(f"servo.{loop}_gain" for loop in ("position", "link", "velocity", "integral"))

# The search of each iteration, and whether its Jacobian is to be a wide one.
Schedule = list[tuple[Search, bool]]


class StepMeter:
    """Turns simulation steps into the share of the fit that is done."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self._per_step = progress, 0.0, 0.0

    def expect(self, schedule: Schedule, until: float) -> None:
        """Spread the progress up to `until` over the Jacobians of `schedule`."""
        steps = sum(search.differences.step_count(wide=wide) for search, wide in schedule)
        self._per_step = max(until - self._done, 0.0) / max(steps, 1)

    def tick(self, steps: int) -> None:
        self._done += steps * self._per_step
        self._progress(min(self._done, 1.0))


def main_search(searches: list[Search]) -> Search:
    """Return the search whose residuals are of free motion, and are not smoothed."""
    return next(
        (s for s in searches if s.differences.stage.excitation is Excitation.SERVO), searches[0]
    )


def first_pass(searches: list[Search], meter: StepMeter) -> Floats:
    """Fit all but the finer effects, whose harmonics and modes show only in what this leaves."""
    for search in searches:
        if not search.differences.stage.excitation & BENCH:
            is_fast = any(s.excitation & Excitation.FAST for s in search.differences.segments)
            later = search.unknowns.starting_with(*_FINER, *(() if is_fast else _LOOP))
            search.set_fitted(search.free & later, False)
    schedule = [(s, False) for s in searches for _ in range(_rounds(s)[0])]
    meter.expect(schedule, until=0.35)
    x = searches[0].x
    for search, _ in schedule:
        search.move_to(x)
        if not search.jacobians:
            if search.differences.stage.excitation is Excitation.RINGING:
                scans.scan_stiffness(search)
            if search.differences.stage.excitation is Excitation.LOCKED:
                scans.try_backlash(search)
            scans.guess_delays(search, search.unknowns.prior.step_s)
            scans.scan_contact(search)
        search.update_jacobian(wide=False)
        search.converge()
        x = search.x
    return x


def second_pass(searches: list[Search], harmonics: Harmonics, meter: StepMeter) -> Floats:
    """Fit everything again, so that each stage gains from the progress of the others."""
    main = main_search(searches)
    ripple = main.unknowns.starting_with("ripple.")
    for search in searches:
        search.set_fitted(search.free & ripple, harmonics.shown(main.unknowns))
    # The gears' stiffness waits for its scan, which needs a transmission error to excite the modes.
    is_servo = main.differences.stage.excitation is Excitation.SERVO
    gears = main.free & main.unknowns.starting_with("stiffness.", "hysteresis.") & is_servo
    main.set_fitted(gears, False)
    counts = [(search, _rounds(search)[1]) for search in searches]
    schedule = [(search, i >= count - 2) for search, count in counts for i in range(count)]
    meter.expect(schedule, until=0.95)
    x = main.x
    for search, wide in schedule:
        search.move_to(x)
        if search.differences.stage.excitation is Excitation.SERVO:
            if not search.jacobians:
                scans.scan_joint_backlash(search)
                scans.try_encoder_error(search)
                scans.try_presliding(search)
            elif len(search.jacobians) == 1:
                search.set_fitted(gears, True)
                scans.scan_joint_stiffness(search)
        search.update_jacobian(wide=wide)
        search.converge()
        x = search.x
    return _extra_rounds(main, x) if gears.any() else x


def _extra_rounds(search: Search, x: Floats) -> Floats:
    """Take more rounds, since a gear's stiffness and its error lie along a curved valley."""
    search.move_to(x)
    for _ in range(_MAX_EXTRA_ROUNDS):
        before = search.residuals
        search.update_jacobian(wide=True)
        search.converge()
        after_costs = search.joint_costs(search.residuals)
        if np.all(after_costs >= (1 - _MIN_GAIN) * search.joint_costs(before)):
            break
    return search.x


def _rounds(search: Search) -> tuple[int, int]:
    return ROUNDS[search.differences.stage.excitation]


def converge_all(searches: list[Search], x: Floats, *, with_held_out: bool) -> Floats:
    for search in searches:
        search.move_to(x)
        search.converge(with_held_out=with_held_out)
        x = search.x
    return x
