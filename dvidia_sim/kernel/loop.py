"""The step loop."""

from typing import Any

from dvidia_core.arrays import Floats
from dvidia_core.compiler import compiled, entry_point
from dvidia_sim.kernel.baton import drop_baton, take_baton
from dvidia_sim.kernel.control import control, plan
from dvidia_sim.kernel.delay import recall, remember
from dvidia_sim.kernel.fingers import load_fingers, rest_fingers
from dvidia_sim.kernel.gripper import control_gripper
from dvidia_sim.kernel.joint import advance_rotor, correct_friction, link_load, prepare_joint
from dvidia_sim.kernel.mujoco_api import Physics, mj_Euler, mj_forward, mj_implicit, outside_force_n
from dvidia_sim.kernel.records import (
    CURRENT,
    POSITION,
    VELOCITY,
    WRENCH,
    DelayLines,
    Mode,
    Parameters,
    Reading,
    State,
)
from dvidia_sim.kernel.rigid_arm import N
from dvidia_sim.kernel.sensor import calibrated, sense
from dvidia_sim.kernel.wrist import move_to_tcp, weight_wrench

RUNAWAY_RAD_S = 50.0  # for a servo: eight times the fastest joint of any UR arm
FASTEST = 1e4  # for anything else: a whipping wrist, a finger or an object
TOUCH_N = 1e-3


@entry_point
def run(
    plant: Physics,
    parameter_array: Any,
    state_array: Any,
    lines: DelayLines,
    mode: int,
    commands: Floats,
    readings: Any,
    baton: Any,
) -> int:
    """Take a step per row of `commands`. Return the degree of freedom that ran away, or -1."""
    drop_baton(baton)
    runaway = _steps(plant, parameter_array[0], state_array[0], lines, mode, commands, readings)
    take_baton(baton)
    return runaway


@compiled
def _steps(
    plant: Physics,
    parameters: Parameters,
    state: State,
    lines: DelayLines,
    mode: int,
    commands: Floats,
    readings: Any,
) -> int:
    h, gripper = parameters.step_s, parameters.gripper
    for row in range(len(commands)):
        reading = readings[row]
        plan(parameters, state, lines, plant, mode, commands[row])
        control(parameters, state, lines, plant, mode, commands[row], reading)
        for j in range(N):
            braked = mode == Mode.BRAKED
            prepare_joint(parameters.joints[j], state.joints[j], plant.qpos[j], braked, h)
        if gripper.enabled:
            remember(lines.requests, state.step, 0, state.gripper.request)
            request = int(recall(lines.requests, state.step, 0, gripper.delay_steps))
            control_gripper(gripper, state.gripper, plant, request, h)
            load_fingers(gripper.fingers, state.gripper.fingers, plant, h)

        _step_links(parameters, state, plant)

        for j in range(N):
            joint, own = parameters.joints[j], state.joints[j]
            before_rad_s = own.rotor_rad_s
            own.link_kgm2 = plant.M[joint.inertia_address] - plant.armature[j]
            advance_rotor(joint, own, plant.qvel[j], h)
            reading.velocity_rad_s[j] = 0.5 * (before_rad_s + own.rotor_rad_s)
            reading.acceleration_rad_s2[j] = (own.rotor_rad_s - before_rad_s) / h
            if mode <= Mode.VELOCITY and not abs(own.rotor_rad_s) < RUNAWAY_RAD_S:
                return j
        for dof in range(len(plant.qvel)):
            if not abs(plant.qvel[dof]) < FASTEST:
                return dof
        if gripper.enabled:
            rest_fingers(gripper.fingers, state.gripper.fingers, plant, h)
        _feel(parameters, state, plant)
        _measure(parameters, state, lines.sensors, plant, reading)
        state.step += 1
    return -1


@compiled
def _step_links(parameters: Parameters, state: State, plant: Physics) -> None:
    """`mj_step`, solved again where friction was misjudged: rarely, and once a joint at most."""
    misjudged = True
    while misjudged:
        for j in range(N):
            plant.qfrc_applied[j], plant.armature[j] = link_load(state.joints[j])
        mj_forward(plant.model, plant.data)
        misjudged = False
        for j in range(N):
            joint, own = parameters.joints[j], state.joints[j]
            misjudged |= correct_friction(joint, own, plant.qacc[j], parameters.step_s)
    if parameters.implicit:
        mj_implicit(plant.model, plant.data)
    else:
        mj_Euler(plant.model, plant.data)


@compiled
def _feel(parameters: Parameters, state: State, plant: Physics) -> None:
    flange = parameters.first_link + N - 1
    state.contact_n = outside_force_n(plant, flange, parameters.end_robot)
    for link in range(parameters.first_link, flange):
        state.contact_n = max(state.contact_n, outside_force_n(plant, link, link + 1))
    state.touched_steps += state.contact_n > TOUCH_N


@compiled
def _measure(
    parameters: Parameters, state: State, ring: Floats, plant: Physics, reading: Reading
) -> None:
    """Pass the true values in `reading` through the sensors."""
    weight_wrench(state.known, plant.site_xmat[parameters.wrist.tool0_site], reading.wrench)
    for j in range(N):
        reading.current_a[j] = state.joints[j].current_a
        reading.temperature_c[j] = state.joints[j].heat.housing_c
    for first, values in (
        (POSITION, reading.position_rad),
        (VELOCITY, reading.velocity_rad_s),
        (CURRENT, reading.current_a),
        (WRENCH, reading.wrench),
    ):
        for j in range(N):
            channel = first + j
            sensor = parameters.sensors[channel]
            if first == WRENCH:  # MuJoCo gives the flange's push on the tool.
                value = calibrated(sensor, -plant.sensordata[j]) - values[j]
            else:
                value = calibrated(sensor, values[j])
            values[j] = sense(
                sensor, state.sensors[channel], value, ring, state.step, channel, parameters.seed
            )
    for j in range(N):
        if state.wrist.zeroing:
            state.wrist.zero[j] = state.sensors[WRENCH + j].filtered
        reading.wrench[j] -= state.wrist.zero[j]
    state.wrist.zeroing = False
    for axis in range(3):
        reading.gyro_rad_s[axis] = plant.sensordata[N + axis]
    move_to_tcp(parameters.wrist, reading.wrench)
    reading.gripper = state.gripper.status
