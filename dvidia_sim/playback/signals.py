"""A twin's readings as the signals that its robot would report."""

from typing import Any

import numpy as np

from dvidia_core.arm import Arm
from dvidia_core.arrays import Floats
from dvidia_core.traces.trace import Signal
from dvidia_hw.robotiq.registers import knuckle_rad
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin


def effort_signal(arm: Arm) -> Signal:
    """Return the signal that this arm's driver reports as its effort."""
    return Signal.TORQUE if arm.effort == "torque" else Signal.CURRENT


def effort_unit(arm: Arm) -> str:
    """Return the `effort_unit` that a trace of this arm declares."""
    return "Nm" if arm.effort == "torque" else "A"


def effort_per_ampere(profile: Profile) -> Floats:
    """Return each joint's factor from motor current to the effort that the arm reports."""
    if profile.arm.effort == "torque":
        return profile.motor.torque_nm_a
    return np.ones(profile.arm.joint_count)


def position_of(readings: Any, into_s: Floats, twin: Twin) -> Floats:
    """Return what the encoders would report `into_s` after the start of each reading's step."""
    profile = twin.profile
    qd = readings["velocity_rad_s"] + 0.5 * profile.step_s * readings["acceleration_rad_s2"]
    smooth = profile.position_sensor.is_smooth(twin.seed is not None)
    return np.asarray(readings["position_rad"] + qd * into_s[:, None] * smooth)


def velocity_of(readings: Any, into_s: Floats, twin: Twin) -> Floats:
    """Return the velocities that would be reported at the same times."""
    smooth = twin.profile.velocity_sensor.is_smooth(twin.seed is not None)
    change_rad_s = readings["acceleration_rad_s2"] * into_s[:, None] * smooth
    return np.asarray(readings["velocity_rad_s"] + change_rad_s)


def signals_of(readings: Any, into_s: Floats, twin: Twin) -> dict[Signal, Floats]:
    """Return every signal, as it is `into_s` after the start of each reading's step."""
    profile, t = twin.profile, into_s[:, None]
    q = position_of(readings, into_s, twin)
    target_q, target_qd, target_qdd = readings["target"].swapaxes(0, 1)
    values = {
        Signal.POSITION: q,
        Signal.VELOCITY: velocity_of(readings, into_s, twin),
        effort_signal(profile.arm): readings["current_a"] * effort_per_ampere(profile),
        Signal.TEMPERATURE: readings["temperature_c"].copy(),
        Signal.TCP_POSE: profile.base_T_tcp(q),
        Signal.TARGET_POSITION: target_q + (target_qd + 0.5 * target_qdd * t) * t,
        Signal.TARGET_VELOCITY: target_qd + target_qdd * t,
        Signal.TARGET_ACCELERATION: target_qdd.copy(),
    }
    if profile.arm.has_wrench_sensor:
        values[Signal.WRENCH] = readings["wrench"].copy()
    if profile.gripper.enabled:
        values[Signal.GRIPPER_POSITION] = knuckle_rad(readings["gripper"]["position"])[:, None]
    return values
