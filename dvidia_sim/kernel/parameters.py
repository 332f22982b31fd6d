"""A profile's values as the records that the kernel reads."""

from typing import Any

import mujoco
import numpy as np

from dvidia_hw.robot.arm import Section
from dvidia_sim.kernel.joint import Joint
from dvidia_sim.kernel.loop import N
from dvidia_sim.profile.schema import Profile

RIGID_NM_RAD = 1e10  # A gear with stiffness switched off yields 0.01 µrad under 100 N·m.


def joint_records(profile: Profile, model: mujoco.MjModel) -> Any:
    joints = Joint.zeros(N)
    joints["rotor_inertia_kgm2"] = profile.motor.inertia_kgm2
    joints["torque_nm_a"] = profile.motor.torque_nm_a
    joints["inertia_address"] = model.M_rowadr[:N] + model.M_rownnz[:N] - 1
    _fill_gear(joints["gear"], profile)
    _fill_friction(joints["friction"], profile)
    _fill_servo(joints, profile)
    return joints


def _copy_namesakes(records: Any, section: Section) -> None:
    for name in set(records.dtype.names) & set(type(section).model_fields):
        records[name] = getattr(section, name)


def _fill_gear(gear: Any, profile: Profile) -> None:
    spring = profile.stiffness
    _copy_namesakes(gear, spring)
    gear["knee1_rad"] = np.divide(spring.t1_nm, spring.k1_nm_rad)
    gear["knee2_rad"] = (
        gear["knee1_rad"] + np.subtract(spring.t2_nm, spring.t1_nm) / spring.k2_nm_rad
    )
    if not spring.enabled:
        gear["k1_nm_rad"] = gear["k2_nm_rad"] = gear["k3_nm_rad"] = RIGID_NM_RAD


def _fill_friction(friction: Any, profile: Profile) -> None:
    _copy_namesakes(friction, profile.friction)
    if not profile.friction.enabled:
        friction["coulomb_nm"] = friction["viscous_nms_rad"] = 0.0


def _fill_servo(joints: Any, profile: Profile) -> None:
    servo, settings, h = joints["servo"], profile.servo, profile.step_s
    _copy_namesakes(servo, settings)
    servo["delay_steps"] = np.divide(settings.delay_s, h)
    servo["velocity_gain_nms_rad"] = joints["rotor_inertia_kgm2"] * settings.velocity_gain_1_s
    servo["current_response"] = -np.expm1(-h / np.maximum(settings.current_lag_s, 1e-9))
    servo["standstill_decay"] = np.exp(-h / np.array(settings.standstill_fade_s))
    servo["max_current_a"] = profile.motor.max_current_a
    for name in ("torque_nm_a", "rotor_inertia_kgm2"):
        servo[name] = joints[name]
    for name in ("coulomb_nm", "viscous_nms_rad"):
        servo[name] = joints["friction"][name]
