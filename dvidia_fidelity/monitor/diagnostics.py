"""The monitor's statuses for /diagnostics."""

from collections.abc import Iterable, Iterator, Mapping
from math import hypot
from typing import Any, NamedTuple

from dvidia_core.traces.trace import Signal
from dvidia_fidelity.monitor.monitor import Monitor
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_fidelity.report.units import quantity
from dvidia_fidelity.scoring.joints import unit_of
from dvidia_hw.ros.wire import ERROR, OK, STALE, WARN
from dvidia_sim.playback.replayer import FOLLOWING

STALE_S = 2.0
SIDES = ("robot", "twin")
_STREAM_FAULTS = {
    "frozen": "frozen samples",
    "clock_jumps": "jumps of its clock",
    "lost": "lost messages",
}
_GUARD_FAULTS = {
    "missed": "activations that only the robot had",
    "false": "activations that only the twin had",
    "out_of_order": "activations that the twin had in another order",
}


class Diagnosis(NamedTuple):
    """One status: its name, its level, a message and the figures behind it."""

    name: str
    level: int
    message: str
    values: dict[str, Any]


class Check(NamedTuple):
    """A residual that has a threshold, which is the field `key` of `Thresholds`."""

    signal: Signal
    word: str
    unit: str
    key: str


JOINT_CHECKS = (
    Check(Signal.POSITION, "position", "rad", "position_rad"),
    Check(Signal.CURRENT, "current", "A", "current_a"),
    Check(Signal.TORQUE, "torque", "N·m", "torque_nm"),
)
TOOL_CHECKS = (
    Check(Signal.TCP_POSE, "TCP", "m", "tcp_m"),
    Check(Signal.WRENCH, "force", "N", "force_n"),
    Check(Signal.GRIPPER_POSITION, "gap", "m", "gap_m"),
)


def is_stale(monitor: Monitor, now_s: float) -> bool:
    """Return whether no samples have been paired recently."""
    return now_s - monitor.paired_at_s > STALE_S


def diagnose(monitor: Monitor, limits: Thresholds, now_s: float) -> list[Diagnosis]:
    """Return the statuses of the residuals, alignment, guards, streams and twin."""
    found = [*_residuals(monitor, limits, now_s), *diagnose_alignment(monitor, limits)]
    found.append(_guards(monitor))
    for name, side in zip(SIDES, monitor.sides, strict=True):
        counts = side.health.counts()
        faults = _counted(_STREAM_FAULTS, counts)
        found.append(_judged(f"{name} stream", faults, "steady", counts))
    if monitor.replayed:
        state = monitor.sim.about.get("state", "not heard")
        reseeds = monitor.sim.about.get("reseeds", [])
        values = {"reseeds": len(reseeds), "last reseed": reseeds[-1]["cause"] if reseeds else None}
        faults = [] if state == FOLLOWING else [state]
        if lost := monitor.sim.about.get("lost_inputs"):
            faults.append(f"it lost {lost} of the robot's messages")
        found.append(_judged("twin", faults, FOLLOWING, values | {"lost": lost}))
    return found


def _counted(names: Mapping[str, str], counts: Mapping[str, Any]) -> list[str]:
    return [f"the number of {name} is {counts[key]}" for key, name in names.items() if counts[key]]


def _judged(name: str, faults: list[str], fine: str, values: dict[str, Any]) -> Diagnosis:
    return Diagnosis(name, WARN if faults else OK, "; ".join(faults) or fine, values)


def _residuals(monitor: Monitor, limits: Thresholds, now_s: float) -> Iterator[Diagnosis]:
    recent = {
        s: rms
        for s, part in monitor.recent.items()
        if (rms := part.rms(now_s - limits.window_s)) is not None
    }
    totals = monitor.comparison.measured()

    def of(name: str, column: int, checks: Iterable[Check]) -> Diagnosis:
        level, faults, values = OK, [], {}
        for signal, word, unit, key in (check for check in checks if check.signal in recent):
            limit = values[f"{word} threshold [{unit}]"] = getattr(limits, key)
            rms = values[f"{word} recent rmse [{unit}]"] = float(recent[signal][column])
            if rms > limit:
                level = max(level, ERROR if rms > limits.error_ratio * limit else WARN)
                faults.append(f"{word} is off by {quantity(rms, unit)}")
            growth = monitor.trends[signal].growth if signal in monitor.trends else None
            if growth is not None and growth[column] > limits.rise_ratio:
                level = max(level, WARN)
                faults.append(f"the {word} residual has slowly risen to {growth[column]:.2f}×")
        values["window_s"] = limits.window_s
        if is_stale(monitor, now_s):
            return Diagnosis(f"{name} residuals", STALE, "no paired samples", values)
        return Diagnosis(f"{name} residuals", level, "; ".join(faults) or "within bounds", values)

    arm = monitor.profile.arm
    for j, joint in enumerate(arm.joint_names):
        name = "joint tool" if joint == "tool" else joint  # The tool has a status of its own.
        found = of(name, j, (c._replace(unit=unit_of(arm, j, c.unit)) for c in JOINT_CHECKS))
        for signal, blocks in totals.items():
            unit = unit_of(arm, j, signal.unit)
            found.values.setdefault("samples", blocks.rows)
            found.values[f"{signal} rmse [{unit}]"] = float(blocks.rmse[j])
            found.values[f"{signal} max_abs [{unit}]"] = float(blocks.max_abs[j])
        yield found
    yield of("tool", 0, TOOL_CHECKS)


def diagnose_alignment(monitor: Monitor, limits: Thresholds) -> Iterator[Diagnosis]:
    """Yield the statuses of the clock and the frames, from the monitor's newest estimate."""
    if monitor.estimate is None:
        yield from (Diagnosis(name, STALE, "not yet estimated", {}) for name in ("clock", "frames"))
        return
    timing, frames, steps = monitor.estimate
    step_s = steps[-1]["size_s"] if steps else None
    clock, lag, reasons = timing.clock_summary(), timing.lag_summary(), timing.reasons()
    lag_s, lag_sigma_s = (lag["lag_s"], lag["sigma_s"]) if lag else (None, None)
    faults = [
        f"{word} is {quantity(value or 0.0, 's')}"
        for word, value, limit in (
            ("the clocks' offset", clock["offset_s"], limits.clock_offset_s),
            ("a step of the robot's clock", step_s, limits.clock_offset_s),
            ("the lag", lag_s, max(limits.lag_s, 2 * (lag_sigma_s or 0.0))),
        )
        if abs(value or 0.0) > limit
    ]
    unknown = reasons.get("clock") or reasons.get("lag")
    fine = f"unobservable, as {unknown}" if unknown else "in step"
    values: dict[str, Any] = {**clock, "lag_s": lag_s, "lag_sigma_s": lag_sigma_s, "step_s": step_s}
    yield _judged("clock", faults, fine, values)

    faults = [cause["message"].rstrip(".") for cause in frames.get("causes", ())]
    values = {"unexplained_m": frames.get("unexplained_m")}
    for name, offset in (("base", frames["base"]), ("tool", frames["tool"])):
        if offset:
            values[f"{name}_offset_m"] = hypot(*offset["xyz_m"])
            values[f"{name}_offset_rad"] = hypot(*offset["rotvec_rad"])
    values["unobservable"] = ", ".join(frames.get("unobservable", ())) or None
    yield _judged(
        "frames", faults, "no notable offset" if frames["base"] else "no TCP poses", values
    )


def _guards(monitor: Monitor) -> Diagnosis:
    summary: Mapping[str, Any] = monitor.activations()
    values = {key: summary[key] for key in ("matched", "missed", "false", "largest_difference_s")}
    values["out_of_order"] = len(summary["out_of_order"])
    faults = _counted(_GUARD_FAULTS, values)
    for name, side in zip(SIDES, monitor.sides, strict=True):
        values[f"not run on the {name}"] = ", ".join(side.engine.lacking()) or None
        faults += [f"{guard} is active on the {name}" for guard in side.engine.active]
    return _judged("guards", faults, "none is active", values)
