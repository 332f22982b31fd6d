"""The monitor's statuses as the page's tables. Their values are text if they came over ROS."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dvidia_fidelity.dashboard.charts import shown_unit
from dvidia_fidelity.monitor.diagnostics import SIDES, Diagnosis
from dvidia_fidelity.report.units import quantity
from dvidia_hw.ros.wire import ERROR, WARN

Statuses = Mapping[str, Diagnosis]
_RMS = re.compile(r"(?P<word>\w+) recent rmse \[(?P<unit>.+)\]")
_COUNTS = ("samples", "gaps", "dropped", "lost", "frozen", "reordered", "clock_jumps")


class Gauge(NamedTuple):
    """A residual's recent RMS beside its threshold."""

    rms: float
    threshold: float
    unit: str

    @property
    def rms_text(self) -> str:
        return self._text(self.rms)

    @property
    def threshold_text(self) -> str:
        return self._text(self.threshold)

    def _text(self, value: float) -> str:
        factor, unit = shown_unit(self.unit)
        size, decimals = value / factor, 3 if factor < 1 else 2
        if size < (step := 10.0**-decimals):
            return f"< {step:g} {unit}"
        return f"{size:.{decimals}f} {unit}"


def gauges(statuses: Statuses) -> dict[str, dict[str, Gauge]]:
    """Return the gauges of each joint and of the tool, by their names."""
    return {
        name.removesuffix(" residuals"): dict(_gauges_of(status))
        for name, status in statuses.items()
        if name.endswith(" residuals")
    }


def faults(statuses: Statuses) -> list[Diagnosis]:
    """Return the errors and then the warnings, with those furthest over a threshold first."""

    def severity(status: Diagnosis) -> tuple[int, float]:
        ratios = (gauge.rms / gauge.threshold for _, gauge in _gauges_of(status))
        return status.level, max(ratios, default=0.0)

    found = (status for status in statuses.values() if status.level in (WARN, ERROR))
    return sorted(found, key=severity, reverse=True)


def offsets(statuses: Statuses) -> Iterator[tuple[str, str]]:
    """Yield the name and size of each offset in time and space that the monitor knows."""
    values = {k: v for name in ("clock", "frames") for k, v in statuses[name].values.items()}
    sizes = {
        "Clock offset": ("offset_s",),
        "Lag": ("lag_s",),
        "Step of the clock": ("step_s",),
        "Base offset": ("base_offset_m", "base_offset_rad"),
        "Tool offset": ("tool_offset_m", "tool_offset_rad"),
    }
    for name, keys in sizes.items():
        if values.get(keys[0]) is not None:
            rounded = {key.rpartition("_")[2]: round(float(values[key]), 6) for key in keys}
            yield name, ", ".join(quantity(size, unit) for unit, size in rounded.items())


def stream_counts(statuses: Statuses) -> Iterator[tuple[str, list[str]]]:
    """Yield each kind of count, with the robot's and the twin's. A dash is for an unknown one."""
    for key in _COUNTS:
        counts = (statuses[f"{side} stream"].values.get(key) for side in SIDES)
        yield key.replace("_", " "), ["–" if count is None else str(count) for count in counts]


def _gauges_of(status: Diagnosis) -> Iterator[tuple[str, Gauge]]:
    for key, rms in status.values.items():
        if found := _RMS.fullmatch(key):
            threshold = status.values[f"{found['word']} threshold [{found['unit']}]"]
            yield found["word"], Gauge(float(rms), float(threshold), found["unit"])
