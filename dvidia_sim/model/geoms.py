"""Shapes as MuJoCo's geoms."""

import hashlib
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.description.meshes import Mesh, collision_meshes, visual_meshes
from dvidia_sim.description.shape import Shape
from dvidia_sim.model.specs import placed

BASE = "base_link_inertia"  # The body whose frame is `base`.
COLLISION_GROUP, VISUAL_GROUP = 3, 2
GREY = (0.72, 0.74, 0.77, 1.0)
# These are the bundled table's values. MuJoCo's default contact is much softer.
_HARD_CONTACT = {"solref": (0.005, 1.0), "friction": (0.6, 0.005, 0.0001)}
_NO_CONTACT: dict[str, Any] = {"contype": 0, "conaffinity": 0}


def add_shape(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: Shape, near: Path | None, visual: bool
) -> None:
    """Add a shape's geoms to a body. They have no mass, since the profile holds the inertias.

    Without `visual`, only what collides is added. `near` is as for `find_package`.
    """
    common = {"type": _geom_type(shape.kind), "density": 0, **placed(shape.pose)}
    contact = shape.contact.model_dump() if shape.contact else _HARD_CONTACT
    rgba = shape.rgba or GREY
    if shape.kind != "mesh":
        if shape.collides or (visual and shape.visible):
            group = VISUAL_GROUP if shape.visible else COLLISION_GROUP
            contact = contact if shape.collides else _NO_CONTACT
            body.add_geom(size=shape.size_m, group=group, rgba=rgba, **common, **contact)
        return
    for piece in collision_meshes(shape, near) if shape.collides else ():
        name = _add_mesh(spec, piece)
        body.add_geom(meshname=name, group=COLLISION_GROUP, rgba=rgba, **common, **contact)
    for mesh in visual_meshes(shape, near) if visual and shape.visible else ():
        # As in RViz, a mesh's own colours come before the description's.
        colour = rgba if mesh.rgba is None else mesh.rgba
        name = _add_mesh(spec, mesh)
        body.add_geom(meshname=name, group=VISUAL_GROUP, rgba=colour, **common, **_NO_CONTACT)


def add_rod(
    body: mujoco.MjsBody, kind: str, radius_m: float, start_m: Floats, end_m: Floats, group: int
) -> None:
    """Add a capsule or a cylinder between two points, unless it would have no size."""
    if radius_m > 0 and np.linalg.norm(end_m - start_m) > 1e-6:
        body.add_geom(
            type=_geom_type(kind),
            size=(radius_m, 0, 0),
            fromto=(*start_m, *end_m),
            group=group,
            rgba=GREY,
        )


def _geom_type(kind: str) -> Any:
    return getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}")


def _add_mesh(spec: mujoco.MjSpec, mesh: Mesh) -> str:
    """Add a mesh asset, unless the spec has it already, and return its name."""
    faces = np.zeros(0, np.int32) if mesh.faces is None else mesh.faces
    name = f"mesh_{hashlib.sha256(mesh.vertices_m.tobytes() + faces.tobytes()).hexdigest()[:16]}"
    if spec.mesh(name) is None:
        asset = spec.add_mesh(name=name, uservert=mesh.vertices_m.ravel(), userface=faces.ravel())
        asset.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # It need not have a volume.
    return name
