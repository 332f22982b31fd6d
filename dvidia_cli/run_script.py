"""dvidia run, for a URScript program"""

from pathlib import Path
from typing import TYPE_CHECKING

from dvidia_cli import options
from dvidia_cli.terminal import say

if TYPE_CHECKING:
    from dvidia_sim import Profile
    from dvidia_sim.ur.urscript.dry_run import DryRun

SUFFIXES = (".script", ".urscript")
_MAX_LISTED = 20  # messages, contacts or guard events


def run_script(
    path: Path,
    bag: Path | None,
    *,
    profile: str | None,
    scene: str | None,
    guards: Path | None,
    seed: int,
    limit_s: float,
    inputs: list[str],
) -> bool:
    """Run a program on the twin and report on it. Return whether it ran to its end unhindered."""
    from dvidia_core.guards.engine import Engine
    from dvidia_core.guards.loader import load_guards
    from dvidia_core.io.text import read_text
    from dvidia_hw import InputError, write_recording
    from dvidia_hw.ur.layout import is_ur
    from dvidia_sim import Twin
    from dvidia_sim.ur.box.faults import parse_fault
    from dvidia_sim.ur.urscript.dry_run import dry_run

    text, levels = read_text(path, max_mib=1), [*map(parse_fault, inputs)]
    for given, level in zip(inputs, levels, strict=True):
        if level.pin is None:
            raise InputError(given, "is not an input", "write it like digital_input_0=1@2.5")
    chosen = options.profile_named(profile)
    if not is_ur(chosen.arm):
        raise InputError(
            chosen.name, "is not a UR arm, so it runs no URScript", "give a UR as --profile"
        )
    rules = load_guards(guards, chosen.arm)
    run = dry_run(text, Twin(chosen, scene, seed), name=path.stem, limit_s=limit_s, inputs=levels)
    if not run.job.has_started and (error := run.job.error):
        place = f"{path}, line {error.line}, column {error.column}" if error.line else path
        cause, _, hint = error.cause.partition("; ")
        raise InputError(place, cause, hint or "correct the script")
    if not run.job.has_started:
        raise InputError(path, "is a command to the controller", "give a program")

    _say_listed([f"{each.time_s:.3f} s: {each.text}" for each in run.messages], "messages")
    has_finished = _say_ending(run, path)
    _say_peaks(run, chosen)
    contacts = [
        f"Contact from {each.start_s:.3f} to {each.end_s:.3f} s, with up to {each.peak_n:.1f} N"
        + (f", after the move at line {each.line} began." if each.line else ".")
        for each in run.contacts
    ]
    _say_listed(contacts or ["The arm touched nothing."], "contacts")
    events = [e for e in Engine(rules.by_name, chosen).update(run.recording, last=True) if e.active]
    lines = [f"At {event.time_s:.3f} s, guard {event}." for event in events]
    _say_listed(lines or ["No guard became active."], "guard events")
    if bag:
        write_recording(run.recording, bag)
        say(f"Synthetic recording: {bag}", "bold")
    else:
        say("These figures are synthetic. Give --out DIR to keep a recording to view and score.")
    if stopping := sorted({event.guard for event in events if rules.by_name[event.guard].stop}):
        say(f"The enforcer would have stopped the arm for {' and '.join(stopping)}.", "red")
    return has_finished and not stopping


def _say_ending(run: "DryRun", path: Path) -> bool:
    job, after = run.job, f"after {run.cycle_time_s:.3f} s"
    line = f", in the move at line {run.last_line}" if run.last_line else ""
    if job.error:
        say(f"{path.name} failed {after}{', at' if job.error.line else ':'} {job.error}.", "red")
    elif run.stop_cause:
        say(f"{path.name} ended in a protective stop {after}{line}: {run.stop_cause}.", "red")
    elif not job.is_complete:
        say(f"{path.name} was still running {after}. Raise --time-limit to let it go on.", "red")
    elif run.has_shown_error:
        say(f"{path.name} showed an error, and ended {after}.", "red")
    else:
        say(f"{path.name} has finished. Its cycle time is {run.cycle_time_s:.3f} s.", "bold")
        return True
    return False


def _say_peaks(run: "DryRun", profile: "Profile") -> None:
    from dvidia_hw import Signal
    from dvidia_hw.ur.wrenches import peak_force_n

    peaks_a = abs(run.recording[Signal.CURRENT].values).max(axis=0)
    for name, peak_a, max_a in zip(
        profile.arm.joint_names, peaks_a, profile.motor.max_current_a, strict=True
    ):
        say(f"Peak current of {name}: {peak_a:.2f} A, {peak_a / max_a:.0%} of its limit.")
    if (force_n := peak_force_n(run.recording)) is not None:
        say(f"Peak force at the wrist sensor: {force_n:.1f} N.")


def _say_listed(lines: list[str], what: str) -> None:
    for line in lines[:_MAX_LISTED]:
        say(line)
    if len(lines) > _MAX_LISTED:
        say(f"There are {len(lines) - _MAX_LISTED} more {what}.")
