"""When a task's sensors have shown it done for long enough."""

from dvidia_sim.tasks.task import Observation, Task
from dvidia_sim.tasks.task_cell import TaskCell


class SensedCompletion:
    """Times how long `looks_done` has held. That ends a run on a robot, and a sweep's trial."""

    def __init__(self, cell: TaskCell, task: Task) -> None:
        self._cell, self._task, self._done_s = cell, task, 0.0

    def is_done(self, observation: Observation) -> bool:
        """Return whether it has held for `hold_s`. Call this once for each action."""
        looks_done = self._cell.call(lambda: bool(self._task.looks_done(observation)))
        self._done_s = self._done_s + 1 / self._cell.control.rate_hz if looks_done else 0.0
        return self._done_s > self._task.hold_s + 1e-9
