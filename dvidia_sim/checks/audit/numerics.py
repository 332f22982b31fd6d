"""Unloaded runs at three step sizes. They measure the integrator, and say nothing of a robot."""

from collections.abc import Callable
from itertools import pairwise, product
from typing import Any, Protocol

import mujoco
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import DvidiaError, InputError
from dvidia_core.statistics import Blocks
from dvidia_sim.kernel.records import Mode
from dvidia_sim.model.menagerie import rigid_assembly
from dvidia_sim.model.robotiq import PREFIX
from dvidia_sim.profile.loader import changed
from dvidia_sim.profile.schema import Profile
from dvidia_sim.sensors.truth import pad_gap_m
from dvidia_sim.twin import Twin

STEPS_S, REPEATS, DURATION_S, PERIOD_S = (0.002, 0.001, 0.0005), 2, 4.0, 0.02
# How far the base turns, and how far the jaws close, there and back.
RUNS = {"hold open": (0.0, 0), "base sweep": (0.5, 0), "jaw cycle": (0.0, 255)}


class Rig(Protocol):
    model: mujoco.MjModel
    data: mujoco.MjData
    tcp: str
    has_jaws: bool

    def reset(self) -> None: ...
    def advance(self, turn_rad: float, jaws: int, duration_s: float) -> None: ...


class Reference:
    """Menagerie's rigid UR5e and 2F-85, under their own actuators."""

    tcp, has_jaws = f"{PREFIX}pinch", True

    def __init__(self, profile: Profile) -> None:
        self.model = rigid_assembly(profile.step_s).compile()
        self.data, self._home_rad = mujoco.MjData(self.model), profile.arm.home_rad

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:6] = self.data.ctrl[:6] = self._home_rad

    def advance(self, turn_rad: float, jaws: int, duration_s: float) -> None:
        self.data.ctrl[0], self.data.ctrl[6] = self._home_rad[0] + turn_rad, jaws
        mujoco.mj_step(self.model, self.data, round(duration_s / self.model.opt.timestep))


class Ours:
    """The twin, under setpoints."""

    tcp = "tcp"

    def __init__(self, profile: Profile) -> None:
        self._twin, self.has_jaws = Twin(profile), profile.gripper.enabled
        self.model, self.data = self._twin.model, self._twin.data

    def reset(self) -> None:
        self._twin.reset()

    def advance(self, turn_rad: float, jaws: int, duration_s: float) -> None:
        profile = self._twin.profile
        if self.has_jaws:
            self._twin.gripper.move(jaws)
        setpoints = np.full((max(round(duration_s / profile.step_s), 1), 6), profile.arm.home_rad)
        setpoints[:, 0] += turn_rad
        self._twin.step(setpoints, Mode.SETPOINT)


RIGS: dict[str, Callable[[Profile], Rig]] = {"reference": Reference, "twin": Ours}


def there_and_back(period_s: float) -> Floats:
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(0, DURATION_S, period_s) / DURATION_S)


def unloaded_runs(make_rig: Callable[[Profile], Rig], profile: Profile) -> dict[str, Any]:
    runs, refused = [], {}
    paths: dict[tuple[str, float], Floats] = {}
    for step_s in STEPS_S:
        try:
            rig = make_rig(changed(profile, step_s=step_s))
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


def _run(rig: Rig, turn_rad: float, jaws: int) -> tuple[Floats, str | None]:
    """The TCP and the gap after each command, and what went wrong if anything did."""
    shares = there_and_back(PERIOD_S)
    path = np.full((len(shares), 4), np.nan)
    rig.reset()
    for row, share in zip(path, shares, strict=True):
        try:
            rig.advance(share * turn_rad, round(share * jaws), PERIOD_S)
        except DvidiaError as error:
            return path, str(error)
        mujoco.mj_kinematics(rig.model, rig.data)
        row[:3] = rig.data.site(rig.tcp).xpos
        row[3] = pad_gap_m(rig.model, rig.data) if rig.has_jaws else np.nan
    return path, None if np.isfinite(path[:, :3]).all() else "the state is not finite"


def _differences(coarse: Floats, fine: Floats) -> dict[str, Any]:
    change_m, found = coarse - fine, {}
    for name, columns in (("tcp", change_m[:, :3]), ("gap", change_m[:, 3:])):
        blocks = Blocks(1)
        blocks.add(np.linalg.norm(columns, axis=1, keepdims=True))
        found[name] = blocks.block() if np.isfinite(columns).all() else None
    return found
