"""The twin. The names below are the public API."""

from dvidia_sim.cameras.camera import Camera
from dvidia_sim.kernel.readings import Readings
from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.recordings import replay
from dvidia_sim.profile.loader import load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.profile.writer import write_profile
from dvidia_sim.robot import Robot
from dvidia_sim.tasks.pose_sensor import PoseSensor
from dvidia_sim.tasks.state import TaskState
from dvidia_sim.tasks.task import Task
from dvidia_sim.twin import Twin
from dvidia_sim.ur.box.client import set_inputs
from dvidia_sim.viewer.film import save_picture
from dvidia_sim.world import DivergenceError, World
from dvidia_sim.world_file import load_world

__all__ = [
    "Camera",
    "DivergenceError",
    "Mode",
    "PoseSensor",
    "Profile",
    "Readings",
    "Robot",
    "Task",
    "TaskState",
    "Twin",
    "World",
    "load_profile",
    "load_world",
    "replay",
    "save_picture",
    "set_inputs",
    "write_profile",
]
