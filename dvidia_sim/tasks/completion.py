"""When a task's sensors have shown it done for long enough."""

from dvidia_sim.tasks.task import Observation, Task
from dvidia_sim.tasks.task_cell import TaskCell


class SensedCompletion:
    """It ends a run on a robot, and so it ends a sweep's trial too."""

    def __init__(self, cell: TaskCell, task: Task) -> None:
        self._cell, self._task, self._done_s = cell, task, 0.0

    def is_done(self, observation: Observation) -> bool:
        """Take each action's observation, before the policy can change it."""
        looks_done = self._cell.call(lambda: bool(self._task.looks_done(observation)))
        self._done_s = self._done_s + 1 / self._cell.control.rate_hz if looks_done else 0.0
        return self._done_s > self._task.hold_s + 1e-9
