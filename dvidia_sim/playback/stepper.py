"""Stepping a twin open loop, and reading it at a recording's sample times.

Replay, the shadow and identification all run their twins through this module.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dvidia_core.arrays import Floats, Indices
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import SAME_INSTANT_S, Signal
from dvidia_hw.robotiq.registers import knuckle_count
from dvidia_sim.kernel.records import Mode
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin

_STEPS_PER_BLOCK = 2048


class Samples(NamedTuple):
    """For each sample time, the reading of the step that it falls in, and how far into it."""

    readings: Any
    into_step_s: Floats


class Stepper:
    """Steps a twin that has just been reset. Each call continues where the last one ended."""

    def __init__(self, twin: Twin) -> None:
        self.twin = twin
        self.steps = 0
        self._last_reading = twin.step(np.empty((0, 3, twin.profile.arm.joint_count)))

    def advance(
        self,
        elapsed_s: Floats,
        commands_at: Callable[[Indices], tuple[Floats, Mode]],
        pause: Callable[[int], int] | None = None,
    ) -> Samples:
        """Step as far as the last of `elapsed_s`, and return the samples at those times.

        Args:
            elapsed_s: Rising times, counted from the reset.
            commands_at: Returns the arguments of `Twin.step` for the given step numbers.
            pause: Is called between blocks of steps with the next step's number. It may act on
                the twin, and returns the step at which it wants to be called again.
        """
        step_s = self.twin.profile.step_s
        step_of = np.floor((elapsed_s + SAME_INSTANT_S) / step_s).astype(np.intp)
        picked = [self._last_reading.repeat(np.sum(step_of < self.steps))]
        while self.steps <= step_of[-1]:
            end = min(self.steps + _STEPS_PER_BLOCK, step_of[-1] + 1)
            if pause:
                end = min(end, pause(self.steps))
            readings = self.twin.step(*commands_at(np.arange(self.steps, end)))
            rows = slice(*np.searchsorted(step_of, [self.steps, end]))
            picked.append(readings[step_of[rows] - self.steps])
            self.steps, self._last_reading = end, readings[-1:]
        return Samples(np.concatenate(picked), elapsed_s - step_s * step_of)


def commands_for(curve: TargetCurve, start_s: Floats, profile: Profile) -> tuple[Floats, Mode]:
    """Return what `Twin.step` takes for the steps that begin at `start_s`."""
    if curve.level is Signal.TARGET_POSITION:
        return curve.at(start_s), Mode.TARGET
    period_s = profile.arm.control_period_s
    return curve.setpoints_rad(start_s, profile.step_s, period_s), Mode.SETPOINT


def gripper_byte(knuckle_rad: float) -> int:
    """Return the `gripper_position` for `Twin.reset` that matches a measured knuckle angle."""
    return round(float(knuckle_count(np.array(knuckle_rad)).clip(0, 255)))
