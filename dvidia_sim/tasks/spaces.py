"""An episode's observations and actions, in the forms that Gymnasium's learners take."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.observations import IMAGE
from dvidia_sim.tasks.task import Observation

BOUND = 1e5  # on any value's size; far beyond any arm's
_TIGHTER_BOUNDS = {
    "time_s": 1e4,
    "joint_position_rad": 1e3,
    "joint_velocity_rad_s": 1e2,
    "tcp_rotation": 1.001,
    "gripper_position_rad": 1,
    **dict.fromkeys(("tcp_position_m", "object_m", "goal_m"), 10),
}


class Spaces:
    """Converts to and from the spaces. A task with claims keeps its own shapes, in float64."""

    def __init__(self, episode: Episode, cameras: Sequence[str], is_flat: bool) -> None:
        self._claims, self._is_flat = episode.task.claims, is_flat
        layout, observation = episode.layout, episode.observation()
        self._middle, self._half = (layout.high + layout.low) / 2, (layout.high - layout.low) / 2
        self._is_in_units = bool((layout.low == -1).all() and (layout.high == 1).all())
        self._images = [name + IMAGE for name in cameras]
        # A learner that can read the clock learns to replay, so it is left out.
        self.keys = [key for key in observation if self._claims or key != "time_s"]
        dtype: Any = np.float64 if self._claims else np.float32
        self.action = gym.spaces.Box(-1.0, 1.0, layout.low.shape, dtype)
        boxes: dict[str, gym.Space[Any]] = {}
        for key in self.keys:
            bound = _TIGHTER_BOUNDS.get(key, BOUND) if self._claims else BOUND
            shape = np.shape(observation[key]) if self._claims else (np.size(observation[key]),)
            boxes[key] = gym.spaces.Box(-bound, bound, shape, dtype)
        for name in cameras:
            lens = episode.world.cameras[name].settings.intrinsics
            boxes[name + IMAGE] = gym.spaces.Box(0, 255, (lens.height, lens.width, 3), np.uint8)
        self.observation: gym.Space[Any] = gym.spaces.Dict(boxes)
        if is_flat:
            size = sum(np.size(observation[key]) for key in self.keys)
            self.observation = gym.spaces.Box(-BOUND, BOUND, (size,), np.float32)

    def observed(self, observation: Observation) -> Any:
        if self._is_flat:
            return np.concatenate([observation[k] for k in self.keys], axis=None, dtype=np.float32)
        images = {key: observation[key] for key in self._images}
        if self._claims:
            return {**observation, **images}
        return {key: np.asarray(observation[key], np.float32).ravel() for key in self.keys} | images

    def in_units(self, action: Any) -> Any:
        """Return an action of −1 to 1 in the layout's units. Any other thing is passed on."""
        if self._is_in_units:
            return action
        values = np.asarray(action, float)
        return self._middle + self._half * values if values.shape == self._half.shape else action

    def scaled(self, action: Floats) -> Any:
        return ((action - self._middle) / self._half).astype(self.action.dtype)
