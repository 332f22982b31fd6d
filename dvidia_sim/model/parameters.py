"""A profile's values as the records that the kernel reads."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import brentq

from dvidia_core import poses
from dvidia_core.arrays import WRENCH_WIDTH, Floats
from dvidia_core.config import Section
from dvidia_sim.kernel.records import RobotArrays
from dvidia_sim.kernel.servo import ENCODERS
from dvidia_sim.profile.schema import SENSORS, Profile

STOP_DAMPING_RATIO, STOP_DAMPING_S = 0.5, 0.002


def fill_parameters(robot: RobotArrays, profile: Profile, nominal: Profile) -> None:
    """Fill in a robot's constants. The controller's model of the drives is that of `nominal`."""
    joints, count = robot.joints, profile.arm.joint_count
    _fill_drive(joints, profile)
    _fill_gear(joints["gear"], profile)
    _fill_harness(joints["harness"], profile)
    _fill_control(joints, profile, nominal)
    channels = np.split(robot.sensors, np.cumsum([count, count, count, WRENCH_WIDTH]))
    for name, sensors in zip((*SENSORS, "touch_sensor"), channels, strict=True):
        _fill_sensor(sensors, getattr(profile, name), profile.step_s)

    parameters: Any = robot.parameters
    wrist = parameters["wrist"]
    wrist["tcp_tool0_m"] = profile.tool.tcp_xyz_m
    wrist["tool0_R_tcp"] = poses.rotation_of(profile.tool0_T_tcp).as_matrix().ravel()
    if profile.gripper.enabled:
        _fill_gripper(parameters["gripper"], profile)


def fill_known_arm(robot: RobotArrays, profile: Profile) -> None:
    """Fill in the controller's rigid model, with no load."""
    state: Any = robot.state
    arm, links = profile.arm, robot.known_links
    state["known"]["gravity_base_m_s2"] = profile.mount.gravity_base_m_s2
    state["known"]["tool_link"] = arm.tool_link_index
    links["is_slide"], links["origin_m"] = arm.is_slide, arm.origin_xyz_m
    links["parent_R_joint"] = arm.parent_R_joints.reshape(-1, 9)
    links["body"]["mass_kg"], links["body"]["com_m"] = arm.mass_kg, arm.com_m
    links["body"]["inertia_kgm2"] = arm.link_inertias_kgm2.reshape(-1, 9)


def restitution_of(damping_ratio: float) -> float:
    """Return the coefficient of restitution of a damped spring that cannot pull."""
    angle = np.arccos(complex(damping_ratio))  # Imaginary beyond critical damping.
    return float(np.exp(-2 * damping_ratio / np.sinc(angle / np.pi).real))


@lru_cache(maxsize=64)
def _damping_ratio_of(restitution: float) -> float:
    return float(brentq(lambda ratio: restitution_of(ratio) - restitution, 0, 20))


def _response(lag_s: Any, h: float) -> Floats:
    return np.asarray(-np.expm1(-h / np.maximum(lag_s, 1e-12)))


def _copy_namesakes(records: Any, section: Section) -> None:
    for name in vars(section).keys() & records.dtype.names:
        records[name] = getattr(section, name)


def _fill_drive(joints: Any, profile: Profile) -> None:
    joints["rotor_inertia_kgm2"] = profile.motor.inertia_kgm2
    joints["torque_nm_a"] = profile.motor.torque_nm_a
    joints["max_current_a"] = profile.motor.max_current_a
    joints["current_response"] = _response(profile.servo.current_lag_s, profile.step_s)
    _copy_namesakes(joints["friction"], profile.friction)
    _copy_namesakes(joints["heat"], profile.heat)
    _copy_namesakes(joints["ripple"], profile.ripple)


def _fill_gear(gear: Any, profile: Profile) -> None:
    spring, backlash = profile.stiffness, profile.backlash
    _copy_namesakes(gear, spring)
    gear["knee1_rad"] = np.divide(spring.t1_nm, spring.k1_nm_rad)
    gear["knee2_rad"] = (
        gear["knee1_rad"] + np.subtract(spring.t2_nm, spring.t1_nm) / spring.k2_nm_rad
    )
    if backlash.enabled:
        gear["half_gap_rad"] = 0.5 * np.array(backlash.width_rad)
        gear["impact_damping_ratio"] = [*map(_damping_ratio_of, backlash.restitution)]
    if profile.hysteresis.enabled:
        gear["slip_rad"] = 0.5 * np.array(profile.hysteresis.lost_motion_rad)
    if not spring.enabled:
        # Flanks that can part need a spring. This is the hardest whose impacts a step resolves.
        hard_nm_rad = 0.25 * profile.motor.inertia_kgm2 / profile.step_s**2
        gear["k1_nm_rad"] = gear["k2_nm_rad"] = gear["k3_nm_rad"] = hard_nm_rad
        gear["damping_nms_rad"] = profile.step_s * hard_nm_rad
        gear["rigid"] = (gear["half_gap_rad"] == 0) & (gear["slip_rad"] == 0)
    # When it slips it just cancels the main spring, half the lost motion from the centre.
    slip_rad = np.maximum(gear["slip_rad"], 1e-12)
    zones = np.diff([gear[f"k{zone}_nm_rad"] for zone in "123"], axis=0, prepend=0)
    beyond_rad = np.maximum(
        slip_rad - [np.zeros(len(gear)), gear["knee1_rad"], gear["knee2_rad"]], 0
    )
    gear["slip_nm_rad"] = (zones * beyond_rad).sum(axis=0) / slip_rad * (gear["slip_rad"] > 0)


def _fill_harness(records: Any, profile: Profile) -> None:
    harness, stop = profile.harness, records["stop"]
    _copy_namesakes(records, harness)
    for record, table in zip(records, harness.table, strict=True):
        record["points"] = points = len(table or ())
        if table:
            record["table_rad"][:points], record["table_nm"][:points] = np.transpose(table)
    low_rad, high_rad = np.transpose([ends or (-1e9, 1e9) for ends in profile.arm.range_rad])
    records["stop_centre_rad"] = 0.5 * (low_rad + high_rad)
    stop["half_gap_rad"] = 0.5 * (high_rad - low_rad) - harness.stop_margin_rad
    stop["k1_nm_rad"] = stop["k2_nm_rad"] = stop["k3_nm_rad"] = harness.stop_nm_rad
    stop["damping_nms_rad"] = STOP_DAMPING_S * stop["k1_nm_rad"]
    stop["impact_damping_ratio"] = STOP_DAMPING_RATIO


def _fill_control(joints: Any, profile: Profile, nominal: Profile) -> None:
    servo, settings, h = joints["servo"], profile.servo, profile.step_s
    _copy_namesakes(servo, settings)
    servo["has_position_law"] = settings.law == "position"
    servo["encoder"] = [ENCODERS.index(name) for name in settings.feedback]
    servo["delay_steps"] = np.divide(settings.delay_s, h)
    servo["velocity_gain_nms_rad"] = nominal.motor.inertia_kgm2 * settings.velocity_gain_1_s
    servo["standstill_decay"] = np.exp(-h / np.array(settings.standstill_fade_s))
    servo["torque_nm_a"] = nominal.motor.torque_nm_a
    servo["rotor_inertia_kgm2"] = nominal.motor.inertia_kgm2
    _copy_namesakes(servo["friction"], nominal.friction)

    servoj = joints["servoj"]
    _copy_namesakes(servoj, profile.servoj)
    servoj["delay_steps"] = np.divide(profile.servoj.delay_s, h) * profile.servoj.enabled
    servoj["max_velocity_rad_s"] = profile.arm.max_velocity_rad_s
    if profile.servoj.enabled and profile.servoj.interpolates:
        servoj["taps"] = taps = round(profile.arm.control_period_s / h)
        # A served controller takes one step off the delay, and no tap may lie in the future.
        servoj["spread_steps"] = np.clip(servoj["delay_steps"] - 1, 0, (taps - 1) / 2)


def _fill_sensor(records: Any, sensor: Any, h: float) -> None:
    _copy_namesakes(records, sensor)
    records["delay_steps"] = np.divide(sensor.delay_s, h)
    records["filter_response"] = _response(sensor.filter_s, h)
    records["interval_steps"] = np.rint(np.divide(sensor.interval_s, h))
    records["dropout_steps"] = np.rint(np.divide(sensor.dropout_s, h))
    records["saturation"] = [
        np.inf if most is None else most for most in np.ravel(sensor.saturation)
    ]


def _fill_gripper(record: Any, profile: Profile) -> None:
    gripper = profile.gripper
    _copy_namesakes(record, gripper)
    _copy_namesakes(record["fingers"], gripper)
    record["delay_steps"] = round(gripper.delay_s / profile.step_s)
    record["points"] = points = len(gripper.curve)
    counts, gap_m = np.transpose(gripper.curve)
    record["curve_counts"][:points], record["curve_gap_m"][:points] = counts, gap_m
    record["inverse_counts"][:points], record["inverse_gap_m"][:points] = counts[::-1], gap_m[::-1]
