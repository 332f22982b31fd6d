"""What a follower needs of the twin or of a robot."""

from collections.abc import Sequence
from typing import Protocol

from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError
from dvidia_sim.tasks.actions import ActionAdapter
from dvidia_sim.tasks.arms import ArmSample


class StoppedError(DvidiaError):
    """The arm was stopped, and takes no more actions."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The arm was stopped: {cause}. Clear the cause, and connect again.")


class Link(Protocol):
    """`samples` and `take` raise `StoppedError` once a guard or the robot has stopped the arm."""

    @property
    def adapter(self) -> ActionAdapter: ...

    def samples(self) -> Sequence[ArmSample]: ...

    def take(self, action: Floats) -> None: ...

    def close(self) -> None: ...
