"""Tasks by name or from a file, and the check of their attributes."""

import copy
import inspect
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from dvidia_core.config import NonNegative, Positive, Text
from dvidia_core.errors import InputError, suggest
from dvidia_core.io.yaml_file import validated
from dvidia_sim.tasks.actions import Control
from dvidia_sim.tasks.bundled import claimed
from dvidia_sim.tasks.pose_sensor import PoseSensor
from dvidia_sim.tasks.python_files import PythonFile, read_python, split_entry
from dvidia_sim.tasks.task import Task, defines

MAX_DURATION_S = 600
_MISSPELT = 0.88  # difflib's likeness. It catches `duration`, and lets `goal_m` pass.
CLAIMED = {task.name: task for task in (claimed.Reach(), claimed.PressFit(), claimed.Place())}
LEARNABLE = {f"{name}-v1": Path(claimed.__file__).with_name(f"{name}.py") for name in CLAIMED}


class _Attributes(Control):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    goal: Text
    scene: str | Path | None
    profile: str | Path | None
    world: str | Path | None
    guards: str | Path | None
    playbook: str | Path | None
    duration_s: Annotated[Positive, Field(le=MAX_DURATION_S)]
    hold_s: NonNegative
    frame: Literal["world", "base"]
    objects: tuple[Text, ...]
    pose_sensor: PoseSensor
    cameras: dict[str, Any]
    drills: tuple[Text, ...]
    fixture: Text | None


@dataclass(frozen=True)
class TaskSource:
    """Where a task comes from: a file, which can be sent and bundled, or an object."""

    origin: PythonFile | Task

    @property
    def file(self) -> PythonFile | None:
        return self.origin if isinstance(self.origin, PythonFile) else None

    @property
    def where(self) -> object:
        """What an error about it names."""
        return self.file.path if self.file else self.new().name

    @property
    def folder(self) -> Path:
        """Where its paths start."""
        if self.file:
            return self.file.path.parent
        file = getattr(inspect.getmodule(self.origin), "__file__", None)
        return Path(file).parent if file else Path.cwd()

    def new(self) -> Task:
        """Return the task for one episode."""
        if isinstance(origin := self.origin, Task):
            task, usual_name = copy.copy(origin), type(origin).__name__
        else:
            task, usual_name = origin.call(_class_in(origin)), origin.path.stem
        task.name = task.name or usual_name
        task.goal = task.goal or task.name
        return task


def task_named(task: str | Path | Task | type[Task]) -> TaskSource:
    """Find a bundled task, or run `FILE.py[:NAME]`, and check it."""
    if isinstance(task, str | Path):
        source = TaskSource(CLAIMED.get(str(task)) or _file_named(str(task)))
    else:
        source = TaskSource(task if isinstance(task, Task) else task())
    own = source.new()
    where = source.where
    validated(_Attributes, {name: getattr(own, name) for name in _Attributes.model_fields}, where)
    if not defines(own, "is_success"):
        raise InputError(
            where, "does not say when it is done", "define is_success in the task's class"
        )
    if own.claims and source.origin not in CLAIMED.values():
        raise InputError(where, "sets claims, which is not for a task of your own", "remove it")
    known = [name for name in dir(Task) if not name.startswith("_")]
    for name in () if own.claims else {*dir(own)}.difference(dir(Task)):
        for meant in get_close_matches(name, known, 1, _MISSPELT):
            raise InputError(where, f"has {name}, which a task does not use", f"write {meant}")
    return source


def _file_named(name: str) -> PythonFile:
    path, entry = split_entry(str(LEARNABLE.get(name, name)), "")
    if path.suffix != ".py":
        raise InputError(name, "is not a task", suggest(name, [*CLAIMED, *LEARNABLE, "FILE.py"]))
    return read_python("task", path.absolute(), entry)


def _class_in(file: PythonFile) -> type[Task]:
    module = file.module()
    tasks = {
        name: each
        for name, each in vars(module).items()
        if isinstance(each, type) and issubclass(each, Task) and each is not Task
    }
    own = [name for name, each in tasks.items() if each.__module__ == module.__name__]
    if not tasks:
        raise InputError(file.path, "has no task", "subclass dvidia_sim.Task in it")
    if file.entry and file.entry not in tasks:
        raise InputError(file.path, f"has no task {file.entry}", suggest(file.entry, tasks))
    if not file.entry and len(own) != 1:
        cause = f"has the tasks {', '.join(tasks)}"
        raise InputError(file.path, cause, f"choose one, like {file.path.name}:{[*tasks][-1]}")
    return tasks[file.entry or own[0]]
