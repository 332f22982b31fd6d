"""From a recording to a report."""

from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from dvidia_core.errors import InputError
from dvidia_core.guards.loader import Guards, load_guards
from dvidia_core.neighbours import Neighbour
from dvidia_core.statistics import EXACT_ROWS
from dvidia_core.traces.trace import Trace
from dvidia_fidelity.alignment.tracker import Tracker
from dvidia_fidelity.report.document import Report
from dvidia_fidelity.report.schema import REPLAYED, ScoreData
from dvidia_fidelity.scoring.accumulator import Accumulator
from dvidia_fidelity.scoring.sources import Run, prepared_windows, replayed, side_by_side
from dvidia_fidelity.verdicts.next_steps import (
    Invocation,
    profile_argument,
    recording_argument,
    replay_arguments,
)
from dvidia_hw.recordings.formats import kind_of
from dvidia_sim.neighbours import neighbours_of
from dvidia_sim.playback.recordings import Recording, chunks_of
from dvidia_sim.profile.loader import as_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot


def score(
    recording: Recording,
    profile: Profile | Robot | str | Path,
    sim: Recording | None = None,
    *,
    scene: str | Path | None = None,
    seed: int | None = None,
    guards: str | Path | None = None,
    follow_measured: bool = False,
) -> Report[ScoreData]:
    """Compare a recording with the twin's replay of its commands, or with a second recording.

    A file is read a chunk at a time, so it may be of any length. For a bag that needs options,
    such as `tf_prefix`, pass the result of `read_recording`.

    Args:
        recording: The robot's side: a `Trace`, or the path of a log, bag or dataset.
        profile: A `Profile`, a bundled name such as "ur5e", or the path of a YAML file. Or one
            of `World.robots`, which also gives a bag's `tf_prefix`, the scene, and the other
            arms for a `clearance` guard.
        sim: A second recording, on any clock. It takes the place of the twin.
        scene: An MJCF file or a bundled scene for the twin to touch.
        seed: The seed of the twin's sensor noise. Without it, the sensors are exact.
        guards: A YAML file of guards to run on both sides. By default, the bundled ones run.
        follow_measured: Replay the measured motion in place of any commands, and score only
            current, torque and wrench. A recording with no commands needs this.

    Returns:
        The report. `data` has its numbers, and `write` saves them with a web page.

    Raises:
        InputError: A file cannot be read, or the two sides have nothing to compare.
        DivergenceError: The simulation ran away, so nothing was scored.
    """
    robot = profile if isinstance(profile, Robot) else None
    given, profile = profile, as_profile(profile.profile if isinstance(profile, Robot) else profile)
    names = recording_argument(recording), profile_argument(given, profile)
    invocation = Invocation(*names, replaying=replay_arguments(scene, follow_measured))
    loaded_guards = load_guards(guards, profile.arm, _neighbours(robot))
    options: dict[str, Any] = {"neighbours": loaded_guards.neighbours}
    if robot and not isinstance(recording, Trace) and kind_of(Path(recording)) == "bag":
        options["tf_prefix"] = robot.tf_prefix if len(robot.world.robots) > 1 else None
    real = partial(chunks_of, recording, profile, **options)
    if sim is None:
        scene = scene or (robot.scene if robot else None)
        run = replayed(real(), profile, scene, seed, follow_measured=follow_measured)
    else:
        check_no_twin(sim.name if isinstance(sim, Trace) else sim, scene, seed, follow_measured)
        run = side_by_side(real, lambda: chunks_of(sim, profile))
    return compare(run, profile, loaded_guards, invocation)


def _neighbours(robot: Robot | None) -> tuple[Neighbour, ...]:
    if robot is None:
        return ()
    profiles = {name: each.profile for name, each in robot.world.robots.items()}
    return neighbours_of(robot.name, profiles, robot.world.tf_prefixes)


def check_no_twin(other: object, scene: object, seed: int | None, follow_measured: bool) -> None:
    """Refuse the twin's options where `other` takes the twin's place."""
    if scene is not None or seed is not None:
        raise InputError(other, "is compared as it is, with no twin", "leave out scene and seed")
    if follow_measured:
        raise InputError(other, "is compared as it is, with no twin", "leave out --follow-measured")


def compare(
    run: Run, profile: Profile, guards: Guards, invocation: Invocation
) -> Report[ScoreData]:
    """Read both sides of `run` to their end, and return the report."""
    tracker, accumulator = Tracker(run.clock, replayed=run.mode in REPLAYED), None
    # The matrices are tall and thin, and more threads would only spin.
    with threadpool_limits(1):
        for window in prepared_windows(run, profile, tracker):
            if accumulator is None:
                exact_rows = EXACT_ROWS if window.is_whole else 0
                accumulator = Accumulator(profile, run.mode, guards, tracker, exact_rows)
            accumulator.add(window)
            del window  # Free it before the next is read.
        assert accumulator
        return accumulator.report(invocation)
