import numpy as np
import pytest

from dvidia_core.traces.targets import TARGETS
from dvidia_hw import JOINTS, Channel, Signal, Trace, write_recording
from dvidia_sim import load_profile, replay

WORLD = """schema: dvidia.world/v1
robots:
  left: {profile: ur5e, tf_prefix: l_}
  right: {profile: ur3e, tf_prefix: r_, xyz_m: [0, 2, 1], rpy_rad: [1.5708, 0, 0]}
"""


@pytest.fixture
def two_arm_cell(commands, tmp_path):
    """Write cell.yaml and a synthetic cell.mcap. Only the left arm has an undeclared payload."""
    on_wall = {"xyz_m": [0, 2, 1], "rpy_rad": [1.5708, 0, 0]}
    profiles = load_profile("ur5e", payload={"mass_kg": 1.0}), load_profile("ur3e", mount=on_wall)
    logs = [replay(commands, profile) for profile in profiles]
    channels = {
        s: Channel(logs[0][s].time_s, np.hstack([log[s].values for log in logs]))
        for s in (Signal.POSITION, Signal.VELOCITY, Signal.CURRENT, *TARGETS)
    }
    names = tuple(prefix + joint for prefix in ("l_", "r_") for joint in JOINTS)
    write_recording(Trace("cell", channels, True, joint_names=names), tmp_path / "cell.mcap")
    (tmp_path / "cell.yaml").write_text(WORLD)
