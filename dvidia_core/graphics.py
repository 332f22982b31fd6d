"""Finds an OpenGL backend. MuJoCo reads its choice only once, when it is imported."""

import os
import subprocess
import sys

NO_GRAPHICS = "neither EGL nor OSMesa can draw here"
_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


def offscreen_backend() -> str | None:
    """Return a MUJOCO_GL that draws without a screen: the user's, or else EGL or OSMesa."""
    chosen = os.environ.get("MUJOCO_GL")
    return next(filter(can_draw, [chosen] if chosen else ["egl", "osmesa"]), None)


def keep_sdl_off_opengl() -> None:
    """Have pygame's windows drawn in software. With OpenGL they would lock EGL out."""
    os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")


def window_backend() -> str | None:
    """Return the MUJOCO_GL that opens a window, or None if there is no screen."""
    return "glfw" if can_draw("glfw") else None


def can_draw(backend: str) -> bool:
    # A backend that does not work may crash, so it is tried in a separate process.
    environment = os.environ | {"MUJOCO_GL": backend}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
    return probe.returncode == 0
