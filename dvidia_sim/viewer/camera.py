"""Places the camera so that the robots and what is around them fill the picture."""

from itertools import product

import mujoco
import numpy as np

from dvidia_core.arrays import Flags, Floats

# Azimuth and elevation. The first from which a wall or a ceiling does not hide the robots is used.
CANDIDATE_ANGLES_DEG = tuple(
    (azimuth, elevation) for elevation in (-20.0, 5.0) for azimuth in (135.0, 225.0, 45.0, 315.0)
)
MARGIN = 1.12
_DRAWN_GROUPS = mujoco.MjvOption().geomgroup.copy()
_BOX_CORNERS = np.array(list(product((-1, 1), repeat=3)))


def subject_points(model: mujoco.MjModel, data: mujoco.MjData, is_robot: Flags) -> Floats:
    """Return the corners of the robots' shapes, and of the smaller things near them.

    Floors, walls and large tables are left out, since they would make the robots look tiny.
    """
    local_m = model.geom_aabb[:, None, :3] + _BOX_CORNERS * model.geom_aabb[:, None, 3:]
    rotations = data.geom_xmat.reshape(-1, 3, 3)
    corners_m = data.geom_xpos[:, None] + np.einsum("gij,gcj->gci", rotations, local_m)
    robots_m = corners_m[is_robot].reshape(-1, 3)
    size_m = np.linalg.norm(np.ptp(robots_m, axis=0))
    is_small = (model.geom_rbound > 0) & (model.geom_rbound < 0.5 * size_m)
    is_near = np.linalg.norm(data.geom_xpos - robots_m.mean(axis=0), axis=1) < 0.7 * size_m
    is_drawn = _DRAWN_GROUPS[model.geom_group.clip(0, len(_DRAWN_GROUPS) - 1)] > 0
    return np.vstack([robots_m, *corners_m[is_small & is_near & is_drawn]])


def aim(
    camera: mujoco.MjvCamera,
    points_m: Floats,
    angles_deg: tuple[float, float],
    fovy_deg: float,
    aspect: float,
) -> None:
    """Look from `angles_deg`, and from as close as keeps every point in the picture."""
    axes = _camera_axes(angles_deg)
    seen_m = points_m @ axes.T
    across_m, depth_m = seen_m[:, :2], seen_m[:, 2:]
    slopes = np.tan(np.radians(fovy_deg) / 2) * np.array([aspect, 1.0]) / MARGIN
    # Slide each side of the viewing pyramid inwards until it touches a point.
    high_m = np.max(across_m - slopes * depth_m, axis=0)
    low_m = np.min(across_m + slopes * depth_m, axis=0)
    eye_depth_m = np.min((low_m - high_m) / (2 * slopes))
    camera.lookat[:] = np.append((low_m + high_m) / 2, depth_m.mean()) @ axes
    camera.distance = depth_m.mean() - eye_depth_m
    camera.azimuth, camera.elevation = angles_deg


def eye_m(camera: mujoco.MjvCamera) -> Floats:
    """Return where the camera is."""
    forward = _camera_axes((camera.azimuth, camera.elevation))[2]
    return np.asarray(camera.lookat - camera.distance * forward)


def hidden_fraction(
    model: mujoco.MjModel, data: mujoco.MjData, camera: mujoco.MjvCamera, is_robot: Flags
) -> float:
    """Return the fraction of the robots' shapes that something else hides from the camera."""
    from_m, hit = eye_m(camera), np.zeros(1, np.int32)
    hidden = 0
    for way_m in data.geom_xpos[is_robot] - from_m:
        distance_m = np.linalg.norm(way_m)
        hit_m = mujoco.mj_ray(model, data, from_m, way_m / distance_m, _DRAWN_GROUPS, 1, -1, hit)
        if 0 <= hit_m < distance_m and not is_robot[hit[0]]:
            hidden += 1
    return hidden / max(int(is_robot.sum()), 1)


def _camera_axes(angles_deg: tuple[float, float]) -> Floats:
    """Return the camera's right, up and forward directions in the world, a row each."""
    azimuth, elevation = np.radians(angles_deg)
    right = np.array([np.sin(azimuth), -np.cos(azimuth), 0.0])
    forward = np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
    return np.array([right, np.cross(right, forward), forward])
