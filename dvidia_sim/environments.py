"""The tasks as Gymnasium environments. Importing this registers them. Its names are public."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dvidia_core.arrays import Floats
from dvidia_core.machine import cores
from dvidia_sim.profile.loader import DEFAULT_PROFILE, as_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import Ensemble, Kind, default_kind
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.goals import TASKS, task_named
from dvidia_sim.tasks.interface import (
    ACTIONS,
    CLAIM,
    Observation,
    Policy,
    checked,
    observation_fields,
)
from dvidia_sim.tasks.policies import policy_named

__all__ = ["TaskEnv", "ThreadedEnvs", "load_policy"]

SUCCESS_REWARD, REWARD_PER_M = 10.0, 10.0
Step = tuple[Observation, float, bool, bool, dict[str, Any]]


def load_policy(name: str, task: str) -> Policy:
    """Return a policy for one episode.

    Args:
        name: `careful`, `hasty`, `careless`, or `FILE.py[:NAME]`. That file is run.
        task: `reach`, `press_fit` or `place`.

    Raises:
        InputError: There is no such policy or task, or the file fails.
    """
    return policy_named(name).start(task_named(task).name)


class TaskEnv(gym.Env[Any, Any]):
    """One task. Each reset draws another robot and cell from an ensemble.

    Observations come from the sensor model. Only the reward and `info` use the solver's values.

    Args:
        task: `reach`, `press_fit` or `place`.
        profile: A `Profile`, a bundled name or a path.
        scene: An MJCF file in place of the task's own.
        ensemble: What varies between resets. By default `fit` for a fitted profile, else `causes`.

    Raises:
        InputError: The task is unknown, or the profile cannot be used.
    """

    def __init__(
        self,
        task: str,
        profile: Profile | str | Path = DEFAULT_PROFILE,
        scene: str | Path | None = None,
        ensemble: Kind | None = None,
    ) -> None:
        profile = as_profile(profile)
        self._task, self._scene = task_named(task), scene
        self._ensemble = Ensemble(profile, ensemble or default_kind(profile))
        self.action_space = gym.spaces.Box(-1.0, 1.0, (len(ACTIONS),), np.float64)
        self.observation_space = gym.spaces.Dict(
            {
                n: gym.spaces.Box(-f.bound, f.bound, f.shape, np.float64)
                for n, f in observation_fields(profile.arm.joint_count).items()
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        point, own_seed = self._ensemble.point(self.np_random), self.np_random.integers(2**31)
        member = self._ensemble.member(point, int(own_seed))
        self._episode = Episode(self._task, member, self._scene)
        self._miss_m = self._episode.miss_m()
        return self._episode.observation(), {"causes": dict(member.causes)}

    def step(self, action: Any) -> Step:
        episode, before_m = self._episode, self._miss_m
        episode.step(action := checked(action))
        self._miss_m, claimed = episode.miss_m(), bool(action[CLAIM] > 0)
        success, stopped = claimed and episode.is_done(), episode.stop_cause is not None
        reward = REWARD_PER_M * (before_m - self._miss_m) + SUCCESS_REWARD * (success - stopped)
        info = {"is_success": success, "protective_stop": stopped}
        ended = claimed or stopped
        return episode.observation(), reward, ended, episode.is_out_of_time and not ended, info


class ThreadedEnvs(VectorEnv[Observation, Any, Any]):
    """Many `TaskEnv`s on threads. The kernel releases the GIL, so they step side by side.

    Args:
        num_envs: How many environments there are.
        threads: By default, one for each core.
        **arguments: Those of `TaskEnv`.
    """

    def __init__(self, num_envs: int = 1, threads: int | None = None, **arguments: Any) -> None:
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self._envs = [TaskEnv(**arguments) for _ in range(num_envs)]
        self.single_action_space = self._envs[0].action_space
        self.single_observation_space = self._envs[0].observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._pool = ThreadPoolExecutor(threads := threads or cores())
        self._shares = np.array_split(np.arange(num_envs), min(threads, num_envs))
        self._ended = np.zeros(num_envs, bool)
        self._observations: Sequence[Observation] = ()  # the newest of each

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        seeds: Any = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
        seeds = seeds or [None] * self.num_envs
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans")
        if not (mask.all() or self._observations):
            raise ValueError("the first reset must reset every environment")

        def restart(i: int) -> tuple[Observation, dict[str, Any]]:
            return self._envs[i].reset(seed=seeds[i]) if mask[i] else (self._observations[i], {})

        observations, infos = zip(*self._each(restart), strict=True)
        self._ended[mask] = False
        return self._stacked(observations, infos)

    def step(self, actions: Any) -> tuple[Observation, Floats, Any, Any, dict[str, Any]]:
        def advance(i: int) -> Step:
            if not self._ended[i]:
                return self._envs[i].step(actions[i])
            observation, info = self._envs[i].reset()
            return observation, 0.0, False, False, info

        observations, rewards, terminated, truncated, infos = zip(*self._each(advance), strict=True)
        self._ended[:] = np.logical_or(terminated, truncated)
        observation, info = self._stacked(observations, infos)
        return observation, np.array(rewards), np.array(terminated), np.array(truncated), info

    def close_extras(self, **_: Any) -> None:
        self._pool.shutdown()

    def _each(self, work: Callable[[int], Any]) -> list[Any]:
        shares = self._pool.map(lambda share: [*map(work, share)], self._shares)
        return [result for share in shares for result in share]

    def _stacked(
        self, observations: Sequence[Observation], infos: Sequence[dict[str, Any]]
    ) -> tuple[Observation, dict[str, Any]]:
        self._observations = observations
        merged: dict[str, Any] = {}
        for i, info in enumerate(infos):
            merged = self._add_info(merged, info, i)
        return {
            name: np.array([each[name] for each in observations]) for name in observations[0]
        }, merged


for _name in TASKS:
    gym.register(
        f"dvidia/{_name.title().replace('_', '')}-v0",
        f"{__name__}:TaskEnv",
        vector_entry_point=f"{__name__}:ThreadedEnvs",
        kwargs={"task": _name},
    )
