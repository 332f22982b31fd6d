"""The step loop of a world."""

from dvidia_core.arrays import Floats, Indices
from dvidia_core.compiler import compiled, entry_point
from dvidia_sim.kernel.control import control, plan
from dvidia_sim.kernel.delay import recall, remember
from dvidia_sim.kernel.fingers import load_fingers, rest_fingers
from dvidia_sim.kernel.gripper import control_gripper
from dvidia_sim.kernel.joint import advance_rotor, correct_friction, link_load, prepare_joint
from dvidia_sim.kernel.measurement import measure, note_contacts
from dvidia_sim.kernel.mujoco_api import Physics, mj_Euler, mj_forward, mj_implicit, starting_at
from dvidia_sim.kernel.readings import Reading, reading_in
from dvidia_sim.kernel.records import Mode, RobotArrays, WorldArrays, robot_arrays
from dvidia_sim.kernel.supervision import supervise

RUNAWAY_RAD_S = 50.0  # for a servo: eight times the fastest joint of an industrial arm
RUNAWAY_SPEED = 1e4  # for anything else: a whipping wrist, a finger or an object
STABLE = -1


@entry_point
def run(
    plant: Physics,
    world: WorldArrays,
    modes: Indices,
    commands: Floats,
    words: Floats,
    supervised: bool,
) -> tuple[int, int]:
    """Take a step for each row of `commands`, and write its readings to that row of `words`.

    With `supervised`, stop after a cycle in which a robot violates its safety limits.
    Return the number of steps taken, and the degree of freedom that ran away, or `STABLE`.
    """
    steps, runaway, must_stop = 0, STABLE, False
    while steps < len(commands) and runaway == STABLE and not must_stop:
        checked_steps = steps + 1 if supervised else 0
        runaway, must_stop = _step(
            plant, world, modes, commands[steps], words[steps], checked_steps
        )
        steps += 1
    return steps, runaway


@compiled
def _step(
    plant: Physics,
    world: WorldArrays,
    modes: Indices,
    command: Floats,
    words: Floats,
    checked_steps: int,
) -> tuple[int, bool]:
    clock, must_stop = world.clock[0], False
    step, h = clock.step, clock.step_s
    for index in range(len(modes)):
        robot = robot_arrays(world, index)
        own_command = command[:, robot.parameters.first_joint :]
        reading = reading_in(words, robot.parameters)
        _drive(robot, plant, modes[index], own_command, reading, step, h)

    _step_links(world, plant)
    for dof in range(len(plant.qvel)):
        if not abs(plant.qvel[dof]) < RUNAWAY_SPEED:
            return dof, True

    for index in range(len(modes)):
        robot = robot_arrays(world, index)
        reading = reading_in(words, robot.parameters)
        runaway = _finish(robot, plant, modes[index], reading, step, h)
        if runaway != STABLE:
            return runaway, True
        is_checked = checked_steps > 0 and robot.state.supervision.enabled
        if is_checked and checked_steps % robot.parameters.safety.cycle_steps == 0:
            must_stop |= supervise(robot, reading)
    clock.step += 1
    return STABLE, must_stop


@compiled
def _drive(
    robot: RobotArrays,
    plant: Physics,
    mode: int,
    command: Floats,
    reading: Reading,
    step: int,
    h: float,
) -> None:
    """Run a robot's controllers and drives, up to the torques on its links."""
    link_rad = plant.qpos[robot.parameters.addresses.qpos :]
    plan(robot, link_rad, mode, command, step, h)
    control(robot, link_rad, mode, command, reading, step, h)
    for j in range(len(robot.joints)):
        prepare_joint(robot.joints[j], robot.joint_states[j], link_rad[j], mode == Mode.BRAKED, h)

    gripper, state = robot.parameters.gripper, robot.state.gripper
    if gripper.enabled:
        linkage = starting_at(plant, gripper.fingers.addresses)
        remember(robot.request_lines, step, 0, state.request)
        request = int(recall(robot.request_lines, step, 0, gripper.delay_steps))
        control_gripper(gripper, state, linkage, request, h)
        load_fingers(gripper.fingers, state.fingers, linkage, h)


@compiled
def _step_links(world: WorldArrays, plant: Physics) -> None:
    """Do `mj_step`. Solve again where friction was misjudged, which is once a joint at most."""
    clock, misjudged = world.clock[0], True
    while misjudged:
        for j in range(len(world.joints)):
            dof = world.joints[j].dof
            plant.qfrc_applied[dof], plant.armature[dof] = link_load(world.joint_states[j])
        mj_forward(plant.model, plant.data)
        misjudged = False
        for j in range(len(world.joints)):
            joint, own = world.joints[j], world.joint_states[j]
            misjudged |= correct_friction(joint, own, plant.qacc[joint.dof], clock.step_s)
    if clock.implicit:
        mj_implicit(plant.model, plant.data)
    else:
        mj_Euler(plant.model, plant.data)


@compiled
def _finish(
    robot: RobotArrays, plant: Physics, mode: int, reading: Reading, step: int, h: float
) -> int:
    """Move a robot's rotors and read its sensors. Return a degree of freedom that ran away."""
    for j in range(len(robot.joints)):
        joint, own = robot.joints[j], robot.joint_states[j]
        before_rad_s = own.rotor_rad_s
        own.link_kgm2 = plant.M[joint.inertia_address] - plant.armature[joint.dof]
        advance_rotor(joint, own, plant.qvel[joint.dof], h)
        reading.velocity_rad_s[j] = 0.5 * (before_rad_s + own.rotor_rad_s)
        reading.acceleration_rad_s2[j] = (own.rotor_rad_s - before_rad_s) / h
        if mode <= Mode.VELOCITY and not abs(own.rotor_rad_s) < RUNAWAY_RAD_S:
            return int(joint.dof)

    gripper = robot.parameters.gripper
    if gripper.enabled:
        linkage = starting_at(plant, gripper.fingers.addresses)
        rest_fingers(gripper.fingers, robot.state.gripper.fingers, linkage, h)
    note_contacts(robot, plant)
    measure(robot, starting_at(plant, robot.parameters.addresses), reading, step)
    return STABLE
