"""The step loop."""

from typing import Any

from dvidia_hw.arrays import Floats
from dvidia_sim.kernel.compiling import Record, compiled, entry_point
from dvidia_sim.kernel.delay import recall, remember
from dvidia_sim.kernel.gear import windup_under
from dvidia_sim.kernel.joint import advance_rotor, eliminate_rotor
from dvidia_sim.kernel.mujoco_api import (
    Physics,
    mj_comPos,
    mj_comVel,
    mj_kinematics,
    mj_rne,
    mj_step,
)
from dvidia_sim.kernel.servo import drive_feedforward_nm, feedback_nm, regulate_current

N = 6
RUNAWAY_RAD_S = 50.0  # eight times the fastest joint of any UR arm


class Reading(Record):
    """One joint at the start of a step. The velocity holds through the step."""

    position_rad: float
    velocity_rad_s: float
    acceleration_rad_s2: float
    current_a: float


@compiled
def inverse_dynamics(arm: Physics) -> None:
    """Set `qfrc_inverse` to the rigid links' torque for the motion in `qpos`, `qvel` and `qacc`."""
    mj_kinematics(arm.model, arm.data)
    mj_comPos(arm.model, arm.data)
    mj_comVel(arm.model, arm.data)
    mj_rne(arm.model, arm.data, 1, arm.qfrc_inverse.ctypes.data)


@entry_point
def run(
    plant: Physics,
    controller: Physics,
    joints: Any,
    states: Any,
    target_ring: Floats,
    first_step: int,
    h: float,
    targets: Floats,
    readings: Any,
) -> tuple[int, int]:
    """Take a step per row of `targets`. Return how many, and the joint that ran away or -1."""
    for row in range(len(targets)):
        step = first_step + row
        for j in range(N):
            for order in range(3):
                remember(target_ring, step, order * N + j, targets[row, order, j])
            delay_steps = joints[j].servo.delay_steps
            controller.qpos[j] = recall(target_ring, step, j, delay_steps)
            controller.qvel[j] = recall(target_ring, step, N + j, delay_steps)
            controller.qacc[j] = recall(target_ring, step, 2 * N + j, delay_steps)
        inverse_dynamics(controller)

        for j in range(N):
            joint, state = joints[j], states[j]
            q, qd, qdd = controller.qpos[j], controller.qvel[j], controller.qacc[j]
            # Velocities live half a step behind positions.
            error_rad_s = qd - 0.5 * h * qdd - state.rotor_rad_s
            torque_nm = (
                controller.qfrc_inverse[j]
                + drive_feedforward_nm(joint.servo, state.servo, qd, qdd)
                + feedback_nm(joint.servo, state.servo, q - state.rotor_rad, error_rad_s, qd, h)
            )
            regulate_current(joint.servo, state.servo, torque_nm)
            link_kgm2 = plant.M[joint.inertia_address] - plant.armature[j]
            plant.qfrc_applied[j], plant.armature[j] = eliminate_rotor(
                joint, state, plant.qpos[j], link_kgm2, h
            )

        mj_step(plant.model, plant.data)

        for j in range(N):
            state, reading = states[j], readings[row, j]
            reading.position_rad, before_rad_s = state.rotor_rad, state.rotor_rad_s
            advance_rotor(state, plant.qvel[j], plant.qfrc_applied[j], plant.armature[j], h)
            reading.velocity_rad_s = state.rotor_rad_s
            reading.acceleration_rad_s2 = (state.rotor_rad_s - before_rad_s) / h
            reading.current_a = state.servo.current_a
            if not abs(state.rotor_rad_s) + abs(state.link_rad_s) < 2 * RUNAWAY_RAD_S:
                return row, j
    return len(targets), -1


@entry_point
def settle(plant: Physics, controller: Physics, joints: Any, states: Any) -> None:
    """Put gears and servos in balance with the motion that `plant` holds, as encoders see it."""
    for j in range(N):
        states[j].rotor_rad = controller.qpos[j] = plant.qpos[j]
        states[j].rotor_rad_s = states[j].link_rad_s = controller.qvel[j] = plant.qvel[j]
        states[j].link_rad_s2 = controller.qacc[j] = plant.qacc[j]
    inverse_dynamics(controller)
    for _ in range(4):  # The sag shifts the load a little, and that the sag.
        inverse_dynamics(plant)
        for j in range(N):
            load_nm = plant.qfrc_inverse[j]
            plant.qpos[j] = states[j].rotor_rad - windup_under(joints[j].gear, load_nm)
    for j in range(N):
        servo, state = joints[j].servo, states[j]
        state.gear_nm = plant.qfrc_inverse[j]
        state.servo.integral_nm = state.gear_nm - controller.qfrc_inverse[j]
        drive_nm = drive_feedforward_nm(servo, state.servo, plant.qvel[j], plant.qacc[j])
        state.servo.current_a = (state.gear_nm + drive_nm) / servo.torque_nm_a
