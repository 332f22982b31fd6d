"""Unloaded runs at three step sizes. They measure the integrator, not the robot."""

from collections.abc import Callable, Mapping
from itertools import pairwise, product
from typing import Any, Protocol

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError, InputError
from dvidia_core.kinematics import chain_of, tcp_at
from dvidia_core.statistics import Blocks
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.menagerie import rigid_assembly
from dvidia_sim.model.robotiq import PREFIX
from dvidia_sim.profile.loader import changed, load_profile
from dvidia_sim.profile.schema import Profile
from dvidia_sim.robot import Robot
from dvidia_sim.sensors.truth import pad_gap_m
from dvidia_sim.world import World

STEPS_S = (0.002, 0.001, 0.0005)
REPEATS, DURATION_S, PERIOD_S = 2, 4.0, 0.02
SWEEP_RAD, SWEEP_M = 0.5, 0.1  # How far a hinge or a slide moves, if its limits allow.
# The fraction of a full sweep of the base, and of a full closing of the jaws, in each run.
RUNS = {"hold open": (0.0, 0.0), "base sweep": (1.0, 0.0), "jaw cycle": (0.0, 1.0)}
_MIN_LEVER_M = 0.01
Profiles = Mapping[str, Profile]


class Rig(Protocol):
    """A model that can sweep its bases and close its jaws, each by a fraction from 0 to 1."""

    model: mujoco.MjModel
    data: mujoco.MjData
    tcp_sites: list[str]
    gripper_prefixes: list[str]  # Those of the robots that have a 2F-85.

    def reset(self) -> None: ...
    def advance(self, sweep: float, closing: float, duration_s: float) -> None: ...


class ReferenceRig:
    """Menagerie's rigid UR5e and 2F-85, under their own actuators, at the profiles' step."""

    def __init__(self, profiles: Profiles) -> None:
        self.model = rigid_assembly(next(iter(profiles.values())).step_s).compile()
        self.data = mujoco.MjData(self.model)
        self.tcp_sites, self.gripper_prefixes = [f"{PREFIX}pinch"], [""]
        self._home_rad = load_profile("ur5e").arm.home_rad

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        arm = slice(len(self._home_rad))
        self.data.qpos[arm] = self.data.ctrl[arm] = self._home_rad

    def advance(self, sweep: float, closing: float, duration_s: float) -> None:
        self.data.ctrl[0] = self._home_rad[0] + sweep * SWEEP_RAD
        self.data.ctrl[-1] = round(255 * closing)
        mujoco.mj_step(self.model, self.data, round(duration_s / self.model.opt.timestep))


class TwinRig:
    """All the robots of a world, under setpoints."""

    def __init__(self, profiles: Profiles) -> None:
        self._world = World(profiles)
        self.model, self.data = self._world.model, self._world.data
        robots = self._world.robots.values()
        self.tcp_sites = [f"{robot.prefix}tcp" for robot in robots]
        self.gripper_prefixes = [r.prefix for r in robots if r.profile.gripper.enabled]
        self._strokes = {robot.name: _strokes_rad(robot) for robot in robots}

    def reset(self) -> None:
        self._world.reset()

    def advance(self, sweep: float, closing: float, duration_s: float) -> None:
        steps, setpoints = max(round(duration_s / self._world.step_s), 1), {}
        for name, robot in self._world.robots.items():
            if robot.profile.gripper.enabled:
                robot.gripper.move(round(255 * closing))
            if robot.profile.end_effector:
                # Halfway to the far end of its range, an actuator has bent or closed a finger.
                lower, upper = robot.end_effector.control_range.T
                far = np.where(upper >= -lower, upper, lower)
                robot.end_effector.command(0.5 * closing * np.where(np.isfinite(far), far, 0.0))
            base_rad, jaws_rad = self._strokes[name]
            q_rad = sweep * base_rad + closing * jaws_rad + robot.profile.arm.home_rad
            setpoints[name] = np.full((steps, len(q_rad)), q_rad)
        self._world.step(setpoints, Mode.SETPOINT)


def _strokes_rad(robot: Robot) -> tuple[Floats, Floats]:
    """Return the joints' travel in a base sweep, and in a cycle of any jaws among them."""
    arm = robot.profile.arm
    ends_rad = np.array([ends or (-np.inf, np.inf) for ends in arm.range_rad])
    below_rad, above_rad = 0.8 * (ends_rad.T - arm.home_rad)
    wanted_rad = np.where(arm.is_slide, SWEEP_M, SWEEP_RAD)
    up_rad, down_rad = np.minimum(wanted_rad, above_rad), np.maximum(-wanted_rad, below_rad)
    stroke_rad = np.where(up_rad >= -down_rad, up_rad, down_rad)
    # If the TCP lies on the first joint's axis, turning that joint would show nothing.
    jacobian = tcp_at(chain_of(arm, robot.profile.tool0_T_tcp), np.array(arm.home_rad)).jacobian
    swept = np.argmax(np.linalg.norm(jacobian[:3], axis=0) > _MIN_LEVER_M)
    joint = np.arange(arm.joint_count)
    return np.where(joint == swept, stroke_rad, 0), np.where(
        joint > arm.tool_link_index, stroke_rad, 0
    )


RIGS: dict[str, Callable[[Profiles], Rig]] = {"reference": ReferenceRig, "twin": TwinRig}


def out_and_back(period_s: float) -> Floats:
    """Return a smooth rise from 0 to 1 and back, sampled every `period_s`."""
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(0, DURATION_S, period_s) / DURATION_S)


def unloaded_runs(make_rig: Callable[[Profiles], Rig], profiles: Profiles) -> dict[str, Any]:
    """Do every run at every step size, and compare each step size with its half."""
    runs, refused = [], {}
    paths: dict[tuple[str, float], Floats] = {}
    for step_s in STEPS_S:
        try:
            rig = make_rig({name: changed(each, step_s=step_s) for name, each in profiles.items()})
        except InputError as error:
            refused[f"{step_s:g}"] = error.cause
            continue
        for name, repeat in product(RUNS, range(REPEATS)):
            path, problem = _run(rig, *RUNS[name])
            first = paths.setdefault((name, step_s), path)
            warnings = {
                mujoco.mjtWarning(i).name: int(count)
                for i, count in enumerate(rig.data.warning.number)
                if count
            }
            runs.append(
                {
                    "run": name,
                    "step_s": step_s,
                    "repeat": repeat,
                    "valid": problem is None and not warnings,
                    "problem": problem,
                    "warnings": warnings,
                    "identical": np.array_equal(path, first, equal_nan=True) if repeat else None,
                }
            )
    sensitivity = [
        {"run": name, "step_s": h, **_differences(paths[name, h], paths[name, half])}
        for name, (h, half) in product(RUNS, pairwise(STEPS_S))
        if (name, h) in paths and (name, half) in paths
    ]
    return {"runs": runs, "refused_steps": refused, "sensitivity": sensitivity}


def _run(rig: Rig, sweep: float, closing: float) -> tuple[Floats, str | None]:
    """Return the path, and what went wrong if anything did.

    The path is shaped (command, robot, 4): each TCP's position, and then a gripper's gap.
    """
    fractions = out_and_back(PERIOD_S)
    path = np.full((len(fractions), len(rig.tcp_sites), 4), np.nan)
    rig.reset()
    for row, fraction in zip(path, fractions, strict=True):
        try:
            rig.advance(fraction * sweep, fraction * closing, PERIOD_S)
        except DvidiaError as error:
            return path, str(error)
        mujoco.mj_kinematics(rig.model, rig.data)
        row[:, :3] = [rig.data.site(site).xpos for site in rig.tcp_sites]
        for index, prefix in enumerate(rig.gripper_prefixes):
            row[index, 3] = pad_gap_m(rig.model, rig.data, prefix)
    return path, None if np.isfinite(path[..., :3]).all() else "the state is not finite"


def _differences(coarse: Floats, fine: Floats) -> dict[str, Any]:
    """Return the statistics of the change in the TCPs and the gaps, over all the robots."""
    change_m, found = coarse - fine, {}
    has_gap = np.isfinite(change_m[0, :, 3])
    for name, values_m in (("tcp", change_m[..., :3]), ("gap", change_m[:, has_gap, 3:])):
        blocks = Blocks(1)
        is_measured = values_m.size > 0 and np.isfinite(values_m).all()
        if is_measured:
            blocks.add(np.linalg.norm(values_m, axis=-1).reshape(-1, 1))
        found[name] = blocks.block() if is_measured else None
    return found
