"""The warnings that a reader needs in order to judge a report's numbers."""

from collections.abc import Iterator

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.inspection import MISFIT_M, Inspection, ToolFit
from dvidia_core.traces.sample import Sample
from dvidia_core.traces.targets import SETPOINTS, command_level
from dvidia_core.traces.trace import Notice, Signal, Trace
from dvidia_fidelity.scoring.comparison import Comparison
from dvidia_fidelity.scoring.joints import (
    unit_of,
)
from dvidia_fidelity.scoring.pairs import Paired
from dvidia_sim.playback.signals import effort_per_ampere, effort_signal
from dvidia_sim.profile.schema import Profile, notices_of

LOST_RAD = 0.05  # Hundreds of times a real arm's tracking error.


class Warnings:
    """Collects what the warnings depend on, a window at a time."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._forces_n = profile, Sample()
        self._at_limit, self._currents = np.zeros(profile.arm.joint_count), 0

    def add(self, sim: Trace, paired: dict[Signal, Paired]) -> None:
        profile = self._profile
        if effort := sim.channels.get(effort_signal(profile.arm)):
            limit = 0.99 * np.array(profile.motor.max_current_a) * effort_per_ampere(profile)
            self._at_limit += np.sum(abs(effort.values) > limit, axis=0)
            self._currents += len(effort)
        if wrench := paired.get(Signal.WRENCH):
            self._forces_n.add(wrench.residual[:, :3])

    def notices(self, real: Inspection, sim: Trace, comparison: Comparison) -> Iterator[Notice]:
        """Yield the warnings of the whole run."""
        arm = self._profile.arm
        if real.whole.synthetic:
            message = "The robot's side is synthetic: this shows nothing of a real arm."
            yield Notice("synthetic", message)
        yield from real.notices()
        yield from sim.warnings
        if reseeds := sim.about.get("reseeds"):
            causes = ", ".join(dict.fromkeys(str(reseed["cause"]) for reseed in reseeds))
            message = (
                f"The twin was set to the robot's state again, after {causes}. Re-seeds: "
                f"{len(reseeds)}. Each one discards the error that had built up."
            )
            yield Notice("reseeded", message)
        if (conflict := comparison.effort_conflict) and not comparison.has_impossible_current:
            yield Notice("effort_unit", f"{arm.effort.capitalize()} was not scored: {conflict}.")

        position = comparison.measured()[Signal.POSITION]
        if unpaired := real.samples - position.rows:
            message = f"{unpaired} of the robot's samples have no counterpart and were not scored."
            yield Notice("unpaired", message)
        if (apart_rad := position.max_abs).max() > LOST_RAD:
            j = int(apart_rad.argmax())
            message = (
                f"The two sides are {apart_rad[j]:.2f} {unit_of(arm, j, 'rad')} apart at "
                f"{arm.joint_names[j]}: they are not making the same move at the same time."
            )
            yield Notice("far_apart", message)
        if "profile" in sim.about:  # It is a twin's output, not a second recording.
            yield from notices_of(self._profile)
            yield from _tool_offset(real.tool_fit(), self._profile)
            yield from _saturation(self._at_limit / max(self._currents, 1), arm)
            yield from _assumed_servoj(real.whole, self._profile)
        if self._forces_n:
            yield from _wrench_offset(self._forces_n.rows)


def losses(lost_outputs: int | None, sim: Trace) -> Iterator[Notice]:
    """Yield the losses on the way to the shadow, and on the way from the simulated side."""
    if lost := sim.about.get("lost_inputs"):
        message = (
            f"The shadow lost {lost} of the robot's messages. Wherever commands were missing, "
            "nothing was scored and the twin was re-seeded."
        )
        yield Notice("shadow_lost", message)
    if lost_outputs:
        message = f"{lost_outputs} of the twin's messages never came. That time was not scored."
        yield Notice("twin_lost", message)


def _assumed_servoj(real: Trace, profile: Profile) -> Iterator[Notice]:
    keys = ("servoj.delay_s", "servoj.gain_1_s2", "servoj.lookahead_s")
    if command_level(real) not in SETPOINTS or not profile.servoj.enabled:
        return
    if any(profile.origins[key].origin == "assumed" for key in keys):
        message = (
            "The twin followed setpoints through a servoj stage that is assumed, not fitted. Its "
            "lag, of 30 ms or more, can dominate the residual, which then says little of the arm "
            "itself. Record target_q over RTDE to leave it out."
        )
        yield Notice("servoj_assumed", message)


def _wrench_offset(force_n: Floats) -> Iterator[Notice]:
    offset_n = np.linalg.norm(force_n.mean(axis=0))
    if offset_n > max(1.0, float(np.linalg.norm(force_n.std(axis=0)))):
        message = (
            f"Most of the force residual is a constant {offset_n:.1f} N, which was not removed. "
            "Zero the sensor before recording, and check the payload on both sides."
        )
        yield Notice("wrench_offset", message)


def _tool_offset(fit: ToolFit | None, profile: Profile) -> Iterator[Notice]:
    if fit is None or (fit.median_error_m or 0.0) > MISFIT_M:
        return
    if np.linalg.norm(fit.tool_xyz_m - profile.tool.tcp_xyz_m) > MISFIT_M:
        xyz = ", ".join(f"{value:.4f}" for value in fit.tool_xyz_m)
        message = (
            f"The logged TCP lies at [{xyz}] m in tool0, which is not the profile's "
            "tool.tcp_xyz_m. The TCP residual includes that offset."
        )
        yield Notice("tool_offset", message)


def _saturation(share: Floats, arm: Arm) -> Iterator[Notice]:
    if share.max() > 0.005:
        joint = arm.joint_names[share.argmax()]
        message = (
            f"The twin's {joint} is at its current limit {share.max():.1%} of "
            "the time. Check the profile's loads and gains, and that the commands are smooth."
        )
        yield Notice("saturated", message)
