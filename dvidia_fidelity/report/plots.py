"""The report's figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Channel, Signal
from dvidia_fidelity.report.findings import side_names, worst_joint
from dvidia_fidelity.report.panels import (
    REAL,
    RESIDUAL,
    SIM,
    Envelope,
    Figure,
    Panel,
    enveloped,
    over_frequency,
    side_by_side,
)
from dvidia_fidelity.report.schema import ScoreData
from dvidia_fidelity.report.units import scale_for
from dvidia_fidelity.scoring.joints import (
    pools,
    scored_signals,
    unit_of,
)
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_fidelity.scoring.spectrum import Spectrum
from dvidia_sim.playback.signals import effort_signal

_TRACKING = Signal.TARGET_POSITION  # stands for position minus the command


def joint_panels(arm: Arm, size: float, hinge_unit: str) -> tuple[float, str, list[str]]:
    """Return the factor and unit that suit values of this size, and a title for each joint.

    A joint whose unit is not the figure's has its own in its title.
    """
    factor, prefix = scale_for(size, "")
    unit = unit_of(arm, pools(arm)[""][0], hinge_unit)
    titles = [
        name if (own := unit_of(arm, j, hinge_unit)) == unit else f"{name}, {prefix}{own}"
        for j, name in enumerate(arm.joint_names)
    ]
    return factor, prefix + unit, titles


class Plots:
    """Collects what the figures show, a window at a time."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self._signals = arm, scored_signals(arm)
        self._overlays = defaultdict[Signal, list[Envelope]](lambda: [Envelope(), Envelope()])
        self._residuals = defaultdict[Signal, Envelope](Envelope)
        self._spectra = {signal: Spectrum(signal) for signal in self._signals}

    def add(
        self,
        paired: dict[Signal, Paired],
        commanded_rad: Floats | None,
        tool: Channel,
        gap: Paired | None,
    ) -> None:
        """Add a window. `tool` has the TCP's residuals, and `gap` each side's gripper gap."""
        shown = {s: paired[s] for s in (*self._signals, Signal.WRENCH) if s in paired}
        shown |= {Signal.GRIPPER_POSITION: gap} if gap else {}
        if commanded_rad is not None:
            time_s, real_rad, sim_rad = paired[Signal.POSITION]
            shown[_TRACKING] = Paired(time_s, real_rad - commanded_rad, sim_rad - commanded_rad)
        for signal, pair in shown.items():
            for envelope, values in zip(self._overlays[signal], pair[1:], strict=True):
                envelope.add(pair.time_s, values)
            if signal in self._signals:
                self._residuals[signal].add(pair.time_s, pair.residual)
                self._spectra[signal].add(Channel(pair.time_s - pair.time_s[0], pair.residual))
        self._residuals[Signal.TCP_POSE].add(tool.time_s, tool.values)

    def figures(self, data: ScoreData, level: Signal | None) -> list[Figure]:
        """Return the overview, the overlays, the residuals over time, and their spectra."""

        def residual(title: str, signal: Signal, panels: Sequence[str], unit: float) -> Figure:
            lines = {("residual", RESIDUAL): self._residuals[signal]}
            return Figure(
                "Residuals over time", title, enveloped(lines, panels, data["start_s"], unit)
            )

        made, spectra = [*self._overview(data), *self._overlaid(data, level)], []
        for signal in self._signals:
            if not (pooled := data["pooled"][signal]):
                continue
            factor, unit, panels = joint_panels(self._arm, 10 * pooled["rmse"], signal.unit)
            title = f"{signal.capitalize()}, {unit}"
            made.append(residual(title, signal, panels, factor))
            if spectrum := self._spectra[signal].found:
                spec = over_frequency(spectrum[0], spectrum[1] / factor, panels)
                spectra.append(Figure("Residual spectra", f"{title}/√Hz", spec))
        if data["tcp"] is None:
            return [*made, *spectra]
        title = f"TCP, from {data['tcp']['source'].replace('_', ' ')}"
        tool = residual(title, Signal.TCP_POSE, ("translation, mm", "rotation, mrad"), 1e-3)
        return [*made, tool, *spectra]

    def _overview(self, data: ScoreData) -> Iterator[Figure]:
        """Yield both sides' motion and effort, each at the joint where they differ most."""
        styles, panels = [*zip(side_names(data), (REAL, SIM), strict=True)], []
        motion = _TRACKING if _TRACKING in self._overlays else Signal.POSITION
        effort = effort_signal(self._arm)
        shares = {
            e["name"]: e["rmse"] / e["limit"] for e in data["verdict"]["errors"] if e["limit"]
        }
        signals = [(Signal.POSITION, motion), (effort, effort)]
        # The one that is furthest towards its limit comes first, since a phone shows only that.
        for scored, shown in sorted(signals, key=lambda pair: -shares.get(pair[0], 0.0)):
            if data["pooled"][scored]:
                joint, sides = worst_joint(data, scored)[0], self._overlays[shown]
                column = self._arm.joint_names.index(joint)
                size = 10 * np.nanpercentile(abs(sides[0].column(column)[1]), 99)
                factor, unit = scale_for(size, data["units"]["pooled"][scored])
                what = "tracking error" if shown is _TRACKING else shown.value
                title = f"{joint.removesuffix('_joint')}: {what}, {unit}"
                panels.append(Panel(title, dict(zip(styles, sides, strict=True)), column, factor))
        if panels:
            yield Figure("", "Where they differ most", side_by_side(panels, data["start_s"]))

    def _overlaid(self, data: ScoreData, level: Signal | None) -> Iterator[Figure]:
        styles = [*zip(side_names(data), (REAL, SIM), strict=True)]

        def overlay(title: str, signal: Signal, panels: Sequence[str], unit: float) -> Figure:
            lines = dict(zip(styles, self._overlays[signal], strict=True))
            return Figure("Overlays", title, enveloped(lines, panels, data["start_s"], unit))

        tracking = f"Position minus {'target' if level is Signal.TARGET_POSITION else 'setpoint'}"
        for signal in (Signal.POSITION, _TRACKING, Signal.VELOCITY, effort_signal(self._arm)):
            if signal in self._overlays:
                size = np.percentile(abs(self._overlays[signal][0].values), 99)
                factor, unit, panels = joint_panels(self._arm, 10 * size, signal.unit)
                title = tracking if signal is _TRACKING else signal.capitalize()
                yield overlay(f"{title}, {unit}", signal, panels, factor)
        if Signal.GRIPPER_POSITION in self._overlays:
            yield overlay("Gripper", Signal.GRIPPER_POSITION, ["gap between the pads, mm"], 1e-3)
        if Signal.WRENCH in self._overlays:
            panels = [f"{n}, {'N' if n[0] == 'f' else 'N·m'}" for n in Signal.WRENCH.columns]
            yield overlay("Wrench at the TCP", Signal.WRENCH, panels, 1)
