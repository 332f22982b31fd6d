"""The geometry of planned moves: straight in joint space, or lines and arcs of the TCP."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, pi, sin, tan
from typing import Any

import numpy as np
import scipy  # It loads each part on first use.
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats
from dvidia_core.inverse_kinematics import solve_poses
from dvidia_core.kinematics import Tcp, origins_along, tcp_at

KNOT_M, KNOT_RAD = 0.01, 0.03  # Inverse kinematics is solved this often along a path.
MIN_KNOTS, MAX_KNOTS = 17, 1000
MAX_KNOT_STEP_RAD = 0.6  # A joint that turns further between two knots is at a singularity.
MAX_CORNER_RAD = 3.0  # No circle fits into a sharper one.
_ITERATIONS, _SPARE_KNOTS = 20, 3
_SHARES = np.linspace(0.0, 1.0, 65)

# The TCP's positions and orientations at shares of a path, from 0 to 1.
ToolPath = Callable[[Floats], tuple[Floats, Rotation]]


class Unreachable(ValueError):
    """A path can be followed only up to `share`."""

    def __init__(self, xyz_m: Floats, share: float) -> None:
        place = ", ".join(f"{value_m:.3f}" for value_m in xyz_m)
        super().__init__(f"its path leaves the arm's reach or meets a singularity at ({place}) m")
        self.share = share


class JointCurve:
    """A smooth curve through joint angles that are evenly spread over the shares from 0 to 1."""

    def __init__(self, q_rad: Floats) -> None:
        self.knots_rad = q_rad
        self.spline = scipy.interpolate.CubicSpline(np.linspace(0.0, 1.0, len(q_rad)), q_rad)
        self._cubics = np.ascontiguousarray(self.spline.c.swapaxes(0, 1))

    def target(self, share: float, rate_1_s: float, acceleration_1_s2: float) -> Floats:
        """Return position, velocity and acceleration at a share that changes as given."""
        count = len(self._cubics)
        index = min(max(int(share * count), 0), count - 1)
        u, v, a = share - index / count, rate_1_s, acceleration_1_s2
        weights = (
            (u * u * u, u * u, u, 1.0),
            (3 * u * u * v, 2 * u * v, v, 0.0),
            (3 * u * u * a + 6 * u * v * v, 2 * u * a + 2 * v * v, a, 0.0),
        )
        return np.asarray(np.dot(weights, self._cubics[index]))


@dataclass(frozen=True)
class Path:
    """The way from one waypoint to the next.

    Attributes:
        curve: The joint angles along it.
        length: What its speed applies to: the leading joint's angle, or the TCP's distance or its
            angle, whichever is the larger number.
        tool: The TCP's poses, if they define it.
    """

    curve: JointCurve
    length: float
    tool: ToolPath | None = None

    @property
    def end_rad(self) -> Floats:
        return np.asarray(self.curve.knots_rad[-1])


def joint_line(start_rad: Floats, end_rad: Floats) -> Path:
    return Path(JointCurve(np.array([start_rad, end_rad])), float(abs(end_rad - start_rad).max()))


def tool_line(chain: Any, start_rad: Floats, end_m: Floats, base_R_end: Floats) -> Path:
    """Return a straight line, along which the tool turns evenly about one axis."""
    start = tcp_at(chain, start_rad)
    turn_rad = _turn_rad(start, base_R_end)

    def positions_m(shares: Floats) -> Floats:
        return np.asarray(start.xyz_m + np.outer(shares, end_m - start.xyz_m))

    length_m = float(np.linalg.norm(end_m - start.xyz_m))
    return _tool_path(chain, start_rad, positions_m, length_m, turn_rad)


def reachable_line(
    chain: Any, start_rad: Floats, end_m: Floats, base_R_end: Floats
) -> tuple[Path, Unreachable | None]:
    """Return as much of a line as the arm can follow, and what stops it short of the end."""
    start, obstacle = tcp_at(chain, start_rad), None
    way_m, turn_rad = end_m - start.xyz_m, _turn_rad(start, base_R_end)
    # No arm is as long as the knots can span, so a longer line fails within that span.
    share = min(KNOT_M * MAX_KNOTS / max(float(np.linalg.norm(way_m)), KNOT_M), 1.0)
    while True:
        rotation = Rotation.from_rotvec(share * turn_rad).as_matrix() @ start.base_R_tcp
        try:
            return tool_line(chain, start_rad, start.xyz_m + share * way_m, rotation), obstacle
        except Unreachable as error:
            if obstacle or not error.share:
                raise
            share, obstacle = share * error.share, error


def tool_arc(
    chain: Any, start_rad: Floats, via_m: Floats, end_m: Floats, base_R_end: Floats | None
) -> Path:
    """Return the arc through a point. With no end orientation, the tool turns with the tangent."""
    start = tcp_at(chain, start_rad)
    a, b = via_m - start.xyz_m, end_m - start.xyz_m
    normal = np.cross(a, b)
    if (area_m2 := np.linalg.norm(normal)) <= 1e-6 * (a @ a + b @ b):
        raise ValueError("its three points lie on one line, so they define no circle")
    outward_m = -np.cross((a @ a) * b - (b @ b) * a, normal) / (2 * area_m2**2)
    axis = normal / area_m2
    forward_m, to_end_m = np.cross(axis, outward_m), b + outward_m
    angle_rad = np.arctan2(to_end_m @ forward_m, to_end_m @ outward_m) % (2 * pi)

    def positions_m(shares: Floats) -> Floats:
        cosine, sine = np.cos(angle_rad * shares), np.sin(angle_rad * shares)
        return np.asarray(start.xyz_m + np.outer(cosine - 1, outward_m) + np.outer(sine, forward_m))

    turn_rad = angle_rad * axis if base_R_end is None else _turn_rad(start, base_R_end)
    length_m = float(angle_rad * np.linalg.norm(outward_m))
    return _tool_path(chain, start_rad, positions_m, length_m, turn_rad)


class Distances:
    """How far the TCP is from either end of a path, to place a blend of a given radius."""

    def __init__(self, chain: Any, path: Path) -> None:
        by_frame = np.pad(path.curve.spline(_SHARES), ((0, 0), (0, 2)))
        xyz_m = origins_along(chain, by_frame)[:, -1]
        self.chord_m = float(np.linalg.norm(xyz_m[-1] - xyz_m[0]))
        self._from_start_m, self._from_end_m = (
            np.maximum.accumulate(np.linalg.norm(way_m - way_m[0], axis=1))
            for way_m in (xyz_m, xyz_m[::-1])
        )

    def first_share(self, radius_m: float) -> float:
        """Return the share of the path that lies within a radius of its start."""
        return float(np.interp(radius_m, self._from_start_m, _SHARES))

    def last_share(self, radius_m: float) -> float:
        return float(np.interp(radius_m, self._from_end_m, _SHARES))

    def radius_of_last_m(self, share: float) -> float:
        return float(np.interp(share, _SHARES, self._from_end_m))


@dataclass(frozen=True)
class Blend:
    """A curve that leaves one path and joins the next, with the tangent of each.

    Attributes:
        curve: The joint angles along it.
        slope: At either end, its share of a path is covered this many times as fast as its own.
        bending: Its largest second derivative, in the unit of the tool's or the joints' speed.
    """

    curve: JointCurve
    slope: float
    bending: float


def blend_of(
    chain: Any, first: Path, last_share: float, second: Path, first_share: float, *, circular: bool
) -> Blend:
    """Return the sum of one path's end, slowing down, and the next one's start, speeding up.

    Between straight lines that is a parabola, or with `circular` an arc at constant speed.
    """
    corner_rad = max(_corner_rad(first, second) if circular else 0.0, 1e-6)
    u = np.linspace(0.0, 1.0, 2 * MIN_KNOTS - 1)
    progress = np.square(np.sin(u * corner_rad / 2) / sin(corner_rad / 2))
    leaving, joining = 1 - last_share * progress[::-1], first_share * progress
    if first.tool and second.tool:
        (out_m, out), (in_m, into) = first.tool(leaving), second.tool(joining)
        xyz_m, rotations = out_m + in_m - in_m[0], into * into[0].inv() * out
        curve = _followed(chain, xyz_m, rotations, first.curve.spline(leaving[0]))
        turns_rad = (rotations[1:] * rotations[:-1].inv()).as_rotvec()
        changes = np.vstack([np.diff(xyz_m, 2, axis=0), np.diff(turns_rad, axis=0)])
        bending = np.linalg.norm(changes, axis=1).max()
    else:
        q_rad = first.curve.spline(leaving) + second.curve.spline(joining) - first.end_rad
        curve, bending = JointCurve(q_rad), abs(np.diff(q_rad, 2, axis=0)).max()
    return Blend(curve, corner_rad / tan(corner_rad / 2), float(bending / u[1] ** 2))


def _corner_rad(first: Path, second: Path) -> float:
    if not (first.tool and second.tool):
        return 0.0
    (before,) = np.diff(first.tool(np.array([1 - 1e-6, 1.0]))[0], axis=0)
    (after,) = np.diff(second.tool(np.array([0.0, 1e-6]))[0], axis=0)
    angle_rad = np.arctan2(np.linalg.norm(np.cross(before, after)), before @ after)
    return min(float(angle_rad), MAX_CORNER_RAD)


def _turn_rad(start: Tcp, base_R_end: Floats) -> Floats:
    return np.asarray(Rotation.from_matrix(base_R_end @ start.base_R_tcp.T).as_rotvec())


def _tool_path(
    chain: Any,
    start_rad: Floats,
    positions_m: Callable[[Floats], Floats],
    length_m: float,
    turn_rad: Floats,
) -> Path:
    start = Rotation.from_matrix(tcp_at(chain, start_rad).base_R_tcp)
    angle_rad = float(np.linalg.norm(turn_rad))

    def poses(shares: Floats) -> tuple[Floats, Rotation]:
        return positions_m(shares), Rotation.from_rotvec(np.outer(shares, turn_rad)) * start

    knots = min(max(ceil(length_m / KNOT_M), ceil(angle_rad / KNOT_RAD), MIN_KNOTS), MAX_KNOTS)
    curve = _followed(chain, *poses(np.linspace(0.0, 1.0, knots)), start_rad)
    return Path(curve, max(length_m, angle_rad), poses)


def _followed(chain: Any, xyz_m: Floats, rotations: Rotation, start_rad: Floats) -> JointCurve:
    found = solve_poses(chain, xyz_m, rotations.as_matrix(), start_rad, iterations=_ITERATIONS)
    steps_rad = abs(np.diff(found.q_rad, axis=0, prepend=found.q_rad[:1])).max(axis=1)
    if len(failed := np.flatnonzero(~found.is_reached | (steps_rad > MAX_KNOT_STEP_RAD))):
        raise Unreachable(xyz_m[failed[0]], max(failed[0] - _SPARE_KNOTS, 0) / len(xyz_m))
    return JointCurve(found.q_rad)
