"""A profile with the servoj settings that a recording was made with."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from dvidia_core.errors import InputError
from dvidia_core.traces.targets import SETPOINTS
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_hw.ur.servoj_settings import GAIN, LOOKAHEAD
from dvidia_sim.profile.loader import DEFAULT_PROFILE, bundled_profiles, changed, load_profile
from dvidia_sim.profile.schema import AS_LOGGED, Profile

# For each key of a profile's `servoj`: the recording's key, and its name and unit in a sentence.
_KEYS = {"gain_1_s2": (GAIN, "gain", ""), "lookahead_s": (LOOKAHEAD, "lookahead", " s")}


def with_logged_servoj(
    profile: Profile, recordings: Sequence[Trace]
) -> tuple[Profile, list[Notice]]:
    """Return the profile with the recordings' servoj settings, and a notice of which are used.

    A value that the user's profile states or has fitted is kept. Recordings with only targets do
    not count, since targets leave the servoj stage out.

    Raises:
        InputError: The recordings disagree on a setting, or it is outside servoj's range.
    """
    relevant = [each for each in recordings if profile.servoj.enabled and _uses_servoj(each)]
    used = []
    for key, (logged_key, name, unit) in _KEYS.items():
        if not (logs := [each for each in relevant if logged_key in each.about]):
            continue
        value = logs[0].about[logged_key]
        if _is_the_users(profile, key):
            own = "/".join(f"{each:g}" for each in dict.fromkeys(getattr(profile.servoj, key)))
            used.append(f"the profile's {name} of {own}{unit} (the recording has {value}{unit})")
            continue
        for other in (each for each in logs if each.about[logged_key] != value):
            cause = f"has servoj {name} {other.about[logged_key]}, and {logs[0].name} has {value}"
            raise InputError(other.name, cause, "fit recordings with one setting at a time")
        try:
            profile = changed(profile, servoj={key: {"value": value, "source": AS_LOGGED}})
        except InputError as error:
            cause = f"has a servoj {name} of {value}, which is not allowed ({error.cause})"
            remedy = f"give the right one with --{logged_key.replace('_', '-')}"
            raise InputError(logs[0].name, cause, remedy) from None
        used.append(f"the recording's {name} of {value:g}{unit}")
    message = f"The servoj stage was given {' and '.join(used)}."
    return profile, [Notice("servoj_settings", message)] if used else []


def with_servoj_of_first_chunk(
    profile: Profile, chunks: Iterable[Trace]
) -> tuple[Profile, Iterator[Trace]]:
    """Return the profile for a replay of `chunks`, and those chunks with the notice among them."""
    rest = iter(chunks)
    first = next(rest)
    profile, notices = with_logged_servoj(profile, [first])
    return profile, chain([replace(first, warnings=(*first.warnings, *notices))], rest)


def _uses_servoj(recording: Trace) -> bool:
    """A first chunk with no commands counts, since setpoints may follow."""
    if Signal.TARGET_POSITION not in recording:
        return True
    # Only this experiment's fit replays the setpoints of a recording that has targets too.
    is_steps = recording.about.get("experiment") == "steps"
    return is_steps and any(signal in recording for signal in SETPOINTS)


def _is_the_users(profile: Profile, key: str) -> bool:
    """Return whether a value, or its origin, differs from the bundled one that it started as."""
    path, model = f"servoj.{key}", profile.arm.model
    origin = profile.origins[path]
    if origin.origin == "assumed" and origin.source == AS_LOGGED:  # It is another recording's.
        return False
    bundled = load_profile(model if model in bundled_profiles() else DEFAULT_PROFILE)
    is_same = {*getattr(profile.servoj, key)} == {*getattr(bundled.servoj, key)}
    return not is_same or origin != bundled.origins[path]
