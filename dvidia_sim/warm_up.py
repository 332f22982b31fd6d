"""Calling the compiled functions once, so that no later run waits for the compiler."""

import numpy as np

from dvidia_core.inverse_kinematics import inverse_kinematics
from dvidia_sim.controller.control_box import ControlBox
from dvidia_sim.randomization.causes import Draw
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.task_cell import cell_of
from dvidia_sim.twin import Twin
from dvidia_sim.ur.system import UrSystem


def warm_up() -> None:
    """Compile all that a twin, its controller and a task need, or load it from the cache."""
    cell = cell_of("reach")
    episode, profile = Episode(cell, Draw.nominal(cell.profiles, 0)), cell.profile
    episode.step(episode.layout.checked(np.zeros(len(episode.layout.meanings))))
    episode.observation()
    UrSystem(ControlBox(Twin(profile), warn=print), "")
    home_rad = np.array(profile.arm.home_rad)
    xyz_m = profile.base_T_tcp(home_rad[None])[0, :3]
    inverse_kinematics(profile.arm, profile.tool0_T_tcp, xyz_m, None, home_rad)


if __name__ == "__main__":
    warm_up()
