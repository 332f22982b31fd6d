"""A task with its robots, its scene and the way that its policy acts."""

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field

from dvidia_core.config import Section
from dvidia_core.embodiment import Embodiment
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import validated
from dvidia_sim.cameras.mounts import MountedCamera, mounted_cameras
from dvidia_sim.model.embodiment import embodiment_of
from dvidia_sim.model.scenes import bundled_scenes, scene_sha256
from dvidia_sim.profile.cameras import Cameras, overlay_cameras
from dvidia_sim.profile.loader import DEFAULT_PROFILE, as_profile, bundled_profiles
from dvidia_sim.profile.schema import Profile
from dvidia_sim.tasks.actions import Control
from dvidia_sim.tasks.loader import TaskSource, task_named
from dvidia_sim.tasks.policies import PolicyFile, policy_named
from dvidia_sim.tasks.python_files import Result
from dvidia_sim.tasks.task import Task
from dvidia_sim.world_file import WorldFile, read_world

Group = Literal["training", "development", "confirmation"]
GROUPS: tuple[Group, ...] = get_args(Group)


class _Cameras(Section):
    cameras: Cameras = Field(default={})


@dataclass(frozen=True)
class TaskCell:
    """All that an episode needs, but for what is drawn. It can be sent to another process."""

    source: TaskSource
    robots: WorldFile = field(repr=False)
    control: Control

    @property
    def task(self) -> Task:
        return self.source.new()

    @property
    def profiles(self) -> dict[str, Profile]:
        return self.robots.profiles

    @property
    def profile(self) -> Profile:
        """The first robot's."""
        return next(iter(self.profiles.values()))

    @property
    def embodiment(self) -> Embodiment:
        return embodiment_of(self.profiles)

    @property
    def cameras(self) -> dict[str, MountedCamera]:
        return mounted_cameras(self.profiles, self.robots.tf_prefixes, self.robots.cameras or {})

    @property
    def task_sha256(self) -> str | None:
        return self.source.file.sha256 if self.source.file else None

    @property
    def scene_sha256(self) -> str | None:
        return scene_sha256(self.robots.scene) if self.robots.scene else None

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call one of the task's methods. If it is from a file, errors name their line."""
        file = self.source.file
        return file.call(work, *arguments) if file else work(*arguments)

    def acting(self, where: object, **changes: Any) -> "TaskCell":
        """Return this cell with other keys of its `Control`. None changes nothing."""
        given = {key: value for key, value in changes.items() if value is not None}
        control = validated(Control, self.control.model_dump() | given, where)
        if control != self.control and self.task.claims:
            cause = f"changes how {self.task.name} is controlled, which is fixed"
            raise InputError(where, cause, "use the task's -v1 version")
        return replace(self, control=control)

    def with_policy(self, name: str) -> tuple["TaskCell", PolicyFile]:
        """Read a policy, and return it with the cell in which it acts as it says it does."""
        policy = policy_named(name, self.source.file)
        return self.for_policy(policy), policy

    def for_policy(self, policy: PolicyFile) -> "TaskCell":
        if self.task.claims:
            return self
        needs = policy.needs()
        if (wanted := needs.pop("embodiment", None)) and wanted != self.embodiment.sha256:
            cause = f"was trained on another robot than {self.embodiment}"
            raise InputError(policy.name, cause, "give its --profile or --world")
        if (frame := needs.pop("frame", None)) not in (None, self.task.frame):
            cause = f"acts in the frame {frame}, and {self.task.name} in {self.task.frame}"
            raise InputError(policy.name, cause, "give its own task with --task")
        self.check_cameras(needs.pop("cameras", ()))
        return self.acting(f"{policy.name}, INTERFACE", **needs)

    def check_cameras(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in (known := self.cameras):
                remedy = suggest(name, known) if known else "declare it in the task's `cameras`"
                raise InputError(f"camera {name}", "is unknown", remedy)


def cell_of(
    task: str | Path | Task | type[Task],
    profile: Profile | str | Path | None = None,
    world: WorldFile | str | Path | None = None,
    scene: str | Path | None = None,
) -> TaskCell:
    """Return a task's cell. What is not given is as the task has it."""
    source = task_named(task)
    own, folder = source.new(), source.folder
    if profile is not None and world is not None:
        raise InputError("the world", "and the profile each name the robots", "give only one")
    if profile is None and world is None:
        world = own.world and folder / own.world
        profile = beside(folder, own.profile, bundled_profiles()) or DEFAULT_PROFILE
    if isinstance(world, WorldFile):
        robots = world
    elif world:
        robots = read_world(world)
    else:
        robots = WorldFile({"": as_profile(profile or DEFAULT_PROFILE)}, {"": ""}, None)
    where = source.where
    if own.claims and len(robots.profiles) > 1:
        raise InputError(where, "is for one robot", "give a profile in place of the world")
    declared = overlay_cameras({}, own.cameras, where, folder)
    cameras = validated(_Cameras, {"cameras": declared}, where).cameras | (robots.cameras or {})
    scene = scene or beside(folder, own.scene, bundled_scenes()) or robots.scene
    control = {name: getattr(own, name) for name in Control.model_fields}
    return TaskCell(source, robots._replace(scene=scene, cameras=cameras), Control(**control))


def beside(
    folder: Path, name: str | Path | None, bundled: Container[object] = ()
) -> str | Path | None:
    """Return a bundled name as it is, and any other as a path from `folder`."""
    return name if name is None or name in bundled else folder / name


def profiles_name(profiles: Mapping[str, Profile]) -> str:
    """Return what results call a cell's robots."""
    return " + ".join(profile.name for profile in profiles.values())


def profiles_sha256(profiles: Mapping[str, Profile]) -> str:
    """Return the hash of one robot's profile, or of all the names and profiles of several."""
    if len(profiles) == 1:
        return next(iter(profiles.values())).sha256
    listed = [(name, profile.sha256) for name, profile in profiles.items()]
    return hashlib.sha256(repr(listed).encode()).hexdigest()
