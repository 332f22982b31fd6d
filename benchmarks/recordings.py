"""Where the logs from physical arms are, and how their arms were set up."""

import os
import sys
from pathlib import Path
from typing import Any

from dvidia_fidelity.report.units import quantity
from dvidia_hw import Signal, Trace, read_recording
from dvidia_sim import load_profile

FOLDER = Path(os.environ.get("DVIDIA_RECORDINGS", "../shared/recordings"))
# It is not logged. This is what a fit to paths b and c finds.
NTNU_TOOL = {"tool": {"mass_kg": 0.54}}
# Neither is logged. The tool's centre of mass is a guess.
FLEXCELL_TOOL_A = {
    "mount": {"gravity_base_m_s2": [0, 6.9, -6.95]},
    "tool": {"mass_kg": 1.5, "com_tool0_m": [0, 0, 0.06]},
}


# What a folder's files do not say themselves.
_READING: dict[str, dict[str, Any]] = {
    "ur5-ringing": {"columns": FOLDER / "ur5-ringing/columns.yaml"},
    "ur10e-excitation": {"columns": FOLDER / "ur10e-excitation/columns.yaml"},
    "ur5e-servoj": {"servoj_gain": 300, "servoj_lookahead_time": 0.1},
    "so101-sage": {"arm": load_profile("so101").arm},
}
# The logs that may be fitted to. All others are only scored.
NTNU = [f"ur5-ntnu/path_{path}.csv" for path in "bc"]
FLEXCELL = [f"ur5e-flexcell/tool_a_run{run}.csv" for run in "12"]
UR10E = [f"ur10e-excitation/ur-20_02_{run}.csv" for run in ("10-30sec_12harm", "19_14harm50sec")]
SO101 = [
    f"so101-sage/{run}"
    for run in ("backlash_detection", "frequency_sweep", "friction_gravity", "step_response")
]


def recording(name: str) -> Trace:
    if not FOLDER.is_dir():
        sys.exit(f"{FOLDER} is missing: set DVIDIA_RECORDINGS (see docs/measurements.md)")
    return read_recording(FOLDER / name, **_READING.get(name.partition("/")[0], {}))


# The baseline that each signal is held against.
RIVALS = {"position": "delayed_mirror", "velocity": "mirror", "current": "on_board"}


def ratios(report: dict, block: str = "moving") -> dict[str, float]:
    """Return the twin's RMS error over its rival's, for each of `RIVALS` that the log has."""
    return {
        signal: own["rmse"] / report["baselines"][rival][block][signal]["rmse"]
        for signal, rival in RIVALS.items()
        if (own := report[block][signal]) and report["baselines"].get(rival)
    }


def row(report: dict, block: str) -> str:
    """Return a table's cell for each of `RIVALS`: the twin's error, and its ratio."""
    cells = dict.fromkeys(RIVALS, "")
    for signal, ratio in ratios(report, block).items():
        error = quantity(report[block][signal]["rmse"], Signal(signal).unit)
        cells[signal] = f"{error}, {ratio:.2f}×"
    return " | ".join(cells.values())


def misses(report: dict, block: str, bounds: dict[str, float]) -> list[str]:
    """Return a sentence for each ratio that is over its bound."""
    found = ratios(report, block)
    return [
        f"{signal} ({block}) is {found[signal]:.3f}×, over {bound}×"
        for signal, bound in bounds.items()
        if found[signal] > bound
    ]
