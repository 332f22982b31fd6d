"""The joint servo: position and velocity loops, with feed-forward."""

import math

from dvidia_core.compiler import Record, compiled
from dvidia_sim.kernel.friction import Friction, dry_nm, viscous_nm

STILL_RAD_S = 1e-4  # A slower target is at rest.
FULL_FRICTION_RAD_S = 0.01  # From this speed up, all of the dry friction is fed forward.
ENCODERS = ("motor", "link", "both")
MOTOR, LINK, BOTH = range(len(ENCODERS))


class Servo(Record):
    has_position_law: bool
    encoder: int  # an index into ENCODERS
    delay_steps: float
    position_gain_1_s: float
    link_gain_1_s: float
    velocity_gain_nms_rad: float
    integral_gain_1_s: float
    deadband_rad: float
    standstill_share: float
    standstill_decay: float  # per step
    link_feedforward: float
    rotor_feedforward: float
    friction_feedforward: float
    # The controller's idea of the drive.
    torque_nm_a: float
    rotor_inertia_kgm2: float
    friction: Friction


class ServoState(Record):
    integral_nm: float
    direction: float  # the last direction of travel, fading towards zero at rest
    windup_rad: float  # as the two encoders have lately seen it
    ripple_rad: float
    withheld_nm: float  # the part of the model's torque that is not fed forward
    # How much of the friction is made up for under torque control.
    coulomb_share: float
    viscous_share: float


@compiled
def encoder_rad(servo: Servo, state: ServoState, rotor_rad: float, link_rad: float) -> float:
    """Return the position that the joint controls and reports."""
    return state.ripple_rad + (link_rad if servo.encoder == LINK else rotor_rad - state.windup_rad)


@compiled
def track_windup(servo: Servo, state: ServoState, windup_rad: float, h: float) -> None:
    """Follow the wind-up slowly, since the link rings 90° behind the rotor that corrects it."""
    if servo.encoder == BOTH:
        state.windup_rad += h * servo.link_gain_1_s * (windup_rad - state.windup_rad)


@compiled
def feedforward_nm(servo: Servo, state: ServoState, link_nm: float, qd: float, qdd: float) -> float:
    """Return the torque for links, rotor and friction. Some friction torque stays after a stop."""
    if abs(qd) > STILL_RAD_S:
        state.direction = math.copysign(1.0, qd)
    else:
        state.direction *= servo.standstill_decay
    moving = min(abs(qd) / FULL_FRICTION_RAD_S, 1.0)
    dry_share = state.direction * (servo.standstill_share + (1 - servo.standstill_share) * moving)
    friction_nm = _friction_nm(servo.friction, link_nm, qd, dry_share, 1.0)
    rotor_nm = servo.rotor_inertia_kgm2 * qdd
    state.withheld_nm = (
        (1 - servo.link_feedforward) * link_nm
        + (1 - servo.rotor_feedforward) * rotor_nm
        + (1 - servo.friction_feedforward) * friction_nm
    )
    return link_nm + rotor_nm + friction_nm


@compiled
def compensation_nm(
    servo: Servo, state: ServoState, gravity_nm: float, speed_rad_s: float
) -> float:
    """Return what torque control adds: gravity, and the chosen shares of friction."""
    dry_share = state.coulomb_share * math.tanh(speed_rad_s / FULL_FRICTION_RAD_S)
    return gravity_nm + _friction_nm(
        servo.friction, gravity_nm, speed_rad_s, dry_share, state.viscous_share
    )


@compiled
def _friction_nm(
    friction: Friction, load_nm: float, qd: float, dry_share: float, viscous_share: float
) -> float:
    if not friction.enabled:
        return 0.0
    sliding_nm = math.copysign(viscous_nm(friction, qd), qd)
    return dry_share * dry_nm(friction, load_nm) + viscous_share * sliding_nm


@compiled
def position_law_nm(servo: Servo, error_rad: float, rotor_rad_s: float) -> float:
    """Return a hobby servo's torque: a spring to the target, and damping against all motion."""
    return servo.velocity_gain_nms_rad * (servo.position_gain_1_s * error_rad - rotor_rad_s)


@compiled
def feedback_nm(
    servo: Servo,
    state: ServoState,
    error_rad: float,
    error_rad_s: float,
    qd: float,
    saturated: bool,
    h: float,
) -> float:
    """Return what a P loop on position, around a PI loop on velocity, adds to the model."""
    gain_1_s = servo.link_gain_1_s if servo.encoder == LINK else servo.position_gain_1_s
    torque_nm = servo.velocity_gain_nms_rad * (gain_1_s * error_rad + error_rad_s)
    # Without a deadband the integral would hunt for ever against the sticking rotor.
    settled = abs(qd) <= STILL_RAD_S and abs(error_rad) < servo.deadband_rad
    winding_up = saturated and torque_nm * state.integral_nm >= 0
    if not (settled or winding_up):
        state.integral_nm += h * servo.integral_gain_1_s * torque_nm
    return torque_nm + state.integral_nm - state.withheld_nm
