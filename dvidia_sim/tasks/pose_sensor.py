"""The model of a tracker that reports the poses of objects."""

from collections import deque
from collections.abc import Callable
from typing import Annotated

import mujoco
import numpy as np
from pydantic import Field

from dvidia_core.arrays import Floats
from dvidia_core.config import NonNegative, Number, Section


class PoseSensor(Section):
    """How well the poses of a task's objects are sensed. The defaults are assumed.

    Attributes:
        noise_m, noise_rad: The standard deviations of each reading, on each axis.
        bias_m, bias_rad: Those of an error that each object keeps for a whole episode.
        rate_hz, delay_s: How often there is a reading, and how old it is when it comes.
        dropout_share: The share of readings that are lost. The one before then stands.
    """

    noise_m: NonNegative = 0.001
    noise_rad: NonNegative = 0.005
    bias_m: NonNegative = 0.001
    bias_rad: NonNegative = 0.005
    rate_hz: Annotated[Number, Field(ge=0.1, le=100)] = 30.0
    delay_s: Annotated[NonNegative, Field(le=1)] = 0.05
    dropout_share: Annotated[NonNegative, Field(lt=1)] = 0.02


class PoseTracker:
    """One episode's readings. A pose is a position, and then a quaternion x, y, z, w."""

    def __init__(
        self, sensor: PoseSensor, true_poses: Callable[[], Floats], random: np.random.Generator
    ) -> None:
        self._sensor, self._true_poses, self._random = sensor, true_poses, random
        self._count = len(true_poses())
        self._bias = self._errors(sensor.bias_m, sensor.bias_rad)
        self._on_the_way, self._readings = deque[tuple[float, Floats]](), 1
        self.world_T_objects = self._read()

    def update(self, time_s: float) -> None:
        """Take any reading that is due, and deliver those that have arrived."""
        sensor = self._sensor
        if time_s * sensor.rate_hz >= self._readings - 1e-9:
            self._readings += 1
            if self._random.random() >= sensor.dropout_share:
                self._on_the_way.append((time_s + sensor.delay_s, self._read()))
        while self._on_the_way and self._on_the_way[0][0] <= time_s + 1e-9:
            self.world_T_objects = self._on_the_way.popleft()[1]

    def _read(self) -> Floats:
        errors = self._bias + self._errors(self._sensor.noise_m, self._sensor.noise_rad)
        poses = self._true_poses()
        wxyz = np.ascontiguousarray(poses[:, [6, 3, 4, 5]])
        for quaternion, turn_rad in zip(wxyz, errors[:, 3:], strict=True):
            mujoco.mju_quatIntegrate(quaternion, turn_rad, 1.0)
        return np.hstack([poses[:, :3] + errors[:, :3], wxyz[:, [1, 2, 3, 0]]])

    def _errors(self, sigma_m: float, sigma_rad: float) -> Floats:
        sigmas = (sigma_m,) * 3 + (sigma_rad,) * 3
        return self._random.standard_normal((self._count, 6)) * sigmas
