"""`dvidia identify`, for programs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.identification import fit
from dvidia_fidelity.identification.summary import report_of
from dvidia_fidelity.report.document import Report
from dvidia_sim.profile.schema import Profile


def identify(
    recordings: Sequence[Trace],
    start: Profile,
    *,
    name: str = "fitted",
    holdout: Sequence[Trace] = (),
    scene: str | Path | None = None,
    residual: bool = False,
    force: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[Profile, Report]:
    """Fit `start` to one robot's recordings. `progress` is told the share that is done.

    A recording that contradicts the profile's arm is refused, unless `force` is set.
    """
    if not recordings:
        raise InputError("identify", "was given no recordings", "give at least one")
    found = fit.identify(
        recordings,
        start,
        holdout=holdout,
        scene=scene,
        residual=residual,
        force=force,
        progress=progress,
    )
    return found.profile.model_copy(update={"name": name}), report_of(found, name)
