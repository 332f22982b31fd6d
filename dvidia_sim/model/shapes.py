"""The links' shapes: Menagerie's for a UR5e, and capsules scaled to any other arm."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_hw.ur.joints import LINKS
from dvidia_sim.model.menagerie import UR5E, root, ur5e_spec, whole_spec
from dvidia_sim.model.specs import placed, pose_of
from dvidia_sim.profile.schema import Profile

BASE = "base_link_inertia"
COLLISION_GROUP, VISUAL_GROUP = 3, 2
# A UR's housings keep these proportions to the length of its second wrist, near enough.
_LARGE, _TUBE, _SMALL = 0.56, 0.46, 0.38
_SHAPED_LIKE_UR5E = ("ur5e", "ur7e")
_GREY = (0.72, 0.74, 0.77, 1.0)

# The meshes' files, and for each link a frame and its shapes. A sweep asks for them very often.
Borrowed = tuple[dict[str, str], dict[str, tuple[dict[str, Floats], list[dict[str, Any]]]]]
_BORROWED, _MAX_KEPT = dict[object, Borrowed](), 16


def add_shapes(spec: mujoco.MjSpec, profile: Profile, visual: bool) -> None:
    """Add collision shapes to the links, and with `visual` the meshes that only a picture needs."""
    arm = profile.arm
    wrist_m = float(np.linalg.norm(arm.origin_xyz_m[4]))
    if arm.model in _SHAPED_LIKE_UR5E:
        _borrow(spec, arm, visual)
    else:
        for link, radius_m, start_m, end_m in _capsules(arm, wrist_m):
            _add_primitive(spec.body(link), "CAPSULE", radius_m, start_m, end_m)
        flange_m = np.array([0, 0, -_SMALL * wrist_m])
        _add_primitive(spec.body(LINKS[5]), "CYLINDER", _SMALL * wrist_m, flange_m, np.zeros(3))
    top_m = np.array([0, 0, 0.5 * arm.origin_xyz_m[0][2] + 1e-3])
    _add_primitive(spec.body(BASE), "CYLINDER", 0.62 * wrist_m, np.zeros(3), top_m)
    # These overlap or cannot meet. MuJoCo already leaves out a moving parent and its child.
    for first, second in ((BASE, LINKS[0]), (BASE, LINKS[1]), (LINKS[3], LINKS[5])):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    if arm.model not in _SHAPED_LIKE_UR5E:
        for geom in spec.geoms:
            geom.group = VISUAL_GROUP


def _borrow(spec: mujoco.MjSpec, arm: Arm, visual: bool) -> None:
    if not (found := _BORROWED.get(key := (arm, visual, root()))):
        if len(_BORROWED) >= _MAX_KEPT:
            _BORROWED.clear()
        found = _BORROWED[key] = _borrowed(spec, whole_spec(UR5E) if visual else ur5e_spec())
    meshes, links = found
    for name, path in meshes.items():
        spec.add_mesh(name=name, file=path)
    for link, (place, geoms) in links.items():
        frame = spec.body(link).add_frame(**place)
        for geom in geoms:
            spec.body(link).add_geom(**geom).set_frame(frame)


def _borrowed(spec: mujoco.MjSpec, menagerie: mujoco.MjSpec) -> Borrowed:
    """Menagerie's links have other frames than ours, but lie in the same place at zero angles."""
    ours, theirs, links = _at_zero(spec), _at_zero(ur5e_spec()), {}
    colours = {material.name: material.rgba for material in menagerie.materials}
    kept = ("type", "size", "pos", "quat", "meshname", "contype", "conaffinity", "group")
    for link in (BASE, *LINKS):
        name = "base" if link == BASE else link
        link_T_base = poses.compose(
            poses.invert(pose_of(ours.body(link))), pose_of(ours.body(BASE))
        )
        geoms = [
            {key: copy(getattr(geom, key)) for key in kept}
            | {"rgba": copy(colours.get(geom.material, _GREY))}
            for geom in menagerie.body(name).geoms
        ]
        links[link] = placed(poses.compose(link_T_base, pose_of(theirs.body(name)))), geoms
    folder = f"{menagerie.modelfiledir}{menagerie.meshdir}"
    return {m.file.removesuffix(".obj"): f"{folder}/{m.file}" for m in menagerie.meshes}, links


def _at_zero(spec: mujoco.MjSpec) -> mujoco.MjData:
    model = spec.copy().compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return data


def _capsules(arm: Arm, wrist_m: float) -> Iterator[tuple[str, float, Floats, Floats]]:
    """Each link's housings and tube. A long link's centre of mass lies on its tube."""
    origin_m, z = np.array(arm.origin_xyz_m), np.array([0.0, 0.0, 1.0])
    upper_m, fore_m, zero = arm.com_m[1][2] * z, arm.com_m[2][2] * z, np.zeros(3)
    elbow_m, wrist_1_m = origin_m[2] * (1 - z), origin_m[3] * (1 - z)
    large_m, small_m = _LARGE * wrist_m, _SMALL * wrist_m
    yield LINKS[0], large_m, -0.2 * large_m * z, 0.2 * large_m * z
    yield LINKS[1], large_m, 0.5 * upper_m, upper_m
    yield LINKS[1], _TUBE * wrist_m, upper_m, elbow_m + upper_m
    yield LINKS[2], _TUBE * wrist_m, fore_m, upper_m
    yield LINKS[2], small_m, fore_m, wrist_1_m + fore_m
    yield LINKS[3], small_m, fore_m - origin_m[3] * z, zero
    yield LINKS[4], small_m, -wrist_m * z, zero
    yield LINKS[4], small_m, zero, origin_m[5] * (1 - small_m / np.linalg.norm(origin_m[5])) * 0.95


def _add_primitive(
    link: mujoco.MjsBody, kind: str, radius_m: float, start_m: Floats, end_m: Floats
) -> None:
    if radius_m > 0 and np.linalg.norm(end_m - start_m) > 1e-6:
        link.add_geom(
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{kind}"),
            size=(radius_m, 0, 0),
            fromto=(*start_m, *end_m),
            group=COLLISION_GROUP,
            rgba=_GREY,
        )
