"""A world's cameras, for Python."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING

import mujoco
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats
from dvidia_sim.cameras.lens import lens_of
from dvidia_sim.cameras.mounts import MountedCamera
from dvidia_sim.cameras.renderer import CameraRenderer, Images, noise_of, sensed
from dvidia_sim.model.display import Configuration, camera_spec
from dvidia_sim.model.edits import compiled_with

if TYPE_CHECKING:
    from dvidia_sim.world import World


class Camera:
    """A colour and depth camera. Get one from `World.cameras`.

    Attributes:
        name: Its key there.
        settings: Its keys in the profile or the world file, such as `intrinsics` and `rate_hz`.
    """

    def __init__(self, world: "World", mounted: MountedCamera) -> None:
        self.name, self.settings = mounted.name, mounted.settings
        self._world, self._mounted = world, mounted
        self._noise = noise_of(self.name, world.seed)

    def __repr__(self) -> str:
        return f"Camera({self.name!r}, link={self.settings.link!r})"

    @property
    def world_T_camera(self) -> Floats:
        """The true pose of its optical frame: x, y and z, then a quaternion x, y, z, w."""
        return self._mounted.world_T_camera(self._posed())

    def capture(self) -> Images:
        """Return `colour` and `depth_m` of the world as it is now, with noise if that has a seed.

        Raises:
            DvidiaError: OpenGL cannot draw here.
        """
        exact = self._renderer.render(self._mounted, self._posed())
        return sensed(exact, self.settings, self._noise)

    def points_m(self, depth_m: ArrayLike) -> Floats:
        """Return each pixel's point in the optical frame, shaped (row, column, 3)."""
        return lens_of(self.settings.intrinsics).points_m(depth_m)

    def _posed(self) -> mujoco.MjData:
        Configuration.of(self._world.data).apply(self._data)
        return self._data

    @cached_property
    def _data(self) -> mujoco.MjData:
        spec = camera_spec(self._world._source, plain=self.settings.plain)
        return mujoco.MjData(compiled_with(spec, self._world._edits))

    @cached_property
    def _renderer(self) -> CameraRenderer:
        renderer = CameraRenderer(self._data.model, [self._mounted])
        weakref.finalize(self, renderer.close)
        return renderer
