"""Scenes: MJCF files of what stands around the robots, in the world's frame."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats
from dvidia_core.errors import InputError
from dvidia_sim.description.mjcf_file import read_spec
from dvidia_sim.model.robotiq import ANYTHING, LINKAGE
from dvidia_sim.model.specs import adopt_integrator, attach, placed, subtree_end
from dvidia_sim.profile.schema import Collision

PREFIX = "scene/"
PRIORITY = 10  # Above the pads', so that MuJoCo takes the scene's values and mixes nothing.
_ARM_JOINTS, _BASE_RADIUS_M = 5, 0.2
_BUNDLED = Path(__file__).parent / "scenes"
SceneEdit = Callable[[mujoco.MjSpec], None]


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
    """Return a hash of the compiled scene, so that the files that it includes count too."""
    add_scene(
        spec := mujoco.MjSpec(), name_or_path, Collision(scene_friction=None, scene_time_s=None)
    )
    model = spec.compile()
    mujoco.mj_saveModel(model, buffer=(saved := np.empty(mujoco.mj_sizeModel(model), np.uint8)))
    return hashlib.sha256(saved.tobytes()).hexdigest()


def add_scene(
    spec: mujoco.MjSpec,
    name_or_path: str | Path,
    collision: Collision,
    world_T_scene: Floats | None = None,
    edit: SceneEdit | None = None,
) -> None:
    path = scene_path(name_or_path)
    place = {} if world_T_scene is None else placed(world_T_scene)
    try:
        scene = read_spec(path)
        if edit:
            edit(scene)
        # Compile it alone, so that its faults are reported as its own.
        _check_no_arm(path, scene.copy().compile())
        adopt_integrator(spec, scene)
        adapt_to_robots(scene, collision)
        attach(spec, scene, PREFIX, frame=spec.worldbody.add_frame(**place))
    except (ValueError, UnicodeError) as error:
        cause = f"is not a scene that MuJoCo can load ({str(error)[:240]})"
        raise InputError(path, cause, "correct it") from None


def adapt_to_robots(scene: mujoco.MjSpec, collision: Collision) -> None:
    """Drop its keyframes, give it the fitted contact, and let it touch a 2F-85's linkage."""
    for key in scene.keys:
        scene.delete(key)
    for geom in scene.geoms:
        geom.conaffinity |= LINKAGE * (geom.conaffinity & ANYTHING)
        apply_fitted_contact(geom, collision)


def scene_bodies(model: mujoco.MjModel, robot_count: int) -> Flags:
    """Return which bodies belong to no robot. The robots come first, after the world's body."""
    end = 1
    for _ in range(robot_count):
        end = subtree_end(model, end)
    bodies = np.arange(model.nbody)
    return np.asarray((bodies == 0) | (bodies >= end))


def move_fixture(
    model: mujoco.MjModel, data: mujoco.MjData, site: int, offset_world_m: Floats
) -> None:
    """Move the body that holds a site, with its shapes.

    If that body has no shapes, or is the world, nothing says which shapes are the fixture's. Then
    the whole scene moves.
    """
    root = model.body_rootid[model.site_bodyid[site]]
    roots = np.array([root])
    if root == 0 or root not in model.body_rootid[model.geom_bodyid]:
        roots = np.unique(model.body_rootid)[1:]
        # The others are robots, and the fixtures of their descriptions.
        names = [model.body(each).name for each in roots]
        roots = roots[[not name or name.startswith(PREFIX) for name in names]]
        geoms, sites = model.geom_bodyid == 0, model.site_bodyid == 0
        model.geom_pos[geoms] += offset_world_m
        model.site_pos[sites] += offset_world_m
        # MuJoCo skips what it believes to lie at its body's origin, and places static shapes once.
        model.geom_sameframe[geoms] = model.site_sameframe[sites] = 0
        data.geom_xpos[geoms] += offset_world_m
        model.bvh_aabb[model.body_bvhadr[0] :][: model.body_bvhnum[0], :3] += offset_world_m
    model.body_pos[roots] += offset_world_m
    is_free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    for address in model.jnt_qposadr[is_free & np.isin(model.jnt_bodyid, roots)]:
        data.qpos[address : address + 3] += offset_world_m


def _check_no_arm(path: Path, scene: mujoco.MjModel) -> None:
    """Refuse a scene with an arm where the twin's stands, as Menagerie's `scene.xml` files have."""
    hinges = scene.jnt_bodyid[scene.jnt_type == mujoco.mjtJoint.mjJNT_HINGE]
    for root, count in zip(*np.unique(scene.body_rootid[hinges], return_counts=True), strict=True):
        if count >= _ARM_JOINTS and np.linalg.norm(scene.body_pos[root]) < _BASE_RADIUS_M:
            cause = f"holds an arm of its own (body {scene.body(root).name}) where the twin stands"
            raise InputError(path, cause, "remove that arm, or the <include> that brings it")


def apply_fitted_contact(geom: mujoco.MjsGeom, collision: Collision) -> None:
    """Give a geom the profile's friction and contact time, where the profile has them."""
    if collision.scene_friction is not None:
        geom.priority, geom.friction[0] = PRIORITY, collision.scene_friction
    if collision.scene_time_s is not None:
        geom.priority, geom.solref = PRIORITY, (collision.scene_time_s, 1.0)
