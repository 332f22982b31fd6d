"""Finding a way to draw. MuJoCo takes its choice once, when it is imported."""

import os
import subprocess
import sys

NO_GRAPHICS = "neither EGL nor OSMesa can draw here"
_PROBE = "import mujoco; mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"


def offscreen_backend() -> str | None:
    """The value of MUJOCO_GL that works with no screen: the user's, a GPU's or software."""
    chosen = os.environ.get("MUJOCO_GL")
    return next(filter(can_draw, [chosen] if chosen else ["egl", "osmesa"]), None)


def can_draw(backend: str) -> bool:
    # In a process of its own, because a failure can be a crash.
    environment = os.environ | {"MUJOCO_GL": backend}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
    return probe.returncode == 0
