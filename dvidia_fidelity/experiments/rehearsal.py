"""Choosing experiments that fit the cell, by trying them on the twin."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError, suggest
from dvidia_core.guards.engine import Engine
from dvidia_core.guards.loader import Guards
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_fidelity.experiments.motions import BY_POSITION, BY_TORQUE
from dvidia_fidelity.experiments.plan import PERIOD_S, Plan, Room
from dvidia_hw.ur.layout import COULOMB_SHARES, VISCOUS_SHARES, is_ur
from dvidia_sim.kernel.records import Mode
from dvidia_sim.playback.recordings import replay
from dvidia_sim.playback.replayer import TOUCHED
from dvidia_sim.playback.signals import effort_signal, effort_unit, signals_of
from dvidia_sim.profile.schema import Profile
from dvidia_sim.twin import Twin

REACH_RAD, MARGIN_RAD = 0.6, 0.1
SLIDE_M_RAD = 0.25  # A slide joint gets this many metres for each radian of those.
SPEED_SHARE, ACCELERATION_RAD_S2 = 0.8, 4.0  # at full speed
CLEARANCE = 1.2  # A motion this much wider must be clear too.
STRAY_RAD = 0.3  # under torque control
_SHRINKING = (1.0, 0.6, 0.35, 0.2)
_REACTION_PERIODS = 3


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """The cell that the experiments run in, and the user's limits on them."""

    profile: Profile
    scene: str | Path | None
    guards: Guards
    speed: float  # a share of full speed
    torque: float | None  # a share of each joint's largest, if torque control is allowed
    joints: Collection[str] = ()  # those that move; by default, all
    seed: int | None = None


def chosen(names: Sequence[str], cell: Workspace) -> list[str]:
    """Check the names of experiments, and return them in running order.

    By default, all those that need no torque control are run.
    """
    for name in names:
        if name not in BY_POSITION | BY_TORQUE:
            raise InputError(name, "is not an experiment", suggest(name, BY_POSITION | BY_TORQUE))
        if name in BY_TORQUE and cell.torque is None:
            raise InputError(name, "is run under torque control", "allow that with --torque SHARE")
    for joint in cell.joints:
        if joint not in cell.profile.arm.joint_names:
            raise InputError(
                joint, "is not a joint of this arm", suggest(joint, cell.profile.arm.joint_names)
            )
    if "gripper" in names and not cell.profile.gripper.enabled:
        raise InputError(cell.profile.name, "has no gripper", "leave that experiment out")
    if "locked" in names and len({*names}) > 1:
        raise InputError(
            "locked", "needs the output clamped, and the others do not", "run it alone"
        )
    usual = [name for name in BY_POSITION if name != "gripper" or cell.profile.gripper.enabled]
    # Torque control comes last, since it does not bring the arm back exactly.
    return sorted(dict.fromkeys(names or usual), key=BY_TORQUE.__contains__)


def rehearsed(name: str, cell: Workspace, start_rad: Floats) -> list[tuple[Plan, Trace]]:
    """Return the widest plans that are safe in the twin, each with the twin's recording."""
    for share in _SHRINKING:
        plans = _plans(name, cell, start_rad, share)
        runs = [(plan, rehearse(plan, cell)) for plan in plans]
        faults = [_fault(plan, run, cell) for plan, run in runs]
        if not any(faults) and name in BY_POSITION and name != "gripper":
            wider = (replace(p, q_rad=start_rad + CLEARANCE * (p.q_rad - start_rad)) for p in plans)
            faults = [_touch(rehearse(plan, cell)) for plan in wider]
        if not any(faults):
            return runs
        if name not in BY_POSITION or name == "gripper":
            break
    cause = f"cannot be run from this pose: in the twin, {next(filter(None, faults))}"
    raise InputError(name, cause, "move the arm into the open, or lower --speed or --torque")


def rehearse(plan: Plan, cell: Workspace) -> Trace:
    """Run one plan on the twin, and return its synthetic recording."""
    if plan.is_locked and cell.profile.arm.is_slide.any():
        raise InputError("locked", "cannot clamp an arm with slide joints", "leave it out")
    if plan.controller == "effort":
        response = _under_torque_control(plan, cell)
    else:
        level = Signal.SETPOINT if plan.controller == "trajectory" else Signal.HELD_SETPOINT
        channels = {level: Channel(plan.time_s, plan.q_rad, "simulation")}
        if plan.grips:
            grips = np.array(plan.grips)
            channels[Signal.GRIPPER_REQUEST] = Channel(grips[:, 0], grips[:, 1:], "simulation")
        response = replay(
            Trace(plan.name, channels), cell.profile, scene=cell.scene, seed=cell.seed
        )
    return replace(
        response,
        about={"effort_unit": effort_unit(cell.profile.arm), "experiment": plan.experiment},
    )


def _plans(name: str, cell: Workspace, start_rad: Floats, share: float) -> list[Plan]:
    arm = cell.profile.arm
    low, high = np.transpose([ends or (-np.inf, np.inf) for ends in arm.range_rad])
    scale = np.where(arm.is_slide, SLIDE_M_RAD, 1.0)
    free_rad = (np.minimum(start_rad - low, high - start_rad) - scale * MARGIN_RAD) / CLEARANCE
    moves = np.isin(arm.joint_names, [*(cell.joints or arm.joint_names)])
    reach_rad = np.where(moves, share * free_rad.clip(0, scale * REACH_RAD), 0.0)
    if not reach_rad.any():
        raise InputError(
            name, "has no room, as the joints are at their limits", "move them away from the limits"
        )
    speed_rad_s = share * cell.speed * SPEED_SHARE * np.array(arm.max_velocity_rad_s)
    room = Room(start_rad, reach_rad, speed_rad_s, cell.speed * ACCELERATION_RAD_S2)
    if name in BY_POSITION:
        return BY_POSITION[name](room, cell.profile)
    return BY_TORQUE[name](room, cell.profile, cell.torque or 0.0)


def _under_torque_control(plan: Plan, cell: Workspace) -> Trace:
    """Run a torque plan. The holding spring is updated only as often as a ROS node can."""
    twin, profile = Twin(cell.profile, cell.scene, cell.seed), cell.profile
    twin.reset(plan.q_rad[0])
    twin.lock_links(plan.is_locked)
    if is_ur(profile.arm):  # Its torque mode does this. Another arm's compensates only gravity.
        twin.compensate_friction(COULOMB_SHARES, VISCOUS_SHARES)
    steps, parts = round(PERIOD_S / profile.step_s), []
    q, qd = plan.q_rad[0], np.zeros(profile.arm.joint_count)
    for first in range(0, len(plan.q_rad), _REACTION_PERIODS):
        rows = range(first, min(first + _REACTION_PERIODS, len(plan.q_rad)))
        torques = [plan.effort_nm(row, q, qd) for row in rows]
        parts.append(twin.step(np.repeat(torques, steps, axis=0), Mode.TORQUE)[::steps])
        q, qd = parts[-1]["position_rad"][-1], parts[-1]["velocity_rad_s"][-1]
    values = signals_of(np.concatenate(parts), 0 * plan.time_s, twin)
    kept = (Signal.POSITION, Signal.VELOCITY, effort_signal(profile.arm), Signal.WRENCH)
    channels = {s: Channel(plan.time_s, values[s], "simulation") for s in kept if s in values}
    warnings = (TOUCHED,) if twin.touched_s > 0 else ()
    return Trace(plan.name, channels, True, warnings=warnings, joint_names=twin.joint_names)


def _touch(run: Trace) -> str | None:
    return "it touches, or nearly touches, itself or the scene" if TOUCHED in run.warnings else None


def _fault(plan: Plan, run: Trace, cell: Workspace) -> str | None:
    if abs(run[Signal.POSITION].values - plan.q_rad).max() > STRAY_RAD:
        return f"a joint strays by over {STRAY_RAD} rad"
    stopping = {name: guard for name, guard in cell.guards.by_name.items() if guard.stop}
    events = Engine(stopping, cell.profile).update(run, last=True) if stopping else []
    return _touch(run) or next((f"guard {event}" for event in events), None)
