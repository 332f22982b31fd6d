"""Trajectories that the robot interpolates itself, as their points arrive."""

from collections import deque
from enum import Enum, auto

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.controller.arm_state import CYCLE_S, ArmState
from dvidia_sim.controller.motions import Motion
from dvidia_sim.kernel.records import Mode

SAME_POINT_RAD = 0.01
# A robot stops before it sends its result, so its driver never sees a trajectory end early.
REPORTING_CYCLES = 6
ABSURD = 1e9  # in any SI unit; far enough below overflow
_POWERS = np.arange(6)
# Position, velocity and acceleration of each power of u, as factors and exponents.
_FACTORS = np.array([np.ones(6), _POWERS, _POWERS * (_POWERS - 1)])
_EXPONENTS = np.maximum(_POWERS - np.arange(3)[:, None], 0)
_ENDS = np.concatenate([_FACTORS * u**_EXPONENTS for u in (0.0, 1.0)])
_QUINTIC, _CUBIC = np.linalg.inv(_ENDS), np.linalg.inv(_ENDS[[0, 1, 3, 4], :4])


class Result(Enum):
    DONE = auto()
    CANCELLED = auto()
    FAILED = auto()
    TOUCHED = auto()  # ended by tool contact, which reports it


class Trajectory(Motion):
    """Cubic splines through positions and velocities, or quintic with accelerations."""

    def __init__(self, start: Floats, points: int, max_velocity_rad_s: tuple[float, ...]) -> None:
        self.result: Result | None = None
        self.problem = ""
        self._end = np.vstack([start, np.zeros_like(start[0])])
        self.awaited, self._fastest_rad_s = points, np.array(max_velocity_rad_s)
        self._segments: deque[tuple[float, Floats]] = deque()
        self._into_s, self._buffered_s, self._started = 0.0, 0.0, False
        self._cycles_since_done = 0

    def add(self, duration_s: float, q: Floats, qd: Floats | None, qdd: Floats | None) -> None:
        """A point with no velocity is reached at rest."""
        self.awaited -= 1
        end = np.array([q, *(np.zeros_like(q) if rate is None else rate for rate in (qd, qdd))])
        if not (abs(np.append(end, duration_s)) < ABSURD).all():
            self.fail("a point is not finite, or is absurdly large")
        elif duration_s > 1e-6:
            ends = np.concatenate([self._end, end]) * np.tile(duration_s ** _POWERS[:3], 2)[:, None]
            powers = _CUBIC @ ends[[0, 1, 3, 4]] if qdd is None else _QUINTIC @ ends
            self._segments.append((duration_s, np.pad(powers, ((0, 6 - len(powers)), (0, 0)))))
            self._end, self._buffered_s = end, self._buffered_s + duration_s
        elif duration_s < 0 or abs(q - self._end[0]).max() > SAME_POINT_RAD:
            self.fail("a point differs from the one before it, but its time is not later")

    def is_reportable(self) -> bool:
        """Return whether its result may be sent yet. Ask once a cycle."""
        if self.result == Result.DONE:
            self._cycles_since_done += 1
            return self._cycles_since_done >= REPORTING_CYCLES
        return self.result is not None

    def fail(self, problem: str) -> None:
        self.result, self.problem = Result.FAILED, problem

    def targets(self, offsets_s: Floats, scaling: float) -> Floats:
        """Return this cycle's targets, at `scaling` times the planned speed."""
        # Points come one a cycle or faster, so with this lead it can never run out of them.
        self._started |= self._buffered_s >= 4 * CYCLE_S * self.awaited
        planned_rad_s = abs(self._at(self._into_s)[1])
        self.pace = 1 / max((planned_rad_s / self._fastest_rad_s).max() * scaling, 1.0)
        rate = scaling * self.pace * self._started
        rows = np.array([self._at(self._into_s + rate * offset_s) for offset_s in offsets_s])
        self._into_s += rate * CYCLE_S
        while self._segments and self._into_s >= self._segments[0][0]:
            self._into_s -= self._segments.popleft()[0]
        if not self._segments:
            self._into_s = 0.0
            self.result = self.result or (Result.DONE if self.awaited <= 0 else None)
        return np.asarray(rows * rate ** _POWERS[:3, None])

    def command(self, arm: ArmState, scaling: float) -> None:
        arm.command(self.targets(arm.step_offsets_s, scaling), Mode.TARGET)

    def path(self, arm: ArmState, scaling: float, before_rad: Floats) -> Floats:
        return np.asarray(self.targets(np.zeros(1), scaling)[0])

    def _at(self, into_s: float) -> Floats:
        for duration_s, powers in self._segments:
            if into_s < duration_s:
                basis = _FACTORS * (into_s / duration_s) ** _EXPONENTS
                return np.asarray(basis @ powers / duration_s ** _POWERS[:3, None])
            into_s -= duration_s
        return np.asarray(self._end + np.outer([into_s, 0, 0], self._end[1]))
