"""An OpenGL buffer that MuJoCo's scenes are drawn into, with no screen."""

import os
from functools import cache
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from dvidia_core.errors import DvidiaError
from dvidia_core.graphics import NO_GRAPHICS, offscreen_backend, window_backend

_MAX_GEOMS = 10_000


class Canvas:
    """Draws one model, up to a width and a height. One thread at a time may use it."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        self._model, self.scene = model, mujoco.MjvScene(model, _MAX_GEOMS)
        try:
            self._gl = _gl_context_class()(*size)
            with self._gl.as_current():
                self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
                mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        except (mujoco.FatalError, RuntimeError, AttributeError) as error:
            remedy = "install Mesa's OSMesa (libosmesa6), or set MUJOCO_GL to egl or osmesa"
            raise DvidiaError(f"OpenGL cannot draw here; {remedy}") from error
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR

    def update(self, data: mujoco.MjData, camera: mujoco.MjvCamera) -> None:
        """Fill `scene`, which may then be changed before it is drawn."""
        options, everything = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, data, options, None, camera, everything, self.scene)

    def draw(self, width: int, height: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Return each pixel's colour, and its nearness from 0 at the far plane to 1."""
        colour = np.empty((height, width, 3), np.uint8)
        nearness = np.empty((height, width), np.float32)
        viewport = mujoco.MjrRect(0, 0, width, height)
        with self._gl.as_current():
            mujoco.mjr_render(viewport, self.scene, self._context)
            mujoco.mjr_readPixels(colour, nearness, viewport, self._context)
        return colour[::-1], nearness[::-1]  # OpenGL's first row is the lowest.

    def close(self) -> None:
        with self._gl.as_current():
            self._context.free()
        self._gl.free()


@cache
def _gl_context_class() -> Any:
    """Return the backend that the user has chosen, or else one that needs no screen."""
    backend = os.environ.get("MUJOCO_GL") or offscreen_backend() or window_backend()
    if backend in ("egl", "osmesa"):
        return import_module(f"mujoco.{backend}").GLContext
    if backend in (None, "disable"):
        raise RuntimeError(NO_GRAPHICS)
    return mujoco.GLContext
