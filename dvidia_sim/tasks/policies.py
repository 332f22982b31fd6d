"""Policies by name: scripted ones, a task's teacher, files, and the folders of `dvidia train`."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_sim.tasks.actions import ActionLayout
from dvidia_sim.tasks.python_files import PythonFile, read_python, split_entry
from dvidia_sim.tasks.task import Observation, Task

SCRIPTED, TEACHER = ("careful", "hasty", "careless"), "teacher"
DEFAULT_ENTRY, FOLDER_FILE = "Policy", "policy.py"
_TEACHER_ENTRY = "Task.teacher"
_SCRIPTS = Path(__file__).parent / "scripted.py"
CheckedPolicy = Callable[[Observation], Floats]


@dataclass(frozen=True)
class PolicyFile:
    """A policy that has not been run. Its entry is given the task's name for each episode."""

    name: str
    file: PythonFile

    @property
    def sha256(self) -> str:
        return self.file.sha256

    def identity(self) -> dict[str, str]:
        return {"name": self.name, "sha256": self.sha256}

    def needs(self) -> dict[str, Any]:
        """Return its `INTERFACE`: any keys of `Control`, `frame`, `cameras`, `embodiment`."""
        if self.file.entry == _TEACHER_ENTRY or not (given := self.file.assigned("INTERFACE")):
            return {}
        needs: dict[str, Any] = self.file.call(lambda: dict(ast.literal_eval(given)))
        return needs

    def start(self, task: Task, layout: ActionLayout) -> CheckedPolicy:
        """Return the policy for one episode."""
        file = self.file
        if file.entry == _TEACHER_ENTRY:
            policy = file.call(task.teacher)
        elif self.name in SCRIPTED and file.path.name == _SCRIPTS.name and not task.claims:
            cause = "supports only reach, press_fit and place"
            raise InputError(
                self.name, cause, f"for {task.name}, give {TEACHER} or your own policy"
            )
        else:
            policy = file.call(lambda: getattr(file.module(), file.entry)(task.name))
        return lambda observation: file.call(lambda: layout.checked(policy(observation)))


def is_policy(name: str) -> bool:
    """Return whether a name is meant as a policy's, and not as a recording's."""
    path = Path(name)
    if name in (*SCRIPTED, TEACHER) or name.endswith(".py") or ".py:" in name:
        return True
    return (path / FOLDER_FILE).is_file() or not (path.exists() or path.suffix)


def policy_named(name: str, task_file: PythonFile | None = None) -> PolicyFile:
    """Read a policy without running it. A teacher is part of its task's file."""
    if name in SCRIPTED:
        return PolicyFile(name, read_python("policy", _SCRIPTS, name.capitalize()))
    if name == TEACHER:
        if task_file is None:
            raise InputError(name, "is not a policy of this task", f"give {SCRIPTED[0]}, or --task")
        return PolicyFile(name, read_python("policy", task_file.path, _TEACHER_ENTRY))
    path, entry = split_entry(name, DEFAULT_ENTRY)
    shown = f"{path.name}:{entry}"
    if (path / FOLDER_FILE).is_file():
        path, shown = path / FOLDER_FILE, path.absolute().name
    if not path.is_file():
        others = ", ".join((TEACHER, *SCRIPTED))
        remedy = f"give FILE.py, FILE.py:NAME, a folder from `dvidia train`, or one of {others}"
        raise InputError(path, "no such policy", remedy)
    return PolicyFile(shown, read_python("policy", path.absolute(), entry))
