"""Where the logs from physical arms are, and how their arms were set up."""

import os
import sys
from pathlib import Path

from dvidia_fidelity.report.units import quantity
from dvidia_hw import Signal, Trace, read_recording

FOLDER = Path(os.environ.get("DVIDIA_RECORDINGS", "../shared/recordings"))
# Neither is logged. The tool's centre of mass is a guess.
FLEXCELL_TOOL_A = {
    "mount": {"gravity_base_m_s2": [0, 6.9, -6.95]},
    "tool": {"mass_kg": 1.5, "com_tool0_m": [0, 0, 0.06]},
}


def recording(name: str) -> Trace:
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing: set DVIDIA_RECORDINGS (see docs/measurements.md)")
    return read_recording(FOLDER / name)


# The baseline that each signal is held against.
RIVALS = {"position": "delayed_mirror", "velocity": "mirror", "current": "on_board"}


def ratios(report: dict, block: str = "moving") -> list[float]:
    """Return the twin's RMS error over its rival's, for each of `RIVALS`."""
    return [
        report[block][signal]["rmse"] / report["baselines"][rival][block][signal]["rmse"]
        for signal, rival in RIVALS.items()
    ]


def row(report: dict, block: str) -> str:
    return " | ".join(
        f"{quantity(report[block][signal]['rmse'], Signal(signal).unit)}, {ratio:.2f}×"
        for signal, ratio in zip(RIVALS, ratios(report, block), strict=True)
    )
