"""The commands that a verdict suggests."""

import os
import shlex
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from dvidia_core.traces.trace import Trace
from dvidia_fidelity.report.schema import NextStep
from dvidia_sim.playback.recordings import Recording
from dvidia_sim.profile.loader import bundled_profiles, load_profile
from dvidia_sim.profile.schema import Profile

_RECORDING, NEW_RECORDING = "RECORDING", "NEW_RECORDING"


def next_step(reason: str, *words: str | Path) -> NextStep:
    """Return a step whose command a shell reads back as these words."""
    return NextStep(reason=reason, command=shlex.join(map(str, words)))


def as_argument(path: str | Path) -> str:
    """Return a path in a form that cannot be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def profile_argument(given: object, profile: Profile) -> str:
    """Return the name or path that was `given` for a profile, or its bundled name, or a blank."""
    if isinstance(given, str | Path):
        return str(given)
    if profile.name in bundled_profiles() and load_profile(profile.name).sha256 == profile.sha256:
        return profile.name
    return Invocation.profile


def recording_argument(recording: Recording) -> str:
    """Return the path that a recording was read from, or a blank for one that is not a file."""
    name = recording.name if isinstance(recording, Trace) else str(recording)
    return name if os.path.exists(name) else _RECORDING  # noqa: PTH110 (It takes any text.)


def replay_arguments(
    scene: str | Path | None, follow_measured: bool, calibration: Path | None = None
) -> tuple[str, ...]:
    given = {"scene": scene, "calibration": calibration}
    words = [f"--{name}={value}" for name, value in given.items() if value]
    return (*words, "--follow-measured") if follow_measured else tuple(words)


def _new_profile(stem: str) -> str:
    """Return a name that no file in the working folder has, so that no profile is overwritten."""
    names = chain([f"{stem}.yaml"], (f"{stem}_{number}.yaml" for number in count(2)))
    return next(name for name in names if not Path(name).exists())


@dataclass(frozen=True)
class Invocation:
    """What the user typed, for use in the next command. Capitals stand for what is not known.

    Attributes:
        recording: Its path, or None for a live run.
        profile: A bundled name or a path.
        reading: The options that say how to read the recording.
        replaying: Those that say how to replay it, which `identify` takes too.
    """

    recording: str | None = None
    profile: str = "PROFILE"
    reading: tuple[str, ...] = ()
    replaying: tuple[str, ...] = ()

    def record(self, reason: str) -> NextStep:
        if self._recording.lower().endswith(".csv") and not self.reading:  # It is RTDE's log.
            return next_step(reason, "dvidia", "record", "--rtde", "ADDRESS", "--out", "new.csv")
        return next_step(reason, "dvidia", "record", "--profile", self.profile, "--out", "new.mcap")

    def compare(self, reason: str, other_profile: str) -> NextStep:
        profiles = map(as_argument, (self.profile, other_profile))
        words = [*profiles, "--on", NEW_RECORDING, *self.reading, *self.replaying]
        return next_step(reason, "dvidia", "compare", *words, "--out", "out/compared")

    def inspect(self, reason: str) -> NextStep:
        words = [self._recording, "--profile", self.profile, *self.reading]
        return next_step(reason, "dvidia", "inspect", *words)

    def identify(self, reason: str) -> NextStep:
        if self.recording is None:
            reason += " It needs a bag, such as one from `dvidia record`."
        words = [self._recording, "--robot", self.profile, *self.reading, *self.replaying]
        return next_step(reason, "dvidia", "identify", *words, "--out", _new_profile("fitted"))

    def calibrate(self, reason: str) -> NextStep:
        words = ["--profile", self.profile, "--calibration", "calibration.conf"]
        words += ["--out", _new_profile("calibrated")]
        return next_step(reason, "dvidia", "calibrate", "kinematics", *words)

    def sweep(self, reason: str) -> NextStep:
        words = ["POLICY", "--profile", self.profile, "--out", "out/sweep"]
        return next_step(reason, "dvidia", "sweep", *words)

    @property
    def _recording(self) -> str:
        return as_argument(self.recording or _RECORDING)
