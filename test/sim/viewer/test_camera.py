import mujoco
import numpy as np
import pytest

from dvidia_sim import World, load_profile
from dvidia_sim.viewer.display_model import DisplayModel

ASPECT = 1.6
WALL = '<mujoco><worldbody><geom type="box" pos="0 -0.5 0" size="5 0.02 5"/></worldbody></mujoco>'


def aimed(world):
    """Return the shapes' centres in MuJoCo's picture, from -1 to 1, and the camera's position."""
    display, camera = DisplayModel(world), mujoco.MjvCamera()
    display.aim(camera, ASPECT)
    scene = mujoco.MjvScene(display.model, 1000)
    mujoco.mjv_updateCamera(display.model, display.data, camera, scene)
    eye = mujoco.mjv_averageCamera(*scene.camera)
    offsets_m = display.data.geom_xpos - eye.pos
    half_height_m = offsets_m @ eye.forward * eye.frustum_top / eye.frustum_near
    across_m = offsets_m @ np.array([np.cross(eye.forward, eye.up) / ASPECT, eye.up]).T
    return across_m / half_height_m[:, None], eye.pos


@pytest.mark.parametrize(
    "robots",
    [
        {"small": ("so101", {})},
        {"on_a_wall": ("ur20", {"xyz_m": [4, -3, 2], "rpy_rad": [0, 1.57, 0]})},
        {"left": ("ur3e", {"xyz_m": [0, 1, 0]}), "right": ("ur10e", {"xyz_m": [0, -1, 0]})},
    ],
    ids=str,
)
def test_the_robots_fill_the_picture(robots):
    world = World({name: load_profile(kind, mount=mount) for name, (kind, mount) in robots.items()})
    in_picture, _ = aimed(world)
    assert abs(in_picture).max() < 1
    assert np.ptp(in_picture, axis=0).max() > 1


def test_the_camera_stands_on_the_robots_side_of_a_wall(tmp_path):
    (tmp_path / "wall.xml").write_text(WALL)
    assert aimed(World({"arm": "ur10e"}))[1][1] < -0.5
    assert aimed(World({"arm": "ur10e"}, tmp_path / "wall.xml"))[1][1] > 0
