"""One run of one experiment."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_sim.playback.replayer import DRIVER_PERIOD_S

PERIOD_S = DRIVER_PERIOD_S
Controller = Literal["trajectory", "position", "effort"]
# Under torque control a soft spring keeps each joint about where it was.
_HOLDING_RAD_S, _HOLDING_DAMPING = 3.0, 1.0


class Room(NamedTuple):
    """The travel and speed that a plan may use. A joint that is to stand still has no reach."""

    start_rad: Floats
    reach_rad: Floats
    speed_rad_s: Floats
    acceleration_rad_s2: float

    @property
    def joint_count(self) -> int:
        return len(self.start_rad)

    @property
    def directions(self) -> Floats:
        """Neighbouring joints turn opposite ways, which keeps the tool nearer to its start."""
        return np.resize([1.0, -1.0], self.joint_count)


@dataclass(frozen=True)
class Plan:
    """The commands of one experiment. It ends at rest, where it started."""

    name: str
    experiment: str
    controller: Controller
    q_rad: Floats  # a row for each period
    torque_nm: Floats | None = None  # on top of gravity
    rotors_kgm2: Floats | None = None  # what the holding spring is sized for
    grips: tuple[tuple[float, float, float, float], ...] = ()  # time, position, speed and force

    @property
    def time_s(self) -> Floats:
        return PERIOD_S * np.arange(len(self.q_rad), dtype=np.float64)

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1])

    @property
    def is_locked(self) -> bool:
        return self.experiment == "locked"

    def effort_nm(self, row: int, q_rad: Floats, qd_rad_s: Floats) -> Floats:
        """Return the torque command of one period, with the holding spring's share."""
        assert self.torque_nm is not None
        pull = _HOLDING_RAD_S * (self.q_rad[row] - q_rad) - 2 * _HOLDING_DAMPING * qd_rad_s
        return np.asarray(self.torque_nm[row] + _HOLDING_RAD_S * pull * self.rotors_kgm2)
