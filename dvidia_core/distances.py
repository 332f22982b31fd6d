"""Distances between line segments, and from segments to a box.

A polyline is an array shaped (row, point, 3), and its segment `i` joins points `i` and `i + 1`.
"""

import math

from dvidia_core.arrays import Floats
from dvidia_core.compiler import compiled, entry_point
from dvidia_core.vectors import Vector, plus, scaled, vector

_GOLDEN = (math.sqrt(5) - 1) / 2
_SEARCH_STEPS = 30  # These narrow a search to half a micrometre in each metre.
_TINY_M2 = 1e-18


@entry_point
def segment_distances(first_m: Floats, second_m: Floats, out_m: Floats) -> None:
    """Fill `out_m[row, i, k]` with the distance between segment i of one and k of the other."""
    for row in range(len(out_m)):
        for i in range(out_m.shape[1]):
            start, end = vector(first_m[row, i]), vector(first_m[row, i + 1])
            for k in range(out_m.shape[2]):
                other_start, other_end = vector(second_m[row, k]), vector(second_m[row, k + 1])
                out_m[row, i, k] = _between_segments(start, end, other_start, other_end)


@entry_point
def box_distances(points_m: Floats, half_size_m: Floats, farthest: bool, out_m: Floats) -> None:
    """Fill `out_m[row, i]` with the signed distance from a box to the nearest point of segment i.

    The box is centred on the origin and aligned with the axes. Points inside it are negative.
    With `farthest`, the segment's farthest point is used instead.
    """
    half = vector(half_size_m)
    for row in range(len(out_m)):
        for i in range(out_m.shape[1]):
            start, end = vector(points_m[row, i]), vector(points_m[row, i + 1])
            # The signed distance is convex, so it peaks at an end and has a single valley.
            at_start, at_end = _from_box(start, half), _from_box(end, half)
            if farthest:
                out_m[row, i] = max(at_start, at_end)
            else:
                out_m[row, i] = min(at_start, at_end, _valley(start, _minus(end, start), half))


@compiled
def _minus(a: Vector, b: Vector) -> Vector:
    return plus(a, scaled(-1.0, b))


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _share(numerator: float, denominator: float) -> float:
    """Return the ratio limited to [0, 1], or 0 for a point or for parallel lines."""
    return min(max(numerator / denominator, 0.0), 1.0) if denominator > _TINY_M2 else 0.0


@compiled
def _between_segments(start: Vector, end: Vector, other_start: Vector, other_end: Vector) -> float:
    """Minimise |w + s u - t v| over the unit square of s and t."""
    u, v, w = _minus(end, start), _minus(other_end, other_start), _minus(start, other_start)
    uu, uv, vv, uw, vw = _dot(u, u), _dot(u, v), _dot(v, v), _dot(u, w), _dot(v, w)
    s = _share(uv * vw - vv * uw, uu * vv - uv * uv)  # as if the second were a whole line
    t = _share(vw + s * uv, vv)
    s = _share(t * uv - uw, uu)
    gap = _minus(plus(w, scaled(s, u)), scaled(t, v))
    return math.sqrt(_dot(gap, gap))


@compiled
def _from_box(point: Vector, half: Vector) -> float:
    x, y, z = abs(point[0]) - half[0], abs(point[1]) - half[1], abs(point[2]) - half[2]
    outside = max(x, 0.0), max(y, 0.0), max(z, 0.0)
    return math.sqrt(_dot(outside, outside)) + min(max(x, y, z), 0.0)


@compiled
def _valley(start: Vector, along: Vector, half: Vector) -> float:
    """Return the least signed distance along a segment, by golden-section search."""
    low, high = 0.0, 1.0
    for _ in range(_SEARCH_STEPS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        at_left = _from_box(plus(start, scaled(left, along)), half)
        if at_left < _from_box(plus(start, scaled(right, along)), half):
            high = right
        else:
            low = left
    return _from_box(plus(start, scaled((low + high) / 2, along)), half)
