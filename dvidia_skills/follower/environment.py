"""A task's environment with the observations and actions of its datasets, under LeRobot's keys."""

from typing import Any

import gymnasium as gym
import numpy as np

from dvidia_sim.environments import TaskEnv
from dvidia_sim.tasks.observations import IMAGE, is_of_a_robot
from dvidia_sim.tasks.spaces import BOUND
from dvidia_skills.datasets.collector import state_names, state_of


class DatasetEnv(gym.Wrapper[Any, Any, Any, Any]):
    """It takes the arguments of `TaskEnv`."""

    env: TaskEnv
    metadata = TaskEnv.metadata

    def __init__(self, **arguments: Any) -> None:
        super().__init__(env := TaskEnv(**arguments, observation="dict"))
        episode, self._cameras = env._episode, arguments.get("cameras", ())
        self.task_description, self.state_names = episode.task.goal, state_names(episode.arms)
        self.rate_hz, layout = episode.layout.control.rate_hz, episode.layout
        self._max_episode_steps = int(np.ceil(episode.task.duration_s * self.rate_hz))
        self.action_space = gym.spaces.Box(*np.array([layout.low, layout.high], np.float32))
        spaces: Any = env.observation_space
        renamed = self._renamed(spaces.sample())
        boxes: dict[str, gym.Space[Any]] = {
            key: gym.spaces.Box(-BOUND, BOUND, values.shape)
            for key, values in renamed.items()
            if key != "pixels"
        }
        if self._cameras:
            boxes["pixels"] = gym.spaces.Dict({n: spaces[n + IMAGE] for n in self._cameras})
        self.observation_space = gym.spaces.Dict(boxes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._renamed(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, *others = self.env.step(self.env._spaces.scaled(np.asarray(action)))
        return self._renamed(observation), *others  # type: ignore[return-value]

    def _renamed(self, observation: dict[str, Any]) -> dict[str, Any]:
        episode = self.env._episode
        renamed = {"agent_pos": state_of(episode.arms, episode.samples).astype(np.float32)}
        if others := [key for key in self.env.observation_names if not is_of_a_robot(key)]:
            renamed["environment_state"] = np.concatenate([observation[key] for key in others])
        pixels = {name: observation[name + IMAGE] for name in self._cameras}
        return renamed | ({"pixels": pixels} if pixels else {})
