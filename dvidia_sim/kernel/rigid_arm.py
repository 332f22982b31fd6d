"""The controller's own model: rigid links and a load, which may differ from the plant.

This is the recursive Newton-Euler method. MuJoCo's would cost a fifth of the whole step.
"""

import math
from typing import Annotated, Any

from dvidia_core.arrays import Floats
from dvidia_core.compiler import Record, compiled
from dvidia_core.vectors import Vector, cross, into, plus, scaled, store, times, vector


class Body(Record):
    mass_kg: float
    com_m: Annotated[Floats, 3]
    inertia_kgm2: Annotated[Floats, 9]  # about the centre of mass


class Link(Record):
    is_slide: bool
    origin_m: Annotated[Floats, 3]
    parent_R_joint: Annotated[Floats, 9]
    body: Body
    # The motion asked for, and the torque that it takes.
    q_rad: float
    qd_rad_s: float
    qdd_rad_s2: float
    torque_nm: float
    # Between the two passes.
    offset_m: Annotated[Floats, 3]
    parent_R_link: Annotated[Floats, 9]
    force_n: Annotated[Floats, 3]
    moment_nm: Annotated[Floats, 3]


class RigidArm(Record):
    gravity_base_m_s2: Annotated[Floats, 3]
    tool_link: int
    load: Body  # in tool0
    load_on_link: Body  # the same, in the tool link's frame


@compiled
def newton_euler(arm: RigidArm, links: Any) -> None:
    """Set each link's `torque_nm`. Every vector is in the axes of its own link."""
    w = wd = load_n = load_nm = (0.0, 0.0, 0.0)
    a = scaled(-1.0, vector(arm.gravity_base_m_s2))
    for j in range(len(links)):
        link = links[j]
        a, w, wd = _slide(link, a, w, wd) if link.is_slide else _turn(link, a, w, wd)
        force_n, moment_nm = _wrench(link.body, a, w, wd)
        store(force_n, link.force_n, 0)
        store(moment_nm, link.moment_nm, 0)
        if j == arm.tool_link:
            load_n, load_nm = _wrench(arm.load_on_link, a, w, wd)

    force_n = moment_nm = (0.0, 0.0, 0.0)
    for j in range(len(links) - 1, -1, -1):
        link = links[j]
        if j == arm.tool_link:
            force_n, moment_nm = plus(force_n, load_n), plus(moment_nm, load_nm)
        force_n = plus(force_n, vector(link.force_n))
        moment_nm = plus(moment_nm, vector(link.moment_nm))
        link.torque_nm = force_n[2] if link.is_slide else moment_nm[2]
        force_n = times(link.parent_R_link, force_n)
        moment_nm = plus(
            times(link.parent_R_link, moment_nm), cross(vector(link.offset_m), force_n)
        )


@compiled
def _turn(link: Link, a: Vector, w: Vector, wd: Vector) -> tuple[Vector, Vector, Vector]:
    """Return a hinged link's acceleration, spin and angular acceleration, from its parent's."""
    R, fixed = link.parent_R_link, link.parent_R_joint
    c, s = math.cos(link.q_rad), math.sin(link.q_rad)
    for row in (0, 3, 6):
        x, y = fixed[row], fixed[row + 1]
        store((c * x + s * y, c * y - s * x, fixed[row + 2]), R, row)
    store(vector(link.origin_m), link.offset_m, 0)
    a = into(R, _carried(a, w, wd, vector(link.origin_m)))
    spin = (0.0, 0.0, link.qd_rad_s)
    w = plus(into(R, w), spin)
    return a, w, plus(plus(into(R, wd), cross(w, spin)), (0.0, 0.0, link.qdd_rad_s2))


@compiled
def _slide(link: Link, a: Vector, w: Vector, wd: Vector) -> tuple[Vector, Vector, Vector]:
    """Return the same for a link on a slide joint."""
    R = link.parent_R_joint
    for i in range(9):
        link.parent_R_link[i] = R[i]
    offset_m = plus(vector(link.origin_m), times(R, (0.0, 0.0, link.q_rad)))
    store(offset_m, link.offset_m, 0)
    a, w = into(R, _carried(a, w, wd, offset_m)), into(R, w)
    coriolis = cross(w, (0.0, 0.0, 2 * link.qd_rad_s))
    return plus(plus(a, coriolis), (0.0, 0.0, link.qdd_rad_s2)), w, into(R, wd)


@compiled
def _carried(a: Vector, w: Vector, wd: Vector, point_m: Vector) -> Vector:
    """Return the acceleration of a point on a body whose origin has `a`."""
    return plus(a, plus(cross(wd, point_m), cross(w, cross(w, point_m))))


@compiled
def _wrench(body: Body, a: Vector, w: Vector, wd: Vector) -> tuple[Vector, Vector]:
    """Return the force, and the moment about the link's origin, that a body's motion takes."""
    com_m = vector(body.com_m)
    force_n = scaled(body.mass_kg, _carried(a, w, wd, com_m))
    spin_nm = plus(times(body.inertia_kgm2, wd), cross(w, times(body.inertia_kgm2, w)))
    return force_n, plus(spin_nm, cross(com_m, force_n))
