"""The tasks as Gymnasium environments. Importing this registers them. Its names are public."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_core.graphics import keep_sdl_off_opengl
from dvidia_core.machine import cores
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.causes import CellEnsemble, Draw, Kind
from dvidia_sim.tasks.actions import ActionKind
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.loader import CLAIMED
from dvidia_sim.tasks.spaces import Spaces
from dvidia_sim.tasks.task import Policy, Task
from dvidia_sim.tasks.task_cell import GROUPS, Group, cell_of
from dvidia_sim.tasks.variation import Measured, Worlds
from dvidia_sim.viewer.film import render
from dvidia_sim.viewer.frames import VideoFrame
from dvidia_sim.world import World

__all__ = ["TaskEnv", "ThreadedEnvs", "load_policy"]

SUCCESS_REWARD, PICTURE_SIZE = 10.0, (640, 480)
_STEP_INFO = dict.fromkeys(("is_success", "protective_stop")).keys()
Step = tuple[Any, float, bool, bool, dict[str, Any]]


def load_policy(name: str, task: str) -> Policy:
    """Return a policy for one episode of a `-v0` environment. For others, see `TaskEnv.policy`.

    Args:
        name: `careful`, `hasty`, `careless`, or `FILE.py[:NAME]`. That file is run.
        task: `reach`, `press_fit` or `place`.

    Raises:
        InputError: There is no such policy or task, or the file fails.
    """
    if task not in CLAIMED:
        raise InputError(task, "is not a task with claims", suggest(task, CLAIMED))
    cell, policy = cell_of(task).with_policy(name)
    return policy.start(cell.task, Episode(cell, Draw.nominal(cell.profiles, 0)).layout)


class TaskEnv(gym.Env[Any, Any]):
    """One task. Each reset draws another robot from an ensemble, and the task varies its scene.

    Observations come from the sensor model. Only the reward and `info` use the solver's values.
    Each number of an action goes from −1 to 1.

    Args:
        task: A bundled name, `FILE.py[:NAME]`, or a `Task` or its class.
        profile: A `Profile`, a bundled name or a path, in place of the task's own robot.
        scene: An MJCF file in place of the task's own.
        ensemble: What varies between resets. By default `fit` for a fitted profile, else `causes`.
        world: A world file, in place of a profile.
        action: The kind of action, in place of the task's own.
        rate_hz: How often an action comes, in place of the task's own rate.
        observation: `flat`, or `dict`, which is the default with cameras and for `-v0`.
        cameras: The names of those whose images are observed, as `NAME_image`.
        group: `training`, `development` or `confirmation`.
        render_mode: `rgb_array`. `gymnasium.make` also takes `human`, for a window.

    Raises:
        InputError: The task is unknown, or a file or an argument cannot be used.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        task: str | Path | Task | type[Task],
        profile: Profile | str | Path | None = None,
        scene: str | Path | None = None,
        ensemble: Kind | None = None,
        *,
        world: str | Path | None = None,
        action: ActionKind | None = None,
        rate_hz: int | None = None,
        observation: Literal["flat", "dict"] | None = None,
        cameras: Sequence[str] = (),
        group: Group = "training",
        render_mode: str | None = None,
    ) -> None:
        cell = cell_of(task, profile, world, scene).acting(
            "TaskEnv", action=action, rate_hz=rate_hz
        )
        cell.check_cameras(cameras)
        forms = ["dict"] if cameras else ["dict", "flat"] if cell.task.claims else ["flat", "dict"]
        form = _chosen("observation", observation or forms[0], forms)
        if render_mode is not None:
            _chosen("render_mode", render_mode, self.metadata["render_modes"])
        self._cell, self.render_mode = cell, render_mode
        self._group = _chosen("group", group, GROUPS)
        self._ensemble = CellEnsemble.of(cell.profiles, ensemble)
        self._worlds = Worlds()
        self._episode = Episode(cell, Draw.nominal(cell.profiles, 0), worlds=self._worlds)
        self._spaces = Spaces(self._episode, cameras, form == "flat")
        self.action_space, self.observation_space = self._spaces.action, self._spaces.observation
        self.metadata = self.metadata | {"render_fps": cell.control.rate_hz}
        if cell.task.claims and not render_mode:  # check_env must pass on -v0 with no OpenGL.
            self.metadata["render_modes"] = []
        self._remaining_m, self._is_whole = self._episode.remaining_m(), True
        self._pictures: Generator[Any, None, None] | None = None

    @property
    def world(self) -> World:
        """The present episode's. A reset may rewrite it, or make a new one."""
        return self._episode.world

    @property
    def task(self) -> Task:
        """The present episode's copy."""
        return self._episode.task

    @property
    def action_names(self) -> list[str]:
        return [*self._episode.layout.meanings]

    @property
    def observation_names(self) -> list[str]:
        """The observations other than images, in the order of a flat one."""
        return [*self._spaces.keys]

    def policy(self, name: str) -> Callable[[], Any]:
        """Return a function that gives a named policy's action in the present episode.

        Raises:
            InputError: There is no such policy, or its action settings differ from these.
        """
        cell, file = self._cell.with_policy(name)
        if cell.control != self._cell.control:
            remedy = f"make it with action={cell.control.action!r}, rate_hz={cell.control.rate_hz}"
            raise InputError(name, "has other action settings than this environment", remedy)
        episode = self._episode
        act = file.start(episode.task, episode.layout)
        return lambda: self._spaces.scaled(act(episode.observation()))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: Of all that is drawn from here on.
            options: For this episode only: a `group`; `causes` of the cell, such as `delay_steps`;
                `q_rad`, by robot if there are several; and `object_poses`, each x, y, z and a
                quaternion x, y, z, w in the world. Other keys are ignored, as learners add some.
        """
        super().reset(seed=seed)
        options, (draw, _) = options or {}, self._ensemble.draw(self.np_random)
        group = _chosen("group", options.get("group", self._group), GROUPS)
        measured = Measured.given(self._cell, options.get("q_rad"), options.get("object_poses"))
        draw = draw.with_causes(options.get("causes", {}))
        self.close()
        self._is_whole = False  # The world is rewritten from here on.
        episode = Episode(self._cell, draw, group, measured=measured, worlds=self._worlds)
        self._episode, self._remaining_m, self._is_whole = episode, episode.remaining_m(), True
        return self._spaces.observed(episode.observation()), {"causes": dict(episode.drawn)}

    def step(self, action: Any) -> Step:
        if not self._is_whole:
            raise gym.error.ResetNeeded("the last reset failed, so reset the environment again")
        episode, before_m = self._episode, self._remaining_m
        episode.step(episode.layout.checked(self._spaces.in_units(action)))
        self._remaining_m = episode.remaining_m()
        success, stopped = episode.ending == "done", episode.stop_cause is not None
        own = self._cell.call(episode.task.reward, episode.state, before_m - self._remaining_m)
        reward = float(own) + SUCCESS_REWARD * (success - stopped)
        truncated = episode.ending == "out_of_time"
        terminated = episode.ending is not None and not truncated
        info = {"is_success": success, "protective_stop": stopped}
        return self._spaces.observed(episode.observation()), reward, terminated, truncated, info

    def render(self) -> Any:
        """Return a picture of the cell, if a `render_mode` was given."""
        if self.render_mode is None:
            return None
        if self._pictures is None:
            keep_sdl_off_opengl()  # Gymnasium shows the mode `human` with pygame.
            self._pictures = render(self.world, repeat(VideoFrame(0.0)), PICTURE_SIZE)
        return np.array(next(self._pictures))

    def close(self) -> None:
        if self._pictures:
            self._pictures.close()
        self._pictures = None


def _chosen(name: str, value: Any, choices: Sequence[str]) -> Any:
    if value not in choices:
        raise InputError(f"{name}={value!r}", "cannot be used here", suggest(str(value), choices))
    return value


class ThreadedEnvs(VectorEnv[Any, Any, Any]):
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
        self._helper_count = min(threads or cores(), num_envs) - 1
        self._pool = ThreadPoolExecutor(max(self._helper_count, 1))
        self._ended = np.zeros(num_envs, bool)
        self._observations: Sequence[Any] = ()  # the newest of each

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seeds: Any = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
        seeds = seeds or [None] * self.num_envs
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans")
        if not (mask.all() or self._observations):
            raise ValueError("the first reset must reset every environment")

        def restart(i: int) -> tuple[Any, dict[str, Any]]:
            if not mask[i]:
                return self._observations[i], {}
            return self._envs[i].reset(seed=seeds[i], options=options)

        observations, infos = zip(*self._each(restart), strict=True)
        self._ended[mask] = False
        return self._stacked(observations, infos)

    def step(self, actions: Any) -> tuple[Any, Floats, Any, Any, dict[str, Any]]:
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
        for env in self._envs:
            env.close()

    def _each(self, work: Callable[[int], Any]) -> list[Any]:
        """Return `work` of each environment. This thread takes part, since it is awake already."""
        results: list[Any] = [None] * self.num_envs
        indices = iter(range(self.num_envs))

        def take_turns() -> None:
            for index in indices:
                results[index] = work(index)

        helpers = [self._pool.submit(take_turns) for _ in range(self._helper_count)]
        try:
            take_turns()
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()
        return results

    def _stacked(
        self, observations: Sequence[Any], infos: Sequence[dict[str, Any]]
    ) -> tuple[Any, dict[str, Any]]:
        self._observations = observations
        merged: dict[str, Any] = {}
        if all(info.keys() == _STEP_INFO for info in infos):  # Gymnasium's own way is slower.
            for key in _STEP_INFO:
                merged[key] = np.array([info[key] for info in infos])
                merged[f"_{key}"] = np.ones(self.num_envs, bool)
        else:
            for i, info in enumerate(infos):
                merged = self._add_info(merged, info, i)
        space = self.single_observation_space
        if not isinstance(space, gym.spaces.Dict):
            return np.array(observations), merged
        return {key: np.array([each[key] for each in observations]) for key in space}, merged


for _name in CLAIMED:
    for _version, _task in enumerate((_name, f"{_name}-v1")):
        gym.register(
            f"dvidia/{_name.title().replace('_', '')}-v{_version}",
            f"{__name__}:TaskEnv",
            vector_entry_point=f"{__name__}:ThreadedEnvs",
            kwargs={"task": _task},
        )
