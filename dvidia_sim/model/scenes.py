"""Scenes: MJCF files whose world is the arm's `base_link`."""

import hashlib
from pathlib import Path

import mujoco
import numpy as np

from dvidia_hw.errors import InputError
from dvidia_sim.model.robotiq import ANYTHING, LINKAGE
from dvidia_sim.model.specs import attach
from dvidia_sim.profile.schema import Collision

PREFIX = "scene/"
PRIORITY = 10  # Above the pads', so that MuJoCo takes the scene's values and mixes nothing.
_BUNDLED = Path(__file__).parent / "scenes"


def bundled_scenes() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.xml"))


def scene_path(name_or_path: str | Path) -> Path:
    path = Path(name_or_path).expanduser()
    if str(name_or_path) in bundled_scenes():
        path = _BUNDLED / f"{name_or_path}.xml"
    if not path.is_file():
        remedy = f"give an MJCF file or a bundled name: {', '.join(bundled_scenes())}"
        raise InputError(path, "no such scene", remedy)
    return path


def scene_sha256(name_or_path: str | Path) -> str:
    """Of the compiled scene, so that the files that it includes count too."""
    add_scene(
        spec := mujoco.MjSpec(), name_or_path, Collision(scene_friction=None, scene_time_s=None)
    )
    model = spec.compile()
    mujoco.mj_saveModel(model, buffer=(saved := np.empty(mujoco.mj_sizeModel(model), np.uint8)))
    return hashlib.sha256(saved.tobytes()).hexdigest()


def add_scene(spec: mujoco.MjSpec, name_or_path: str | Path, collision: Collision) -> None:
    path = scene_path(name_or_path)
    try:
        scene = mujoco.MjSpec.from_file(str(path.absolute()))
        scene.copy().compile()  # Alone, so that its faults are told as its own.
        if scene.option.integrator != mujoco.mjtIntegrator.mjINT_EULER:
            spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for key in scene.keys:
            scene.delete(key)
        for geom in scene.geoms:
            geom.conaffinity |= LINKAGE * (geom.conaffinity & ANYTHING)
            _as_measured(geom, collision)
        attach(spec, scene, PREFIX, frame=spec.worldbody.add_frame())
    except (ValueError, UnicodeError) as error:
        cause = f"is not a scene that MuJoCo can load ({str(error)[:240]})"
        raise InputError(
            path, cause, "correct it, and save it as UTF-8 with the ending .xml, in lower case"
        ) from None


def _as_measured(geom: mujoco.MjsGeom, collision: Collision) -> None:
    if collision.scene_friction is not None:
        geom.priority, geom.friction[0] = PRIORITY, collision.scene_friction
    if collision.scene_time_s is not None:
        geom.priority, geom.solref = PRIORITY, (collision.scene_time_s, 1.0)
