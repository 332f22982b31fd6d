"""Drawing what cameras see, and the noise that their sensors add."""

from collections.abc import Iterable
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_core import poses
from dvidia_sim.cameras.canvas import Canvas
from dvidia_sim.cameras.lens import lens_of
from dvidia_sim.cameras.mounts import MountedCamera
from dvidia_sim.profile.cameras import CameraSettings

NEAR_M, FAR_M = 0.02, 100.0  # What is nearer is not drawn, such as a camera's own housing.


class Images(NamedTuple):
    """One exposure of a camera.

    Attributes:
        colour: Red, green and blue, shaped (row, column, 3).
        depth_m: Each pixel's distance along the optical axis. It is 0 where there is none.
    """

    colour: NDArray[np.uint8]
    depth_m: NDArray[np.float32]


class CameraRenderer:
    """Draws a model from `camera_spec`. One thread at a time may use it."""

    def __init__(self, model: mujoco.MjModel, cameras: Iterable[MountedCamera]) -> None:
        lenses = [lens_of(camera.settings.intrinsics).pinhole for camera in cameras]
        size = max(lens.width for lens in lenses), max(lens.height for lens in lenses)
        self._canvas = Canvas(model, size)

    def render(self, camera: MountedCamera, data: mujoco.MjData) -> Images:
        """Return the exact images."""
        lens = lens_of(camera.settings.intrinsics)
        self._canvas.update(data, mujoco.MjvCamera())
        self._look_through(camera, data)
        colour, nearness = self._canvas.draw(lens.pinhole.width, lens.pinhole.height)
        if lens.source is not None:
            colour, nearness = colour.reshape(-1, 3)[lens.source], nearness.ravel()[lens.source]
        depth_m = NEAR_M * FAR_M / (NEAR_M + nearness * (FAR_M - NEAR_M))
        return Images(np.ascontiguousarray(colour), np.asarray(depth_m, np.float32))

    def close(self) -> None:
        self._canvas.close()

    def _look_through(self, camera: MountedCamera, data: mujoco.MjData) -> None:
        world_T_camera, k = camera.world_T_camera(data), lens_of(camera.settings.intrinsics).pinhole
        _, down, forward = poses.rotation_of(world_T_camera).as_matrix().T
        for eye in self._canvas.scene.camera:
            eye.pos, eye.forward, eye.up = world_T_camera[:3], forward, -down
            eye.frustum_near, eye.frustum_far, eye.orthographic = NEAR_M, FAR_M, 0
            eye.frustum_top = NEAR_M * (k.cy + 0.5) / k.fy
            eye.frustum_bottom = eye.frustum_top - NEAR_M * k.height / k.fy
            eye.frustum_width = NEAR_M * k.width / 2 / k.fx  # MuJoCo means half of it.
            eye.frustum_center = eye.frustum_width - NEAR_M * (k.cx + 0.5) / k.fx


def sensed(exact: Images, settings: CameraSettings, noise: np.random.Generator | None) -> Images:
    """Return the images as the camera reports them. With no generator, only its range applies."""
    colour, depth_m = exact
    if noise and settings.colour_noise:
        levels = colour + settings.colour_noise * noise.standard_normal(colour.shape, np.float32)
        colour = np.rint(levels).clip(0, 255).astype(np.uint8)
    is_measured = (settings.range_m[0] <= depth_m) & (depth_m <= settings.range_m[1])
    if noise:
        errors_m = settings.depth_noise_m * noise.standard_normal(depth_m.shape, np.float32)
        depth_m = (depth_m + errors_m * depth_m**2).clip(*settings.range_m)
        is_measured &= noise.random(depth_m.shape, np.float32) >= settings.hole_share
    return Images(colour, np.where(is_measured, depth_m, np.float32(0)))


def noise_of(name: str, seed: int | None) -> np.random.Generator | None:
    """Return one camera's own generator, so that adding another does not change its noise."""
    return None if seed is None else np.random.default_rng([seed, *name.encode()])
