"""The ray of each pixel of a lens, and the pinhole image that holds all those rays."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats, Indices
from dvidia_core.errors import InputError
from dvidia_sim.profile.cameras import Intrinsics

_ITERATIONS, _TOLERANCE_PIXELS = 30, 0.05
_MAX_GROWTH = 2  # of the pinhole image's sides


class Lens(NamedTuple):
    """OpenGL draws the `pinhole` image, and with distortion each pixel is looked up in that.

    Attributes:
        rays: For each row and column, the x and y of its ray at a depth of 1.
        source: For each row and column, its index in the flat pinhole image.
    """

    rays: Floats
    pinhole: Intrinsics
    source: Indices | None

    def points_m(self, depth_m: ArrayLike) -> Floats:
        """Return each pixel's point in the optical frame."""
        z_m = np.asarray(depth_m, float)[..., None]
        return np.dstack([self.rays * z_m, z_m])


@lru_cache(maxsize=16)
def lens_of(intrinsics: Intrinsics) -> Lens:
    """Raises `InputError` if the distortion cannot be undone all over the image."""
    focal, centre = np.array([[intrinsics.fx, intrinsics.fy], [intrinsics.cx, intrinsics.cy]])
    pixels = np.dstack(np.meshgrid(np.arange(intrinsics.width), np.arange(intrinsics.height)))
    rays = seen = (pixels - centre) / focal
    if not any(intrinsics.distortion):
        return Lens(rays, intrinsics, None)

    with np.errstate(all="ignore"):
        for _ in range(_ITERATIONS):
            radial, tangential = _distortion(rays, intrinsics.distortion)
            error_pixels = abs((rays * radial + tangential - seen) * focal).max()
            if is_undone := error_pixels < _TOLERANCE_PIXELS:
                break
            rays = (seen - tangential) / radial
    undistorted = np.rint(rays * focal + centre)
    first, size = undistorted.min(axis=(0, 1)), np.ptp(undistorted, axis=(0, 1)) + 1
    if not is_undone or (size > _MAX_GROWTH * pixels[-1, -1]).any():
        cause = "is too strong to undo in the image's corners"
        raise InputError(
            "the camera's distortion", cause, "calibrate again, with the target in the corners"
        )
    (width, height), (cx, cy) = size.astype(int).tolist(), (centre - first).tolist()
    changes = {"width": width, "height": height, "cx": cx, "cy": cy, "distortion": ()}
    source = ((undistorted - first) @ (1, width)).astype(np.intp)
    return Lens(rays, intrinsics.model_copy(update=changes), source)


def _distortion(rays: Floats, coefficients: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Return the factor and the offset of each ray, by Brown and Conrady's model."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*coefficients, *[0.0] * 8)[:8]
    x, y = rays[..., :1], rays[..., 1:]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    offsets = 2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return radial, np.dstack(offsets)
