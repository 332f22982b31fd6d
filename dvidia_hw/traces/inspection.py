"""What a recording holds, where it seems to come from, and what is odd about it."""

from typing import Any, Literal, NamedTuple

import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.robot import poses
from dvidia_hw.robot.arm import Arm
from dvidia_hw.robot.joints import JOINTS
from dvidia_hw.robot.kinematics import base_T_tool0
from dvidia_hw.traces.health import SKIP_PERIODS, health_of
from dvidia_hw.traces.interpolation import covers, resample
from dvidia_hw.traces.targets import command_level
from dvidia_hw.traces.trace import SAME_INSTANT_S, Channel, Notice, Signal, Trace

Provenance = Literal["physical", "simulated", "unknown"]

COPY_RAD = 2e-6  # A tenth of a real encoder's noise, and above a six-digit log's rounding.
CURRENT_NOISE_A = 0.002  # Real joints show ten times as much or more.
SAME_POSE_RAD = 0.01
MISFIT_M = 0.005  # Nominal kinematics miss a calibrated arm by under half of this.


class ToolFit(NamedTuple):
    """The one tool offset that best explains a logged TCP position, and what it leaves."""

    tool_xyz_m: Floats
    median_error_m: float | None  # None if the arm stands still: some tool fits any one pose


def describe(trace: Trace, arm: Arm) -> dict[str, Any]:
    """What `dvidia inspect --json` prints."""
    lead = _lead(trace)
    fit = fit_tool(trace, arm)
    return {
        "schema": "dvidia.inspection/v1",
        "recording": trace.name,
        "samples": len(lead),
        "rate_hz": lead.period_s and round(1 / lead.period_s, 3),
        "duration_s": round(float(lead.time_s[-1] - lead.time_s[0]), 6),
        "joints": list(JOINTS),
        "signals": {signal.value: signal.unit for signal in Signal if signal in trace},
        "provenance": provenance(trace),
        "synthetic": trace.synthetic,
        "source_group": trace.about.get("source_group"),
        "stream": health_of(trace),
        "kinematics": fit
        and {
            "arm": arm.model,
            "median_error_m": fit.median_error_m,
            "tool_xyz_m": fit.tool_xyz_m.tolist(),
        },
        "warnings": [vars(notice) for notice in notices(trace, arm)],
    }


def provenance(trace: Trace) -> Provenance:
    """A judgement from the data. A simulator that adds noise and no mark will pass as physical."""
    if trace.synthetic:
        return "simulated"
    if Signal.CURRENT in trace and len(current := trace[Signal.CURRENT]) >= 20:
        roughness_a = np.median(abs(np.diff(current.values, 2, axis=0)), axis=0)
        if np.median(roughness_a) > CURRENT_NOISE_A:
            return "physical"
    return "simulated" if is_copied(trace) else "unknown"


def fit_tool(trace: Trace, arm: Arm) -> ToolFit | None:
    if Signal.TCP_POSE not in trace or Signal.POSITION not in trace:
        return None
    logged = trace[Signal.TCP_POSE]
    logged = logged[:: len(logged) // 20_000 + 1]
    logged = logged[covers(trace[Signal.POSITION], logged.time_s)]
    if not len(logged):
        return None
    q_rad = resample(trace[Signal.POSITION], logged.time_s, Signal.POSITION)
    # Each pose counts once, or a long standstill would be the median and fit perfectly.
    _, distinct = np.unique(np.round(q_rad / SAME_POSE_RAD), axis=0, return_index=True)
    tool0_T_base = poses.invert(base_T_tool0(arm, q_rad[distinct]))
    tool_xyz_m = poses.compose(tool0_T_base, logged.values[distinct])[:, :3]
    best_m = np.median(tool_xyz_m, axis=0)
    error_m = float(np.median(np.linalg.norm(tool_xyz_m - best_m, axis=1)))
    return ToolFit(best_m, error_m if np.ptp(q_rad, axis=0).max() > SAME_POSE_RAD else None)


def notices(trace: Trace, arm: Arm) -> list[Notice]:
    found = [*trace.warnings, *_timing(_lead(trace), "samples")]
    counts = health_of(trace)
    if counts["frozen"]:
        message = f"{counts['frozen']} samples hold old positions under new stamps. They are kept."
        found.append(Notice("frozen", message))
    if counts["lost"]:
        found.append(Notice("lost", f"{counts['lost']} messages were published and never came."))
    if (level := command_level(trace)) is None:
        found.append(Notice("no_commands", "It holds no commands, so it cannot be replayed."))
    elif not (level.is_held or np.array_equal(trace[level].time_s, _lead(trace).time_s)):
        found += _timing(trace[level], "commands")
    if is_copied(trace):
        message = (
            "Its positions and targets are copies of each other, as in URSim, mock hardware or "
            "freedrive, so it says nothing about tracking."
        )
        found.append(Notice("copied_positions", message))
    fit = fit_tool(trace, arm)
    if fit and fit.median_error_m and fit.median_error_m > MISFIT_M:
        message = (
            f"Its TCP pose misses a {arm.model} by {1e3 * fit.median_error_m:.1f} mm whatever the "
            "tool. Is that the right arm?"
        )
        found.append(Notice("kinematics_misfit", message))
    return found


def _lead(trace: Trace) -> Channel:
    """The channel that stands for the recording's samples."""
    if Signal.POSITION in trace and len(trace[Signal.POSITION]) > 1:
        return trace[Signal.POSITION]
    return trace[command_level(trace) or Signal.POSITION]


def _timing(channel: Channel, what: str) -> list[Notice]:
    steps_s = np.diff(channel.time_s)
    found = []
    if repeats := np.sum(steps_s <= SAME_INSTANT_S):
        found.append(Notice("repeated_stamps", f"{repeats} {what} repeat the stamp before."))
    if skips := np.sum(steps_s > SKIP_PERIODS * (channel.period_s or np.inf)):
        message = f"Gaps in the {what}: {skips}, the longest {1e3 * steps_s.max():.0f} ms."
        found.append(Notice("gaps", message))
    return found


def is_copied(trace: Trace) -> bool:
    """Whether positions equal targets, give or take two samples, wherever the arm moves."""
    if Signal.POSITION not in trace or (level := command_level(trace)) is None:
        return False
    actual = trace[Signal.POSITION]
    target = resample(trace[level], actual.time_s, level)
    moving = np.flatnonzero(abs(np.diff(target, axis=0)).max(axis=1) > 10 * COPY_RAD)
    moving = moving[(moving >= 2) & (moving < len(actual) - 2)]
    return len(moving) > 10 and any(
        np.median(abs(actual.values[moving + shift] - target[moving]).max(axis=1)) < COPY_RAD
        for shift in range(-2, 3)
    )
