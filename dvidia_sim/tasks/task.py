"""The base class of every task."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dvidia_sim.tasks.pose_sensor import PoseSensor
from dvidia_sim.tasks.state import TaskState

Observation = dict[str, NDArray[Any]]
Policy = Callable[[Observation], ArrayLike]
REWARD_PER_M = 10.0


class Task:
    """What a policy is to do. Subclass it, name a `scene`, and write `is_success`.

    Each episode gets its own copy, so `vary_scene` and `reset` may keep what they draw on `self`.
    What `vary_scene` keeps needs a default on the class, since it is not always called.
    Paths are relative to the file that holds the class.

    Attributes:
        name: By default, its file's name.
        goal: One sentence. It is also the instruction in a dataset.
        scene: An MJCF file, or a bundled name.
        profile, world: Its robot, or a world file with several, unless the user gives others.
        duration_s: When an episode runs out of time.
        hold_s: For how long `is_success` must stay true.
        rate_hz: How often the policy acts, from 1 to 100.
        action: `twist`, `delta_pose` or `joint`.
        axes: Those of `x y z rx ry rz` that a twist or a delta pose has. The others are held.
        action_scale: What an action of 1 means, as a share of 0.5 m/s and 1 rad/s for a twist, or
            of 50 mm and 0.1 rad for a delta pose. Lower it for fine work.
        frame: That of observations and actions: `world`, or the first robot's `base`.
        objects: The bodies in the scene's `<worldbody>` whose poses are sensed.
        pose_sensor: How well they are sensed.
        cameras: As in a world file.
        fixture: A site on the body that an ensemble or a drill displaces.
        guards, playbook: YAML files. By default, any alarm makes the arm stand still.
        drills: YAML files, or bundled names.
        hand_controller: On ROS, the forward controller that commands a hand's actuators.
        source_group: What this episode shares with others that must not be in another group, such
            as one object's name. By default an episode shares nothing.
    """

    name: str = ""
    goal: str = ""
    scene: str | Path | None = None
    profile: str | Path | None = None
    world: str | Path | None = None
    duration_s: float = 10.0
    hold_s: float = 0.0
    rate_hz: int = 20
    action: str = "twist"
    axes: tuple[str, ...] = ("x", "y", "z", "rx", "ry", "rz")
    action_scale: float = 1.0
    frame: str = "world"
    objects: tuple[str, ...] = ()
    pose_sensor: PoseSensor = PoseSensor()
    cameras: ClassVar[Mapping[str, Any]] = {}
    fixture: str | None = None
    guards: str | Path | None = None
    playbook: str | Path | None = None
    drills: tuple[str, ...] = ("person_enters", "stop_pressed")
    hand_controller: str = "hand_controller"
    claims: bool = False  # Only the bundled tasks of the -v0 environments end on a policy's claim.
    source_group: str | None = None

    def vary_scene(
        self, scene: mujoco.MjSpec, random: np.random.Generator, group: str
    ) -> Mapping[str, float] | None:
        """Change the scene for one episode, before it is compiled.

        It is called again for each camera's copy, so take all chance from `random`. It is not
        called for drills, for `dvidia run`, or to size the observations.

        Args:
            scene: The scene alone, with its own names.
            random: The episode's generator.
            group: `training`, `development` or `confirmation`. Each has other random numbers.

        Returns:
            What was drawn, by name. A sweep looks among these for the causes of failures.
        """
        return None

    def reset(self, state: TaskState, random: np.random.Generator) -> None:
        """Start an episode: draw a goal, or call `state.world.reset` with other joint angles."""

    def observe(self, sensed: Observation) -> Observation:
        """Return what the policy sees, from what the sensors report. Images come after this."""
        return sensed

    def is_success(self, state: TaskState) -> bool:
        """Return whether the task is truly done, by the solver's own values."""
        raise NotImplementedError("a task needs is_success")

    def remaining_m(self, state: TaskState) -> float:
        """Return how far the task is from done. The reward and the drills' `within_m` use it."""
        return 0.0

    def reward(self, state: TaskState, progress_m: float) -> float:
        """Return a step's reward, given how much `remaining_m` fell in it.

        The environment adds 10 for success, and takes 10 for a protective stop.
        """
        return REWARD_PER_M * progress_m

    def looks_done(self, observation: Observation) -> bool:
        """Return whether the sensors show the task done. This ends a run, and a sweep's trial."""
        return False

    def teacher(self) -> Policy:
        """Return a scripted policy for one episode. Commands know it as `teacher`."""
        raise NotImplementedError("this task has no teacher")


def defines(task: Task, method: str) -> bool:
    """Return whether a task has its own version of a method."""
    return getattr(type(task), method) is not getattr(Task, method)
