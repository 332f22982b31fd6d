"""The joint servo: position, velocity and current loops, with feed-forward."""

import math

from dvidia_sim.kernel.compiling import Record, clip, compiled

STILL_RAD_S = 1e-4  # A slower target is at rest.
FULL_FRICTION_RAD_S = 0.01  # From this speed up, all of the dry friction is fed forward.


class Servo(Record):
    delay_steps: float
    position_gain_1_s: float
    velocity_gain_nms_rad: float
    integral_gain_1_s: float
    deadband_rad: float
    current_response: float  # share of a current error that one step removes
    max_current_a: float
    standstill_share: float
    standstill_decay: float  # per step
    # The controller's idea of the drive.
    torque_nm_a: float
    rotor_inertia_kgm2: float
    coulomb_nm: float
    viscous_nms_rad: float


class ServoState(Record):
    integral_nm: float
    lean: float  # the last direction of travel, fading towards zero at rest
    current_a: float


@compiled
def drive_feedforward_nm(servo: Servo, state: ServoState, qd: float, qdd: float) -> float:
    """The rotor's inertia and friction. A real joint keeps part of the latter after it stops."""
    if abs(qd) > STILL_RAD_S:
        state.lean = math.copysign(1.0, qd)
    else:
        state.lean *= servo.standstill_decay
    moving = min(abs(qd) / FULL_FRICTION_RAD_S, 1.0)
    share = servo.standstill_share + (1 - servo.standstill_share) * moving
    friction_nm = servo.coulomb_nm * share * state.lean + servo.viscous_nms_rad * qd
    return servo.rotor_inertia_kgm2 * qdd + friction_nm


@compiled
def feedback_nm(
    servo: Servo, state: ServoState, error_rad: float, error_rad_s: float, qd: float, h: float
) -> float:
    """A P loop on position around a PI loop on velocity."""
    torque_nm = servo.velocity_gain_nms_rad * (servo.position_gain_1_s * error_rad + error_rad_s)
    # Without a deadband the integral would hunt for ever against the sticking rotor.
    settled = abs(qd) <= STILL_RAD_S and abs(error_rad) < servo.deadband_rad
    winding_up = abs(state.current_a) > 0.99 * servo.max_current_a and (
        torque_nm * state.current_a > 0
    )
    if not (settled or winding_up):
        state.integral_nm += h * servo.integral_gain_1_s * torque_nm
    return torque_nm + state.integral_nm


@compiled
def regulate_current(servo: Servo, state: ServoState, torque_nm: float) -> None:
    wanted_a = clip(torque_nm / servo.torque_nm_a, servo.max_current_a)
    state.current_a += servo.current_response * (wanted_a - state.current_a)
