"""What the monitor says on /diagnostics."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dvidia_core.traces.trace import Signal
from dvidia_fidelity.monitor.monitor import Watch
from dvidia_fidelity.monitor.thresholds import Thresholds
from dvidia_fidelity.report.units import quantity
from dvidia_hw.ros.wire import ERROR, OK, STALE, WARN
from dvidia_hw.ur.joints import JOINTS
from dvidia_sim.playback.replayer import FOLLOWING

STALE_S = 2.0
SIDES = ("robot", "twin")
_ALARMING = ("frozen", "clock_jumps", "lost")


class Diagnosis(NamedTuple):
    name: str
    level: int
    message: str
    values: dict[str, Any]


def is_stale(watch: Watch, now_s: float) -> bool:
    return now_s - watch.paired_at_s > STALE_S


def diagnose(watch: Watch, limits: Thresholds, now_s: float) -> list[Diagnosis]:
    found = [*_residuals(watch, limits, now_s), *_alignment(watch, limits), _guards(watch)]
    for name, side in zip(SIDES, watch.sides, strict=True):
        counts = side.health.counts()
        faults = [f"{key}: {counts[key]}" for key in _ALARMING if counts[key]]
        found.append(_judged(f"{name} stream", faults, "steady", counts))
    if watch.replayed:
        state, reseeds = (
            watch.sim.about.get("state", "not heard"),
            watch.sim.about.get("reseeds", []),
        )
        values = {"reseeds": len(reseeds), "last reseed": reseeds[-1]["cause"] if reseeds else None}
        faults = [] if state == FOLLOWING else [state]
        if lost := watch.sim.about.get("lost_inputs"):
            faults.append(f"it lost {lost} of the robot's messages")
        found.append(_judged("twin", faults, FOLLOWING, values | {"lost": lost}))
    return found


def _judged(name: str, faults: list[str], fine: str, values: dict[str, Any]) -> Diagnosis:
    return Diagnosis(name, WARN if faults else OK, "; ".join(faults) or fine, values)


def _residuals(watch: Watch, limits: Thresholds, now_s: float) -> Iterator[Diagnosis]:
    lately = {
        s: rms
        for s, part in watch.lately.items()
        if (rms := part.rms(now_s - limits.window_s)) is not None
    }
    totals = watch.comparison.measured()

    def of(name: str, column: int, checks: list[tuple[Signal, str, str, float]]) -> Diagnosis:
        level, faults, values = OK, [], {}
        for signal, word, unit, most in (check for check in checks if check[0] in lately):
            rms = values[f"{word} recent rmse [{unit}]"] = float(lately[signal][column])
            if rms > most:
                level = max(level, ERROR if rms > limits.error_ratio * most else WARN)
                faults.append(f"{word} is off by {quantity(rms, unit)}")
            growth = watch.trends[signal].growth if signal in watch.trends else None
            if growth is not None and growth[column] > limits.rise_ratio:
                level = max(level, WARN)
                faults.append(f"the {word} residual has slowly risen to {growth[column]:.2f}×")
        if is_stale(watch, now_s):
            return Diagnosis(f"{name} residuals", STALE, "no paired samples", values)
        return Diagnosis(f"{name} residuals", level, "; ".join(faults) or "within bounds", values)

    checks = [(Signal.POSITION, "position", "rad", limits.position_rad)]
    checks.append((Signal.CURRENT, "current", "A", limits.current_a))
    for j, joint in enumerate(JOINTS):
        found = of(joint, j, checks)
        for signal, blocks in totals.items():
            found.values.setdefault("samples", blocks.rows)
            found.values[f"{signal} rmse [{signal.unit}]"] = float(blocks.rmse[j])
            found.values[f"{signal} max_abs [{signal.unit}]"] = float(blocks.max_abs[j])
        yield found
    checks = [
        (Signal.TCP_POSE, "TCP", "m", limits.tcp_m),
        (Signal.WRENCH, "force", "N", limits.force_n),
    ]
    yield of("tool", 0, [*checks, (Signal.GRIPPER_POSITION, "gap", "m", limits.gap_m)])


def _alignment(watch: Watch, limits: Thresholds) -> Iterator[Diagnosis]:
    if watch.estimate is None:
        yield from (Diagnosis(name, STALE, "not yet estimated", {}) for name in ("clock", "frames"))
        return
    timing, frames, steps = watch.estimate
    step_s = steps[-1]["size_s"] if steps else None
    summary, reasons = timing.summary(), timing.reasons()
    clock, lag = summary["clock"], summary["lag"] or {"lag_s": None, "sigma_s": None}
    faults = [
        f"{word} is {quantity(value or 0.0, 's')}"
        for word, value, most in (
            ("the clocks' offset", clock["offset_s"], limits.clock_offset_s),
            ("a step of the robot's clock", step_s, limits.clock_offset_s),
            ("the lag", lag["lag_s"], max(limits.lag_s, 2 * (lag["sigma_s"] or 0.0))),
        )
        if abs(value or 0.0) > most
    ]
    unknown = reasons.get("clock") or reasons.get("lag")
    fine = f"unobservable, as {unknown}" if unknown else "in step"
    values = {"lag_s": lag["lag_s"], "lag_sigma_s": lag["sigma_s"], "step_s": step_s}
    yield _judged("clock", faults, fine, clock | values)

    faults = [cause["message"] for cause in frames.get("causes", ())]
    values = {"unexplained_m": frames.get("unexplained_m")}
    values["unobservable"] = ", ".join(frames.get("unobservable", ())) or None
    yield _judged(
        "frames", faults, "no notable offset" if frames["base"] else "no TCP poses", values
    )


def _guards(watch: Watch) -> Diagnosis:
    summary = watch.activations()
    values = {key: summary[key] for key in ("matched", "missed", "false", "largest_difference_s")}
    values["out_of_order"] = len(summary["out_of_order"])
    faults = [f"{key}: {values[key]}" for key in ("missed", "false", "out_of_order") if values[key]]
    for name, side in zip(SIDES, watch.sides, strict=True):
        values[f"not run on the {name}"] = ", ".join(side.engine.lacking()) or None
        faults += [f"{guard} is active on the {name}" for guard in side.engine.active]
    return _judged("guards", faults, "none is active", values)
