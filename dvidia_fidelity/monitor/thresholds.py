"""When the monitor's diagnostics warn."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from dvidia_core.config import Positive, Section
from dvidia_core.io.yaml_file import read_mapping, validated

Ratio = Annotated[Positive, Field(gt=1)]


class Thresholds(Section):
    """The limits of the diagnostics. For a slide joint, rad stands for m, and N·m for N."""

    window_s: Positive = Field(5.0, le=600, description="The RMS is taken over this long.")
    position_rad: Positive = Field(0.005, description="Warn above this RMS in a joint's position.")
    current_a: Positive = Field(1.0, description="Warn above this RMS in a joint's current.")
    torque_nm: Positive = Field(5.0, description="Warn above this RMS in a joint's torque.")
    tcp_m: Positive = Field(0.005, description="Warn above this RMS in the TCP's position.")
    gap_m: Positive = Field(0.003, description="Warn above this RMS in the gripper's gap.")
    force_n: Positive = Field(15.0, description="Warn above this RMS in the force at the TCP.")
    clock_offset_s: Positive = Field(0.01, description="Warn if the clocks differ by more.")
    lag_s: Positive = Field(0.02, description="Warn if one side responds this much later.")
    error_ratio: Ratio = Field(
        3.0, description="At this multiple, a residual's warning is an error."
    )
    rise_ratio: Ratio = Field(1.3, description="Warn if a residual has steadily grown by this.")


def load_thresholds(path: Path | None, node_name: str = "dvidia_monitor") -> Thresholds:
    """Read `key: value` lines, either bare or in the form of a ROS parameter file."""
    values = read_mapping(path) if path else {}
    for node in ("/**", node_name, f"/{node_name}", "ros__parameters"):
        values = values[node] if isinstance(values.get(node), dict) else values
    return validated(Thresholds, values, path)
