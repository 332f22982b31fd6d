"""Piecewise-linear curves in fixed-size arrays."""

from dvidia_core.arrays import Floats
from dvidia_core.compiler import compiled

MAX_POINTS = 16


@compiled
def look_up(xs: Floats, ys: Floats, points: int, x: float) -> tuple[float, float]:
    """Return the value and slope at `x`, held beyond the ends. The first `points` of `xs` rise."""
    if points == 0:
        return 0.0, 0.0
    if x <= xs[0]:
        return ys[0], 0.0
    for i in range(1, points):
        if x < xs[i]:
            slope = (ys[i] - ys[i - 1]) / (xs[i] - xs[i - 1])
            return ys[i - 1] + slope * (x - xs[i - 1]), slope
    return ys[points - 1], 0.0
