"""The shapes of a UR arm that has no description.

A UR5e has Menagerie's. Any other collides as capsules, and is drawn from ur_description if that
package is found.
"""

from collections.abc import Iterator
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_hw.ur.joints import LINKS
from dvidia_hw.ur.types import UR_TYPES
from dvidia_sim.description.chains import select_chain
from dvidia_sim.description.conversion import convert
from dvidia_sim.description.meshes import visual_meshes
from dvidia_sim.description.packages import find_package
from dvidia_sim.description.parts import Parts
from dvidia_sim.description.reader import read_tree
from dvidia_sim.description.shape import Shape
from dvidia_sim.model.geoms import BASE, COLLISION_GROUP, GREY, VISUAL_GROUP, add_rod, add_shape
from dvidia_sim.model.menagerie import UR5E, root, ur5e_spec, whole_spec
from dvidia_sim.model.specs import placed, pose_of

# A UR's housings keep these proportions to the length of its second wrist, near enough.
_BASE, _LARGE, _TUBE, _SMALL = 0.62, 0.56, 0.46, 0.38
_SHAPED_LIKE_UR5E = ("ur5e", "ur7e")

# The meshes' files, and for each link a frame and its shapes. A sweep asks for them very often.
Borrowed = tuple[dict[str, str], dict[str, tuple[dict[str, Floats], list[dict[str, Any]]]]]
_BORROWED: dict[object, Borrowed] = {}
_MAX_KEPT = 16


def add_ur_shapes(spec: mujoco.MjSpec, arm: Arm, visual: bool) -> None:
    """Add collision shapes to the links, and with `visual` the meshes that only a picture needs."""
    wrist_m = float(np.linalg.norm(arm.origin_xyz_m[4]))
    is_borrowed = arm.model in _SHAPED_LIKE_UR5E
    meshes = _described_visuals(arm.model) if visual and not is_borrowed else []
    group = COLLISION_GROUP if is_borrowed or meshes else VISUAL_GROUP
    origin_m = np.zeros(3)
    if is_borrowed:
        _borrow(spec, arm, visual)
    else:
        for link, radius_m, start_m, end_m in _capsules(arm, wrist_m):
            add_rod(spec.body(link), "capsule", radius_m, start_m, end_m, group)
        flange_m = np.array([0, 0, -_SMALL * wrist_m])
        add_rod(spec.body(LINKS[5]), "cylinder", _SMALL * wrist_m, flange_m, origin_m, group)
    top_m = np.array([0, 0, 0.5 * arm.origin_xyz_m[0][2] + 1e-3])
    add_rod(spec.body(BASE), "cylinder", _BASE * wrist_m, origin_m, top_m, group)
    for shape in meshes:
        add_shape(spec, spec.body(BASE if shape.part == "base" else shape.link), shape, None, True)
    # These overlap or cannot meet. MuJoCo already leaves out a moving parent and its child.
    for first, second in ((BASE, LINKS[0]), (BASE, LINKS[1]), (LINKS[3], LINKS[5])):
        spec.add_exclude(bodyname1=first, bodyname2=second)


def _described_visuals(model: str) -> list[Shape]:
    package = find_package("ur_description")
    return _visuals_in(package, model) if package and model in UR_TYPES else []


@cache
def _visuals_in(package: Path, model: str) -> list[Shape]:
    """Return a type's visual shapes, or none if this release lacks it or an extra is missing."""
    try:
        tree = read_tree(package / "urdf" / "ur.urdf.xacro", {"name": model, "ur_type": model})
        parts = Parts(tree, select_chain(tree, "", None), None, has_end_effector=False)
        shapes = [shape for shape in convert(parts).shapes if shape.visible]
        for shape in shapes:
            if shape.kind == "mesh":
                visual_meshes(shape, None)
    except InputError:
        return []
    return shapes


def _borrow(spec: mujoco.MjSpec, arm: Arm, visual: bool) -> None:
    key = (arm, visual, root())
    if not (found := _BORROWED.get(key)):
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
    """Return Menagerie's shapes. Its links have other frames, but the same place at zero angles."""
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
            | {"rgba": copy(colours.get(geom.material, GREY))}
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
    """Yield each link's housings and tube. A long link's centre of mass lies on its tube."""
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
