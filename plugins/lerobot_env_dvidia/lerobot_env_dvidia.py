"""`--env.type=dvidia`: a bundled task or a task's file, with the features of its datasets."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from lerobot.envs.configs import EnvConfig

from dvidia_skills.follower.environment import DatasetEnv

GYM_ID = f"{__name__}/Task-v1"
gym.register(GYM_ID, lambda **arguments: DatasetEnv(**arguments))


@EnvConfig.register_subclass("dvidia")
@dataclass
class DvidiaEnv(EnvConfig):
    task: str = "place-v1"
    fps: int = 0  # By default, the task's own.
    profile: str | None = None
    world: str | None = None
    action: str | None = None
    group: str = "development"
    cameras: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        env = DatasetEnv(**self.gym_kwargs)
        self.fps = env.rate_hz
        self._names = {"state_names": env.state_names, "action_names": (*env.env.action_names,)}

    @property
    def gym_id(self) -> str:
        return GYM_ID

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        keys = ("task", "profile", "world", "action", "group", "cameras")
        return {key: getattr(self, key) for key in keys} | {"rate_hz": self.fps or None}

    def sim_settings(self) -> dict[str, Any]:
        is_joint = self._names["action_names"][0].endswith(".pos")
        mode = {"control_mode": "position" if is_joint else "delta"}
        return dict(super().sim_settings()) | self._names | mode
