"""One joint's drive, and how its rotor is folded into MuJoCo's step.

The gear's torque is linear in the two accelerations, and so is the rotor's equation. Eliminating
the rotor leaves a torque and an armature on the link, which MuJoCo solves together with
everything else. The link's acceleration then gives the rotor's.
"""

import math

from dvidia_core.compiler import Record, clip, compiled
from dvidia_sim.kernel.friction import Friction, bend_bristles, friction_parts_nm
from dvidia_sim.kernel.gear import Gear, GearState, gear_law
from dvidia_sim.kernel.harness import Harness, HarnessState, harness_law
from dvidia_sim.kernel.heat import Heat, HeatState, torque_share, viscosity, warm, within_bus_a
from dvidia_sim.kernel.ripple import Ripple, RippleState, update_ripple
from dvidia_sim.kernel.servo import Servo, ServoState
from dvidia_sim.kernel.servoj import Servoj, Target


class SafetyLimits(Record):
    max_extra_a: float
    max_deviation_rad: float
    max_rad_s: float
    low_rad: float
    high_rad: float


class Joint(Record):
    rotor_inertia_kgm2: float
    torque_nm_a: float
    max_current_a: float
    current_response: float  # share of a current error that one step removes
    dof: int  # in MuJoCo's arrays
    inertia_address: int  # of this joint's diagonal entry in mjData.M
    gear: Gear
    friction: Friction
    heat: Heat
    harness: Harness
    ripple: Ripple
    servo: Servo
    servoj: Servoj
    limits: SafetyLimits


class JointState(Record):
    rotor_rad: float
    rotor_rad_s: float
    current_a: float
    saturated: bool
    extra_a: float  # beyond the current that the controller expects, filtered
    ripple: RippleState
    bristles: float  # the share of dry friction that presliding has built up, from -1 to 1
    target: Target
    servo: ServoState
    gear: GearState
    heat: HeatState
    harness: HarnessState
    # From the step before, for predicting this one.
    link_rad_s: float
    link_rad_s2: float
    link_kgm2: float
    gear_nm: float
    friction_nm: float
    bristle_nm: float
    stuck: bool
    # For this step, as pairs of a constant and a factor: the gear's torque against the wind-up's
    # acceleration; then the rotor's acceleration, and both torques on the link, against the link's.
    law_nm: float
    law_kgm2: float
    free_rad_s2: float
    coupling: float
    applied_nm: float
    armature_kgm2: float
    harness_nm: float
    harness_kgm2: float


@compiled
def torque_nm_a(joint: Joint, state: JointState) -> float:
    """Return K_t at the present temperature. In SI units it is the back-EMF constant too."""
    return joint.torque_nm_a * torque_share(joint.heat, state.heat)


@compiled
def _motor_nm(joint: Joint, state: JointState) -> float:
    """Return the torques on the rotor that are known before the step."""
    return torque_nm_a(joint, state) * state.current_a + state.ripple.torque_nm - state.bristle_nm


@compiled
def _ratio(state: JointState) -> float:
    """Return how far the gear's output turns for each radian of the rotor."""
    return 1 + state.ripple.slope


@compiled
def regulate_current(joint: Joint, state: JointState, wanted_a: float) -> None:
    back_emf_v = torque_nm_a(joint, state) * state.rotor_rad_s
    possible_a = within_bus_a(joint.heat, state.heat, wanted_a, back_emf_v)
    possible_a = clip(possible_a, joint.max_current_a)
    state.saturated = abs(possible_a - wanted_a) > 1e-9
    state.current_a += joint.current_response * (possible_a - state.current_a)


@compiled
def prepare_joint(joint: Joint, state: JointState, link_rad: float, braked: bool, h: float) -> None:
    kgm2 = state.link_kgm2 + joint.rotor_inertia_kgm2
    state.harness_nm, state.harness_kgm2 = harness_law(
        joint.harness, state.harness, link_rad, state.link_rad_s, kgm2, h
    )

    J, link_kgm2 = joint.rotor_inertia_kgm2, state.link_kgm2
    dry_nm, limit_nm = friction_parts_nm(
        joint.friction, state.rotor_rad_s, state.gear_nm, viscosity(joint.heat, state.heat)
    )
    if joint.friction.presliding_rad > 0:
        state.bristle_nm = state.bristles * dry_nm
    else:
        limit_nm += dry_nm
    motor_nm, ratio = _motor_nm(joint, state), _ratio(state)
    # The transmission error accelerates the gear's output even at a steady rotor speed.
    error_rad_s2 = state.ripple.curvature_1_rad * state.rotor_rad_s**2
    # How each side would accelerate with no gear, if its other loads stay as they last were.
    unloaded_rad_s2 = state.link_rad_s2 - state.gear_nm / link_kgm2
    rotor_1_kgm2 = 0.0 if state.stuck else 1 / J
    gear_nm, gear_kgm2 = gear_law(
        joint.gear,
        state.gear,
        state.rotor_rad + state.ripple.transmission_rad - link_rad,
        ratio * state.rotor_rad_s - 0.5 * h * error_rad_s2 - state.link_rad_s,
        (motor_nm - state.friction_nm) * rotor_1_kgm2 + error_rad_s2 - unloaded_rad_s2,
        link_kgm2 / (1 + link_kgm2 * rotor_1_kgm2),
        h,
    )
    gear_nm += gear_kgm2 * error_rad_s2

    # The gear's torque if the rotor stopped now.
    stop_rad_s2 = -state.rotor_rad_s / h
    stopped_nm = gear_nm + gear_kgm2 * (ratio * stop_rad_s2 - unloaded_rad_s2)
    stopped_nm /= 1 + gear_kgm2 / link_kgm2

    # Sticking is a constraint on velocity: friction is whatever stops the rotor, up to its limit.
    needed_nm = motor_nm - ratio * stopped_nm - J * stop_rad_s2
    state.stuck = braked or abs(needed_nm) < limit_nm
    state.friction_nm = needed_nm if state.stuck else math.copysign(limit_nm, needed_nm)
    state.law_nm, state.law_kgm2 = gear_nm, gear_kgm2
    _eliminate_rotor(joint, state, h)


@compiled
def _eliminate_rotor(joint: Joint, state: JointState, h: float) -> None:
    ratio = _ratio(state)
    geared_kgm2 = ratio * state.law_kgm2
    if state.stuck:
        state.free_rad_s2, state.coupling = -state.rotor_rad_s / h, 0.0
    else:
        net_nm = _motor_nm(joint, state) - state.friction_nm - ratio * state.law_nm
        kgm2 = joint.rotor_inertia_kgm2 + ratio * geared_kgm2
        state.free_rad_s2, state.coupling = net_nm / kgm2, geared_kgm2 / kgm2
    state.applied_nm = state.law_nm + geared_kgm2 * state.free_rad_s2
    state.armature_kgm2 = state.law_kgm2 * (1 - ratio * state.coupling)


@compiled
def correct_friction(joint: Joint, state: JointState, link_rad_s2: float, h: float) -> bool:
    """Choose friction again if the predicted load would let it drive the rotor. Return if so."""
    if state.stuck or state.friction_nm == 0:
        return False
    after_rad_s = state.rotor_rad_s + h * (state.free_rad_s2 + state.coupling * link_rad_s2)
    if after_rad_s * state.friction_nm < 0:
        state.stuck = True
    elif (state.rotor_rad_s + after_rad_s) * state.friction_nm < 0:
        state.friction_nm = 0.0  # It turns round late in the step, so friction about cancels.
    else:
        return False
    _eliminate_rotor(joint, state, h)
    return True


@compiled
def link_load(state: JointState) -> tuple[float, float]:
    """Return the torque and the armature that stand for drive and harness during this step."""
    return state.applied_nm - state.harness_nm, state.armature_kgm2 + state.harness_kgm2


@compiled
def advance_rotor(joint: Joint, state: JointState, link_rad_s: float, h: float) -> None:
    """Finish the step, now that MuJoCo has moved the link."""
    state.link_rad_s2 = (link_rad_s - state.link_rad_s) / h
    state.link_rad_s = link_rad_s
    state.gear_nm = state.applied_nm - state.armature_kgm2 * state.link_rad_s2
    state.rotor_rad_s += h * (state.free_rad_s2 + state.coupling * state.link_rad_s2)
    state.rotor_rad += h * state.rotor_rad_s
    state.bristles = bend_bristles(joint.friction, state.bristles, h * state.rotor_rad_s)
    state.servo.ripple_rad = update_ripple(joint.ripple, state.ripple, state.rotor_rad)
    friction_w = abs((state.friction_nm + state.bristle_nm) * state.rotor_rad_s)
    warm(joint.heat, state.heat, state.current_a, friction_w, h)
