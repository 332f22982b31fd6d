"""From a recording to a report."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards, load_guards
from dvidia_core.statistics import EXACT_ROWS
from dvidia_core.traces.trace import Trace
from dvidia_core.traces.windows import windows
from dvidia_fidelity.alignment.tracker import Tracker
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.findings import REPLAYED
from dvidia_fidelity.scoring.accumulator import Accumulator
from dvidia_fidelity.scoring.sources import Run, replayed, side_by_side
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin


def score(
    recording: Trace,
    profile: Profile,
    sim: Trace | None = None,
    *,
    scene: str | Path | None = None,
    seed: int | None = None,
    guards: str | Path | None = None,
) -> Report:
    """Compare a recording with the twin's replay of its commands, or with `sim` if given."""
    chosen = load_guards(guards)
    if sim is None:
        return compare(replayed([recording], Twin(profile, scene, seed)), profile, chosen)
    check_no_twin(sim.name, scene, seed)
    return compare(side_by_side(lambda: [recording], lambda: [sim]), profile, chosen)


def check_no_twin(other: object, scene: object, seed: int | None) -> None:
    if scene is not None or seed is not None:
        raise InputError(other, "is compared as it is, with no twin", "leave out scene and seed")


def compare(run: Run, profile: Profile, guards: Guards) -> Report:
    tracker, tally = Tracker(run.clock, replayed=run.mode in REPLAYED), None
    # The matrices are tall and thin, and more threads would only spin.
    with threadpool_limits(1):
        for window in windows(run.sides, tracker.ahead_s):
            tally = tally or Accumulator(
                profile, run.mode, guards, tracker, EXACT_ROWS * window.is_whole
            )
            tally.add(window)
            del window  # The next is read meanwhile.
        assert tally
        return tally.report()
