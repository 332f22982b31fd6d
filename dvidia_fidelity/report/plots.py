"""The report's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dvidia_fidelity.report.drawing import (
    REAL,
    RESIDUAL,
    SIM,
    Figure,
    Line,
    over_frequency,
    over_time,
)
from dvidia_fidelity.report.findings import side_names
from dvidia_fidelity.report.units import scale_for
from dvidia_fidelity.residuals.comparison import JOINT_SIGNALS, Comparison, pose_residual
from dvidia_fidelity.residuals.pairing import Paired
from dvidia_fidelity.residuals.spectrum import amplitude_spectrum
from dvidia_hw.traces.targets import TargetCurve, command_level
from dvidia_hw.traces.trace import Channel, Signal, Trace


def figures(
    real: Trace, paired: dict[Signal, Paired], comparison: Comparison, data: dict[str, Any]
) -> list[Figure]:
    """Overlays, then residuals over time, then their spectra."""
    robot, twin = side_names(data)
    start_s = data["start_s"]
    shown = {signal: paired[signal] for signal in JOINT_SIGNALS if signal in paired}

    def overlay_of(title: str, pair: Paired, panels: Sequence[str]) -> Figure:
        lines = [Line(robot, REAL, pair.real), Line(twin, SIM, pair.sim)]
        return Figure("Overlays", title, over_time(pair.time_s - start_s, lines, panels))

    def overlay(title: str, pair: Paired, signal: Signal) -> Figure:
        factor, unit = scale_for(10 * np.percentile(abs(pair.real), 99), signal.unit)
        scaled = Paired(pair.time_s, pair.real / factor, pair.sim / factor)
        return overlay_of(f"{title}, {unit}", scaled, signal.columns)

    made = [overlay(signal.capitalize(), pair, signal) for signal, pair in shown.items()]
    if level := command_level(real):
        time_s, real_rad, sim_rad = paired[Signal.POSITION]
        target_rad = TargetCurve.of(real).at(time_s)[:, 0]
        tracking = Paired(time_s, real_rad - target_rad, sim_rad - target_rad)
        command = "target" if level is Signal.TARGET_POSITION else "setpoint"
        made.insert(1, overlay(f"Position minus {command}", tracking, Signal.POSITION))
    if knuckle := paired.get(Signal.GRIPPER_POSITION):
        _, real_m, sim_m = comparison.gaps(knuckle)
        gap = Paired(knuckle.time_s, 1e3 * real_m, 1e3 * sim_m)
        made.append(overlay_of("Gripper", gap, ["gap between the pads, mm"]))
    if wrench := paired.get(Signal.WRENCH):
        panels = [f"{name}, {'N' if name[0] == 'f' else 'N·m'}" for name in Signal.WRENCH.columns]
        made.append(overlay_of("Wrench at the TCP", wrench, panels))

    spectra = []
    for signal, pair in shown.items():
        factor, unit = scale_for(10 * data["pooled"][signal]["rmse"], signal.unit)
        residual = Channel(pair.time_s - start_s, pair.residual / factor)
        lines = [Line("residual", RESIDUAL, residual.values)]
        spec = over_time(residual.time_s, lines, signal.columns)
        made.append(Figure("Residuals over time", f"{signal.capitalize()}, {unit}", spec))
        if spectrum := amplitude_spectrum(residual, signal):
            spec = over_frequency(*spectrum, signal.columns)
            spectra.append(Figure("Residual spectra", f"{signal.capitalize()}, {unit}/√Hz", spec))

    tool = paired.get(Signal.TCP_POSE) or comparison.tool_poses(paired[Signal.POSITION])
    lines = [Line("residual", RESIDUAL, 1e3 * pose_residual(tool))]
    spec = over_time(tool.time_s - start_s, lines, ("translation, mm", "rotation, mrad"))
    source = data["tcp"]["source"].replace("_", " ")
    return [*made, Figure("Residuals over time", f"TCP, from {source}", spec), *spectra]
