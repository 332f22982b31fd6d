"""Guards on where the arm's links are: zones, and the clearance from other arms."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from dvidia_core import poses
from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.config import NonNegative, Number, Positive, Vector
from dvidia_core.distances import box_distances, segment_distances
from dvidia_core.errors import InputError
from dvidia_core.guards.guard import GuardInput, Level, Limit
from dvidia_core.neighbours import Neighbour
from dvidia_core.skeleton import Skeleton
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.trace import Signal

# The bounds catch lengths that were given in millimetres.
Length = Annotated[Positive, Field(le=20)]
Place = Annotated[Number, Field(ge=-20, le=20)]
Radius = Annotated[NonNegative, Field(le=1)]
Namespace = Annotated[str, Field(pattern=r"^(/|(/[A-Za-z_][A-Za-z0-9_]*)+)$")]
_ROWS_AT_ONCE = 1024  # Bounds the memory for all pairs of segments.


class Zone(Limit):
    """A box in `base`, rounded by `radius_m`, to keep out of or to stay in. With no size, a ball.

    By default the moving links and the tool are checked. The exception is a zone to stay in that
    does not contain the first joint: the arm cannot fit in it, so it applies to the TCP alone.
    """

    unit, signals = "m", (Signal.POSITION,)
    added_keys = ("check", "link_radius_m", "tool_radius_m")

    centre_m: tuple[Place, Place, Place]
    size_m: tuple[Length, Length, Length] | None = None
    rpy_rad: Vector = (0.0, 0.0, 0.0)
    radius_m: Annotated[NonNegative, Field(le=20)] = 0.0
    keep: Literal["outside", "inside"] = "outside"
    check: Literal["links", "tcp"] | None = None
    link_radius_m: Radius | None = None
    tool_radius_m: Radius = 0.0

    @model_validator(mode="after")
    def _has_a_volume(self) -> Self:
        if self.size_m is None and not self.radius_m:
            raise ValueError("needs size_m or radius_m")
        if self.keep == "inside":
            self._check_room("the zone", self.radius_m + min(self.size_m or [0.0]) / 2)
        return self

    def check_arm(self, arm: Arm) -> None:
        if self.check == "links" and self.keep == "inside" and not self._contains_first_joint(arm):
            raise ValueError("does not contain the first joint, so the links cannot stay inside")

    def level(self, given: GuardInput) -> Level:
        q, skeleton = given.rows[Signal.POSITION], given.skeleton
        points_m = skeleton.points_m(q.values)
        if not self._checks_links(skeleton.arm):
            return Level(q.time_s, self._excess_m(points_m[:, [-1, -1]]) + self.tool_radius_m)
        excess_m = np.maximum.reduceat(self._excess_m(points_m), skeleton.first_segments, axis=1)
        excess_m += skeleton.radii_m(self.link_radius_m, self.tool_radius_m)
        # The base never moves, and may well stand on a table that is a zone.
        return Level(q.time_s, excess_m[:, 1:], skeleton.parts[1:])

    def _checks_links(self, arm: Arm) -> bool:
        if self.check is not None:
            return self.check == "links"
        return self.keep == "outside" or self._contains_first_joint(arm)

    def _contains_first_joint(self, arm: Arm) -> bool:
        """Return whether a zone to stay in contains the first joint's origin."""
        return bool(self._excess_m(np.tile(arm.origin_xyz_m[0], (1, 2, 1)))[0, 0] < 0)

    def _excess_m(self, points_m: Floats) -> Floats:
        """Return how far each segment of a polyline is on the wrong side of the surface."""
        base_R_zone = poses.matrices_from_rpy((self.rpy_rad,))[0]
        in_zone_m = np.ascontiguousarray((points_m - self.centre_m) @ base_R_zone)
        half_size_m = np.divide(self.size_m or (0.0, 0.0, 0.0), 2)
        distance_m = np.empty((len(points_m), points_m.shape[1] - 1))
        box_distances(in_zone_m, half_size_m, self.keep == "inside", distance_m)
        if self.keep == "inside":
            return distance_m - self.radius_m
        return self.radius_m - distance_m


class Clearance(Limit):
    """The gap between the surfaces of this arm's links and those of the other arms."""

    unit, signals = "m", (Signal.POSITION, Signal.NEIGHBOUR_POSITION)

    min_m: Annotated[NonNegative, Field(le=20)]
    other: str | None = None  # a robot of the world; by default all of them
    namespaces: dict[str, Namespace] = Field(default_factory=dict)  # by robot
    link_radius_m: Radius | None = None
    tool_radius_m: Radius | None = None
    _neighbours: tuple[Neighbour, ...] = PrivateAttr(())
    _skeletons: tuple[Skeleton, ...] = PrivateAttr(())

    def among(self, neighbours: Sequence[Neighbour]) -> Self:
        """Return this guard for the arms whose joints are the columns of `NEIGHBOUR_POSITION`."""
        bound = self.model_copy()
        bound._neighbours = tuple(neighbours)
        bound._skeletons = tuple(map(Skeleton, neighbours))
        return bound

    @property
    def neighbours(self) -> tuple[Neighbour, ...]:
        return self._neighbours

    @property
    def memory_s(self) -> float:
        return 0.0

    def level(self, given: GuardInput) -> Level:
        q, own = given.rows[Signal.POSITION], given.skeleton
        others = given.rows[Signal.NEIGHBOUR_POSITION]
        ends = np.cumsum([0, *(neighbour.arm.joint_count for neighbour in self._neighbours)])
        if others.values.shape[1] != ends[-1]:
            cause = f"has {others.values.shape[1]} joints of other arms, and not {ends[-1]}"
            raise InputError(given.rows.name, cause, "use the world that it was recorded in")
        others_rad = resample(others, q.time_s, Signal.NEIGHBOUR_POSITION)
        own_m, gaps_m, parts = own.points_m(q.values), [], []
        for i, (neighbour, other) in enumerate(zip(self._neighbours, self._skeletons, strict=True)):
            if self.other in (None, neighbour.name):
                pose = neighbour.base_T_neighbour
                other_m = other.points_m(others_rad[:, ends[i] : ends[i + 1]])
                other_m = other_m @ poses.rotation_of(pose).as_matrix().T + pose[:3]
                gaps_m.append(self._gaps_m(own, own_m, other, other_m))
                parts += [f"{a} and {neighbour.name}/{b}" for a in own.parts for b in other.parts]
        return Level(q.time_s, self.min_m - np.hstack(gaps_m), parts)

    def _gaps_m(self, own: Skeleton, own_m: Floats, other: Skeleton, other_m: Floats) -> Floats:
        """Return the gap between each pair of parts, shaped (row, pair)."""
        gaps_m = np.empty((len(own_m), len(own.parts), len(other.parts)))
        for start in range(0, len(own_m), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            distance_m = np.empty((len(own_m[rows]), own_m.shape[1] - 1, other_m.shape[1] - 1))
            segment_distances(own_m[rows], other_m[rows], distance_m)
            distance_m = np.minimum.reduceat(distance_m, own.first_segments, axis=1)
            gaps_m[rows] = np.minimum.reduceat(distance_m, other.first_segments, axis=2)
        radii_m = (each.radii_m(self.link_radius_m, self.tool_radius_m) for each in (own, other))
        gaps_m -= np.add.outer(*radii_m)
        gaps_m[:, 0, 0] = np.inf  # The two bases never move, and may share a pedestal.
        return gaps_m.reshape(len(own_m), len(own.parts) * len(other.parts))
