"""One hardware component: named numbers that go to and from the controllers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Set

import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats

WAITING = 2.0  # A controller sets a request's answer to this, and the hardware to 1 or 0.


class Interfaces:
    """Values in one array. A group of them is a view of it, and is found by a short key."""

    def __init__(self, groups: dict[str, Iterable[str]]) -> None:
        self.names: list[str] = []
        self.slices = {}
        for key, names in groups.items():
            first = len(self.names)
            self.names += names
            self.slices[key] = slice(first, len(self.names))
        self.values = np.full(len(self.names), np.nan)
        self._views = {key: self.values[part] for key, part in self.slices.items()}

    def __getitem__(self, key: str) -> Floats:
        return self._views[key]

    def __setitem__(self, key: str, values: ArrayLike) -> None:
        self._views[key][:] = values


class System(ABC):
    states: Interfaces
    commands: Interfaces
    required: Set[str]  # as `state name` or `command name`

    def __init__(self) -> None:
        self.written: set[int] = set()  # the commands to be sent back

    def write_back(self, key: str, values: ArrayLike) -> None:
        """Change a command, as the drivers do to answer a request or to mark it as taken."""
        self.commands[key] = values
        self.written.update(range(len(self.commands.names))[self.commands.slices[key]])

    def configure(self) -> None:  # noqa: B027
        """A plugin has connected."""

    @abstractmethod
    def activate(self) -> None: ...

    @abstractmethod
    def deactivate(self) -> None:
        """Also called when the manager is gone."""

    @abstractmethod
    def obey(self, elapsed_s: float) -> None:
        """Act on `commands`."""

    @abstractmethod
    def report(self) -> None:
        """Bring `states` up to date."""

    def prepare(self, start: Set[str], stop: Set[str]) -> None:  # noqa: B027
        """Raise `Refusal` unless controllers may claim and release these commands."""

    def perform(self, start: Set[str], stop: Set[str]) -> None:  # noqa: B027
        """They do so now."""
