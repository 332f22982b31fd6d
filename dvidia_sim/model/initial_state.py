"""Putting a world's robots into a steady state at a reset."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from dvidia_core.arrays import Floats
from dvidia_hw.robotiq.registers import Action, Activation, Detection, knuckle_rad
from dvidia_sim.kernel import fingers
from dvidia_sim.kernel.equilibrium import settle
from dvidia_sim.kernel.friction_curve import friction_curve_nm
from dvidia_sim.kernel.mujoco_api import Physics
from dvidia_sim.kernel.records import WorldArrays
from dvidia_sim.kernel.servo import STILL_RAD_S
from dvidia_sim.model.assembly import carried
from dvidia_sim.model.parameters import fill_known_arm
from dvidia_sim.model.robotiq import pose_linkage
from dvidia_sim.robot import Robot

_MAX_HELD_SHARE = 0.95  # of dry friction, so that the rotor does not start to slip


class Start(NamedTuple):
    """How one robot starts. With no `q_rad`, it is at home."""

    q_rad: ArrayLike | None = None
    qd_rad_s: ArrayLike = 0.0
    qdd_rad_s2: ArrayLike = 0.0
    gripper_position: int = 0


def state_arrays(world: WorldArrays) -> list[Any]:
    """Return the bytes of everything that changes and is not in MuJoCo's state."""
    first = world._fields.index("states")
    return [world.clock["step"], *(array.view(np.uint8) for array in world[first:])]


def reset_robots(
    robots: Sequence[Robot], starts: Sequence[Start], plant: Physics, world: WorldArrays
) -> None:
    motions = [_motion(robot, start) for robot, start in zip(robots, starts, strict=True)]
    model, data = robots[0].model, robots[0].data
    for robot in robots:
        if robot._free_inertia_kgm2 is not None:
            robot.lock_links(False)
    for array in state_arrays(world):
        array[:] = 0
    model.dof_armature[world.joints["dof"]] = 0.0
    mujoco.mj_resetData(model, data)

    for robot, start, (q, qd, qdd) in zip(robots, starts, motions, strict=True):
        data.qpos[robot.qpos], data.qacc[robot.dofs] = q, qdd
        data.qvel[robot.dofs] = qd - 0.5 * model.opt.timestep * qdd
        if robot.profile.gripper.enabled:
            _ready_gripper(robot, start.gripper_position)
    for index, robot in enumerate(robots):
        mujoco.mj_kinematics(model, data)
        fill_known_arm(robot._arrays, robot.profile)
        robot._set_load_model(*carried(model, data, robot.prefix))
        settle(plant, world, index)
    mujoco.mj_forward(model, data)
    for robot, motion in zip(robots, motions, strict=True):
        robot._read_link_inertias()
        _fill_delay_lines(robot, *motion)


def start_from_current(robot: Robot, current_a: Floats) -> None:
    """Just after a reset, give each resting joint this current, as far as friction can hold it."""
    profile, states = robot.profile, robot._states
    if not (profile.servo.starts_from_current and profile.friction.enabled):
        return
    at_rest = abs(states["rotor_rad_s"]) <= STILL_RAD_S
    (dry_nm,) = friction_curve_nm(
        profile.friction, 0 * states["gear_nm"][None], states["gear_nm"], breakaway_ratio=1
    )
    torque_nm_a = profile.motor.torque_nm_a
    extra_nm = (profile.current_sensor.true_value(current_a) - states["current_a"]) * torque_nm_a
    share = (extra_nm / np.maximum(dry_nm, 1e-12)).clip(-_MAX_HELD_SHARE, _MAX_HELD_SHARE) * at_rest
    states["bristles"] += share
    states["servo"]["integral_nm"] += share * dry_nm
    states["current_a"] += share * dry_nm / torque_nm_a


def _motion(robot: Robot, start: Start) -> Floats:
    arm = robot.profile.arm
    given = (arm.home_rad if start.q_rad is None else start.q_rad, start.qd_rad_s, start.qdd_rad_s2)
    if any(np.shape(each) not in ((), (1,), (arm.joint_count,)) for each in given):
        raise ValueError(f"{arm.model} starts from {arm.joint_count} values, one for each joint")
    motion = np.array([np.broadcast_to(each, arm.joint_count) for each in given], float)
    if not np.isfinite(motion).all():
        raise ValueError("a twin must start from finite angles and speeds")
    return motion


def _ready_gripper(robot: Robot, position: int) -> None:
    """Leave the 2F-85 activated and at rest."""
    state, gripper = robot._state["gripper"], robot.profile.gripper
    robot.gripper.write(Action.ACTIVATE, position)
    state["applied_request"] = robot._arrays.request_lines[:] = state["request"]
    count = np.clip(position, gripper.curve[0][0], gripper.curve[-1][0])
    state["status"] = Activation.READY, Detection.AT_TARGET, 0, position, count, 0
    gap_m = state["fingers"]["drive_m"] = float(gripper.gap_m(knuckle_rad(count)))
    state["fingers"]["still_s"] = fingers.STILL_S
    linkage = robot._parameters["gripper"]["fingers"]["addresses"]
    pose_linkage(robot.model, robot.data, linkage, fingers.driver_rad(gap_m))


def _fill_delay_lines(robot: Robot, q: Floats, qd: Floats, qdd: Floats) -> None:
    """Write the commands that would have led here, with a servo that trails them by its delay."""
    lines, profile, target = robot._arrays, robot.profile, robot._states["target"]
    delay_s, servoj = np.array(profile.servo.delay_s), profile.servoj

    def at(ahead_s: Any) -> list[Floats]:
        return [q + qd * ahead_s, qd + qdd * ahead_s, qdd + 0 * ahead_s]

    def past_s(ring: Floats) -> Floats:
        return np.asarray(profile.step_s * np.arange(-len(ring), 0)[:, None] + delay_s)

    lead_s = np.add(servoj.delay_s, servoj.lookahead_s) if servoj.enabled else 0.0
    target["q_rad"], target["qd_rad_s"], target["qdd_rad_s2"] = at(delay_s)
    lines.target_lines[:] = np.hstack(at(past_s(lines.target_lines)))
    lines.setpoint_lines[:] = np.hstack(at(past_s(lines.setpoint_lines) + lead_s)[:2])
