"""The twin. The names below are the public API."""

from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.recordings import replay
from dvidia_sim.profile.loader import load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.twin import DivergenceError, Twin
from dvidia_sim.ur.box.client import set_inputs

__all__ = [
    "DivergenceError",
    "Mode",
    "Profile",
    "Twin",
    "load_profile",
    "replay",
    "set_inputs",
    "write_profile",
]
