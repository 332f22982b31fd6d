"""The base classes of guards. To add a kind, subclass one and list it in `loader.KINDS`."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import StrictBool, model_validator

from dvidia_core.arm import Arm
from dvidia_core.arrays import Flags, Floats
from dvidia_core.config import NonNegative, Section
from dvidia_core.skeleton import Skeleton
from dvidia_core.traces.trace import Signal, Trace


class GuardInput(NamedTuple):
    """The samples that a guard checks, and the arm that they are of."""

    rows: Trace
    now_s: float  # No more samples will come for times up to this.
    skeleton: Skeleton

    @property
    def joint_names(self) -> tuple[str, ...]:
        return self.skeleton.arm.joint_names


class Level(NamedTuple):
    """How far each part is beyond its limit, from each stamp to the next. Inside is negative."""

    time_s: Floats
    excess: Floats  # one column for each part
    parts: Sequence[str] = ("",)


class Guard(Section):
    """A condition on a robot's signals. Its fields are its keys in a guards file."""

    unit: ClassVar[str] = ""  # of its limit and hysteresis; empty if it is only true or false
    signals: ClassVar[tuple[Signal, ...]] = ()
    on_silence: ClassVar[bool] = False  # whether it also checks the time between samples
    # Keys that came after the first release. At their defaults they leave stored hashes unchanged.
    added_keys: ClassVar[tuple[str, ...]] = ()

    debounce_s: NonNegative = 0.0
    release_s: NonNegative = 0.0
    stop: StrictBool = True

    @property
    def needs(self) -> tuple[Signal, ...]:
        """The signals that it reads. The first gives the stamps of its level."""
        return self.signals

    @property
    def memory_s(self) -> float | None:
        """How far back it looks. None if each sample is checked alone, as soon as it comes."""
        return None

    @property
    def margin(self) -> float:
        """How far inside the limit the level must be for the guard to clear."""
        return 0.0

    def check_arm(self, arm: Arm) -> None:
        """Raise `ValueError` if its keys make no sense for this arm."""

    def level(self, given: GuardInput) -> Level:
        """Return how far the samples are beyond the limit."""
        raise NotImplementedError


class Limit(Guard):
    """A guard that compares a quantity with a limit, and may have hysteresis."""

    hysteresis: NonNegative = 0.0

    @property
    def margin(self) -> float:
        return self.hysteresis

    @model_validator(mode="after")
    def _can_activate_and_clear(self) -> Self:
        for key, value in self:
            if key.startswith(("max_", "rise_")):
                self._check_room(key, bounds(np.ravel(value)).min())
        return self

    def _check_room(self, key: str, room: float) -> None:
        """`room` is the farthest that a value can be inside the tightest limit."""
        if room == np.inf:
            raise ValueError(f"{key} sets no limit, so it could never be active")
        if self.hysteresis >= room:
            raise ValueError(f"hysteresis leaves no room within {key}, so it could never clear")


def bounds(limits: Iterable[float | None]) -> Floats:
    """Return the limits as an array, with infinity where there is none."""
    return np.array([np.inf if limit is None else limit for limit in limits])


def verdict(time_s: Floats, violated: Flags | ArrayLike, parts: Sequence[str] = ("",)) -> Level:
    """Return the level of a condition that is only true or false."""
    return Level(time_s, np.where(violated, 1.0, -1.0).reshape(len(time_s), len(parts)), parts)
