"""Running the twin on a segment, with some of its profile's values changed."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.ndimage import uniform_filter1d

from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal
from dvidia_fidelity.identification.segments import Segment
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.assembly import carried
from dvidia_sim.model.initial_state import start_from_current
from dvidia_sim.playback.signals import position_of, velocity_of
from dvidia_sim.playback.stepper import Stepper, gripper_byte
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.randomization.catalogue import Excitation
from dvidia_sim.twin import Twin

Changes = dict[str, dict[str, Any]]
_ZEROING_S = 0.2


class Rollouts:
    """Runs variants of one profile. Several threads may use it at once."""

    def __init__(self, profile: Profile, scene: str | Path | None) -> None:
        self._profile, self.scene = profile.model_copy(update={"fit": None, "origins": {}}), scene
        self.in_free_space = changed(
            self._profile, collision={"enabled": False}, **_rigid_gripper(profile)
        )

    def residual(self, segment: Segment, changes: Changes) -> Floats:
        """Return measured minus predicted, with a column for each of the segment's channels."""
        run = self.run(segment, changes)
        residual = np.hstack([_residual(signal, segment, *run) for signal in segment.signals])
        size = round(segment.smoothing_s / np.median(np.diff(segment.time_s)))
        return np.asarray(uniform_filter1d(residual, size, axis=0)) if size > 1 else residual

    def run(self, segment: Segment, changes: Changes) -> tuple[Any, Floats, Twin]:
        """Return each sample's reading, how far into that step it lies, and the twin."""
        extra: Changes = (
            {"heat": {"start_c": segment.start_c.tolist()}} if segment.start_c is not None else {}
        )
        if segment.mode is Mode.CURRENT:  # The input is already what the current loop made.
            extra["servo"] = {"current_lag_s": 0}
        touches, count = bool(segment.excitation & Excitation.CONTACT), 0
        merged = {name: changes.get(name, {}) | extra.get(name, {}) for name in changes | extra}
        profile = changed(self._profile if touches else self.in_free_space, **merged)
        twin = Twin(profile, self.scene if touches else None)
        if touches and Signal.GRIPPER_POSITION in segment.recording:
            knuckle_rad = float(np.median(segment.recording[Signal.GRIPPER_POSITION].values))
            count = gripper_byte(knuckle_rad)
        twin.reset(
            profile.position_sensor.true_value(segment.start[0]),
            *segment.start[1:],
            gripper_position=count,
        )
        if Signal.CURRENT in segment.signals and segment.time_s[0] == 0:
            start_from_current(twin, segment.signals[Signal.CURRENT][0])
        if segment.signals.keys().isdisjoint((Signal.WRENCH, Signal.GYRO)) and not touches:
            twin.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR  # a sixth of a step
        if segment.excitation & Excitation.LOCKED:
            twin.lock_links(True)
        samples = Stepper(twin).advance(
            segment.time_s, lambda steps: (segment.commands[steps], segment.mode)
        )
        return *samples, twin


def _residual(
    signal: Signal, segment: Segment, readings: Any, into_s: Floats, twin: Twin
) -> Floats:
    measured = segment.signals[signal]
    if signal is Signal.POSITION:
        residual = measured - position_of(readings, into_s, twin)
        # Where the clamp holds the link is not known to a microradian.
        return (
            residual - residual.mean(axis=0) if segment.excitation & Excitation.LOCKED else residual
        )
    if signal is Signal.GYRO:  # Neither the IMU's axes nor its bias are known.
        real, own = (side - side.mean(axis=0) for side in (measured, readings["gyro_rad_s"]))
        return np.asarray(real - own @ orthogonal_procrustes(own, real)[0])
    if signal is Signal.WRENCH:  # A real sensor's zero drifts.
        residual = measured - readings["wrench"]
        return np.asarray(
            residual - np.median(residual[segment.time_s < segment.time_s[0] + _ZEROING_S], axis=0)
        )
    if signal is Signal.VELOCITY:
        return measured - velocity_of(readings, into_s, twin)
    return np.asarray(measured - readings["current_a"])


def _rigid_gripper(profile: Profile) -> dict[str, Any]:
    """Return the changes that merge the end effector into the tool, which steps faster."""
    if not (profile.gripper.enabled or profile.end_effector):
        return {}
    twin = Twin(changed(profile, payload={"mass_kg": 0}))
    mass_kg, com_m, inertia = carried(twin.model, twin.data)
    entries = inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    tool = {
        "mass_kg": float(mass_kg),
        "com_tool0_m": com_m.tolist(),
        "inertia_kgm2": entries.tolist(),
    }
    return {"gripper": {"enabled": False}, "end_effector": None, "tool": tool}
