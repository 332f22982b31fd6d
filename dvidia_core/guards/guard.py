"""What every guard has."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import StrictBool, model_validator

from dvidia_core.arrays import Flags, Floats
from dvidia_core.config import NonNegative, Section
from dvidia_core.traces.trace import Signal, Trace


class GuardInput(NamedTuple):
    """What a guard looks at."""

    rows: Trace
    now_s: float  # up to when nothing more will come
    base_T_tcp: Callable[[Floats], Floats]


class Level(NamedTuple):
    """How far each part is beyond its limit, from each stamp to the next. Inside is negative."""

    time_s: Floats
    excess: Floats
    parts: Sequence[str] = ("",)


class Guard(Section):
    unit: ClassVar[str] = ""  # of its limit and hysteresis; none if it is only true or false
    signals: ClassVar[tuple[Signal, ...]] = ()
    on_silence: ClassVar[bool] = False  # whether it judges the time between samples too

    debounce_s: NonNegative = 0.0
    release_s: NonNegative = 0.0
    stop: StrictBool = True

    @property
    def needs(self) -> tuple[Signal, ...]:
        return self.signals

    @property
    def memory_s(self) -> float | None:
        """How far back it looks. None if each sample is judged alone, as soon as it comes."""
        return None

    @property
    def margin(self) -> float:
        """How far inside the limit it must be to clear."""
        return 0.0

    def level(self, scene: GuardInput) -> Level:
        raise NotImplementedError


class Limit(Guard):
    """A guard on a quantity."""

    hysteresis: NonNegative = 0.0

    @property
    def margin(self) -> float:
        return self.hysteresis

    @model_validator(mode="after")
    def _can_come_and_go(self) -> Self:
        for key, value in self:
            if key.startswith(("max_", "rise_")):
                self._check_room(key, bounds(np.ravel(value)).min())
        return self

    def _check_room(self, key: str, room: float) -> None:
        """`room` is how far inside its tightest limit anything can be."""
        if room == np.inf:
            raise ValueError(f"{key} sets no limit, so it could never be active")
        if self.hysteresis >= room:
            raise ValueError(f"hysteresis leaves no room within {key}, so it could never clear")


def bounds(limits: Iterable[float | None]) -> Floats:
    return np.array([np.inf if limit is None else limit for limit in limits])


def verdict(time_s: Floats, violated: Flags | ArrayLike, parts: Sequence[str] = ("",)) -> Level:
    return Level(time_s, np.where(violated, 1.0, -1.0).reshape(len(time_s), len(parts)), parts)
