"""Scripted policies, from careful to careless. A file like this one is all that a policy needs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
PERIOD_S, FASTEST_M_S = 0.01, 0.5  # of the interface
OPEN, CLOSED, UP = -1.0, 1.0, np.array([0.0, 0.0, 1.0])


class Careful:
    """Slows down before it touches, and presses no further than it must."""

    travel_m_s, pressing_m_s = 0.4, 0.012
    beyond_m = 0.0005  # how far past the goal it aims, since the arm yields
    settling_s = 0.15

    def __init__(self, task: str) -> None:
        self._grip, self._script = OPEN, getattr(self, f"_{task}")()

    def __call__(self, observation: dict[str, Floats]) -> Floats:
        self._seen = observation
        velocity_m_s = next(self._script, None)
        if velocity_m_s is None:
            return np.array([0, 0, 0, 0, 0, 0, self._grip, 1.0])
        return np.array([*(velocity_m_s / FASTEST_M_S), 0, 0, 0, self._grip, -1.0])

    def _reach(self) -> Iterator[Floats]:
        self._aim_m = self._seen["tcp_position_m"]
        yield from self._move(self._seen["goal_m"])
        yield from self._wait(self.settling_s)

    def _press_fit(self) -> Iterator[Floats]:
        yield from self._fetch(0.045)
        yield from self._move(self._seen["goal_m"] + 0.034 * UP)
        yield from self._creep(self._seen["goal_m"] - self.beyond_m * UP)
        yield from self._wait(0.2)

    def _place(self) -> Iterator[Floats]:
        yield from self._fetch(0.04)
        yield from self._move(self._seen["goal_m"] + 0.005 * UP)
        yield from self._creep(self._seen["goal_m"] + (0.0015 - self.beyond_m) * UP)
        self._grip = OPEN
        yield from self._wait(0.5)

    def _fetch(self, clearance_m: float) -> Iterator[Floats]:
        """Pick the object up, and bring it above the goal."""
        self._aim_m = self._seen["tcp_position_m"]
        yield from self._move(self._seen["object_m"] + 0.04 * UP)
        yield from self._move(self._seen["object_m"])
        self._grip = CLOSED
        yield from self._wait(0.7)
        above_m = self._seen["goal_m"] + clearance_m * UP
        yield from self._move(np.r_[self._aim_m[:2], above_m[2]])
        yield from self._move(above_m)
        yield from self._wait(self.settling_s)

    def _move(self, to_m: Floats) -> Iterator[Floats]:
        """With the least jerk. It counts its own steps, since the arm answers late."""
        way_m, self._aim_m = to_m - self._aim_m, to_m
        duration_s = max(1.875 * float(np.linalg.norm(way_m)), 0.12) / self.travel_m_s
        u = np.linspace(0, 1, round(duration_s / PERIOD_S) + 1)
        yield from np.outer(np.diff(u**3 * (10 - 15 * u + 6 * u**2)), way_m / PERIOD_S)

    def _creep(self, to_m: Floats) -> Iterator[Floats]:
        way_m, self._aim_m = to_m - self._aim_m, to_m
        steps = int(np.linalg.norm(way_m) / self.pressing_m_s / PERIOD_S) + 1
        yield from [way_m / (steps * PERIOD_S)] * steps

    def _wait(self, duration_s: float) -> Iterator[Floats]:
        yield from [0 * UP] * round(duration_s / PERIOD_S)


class Hasty(Careful):
    """Does not wait for the arm, and stops short for fear of the seat."""

    travel_m_s, pressing_m_s, beyond_m, settling_s = 0.5, 0.04, -0.0013, 0.0


class Careless(Careful):
    """Rams the part home, and then some."""

    travel_m_s, pressing_m_s, beyond_m = 0.5, 0.08, 0.001
