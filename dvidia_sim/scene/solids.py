"""A scene's geoms as the few shapes that RViz, MoveIt and the dashboard know."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats, Indices
from dvidia_sim.model.scenes import PREFIX
from dvidia_sim.model.specs import pose_of

_GEOM = mujoco.mjtGeom
_ENDLESS_M, _PLANE_THICKNESS_M = 10.0, 0.01
_DRAWN_GROUPS = 3


class Solid(NamedTuple):
    """A shape with its whole size along each axis, or a mesh with its vertices and faces."""

    geom: int
    kind: Literal["box", "ellipsoid", "cylinder", "mesh"]
    size_m: Floats
    centre_m: Floats  # in the geom's frame
    mesh: tuple[Floats, Indices] | None = None

    def world_T_solid(self, data: mujoco.MjData) -> Floats:
        return poses.compose(pose_of(data.geom(self.geom)), np.r_[self.centre_m, 0, 0, 0, 1])


def drawn_solids(model: mujoco.MjModel, *, with_robots: bool = False) -> list[Solid]:
    return [
        solid
        for geom in (range(model.ngeom) if with_robots else _scene_geoms(model))
        if model.geom_group[geom] < _DRAWN_GROUPS
        for solid in _solids_of(model, geom)
    ]


def fixed_solids(model: mujoco.MjModel) -> dict[str, list[Solid]]:
    """Return what can be touched and never moves, by the name of its entity, or else its geom."""
    found: dict[str, list[Solid]] = {}
    for geom in _scene_geoms(model):
        body = model.geom_bodyid[geom]
        root = model.body(model.body_rootid[body])
        is_fixed = model.body_weldid[body] == 0 and root.mocapid[0] < 0
        if is_fixed and (model.geom_contype[geom] or model.geom_conaffinity[geom]):
            name = root.name if body else model.geom(geom).name or f"geom_{geom}"
            found.setdefault(name.removeprefix(PREFIX), []).extend(_solids_of(model, geom))
    return found


def colour_of(model: mujoco.MjModel, geom: int) -> Floats:
    material = model.geom_matid[geom]
    return np.asarray(model.geom_rgba[geom] if material < 0 else model.mat_rgba[material], float)


def _scene_geoms(model: mujoco.MjModel) -> list[int]:
    roots = model.body_rootid[model.geom_bodyid].tolist()
    return [
        g for g, root in enumerate(roots) if not root or model.body(root).name.startswith(PREFIX)
    ]


def _solids_of(model: mujoco.MjModel, geom: int) -> Iterator[Solid]:
    kind, half_m, up = _GEOM(model.geom_type[geom]), model.geom_size[geom], np.array([0.0, 0, 1])
    centre_m, size_m = model.geom_aabb[geom, :3], 2 * model.geom_aabb[geom, 3:]
    if kind == _GEOM.mjGEOM_PLANE:
        size_m = np.append(np.where(half_m[:2] > 0, 2 * half_m[:2], _ENDLESS_M), _PLANE_THICKNESS_M)
        yield Solid(geom, "box", size_m, -_PLANE_THICKNESS_M / 2 * up)
    elif kind == _GEOM.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        yield Solid(geom, "mesh", np.ones(3), 0 * up, (vertices_m.astype(float), faces))
    elif kind in (_GEOM.mjGEOM_CYLINDER, _GEOM.mjGEOM_CAPSULE):
        yield Solid(geom, "cylinder", 2 * half_m[[0, 0, 1]], 0 * up)
        for side in (-1, 1) if kind == _GEOM.mjGEOM_CAPSULE else ():
            yield Solid(geom, "ellipsoid", 2 * half_m[[0, 0, 0]], side * half_m[1] * up)
    elif kind in (_GEOM.mjGEOM_SPHERE, _GEOM.mjGEOM_ELLIPSOID):
        yield Solid(geom, "ellipsoid", size_m, centre_m)
    else:  # A box, or the box around a height field.
        yield Solid(geom, "box", size_m, centre_m)
