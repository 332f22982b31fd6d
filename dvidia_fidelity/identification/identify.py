"""`dvidia identify`, for programs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from dvidia_core.errors import InputError
from dvidia_core.traces.measured_motion import with_measured_targets
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.identification import fit
from dvidia_fidelity.identification.summary import report_of
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.schema import IdentificationData
from dvidia_fidelity.verdicts.next_steps import Invocation, profile_argument, replay_arguments
from dvidia_sim.playback.logged_servoj import with_logged_servoj
from dvidia_sim.playback.recordings import Recording, as_trace
from dvidia_sim.profile.loader import as_profile
from dvidia_sim.profile.schema import Profile, screen_for


def identify(
    recordings: Recording | Sequence[Recording],
    start: Profile | str | Path,
    *,
    name: str = "fitted",
    holdout: Recording | Sequence[Recording] = (),
    scene: str | Path | None = None,
    residual: bool = False,
    force: bool = False,
    follow_measured: bool = False,
    progress: Callable[[float], None] = lambda _: None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> tuple[Profile, Report[IdentificationData]]:
    """Fit a profile to the recordings of one robot.

    A value that the data does not show keeps that of `start`. One that the data fixes only
    together with others, or cannot tell from zero, may change and yet has no interval.

    Args:
        recordings: Each is a `Trace`, or the path of a log, bag or dataset.
        start: The profile to start from: a `Profile`, a bundled name or the path of a YAML file.
        name: The name of the fitted profile.
        holdout: Recordings to validate the fit on. By default a quarter of the moves are held
            out for validation. Those choose the effects in any case, and the final fit then uses
            all the moves.
        scene: The MJCF file or bundled scene that the robot touched.
        residual: Also learn a bounded correction of the motor current.
        force: Fit a recording even if it contradicts the profile's arm.
        follow_measured: Replay the measured motion of every recording in place of any commands,
            and fit only to current, torque and wrench. A recording with no commands needs this.
        progress: Is called with the share of the work that is done, from 0 to 1.
        workers: The number of threads. By default there is one for each core.
        scheduler: The address of a Dask scheduler, whose workers take the threads' place.

    Returns:
        The fitted profile, and the report of the fit.

    Raises:
        InputError: A recording cannot be read, contradicts the arm, has no motion, or repeats
            data that is already in the fit.
        DivergenceError: The starting profile's simulation ran away.
    """
    given, start = start, as_profile(start)
    replaying = replay_arguments(scene, follow_measured)
    invocation = Invocation(profile=profile_argument(given, start), replaying=replaying)
    if not (traces := _traces(recordings, start, follow_measured)):
        raise InputError("identify", "was given no recordings", "give at least one")
    held_out = _traces(holdout, start, follow_measured)
    start, notices = with_logged_servoj(start, [*traces, *held_out])
    traces[0] = replace(traces[0], warnings=(*traces[0].warnings, *notices))
    found = fit.identify(
        traces,
        start,
        holdout=held_out,
        scene=scene,
        residual=residual,
        force=force,
        progress=progress,
        workers=workers,
        scheduler=scheduler,
    )
    return found.profile.model_copy(update={"name": name}), report_of(found, name, invocation)


def _traces(
    recordings: Recording | Sequence[Recording], profile: Profile, follow_measured: bool
) -> list[Trace]:
    if isinstance(recordings, Trace | str | Path):
        recordings = [recordings]
    traces = [as_trace(recording, profile) for recording in recordings]
    if follow_measured:
        return [with_measured_targets(screen_for(profile).apply(trace)) for trace in traces]
    return traces
