"""Three-vectors as tuples, which stay in registers. Matrices are nine numbers, row by row."""

from dvidia_core.arrays import Floats
from dvidia_core.compiler import compiled

Vector = tuple[float, float, float]


@compiled
def vector(a: Floats) -> Vector:
    return a[0], a[1], a[2]


@compiled
def store(v: Vector, out: Floats, first: int) -> None:
    out[first], out[first + 1], out[first + 2] = v


@compiled
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@compiled
def scaled(factor: float, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def times(m: Floats, v: Vector) -> Vector:
    return (
        m[0] * v[0] + m[1] * v[1] + m[2] * v[2],
        m[3] * v[0] + m[4] * v[1] + m[5] * v[2],
        m[6] * v[0] + m[7] * v[1] + m[8] * v[2],
    )


@compiled
def into(a_R_b: Floats, v_a: Vector) -> Vector:
    """Return `v_a` in the axes of b."""
    return (
        a_R_b[0] * v_a[0] + a_R_b[3] * v_a[1] + a_R_b[6] * v_a[2],
        a_R_b[1] * v_a[0] + a_R_b[4] * v_a[1] + a_R_b[7] * v_a[2],
        a_R_b[2] * v_a[0] + a_R_b[5] * v_a[1] + a_R_b[8] * v_a[2],
    )
