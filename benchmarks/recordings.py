"""Where the logs from physical arms are, and how their arms were set up."""

import os
import sys
from pathlib import Path

from dvidia_hw import Trace, read_recording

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
