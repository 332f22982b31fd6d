"""One joint's rotor, and how it is folded into MuJoCo's step.

The gear's torque is linear in the two accelerations, and so is the rotor's equation. Eliminating
the rotor leaves a torque and an armature on the link, which MuJoCo solves together with
everything else. The link's acceleration then gives the rotor's.
"""

import math

from dvidia_sim.kernel.compiling import Record, compiled
from dvidia_sim.kernel.friction import Friction, friction_limit_nm
from dvidia_sim.kernel.gear import Gear, gear_law
from dvidia_sim.kernel.servo import Servo, ServoState


class Joint(Record):
    rotor_inertia_kgm2: float
    torque_nm_a: float
    inertia_address: int  # of this joint's diagonal entry in mjData.M
    gear: Gear
    friction: Friction
    servo: Servo


class JointState(Record):
    rotor_rad: float
    rotor_rad_s: float
    servo: ServoState
    # From the step before, for predicting this one.
    link_rad_s: float
    link_rad_s2: float
    gear_nm: float
    # Carried across mj_step: rotor acceleration = free + coupling * link acceleration.
    free_rad_s2: float
    coupling: float


@compiled
def eliminate_rotor(
    joint: Joint, state: JointState, link_rad: float, link_kgm2: float, h: float
) -> tuple[float, float]:
    """The torque and the armature that stand for the drive on the link during this step."""
    J = joint.rotor_inertia_kgm2
    motor_nm = joint.torque_nm_a * state.servo.current_a
    windup_rad, rate_rad_s = state.rotor_rad - link_rad, state.rotor_rad_s - state.link_rad_s
    gear_nm, gear_kgm2 = gear_law(joint.gear, windup_rad, rate_rad_s, h)

    # The gear's torque if the rotor stopped now, with the link's other loads as they last were.
    stop_rad_s2 = -state.rotor_rad_s / h
    unloaded_rad_s2 = state.link_rad_s2 - state.gear_nm / link_kgm2
    stopped_nm = gear_nm + gear_kgm2 * (stop_rad_s2 - unloaded_rad_s2)
    stopped_nm /= 1 + gear_kgm2 / link_kgm2

    # Sticking is a constraint on velocity: friction is whatever stops the rotor, up to its limit.
    needed_nm = motor_nm - stopped_nm - J * stop_rad_s2
    limit_nm = friction_limit_nm(joint.friction, state.rotor_rad_s)
    if abs(needed_nm) < limit_nm:
        state.free_rad_s2, state.coupling = stop_rad_s2, 0.0
    else:
        net_nm = motor_nm - math.copysign(limit_nm, needed_nm) - gear_nm
        state.free_rad_s2, state.coupling = net_nm / (J + gear_kgm2), gear_kgm2 / (J + gear_kgm2)
    return gear_nm + gear_kgm2 * state.free_rad_s2, gear_kgm2 * (1 - state.coupling)


@compiled
def advance_rotor(
    state: JointState, link_rad_s: float, applied_nm: float, armature_kgm2: float, h: float
) -> None:
    """Finish the step, now that MuJoCo has moved the link."""
    state.link_rad_s2 = (link_rad_s - state.link_rad_s) / h
    state.link_rad_s = link_rad_s
    state.gear_nm = applied_nm - armature_kgm2 * state.link_rad_s2
    state.rotor_rad_s += h * (state.free_rad_s2 + state.coupling * state.link_rad_s2)
    state.rotor_rad += h * state.rotor_rad_s
