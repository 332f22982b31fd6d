"""The checks that make a robot's controller stop protectively."""

import math

from dvidia_core.compiler import compiled
from dvidia_sim.kernel.readings import Reading
from dvidia_sim.kernel.records import RobotArrays

FINE, FORCE, TORQUE, DEVIATION, SPEED, RANGE = range(6)


@compiled
def supervise(robot: RobotArrays, reading: Reading) -> bool:
    """Record the first limit that `reading` violates, and return whether there is one."""
    checks = robot.state.supervision
    checks.violation, checks.violating_joint = _first_violation(robot, reading)
    return checks.violation != FINE


@compiled
def _first_violation(robot: RobotArrays, reading: Reading) -> tuple[int, int]:
    checks = robot.parameters.safety
    for j in range(len(robot.joints)):
        limits, own, target_rad = (
            robot.joints[j].limits,
            robot.joint_states[j],
            reading.target_rad[j],
        )
        extra_a = reading.current_a[j] - reading.target_current_a[j]
        own.extra_a += checks.filter_response * (extra_a - own.extra_a)
        if abs(own.extra_a) > limits.max_extra_a:
            return TORQUE, j
        if abs(reading.position_rad[j] - target_rad) > limits.max_deviation_rad:
            return DEVIATION, j
        if abs(reading.velocity_rad_s[j]) > limits.max_rad_s:
            return SPEED, j
        # A joint that stands beyond its range may come back.
        beyond_rad = target_rad - min(max(target_rad, limits.low_rad), limits.high_rad)
        if beyond_rad * reading.target_rad_s[j] > 1e-9:
            return RANGE, j
    force_n = math.sqrt(reading.wrench[0] ** 2 + reading.wrench[1] ** 2 + reading.wrench[2] ** 2)
    return (FORCE if force_n > checks.max_force_n else FINE), 0
