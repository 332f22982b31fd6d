"""Splitting a concave mesh into convex pieces.

The triangles are cut by planes, so every piece keeps the true surface. Libraries that work on
voxels would raise a table's top by a voxel.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, QhullError

from dvidia_core.arrays import Floats

SHEET_M = 0.002  # The thickness that a flat piece is given, behind its surface.
_ON_PLANE_M = 1e-7
_MAX_PROBES, _MAX_HULL_POINTS = 1000, 1500
_OPEN_SHARE = 0.9  # A surface with less area than this share of its hull's encloses nothing.


def convex_pieces(triangles_m: Floats, tolerance_m: float, max_pieces: int) -> list[Floats]:
    """Return the vertices of convex pieces that together cover a surface.

    Args:
        triangles_m: The surface, shaped (triangle, corner, 3), wound anticlockwise from outside.
        tolerance_m: How far a piece may stand out from the surface.
        max_pieces: Cutting stops at this many pieces. The most concave are cut first.
    """
    order = count()
    heap: list[tuple[float, int, Floats, bool]] = []

    def add(piece: Floats, is_open: bool) -> None:
        if len(piece := piece[_areas_m2(piece) > 1e-14]):
            depth_m = _depths_m(piece, is_open).max() if max_pieces > 1 else 0.0
            heapq.heappush(heap, (-depth_m, next(order), piece, is_open))

    add(triangles_m, _is_open(triangles_m))
    if heap and -heap[0][0] > tolerance_m:
        parts = list(_connected_parts(triangles_m))
        if 1 < len(parts) <= max_pieces:
            heap.clear()
            for part in parts:
                add(part, _is_open(part))
    while heap and -heap[0][0] > tolerance_m and len(heap) < max_pieces:
        _, _, piece, is_open = heapq.heappop(heap)
        for half in _cut(piece, *_best_plane(piece, is_open)):
            add(half, is_open)
    return [_solid(piece) for _, _, piece, _ in sorted(heap, key=lambda entry: entry[1])]


def _area_vectors_m2(triangles_m: Floats) -> Floats:
    first, second, third = triangles_m.transpose(1, 0, 2)
    return np.cross(second - first, third - first) / 2


def _areas_m2(triangles_m: Floats) -> Floats:
    return np.asarray(np.linalg.norm(_area_vectors_m2(triangles_m), axis=1))


def _normals(triangles_m: Floats) -> Floats:
    return np.asarray(_area_vectors_m2(triangles_m) / _areas_m2(triangles_m)[:, None])


def _hull(points_m: Floats) -> ConvexHull | None:
    """Return the convex hull, or None if the points are flat."""
    try:
        return ConvexHull(points_m.reshape(-1, 3)) if points_m.size else None
    except QhullError:
        return None


def _is_open(triangles_m: Floats) -> bool:
    """Return whether a surface has no inside, like a fence of sheets. Both its sides are free."""
    hull = _hull(triangles_m)
    return hull is not None and _areas_m2(triangles_m).sum() < _OPEN_SHARE * hull.area


def _connected_parts(triangles_m: Floats) -> Iterator[Floats]:
    _, corners = np.unique(triangles_m.reshape(-1, 3).round(7) + 0.0, axis=0, return_inverse=True)
    corners = corners.reshape(-1, 3)
    starts, ends = corners[:, :2].ravel(), corners[:, 1:].ravel()
    edges = coo_matrix((np.ones(len(starts)), (starts, ends)), shape=(corners.max() + 1,) * 2)
    parts, labels = connected_components(edges, directed=False)
    return (triangles_m[labels[corners[:, 0]] == part] for part in range(parts))


def _probes(triangles_m: Floats) -> Floats:
    """Return the triangles to measure at: all of a few, or a sample by area of many."""
    if len(triangles_m) <= _MAX_PROBES:
        return triangles_m
    area_m2 = np.cumsum(_areas_m2(triangles_m))
    marks_m2 = (np.arange(_MAX_PROBES) + 0.5) / _MAX_PROBES * area_m2[-1]
    return np.asarray(triangles_m[np.unique(np.searchsorted(area_m2, marks_m2))])


def _depths_m(triangles_m: Floats, is_open: bool) -> Floats:
    """Return how far the hull lies in front of each probe, along the probe's normal."""
    probes = _probes(triangles_m)
    if (hull := _hull(triangles_m)) is None:
        return np.zeros(len(probes))
    planes = hull.equations
    behind_m = np.maximum(-(probes.mean(axis=1) @ planes[:, :3].T + planes[:, 3]), 0)
    slopes = _normals(probes) @ planes[:, :3].T

    def exit_m(slopes: Floats) -> Floats:
        distances_m = np.where(slopes > 1e-3, behind_m / np.maximum(slopes, 1e-3), np.inf)
        return np.asarray(distances_m.min(axis=1))

    return np.maximum(exit_m(slopes), exit_m(-slopes)) if is_open else exit_m(slopes)


def _best_plane(triangles_m: Floats, is_open: bool) -> tuple[Floats, float]:
    """Return the normal and offset of the cut that leaves the least volume in the two hulls."""
    probes = _probes(triangles_m)
    weights = _depths_m(triangles_m, is_open) * _areas_m2(probes)
    deepest = probes[np.argsort(-weights, kind="stable")[:6]]
    planes = [(n, float(n @ each[0])) for n, each in zip(_normals(deepest), deepest, strict=True)]
    low_m, high_m = triangles_m.min(axis=(0, 1)), triangles_m.max(axis=(0, 1))
    longest = int(np.argmax(high_m - low_m))
    best = np.eye(3)[longest], float(low_m[longest] + high_m[longest]) / 2
    for axis, normal in enumerate(np.eye(3)):
        shares = np.array([0.2, 0.35, 0.5, 0.65, 0.8])
        planes += [(normal, low_m[axis] + s * (high_m[axis] - low_m[axis])) for s in shares]

    coarse = triangles_m if len(triangles_m) <= _MAX_HULL_POINTS else probes
    whole = _hull(coarse)
    least_m3 = 0.99 * whole.volume if whole else 0.0  # With no gain, the piece is just halved.
    for plane in planes:
        hulls = [_hull(half) for half in _cut(coarse, *plane)]
        if (volume_m3 := sum(hull.volume for hull in hulls if hull)) < least_m3:
            best, least_m3 = plane, volume_m3
    return best


def _cut(triangles_m: Floats, normal: Floats, offset_m: float) -> tuple[Floats, Floats]:
    """Return the surface behind a plane and in front of it."""
    heights_m = triangles_m @ normal - offset_m
    heights_m[abs(heights_m) < _ON_PLANE_M] = 0
    is_behind, is_in_front = heights_m.max(axis=1) <= 0, heights_m.min(axis=1) >= 0
    # A triangle in the plane bounds the solid that lies behind its own normal.
    in_plane, faces_front = is_behind & is_in_front, _area_vectors_m2(triangles_m) @ normal > 0
    behind = [triangles_m[is_behind & (faces_front | ~in_plane)]]
    in_front = [triangles_m[is_in_front & ~(faces_front & in_plane)]]

    crossing = ~(is_behind | is_in_front)
    triangles_m, heights_m = triangles_m[crossing], heights_m[crossing]
    # Turn each triangle so that its first corner is alone on its side.
    is_up = heights_m > 0
    is_lone_up = is_up.sum(axis=1) == 1
    lone = np.argmax(is_up == is_lone_up[:, None], axis=1)
    rows, turned = np.arange(len(lone))[:, None], (lone[:, None] + np.arange(3)) % 3
    a, b, c = triangles_m[rows, turned].transpose(1, 0, 2)
    height_a, height_b, height_c = heights_m[rows, turned].T[:, :, None]
    ab = a + (b - a) * height_a / (height_a - height_b)
    ac = a + (c - a) * height_a / (height_a - height_c)
    for corners, goes_up in (
        ((a, ab, ac), is_lone_up),
        ((ab, b, c), ~is_lone_up),
        ((ab, c, ac), ~is_lone_up),
    ):
        pieces = np.stack(corners, axis=1)
        in_front.append(pieces[goes_up])
        behind.append(pieces[~goes_up])
    return np.concatenate(behind), np.concatenate(in_front)


def _solid(triangles_m: Floats) -> Floats:
    """Return the vertices of a piece's hull. A flat piece is thickened, as MuJoCo needs volume."""
    hull = _hull(triangles_m)
    if hull is None or hull.volume < 1e-5 * hull.area:
        normal = _normals(triangles_m)[np.argmax(_areas_m2(triangles_m))]
        hull = ConvexHull(
            np.concatenate([triangles_m, triangles_m - SHEET_M * normal]).reshape(-1, 3),
            qhull_options="QJ",
        )
    return np.asarray(hull.points[np.sort(hull.vertices)])
