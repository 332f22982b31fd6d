"""One hardware component: named numbers that go to and from the controllers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats

WAITING = 2.0  # A controller sets a request's answer to this, and the hardware to 1 or 0.


class Interfaces:
    """Values in one array. A group of them is a view of it, and is found by a short key."""

    def __init__(self, groups: Mapping[str, Iterable[str]]) -> None:
        self.names: list[str] = []
        self.slices = {}
        for key, names in groups.items():
            first = len(self.names)
            self.names += names
            self.slices[key] = slice(first, len(self.names))
        self.values = np.full(len(self.names), np.nan)
        self._views = {key: self.values[part] for key, part in self.slices.items()}

    def names_of(self, key: str) -> list[str]:
        return self.names[self.slices[key]]

    def __getitem__(self, key: str) -> Floats:
        return self._views[key]

    def __setitem__(self, key: str, values: ArrayLike) -> None:
        self._views[key][:] = values


class System(ABC):
    """One part of a robot, such as its arm or its gripper, as a plugin sees it."""

    part: ClassVar[str]  # What messages call it.
    paces_the_world: ClassVar[bool] = False  # The world steps in time with its plugin's cycles.
    is_polled: ClassVar[bool] = False  # Its states need not be those after the latest step.
    robot_name = ""
    states: Interfaces
    commands: Interfaces
    required: Set[str]  # as `state name` or `command name`

    def __init__(self) -> None:
        self.written: set[int] = set()  # the commands to be sent back

    @property
    def offered(self) -> set[str]:
        """Its interfaces, as a plugin lists them."""
        states = {f"state {name}" for name in self.states.names}
        return states | {f"command {name}" for name in self.commands.names}

    @property
    def identifying(self) -> Set[str]:
        """A plugin that lists any of these interfaces means this system."""
        return self.required

    @property
    def claimed_modes(self) -> Set[str]:
        """The modes whose controllers are restarted after a reset, if they are running now."""
        return set()

    def write_back(self, key: str, values: ArrayLike) -> None:
        """Change a command, as the drivers do to answer a request or to mark it as taken."""
        self.commands[key] = values
        self.written.update(range(len(self.commands.names))[self.commands.slices[key]])

    def configure(self) -> None:  # noqa: B027
        """A plugin has connected."""

    def activate(self) -> None:  # noqa: B027
        """The manager has activated the hardware."""

    def deactivate(self) -> None:  # noqa: B027
        """The manager has deactivated the hardware, or is gone."""

    def restart(self) -> None:  # noqa: B027
        """The world has been reset."""

    @abstractmethod
    def obey(self, elapsed_s: float) -> None:
        """Act on `commands`."""

    @abstractmethod
    def report(self) -> None:
        """Bring `states` up to date."""

    def prepare(self, start: Set[str], stop: Set[str]) -> None:  # noqa: B027
        """Raise `Refusal` unless controllers may claim and release these commands."""

    def perform(self, start: Set[str], stop: Set[str]) -> None:  # noqa: B027
        """Controllers claim and release these commands now."""


def joint_interfaces(joints: Sequence[str]) -> dict[str, list[str]]:
    """Return the names of the joints' standard interfaces, by kind."""
    kinds = ("position", "velocity", "effort")
    return {kind: [f"{joint}/{kind}" for joint in joints] for kind in kinds}


def wrench_interfaces(sensor: str) -> list[str]:
    return [f"{sensor}/{part}.{axis}" for part in ("force", "torque") for axis in "xyz"]
