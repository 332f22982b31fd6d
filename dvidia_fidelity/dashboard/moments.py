"""What the dashboard shows of one instant, whether that is live, recorded or a trial's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.guards.engine import Event
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.monitor.diagnostics import JOINT_CHECKS, TOOL_CHECKS, Diagnosis
from dvidia_sim.model.display import Configuration
from dvidia_sim.robot import Robot
from dvidia_sim.viewer.frames import FRAMES_1_S

MOMENT_S = 1 / FRAMES_1_S


class Curve(NamedTuple):
    """A size that is plotted over time. A residual has its `gauge_name` in the statuses."""

    title: str
    unit: str
    is_per_joint: bool = False
    gauge_name: str | None = None

    @property
    def smallest(self) -> float:
        """The smallest size that is worth showing."""
        return 1e-6 if self.unit in ("rad", "m") else 0.01


RESIDUAL_CURVES = {
    check.signal: Curve(f"{check.word} residual", check.unit, check in JOINT_CHECKS, check.word)
    for check in (*JOINT_CHECKS, *TOOL_CHECKS)
}
CONTACT_FORCE = Curve("twin's contact force", "N")


class RobotPose(NamedTuple):
    """What the robot measured. Its `residual_rad` is None while nothing is paired."""

    q_rad: Floats
    gap_m: float | None
    residual_rad: Floats | None


class Moment(NamedTuple):
    """One instant.

    Attributes:
        configuration: The twin's world.
        contacts: The twin's, as `contacts_of` returns them.
        peaks: Each curve's largest size since the moment before, with a value for each line.
        statuses: The monitor's, by name.
        real: None if there is only a twin, or the robot has not been heard.
        stale: Why the figures are not of this instant, if they are not.
    """

    time_s: float
    configuration: Configuration
    contacts: Floats
    peaks: Mapping[Curve, Floats]
    statuses: Mapping[str, Diagnosis]
    is_synthetic: bool
    real: RobotPose | None = None
    stale: str | None = None


class GuardEvent(NamedTuple):
    time_s: float  # on the moments' clock
    side: str
    text: str
    guard: str
    stops: bool = False  # Whether it is known to stop the arm.

    @classmethod
    def of(cls, event: Event, side: str, start_s: float, guards: Guards) -> "GuardEvent":
        stops = guards.by_name[event.guard].stop
        return cls(event.time_s - start_s, side, str(event), event.guard, stops)


class Playback(NamedTuple):
    """A whole recording or trial. The curves with a line for each joint are those of `robot`."""

    title: str
    notes: Sequence[str]
    robot: Robot
    moments: Sequence[Moment]
    events: Sequence[GuardEvent]
    start_s: float = 0.0  # the stamp of a recording's first joint state, which is time zero
    start_arrival_s: float | None = None  # when that arrived


def peaks_of(residuals: Mapping[Signal, Floats], contacts: Floats) -> dict[Curve, Floats]:
    """Return a moment's peaks, from residuals as `Comparison.add` gives them."""
    peaks = {}
    for signal, curve in RESIDUAL_CURVES.items():
        if signal in residuals:
            sizes = abs(residuals[signal]).max(axis=0)
            peaks[curve] = sizes if curve.is_per_joint else sizes[:1]
    forces_n = np.linalg.norm(contacts[:, 3:], axis=1)
    peaks[CONTACT_FORCE] = forces_n.max(initial=0.0, keepdims=True)
    return peaks


def curves_of(moments: Sequence[Moment]) -> list[Curve]:
    """Return the curves that have anything to show, with the residuals first."""
    found = {c: None for m in moments for c, peak in m.peaks.items() if c.gauge_name or peak.any()}
    residuals = [curve for curve in RESIDUAL_CURVES.values() if curve in found]
    return [*residuals, *(curve for curve in found if not curve.gauge_name)]
