"""Looks for each of a profile's collision shapes in the compiled model, by its place and size."""

import mujoco
import numpy as np

from dvidia_core import poses
from dvidia_core.arrays import Floats
from dvidia_sim.description.meshes import collision_meshes
from dvidia_sim.description.shape import Shape
from dvidia_sim.model.shapes import BASE
from dvidia_sim.model.specs import pose_of
from dvidia_sim.robot import Robot

TOLERANCE_M = 1e-5  # MuJoCo stores vertices in single precision.


def is_in_model(robot: Robot, shape: Shape) -> bool:
    """Return whether the model has the shape, or all its convex pieces, where the profile says."""
    model, data = robot.model, robot.data
    mujoco.mj_kinematics(model, data)
    body = {"link": shape.link, "tool": "tool0"}.get(shape.part, BASE)
    world_T_shape = poses.compose(pose_of(data.body(robot.prefix + body)), shape.pose)
    world_R_shape = poses.rotation_of(world_T_shape).as_matrix()
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
    geoms = np.flatnonzero(model.geom_type == int(kind)).tolist()
    if shape.kind == "mesh":
        pieces = collision_meshes(shape, robot.profile.mesh_anchor)
        expected = [_bounds_m(p.vertices_m @ world_R_shape.T + world_T_shape[:3]) for p in pieces]
        found = [_bounds_m(_vertices_m(model, data, geom)) for geom in geoms]
    else:
        expected = [np.append(world_T_shape[:3], world_R_shape * shape.size_m)]
        axes_m = data.geom_xmat.reshape(-1, 3, 3) * model.geom_size[:, None]
        found = [np.append(data.geom_xpos[geom], axes_m[geom]) for geom in geoms]
    return all(any(abs(each - other).max() < TOLERANCE_M for other in found) for each in expected)


def _vertices_m(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Floats:
    mesh = model.geom_dataid[geom]
    local_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return np.asarray(local_m @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])


def _bounds_m(vertices_m: Floats) -> Floats:
    return np.append(vertices_m.min(axis=0), vertices_m.max(axis=0))
