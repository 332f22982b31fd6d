"""An arm as a chain of line segments, for checks of where its links are."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.kinematics import FIXED, Frame, base_T_tool, chain_of, origins_along

BASE, TOOL = "base", "tool"
RADIUS_PER_LENGTH = 0.05  # The links of common arms are about this thick.


class ArmWithTool(Protocol):
    """An arm and where its TCP is. A profile is one."""

    @property
    def arm(self) -> Arm: ...

    @property
    def tool0_T_tcp(self) -> Floats: ...


class Skeleton:
    """A polyline from the origin of `base`, through each link, to the TCP.

    A link often runs beside the straight line between its joints. So the polyline follows the
    joint's axis to the level of the link's centre of mass, crosses over at that level, and then
    goes on to the next joint. Links beyond the one that carries the tool are left out.

    Attributes:
        parts: The names of the base, the links and the tool, in order.
        first_segments: The index of each part's first segment.
        default_radius_m: A radius for the links, in proportion to the arm's length.
    """

    def __init__(self, robot: ArmWithTool) -> None:
        self.arm, self._tool0_T_tcp = robot.arm, robot.tool0_T_tcp
        link_count, frames = self.arm.tool_link_index + 1, chain_of(self.arm, self._tool0_T_tcp)
        self.parts = (BASE, *self.arm.link_names[:link_count], TOOL)
        length_m = np.linalg.norm(frames["origin_m"][:-1], axis=1).sum()
        self.default_radius_m = float(RADIUS_PER_LENGTH * length_m)

        # Each frame of this chain ends one segment. The frames of the joints get no offset, so
        # that the travel of a slide is a segment of the link that it moves.
        joints = frames[:-1].copy()  # and `tool0`
        joints["origin_m"] = 0.0
        chain, first_segments, self._joint_frames = [_offset(frames[0]["origin_m"])], [0], []
        for j in range(link_count):
            first_segments.append(len(chain))
            self._joint_frames.append(len(chain))
            chain.append(joints[j])
            chain += map(_offset, _route_m(self.arm.com_m[j][2], frames[j + 1]["origin_m"]))
        self.first_segments = np.array([*first_segments, len(chain)])
        self._chain = np.array([*chain, joints[-1], frames[-1]], Frame.dtype())

    def base_T_tcp(self, q_rad: Floats) -> Floats:
        """Return the TCP's pose for each row of joint angles."""
        return base_T_tool(self.arm, q_rad, self._tool0_T_tcp)

    def points_m(self, q_rad: Floats) -> Floats:
        """Return the polyline in `base` for each row of joint angles, shaped (row, point, 3)."""
        by_frame = np.zeros((len(q_rad), len(self._chain)))
        by_frame[:, self._joint_frames] = q_rad[:, : len(self._joint_frames)]
        ends_m = origins_along(self._chain, by_frame)
        return np.concatenate([np.zeros((len(q_rad), 1, 3)), ends_m], axis=1)

    def radii_m(self, link_m: float | None, tool_m: float | None) -> Floats:
        """Return each part's radius. The tool's is by default that of the links."""
        radii_m = np.full(len(self.parts), self.default_radius_m if link_m is None else link_m)
        if tool_m is not None:
            radii_m[-1] = tool_m
        return radii_m


def _route_m(com_z_m: float, next_joint_m: Floats) -> list[Floats]:
    """Return the steps from a link's joint to the next, in the link's frame."""
    x, y, z = next_joint_m
    if not (x or y):
        return [next_joint_m]
    corners_m = np.array([(0, 0, 0), (0, 0, com_z_m), (x, y, com_z_m), (x, y, z)])
    return [after - before for before, after in pairwise(corners_m)]


def _offset(step_m: Floats) -> np.void:
    frame: np.void = Frame.zeros(1)[0]
    frame["kind"], frame["origin_m"], frame["parent_R_frame"] = FIXED, step_m, np.eye(3).ravel()
    return frame
