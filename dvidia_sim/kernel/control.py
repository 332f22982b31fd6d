"""The arm's controller: from a command in any mode to each motor's current."""

from dvidia_core.arrays import Floats
from dvidia_core.compiler import clip, compiled
from dvidia_sim.kernel.delay import recall, remember
from dvidia_sim.kernel.joint import regulate_current
from dvidia_sim.kernel.mujoco_api import Physics
from dvidia_sim.kernel.records import DelayLines, Mode, Parameters, Reading, State
from dvidia_sim.kernel.rigid_arm import N, newton_euler
from dvidia_sim.kernel.servo import (
    compensation_nm,
    encoder_rad,
    feedback_nm,
    feedforward_nm,
    track_windup,
)
from dvidia_sim.kernel.servoj import (
    advance_target,
    pursue_position,
    pursue_velocity,
    steady_setpoint_rad,
)

MAX_LEAD_RAD = 0.06


@compiled
def plan(
    parameters: Parameters,
    state: State,
    lines: DelayLines,
    plant: Physics,
    mode: int,
    command: Floats,
) -> None:
    """Set each joint's target. Every mode keeps it and its past current, so any can take over."""
    h, step = parameters.step_s, state.step
    for j in range(N):
        joint, own = parameters.joints[j], state.joints[j]
        servoj, target = joint.servoj, own.target
        if mode == Mode.TARGET:
            target.q_rad, target.qd_rad_s = command[0, j], command[1, j]
            target.qdd_rad_s2 = command[2, j]
        elif mode > Mode.VELOCITY:
            target.q_rad = encoder_rad(joint.servo, own.servo, own.rotor_rad, plant.qpos[j])
            target.qd_rad_s, target.qdd_rad_s2 = own.rotor_rad_s, 0.0
        elif mode == Mode.VELOCITY:  # A blocked joint must not run up a debt of distance.
            at_rad = encoder_rad(joint.servo, own.servo, own.rotor_rad, plant.qpos[j])
            if abs(target.q_rad - at_rad) > MAX_LEAD_RAD:
                target.q_rad = at_rad + clip(target.q_rad - at_rad, MAX_LEAD_RAD)

        steady_rad = steady_setpoint_rad(servoj, target)
        setpoints = lines.setpoints
        remember(setpoints, step, j, command[0, j] if mode == Mode.SETPOINT else steady_rad)
        remember(
            setpoints, step, N + j, command[0, j] if mode == Mode.VELOCITY else target.qd_rad_s
        )
        if mode == Mode.SETPOINT:
            pursue_position(servoj, target, recall(setpoints, step, j, servoj.delay_steps), h)
        elif mode == Mode.VELOCITY:
            pursue_velocity(servoj, target, recall(setpoints, step, N + j, servoj.delay_steps), h)

        remember(lines.targets, step, j, target.q_rad)
        remember(lines.targets, step, N + j, target.qd_rad_s)
        remember(lines.targets, step, 2 * N + j, target.qdd_rad_s2)


@compiled
def control(
    parameters: Parameters,
    state: State,
    lines: DelayLines,
    plant: Physics,
    mode: int,
    command: Floats,
    reading: Reading,
) -> None:
    h, step, servoing = parameters.step_s, state.step, mode <= Mode.VELOCITY
    for j in range(N):
        delay_steps = parameters.joints[j].servo.delay_steps if servoing else 0.0
        link = state.known.links[j]
        link.q_rad = recall(lines.targets, step, j, delay_steps)
        link.qd_rad_s = recall(lines.targets, step, N + j, delay_steps) if servoing else 0.0
        link.qdd_rad_s2 = recall(lines.targets, step, 2 * N + j, delay_steps)
    newton_euler(state.known)

    for j in range(N):
        joint, own, link = parameters.joints[j], state.joints[j], state.known.links[j]
        servo, link_nm, model_nm, correction_nm = joint.servo, link.torque_nm, 0.0, 0.0
        if servoing:
            q, qd, qdd = link.q_rad, link.qd_rad_s, link.qdd_rad_s2
            error_rad = q - encoder_rad(servo, own.servo, own.rotor_rad, plant.qpos[j])
            # Velocities live half a step behind positions.
            error_rad_s = qd - 0.5 * h * qdd - own.rotor_rad_s
            model_nm = feedforward_nm(servo, own.servo, link_nm, qd, qdd)
            correction_nm = feedback_nm(
                servo, own.servo, error_rad, error_rad_s, qd, own.saturated, h
            )
        elif mode == Mode.TORQUE:
            model_nm = command[0, j] + compensation_nm(servo, own.servo, link_nm, own.rotor_rad_s)
        elif mode == Mode.CURRENT:
            model_nm = command[0, j] * servo.torque_nm_a
        if not servoing:
            own.servo.integral_nm = 0.0
        regulate_current(joint, own, (model_nm + correction_nm) / servo.torque_nm_a)

        target = own.target
        reading.target[0, j], reading.target[1, j] = target.q_rad, target.qd_rad_s
        reading.target[2, j] = target.qdd_rad_s2
        reading.target_current_a[j] = model_nm / servo.torque_nm_a
        reading.position_rad[j] = encoder_rad(servo, own.servo, own.rotor_rad, plant.qpos[j])
        advance_target(target, h)
        track_windup(servo, own.servo, own.rotor_rad - plant.qpos[j], h)
