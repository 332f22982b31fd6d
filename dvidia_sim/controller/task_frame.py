"""Force mode's task frame, which its type may turn as the TCP moves."""

from enum import IntEnum

import numpy as np
from scipy.spatial.transform import Rotation

from dvidia_core.arrays import Floats

# Nearer to the origin, or slower, the direction is too uncertain, and the frame stays as it was.
MIN_DISTANCE_M = 0.01
MIN_SPEED_M_S = 1e-4


class FrameType(IntEnum):
    """The values of ur_msgs/SetForceMode's `type`."""

    TCP_TO_ORIGIN = 1  # Its y axis points from the TCP to its origin.
    NO_TRANSFORM = 2
    TCP_VELOCITY_TO_X_Y = 3  # Its x axis is the TCP's velocity, projected on its x-y plane.


class TaskFrame:
    """`base_T_task` is a position and a rotation vector."""

    def __init__(self, frame_type: FrameType, base_T_task: Floats) -> None:
        self._type, self._origin_m = frame_type, base_T_task[:3]
        self._base_R_given = Rotation.from_rotvec(base_T_task[3:]).as_matrix()
        self.base_R_task: Floats = self._base_R_given
        # A frame that follows the velocity has no direction until the TCP has moved.
        self.is_defined = frame_type != FrameType.TCP_VELOCITY_TO_X_Y

    def update(self, tcp_m: Floats, path_velocity_m_s: Floats) -> None:
        """Turn the frame for the TCP's position, and the velocity that the program gives it."""
        given = self._base_R_given
        if self._type == FrameType.TCP_TO_ORIGIN:
            to_origin_m = self._origin_m - tcp_m
            if np.linalg.norm(to_origin_m) >= MIN_DISTANCE_M:
                least_turn, _ = Rotation.align_vectors(to_origin_m, self.base_R_task[:, 1])
                self.base_R_task = least_turn.as_matrix() @ self.base_R_task
        elif self._type == FrameType.TCP_VELOCITY_TO_X_Y:
            x_m_s, y_m_s, _ = given.T @ path_velocity_m_s
            if np.hypot(x_m_s, y_m_s) >= MIN_SPEED_M_S:
                about_z = Rotation.from_euler("z", np.arctan2(y_m_s, x_m_s))
                self.base_R_task, self.is_defined = given @ about_z.as_matrix(), True

    def offset_m(self, tcp_m: Floats, path_m: Floats) -> Floats:
        """Return how far the path lies from the TCP along each of the frame's axes."""
        offset_m = self.base_R_task.T @ (path_m - tcp_m)
        if self._type == FrameType.TCP_TO_ORIGIN:
            # A TCP that gives way sideways goes round the origin, and keeps its distance from it.
            tcp_radius_m, path_radius_m = np.linalg.norm([tcp_m, path_m] - self._origin_m, axis=1)
            if tcp_radius_m >= MIN_DISTANCE_M:
                offset_m[1] = tcp_radius_m - path_radius_m
        return np.asarray(offset_m)
