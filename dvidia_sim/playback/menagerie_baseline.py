"""Menagerie's rigid UR5e under its own position actuators: what a MuJoCo user starts with."""

import mujoco
import mujoco.rollout
import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.traces.interpolation import resample
from dvidia_core.traces.targets import TargetCurve
from dvidia_core.traces.trace import Channel, Signal, Trace
from dvidia_sim.model.menagerie import ur5e_spec
from dvidia_sim.profile.schema import Profile

_STEPS_PER_BLOCK, _SETTLING_S = 4096, 5.0


def replay_on_menagerie(curve: TargetCurve, time_s: Floats, profile: Profile) -> Trace:
    """Return its response at `time_s`. It takes only gravity from the profile."""
    spec = ur5e_spec()
    spec.option.gravity = profile.mount.gravity_base_m_s2  # Its world is UR's `base`.
    model = spec.compile()
    runs = np.split(time_s, 1 + np.flatnonzero(np.diff(time_s) > _SETTLING_S))
    qpos, qvel = np.hsplit(np.vstack([_response(model, curve, run_s) for run_s in runs]), 2)
    return Trace(
        "Menagerie UR5e",
        {Signal.POSITION: Channel(time_s, qpos), Signal.VELOCITY: Channel(time_s, qvel)},
        synthetic=True,
    )


def _response(model: mujoco.MjModel, curve: TargetCurve, time_s: Floats) -> Floats:
    """Return positions and velocities at `time_s`, which has no long gap."""
    data, h = mujoco.MjData(model), model.opt.timestep
    start_s = max(curve.time_s[0], time_s[0] - _SETTLING_S)
    # A state is the time, then qpos and qvel.
    states = [np.r_[0.0, curve.at(np.array([start_s]))[0, :2].ravel()][None]]
    steps = int((time_s[-1] - start_s) / h) + 1
    for first in range(0, steps, _STEPS_PER_BLOCK):
        step_s = h * np.arange(first, min(first + _STEPS_PER_BLOCK, steps))
        controls = curve.at(start_s + step_s)[:, 0]
        states.append(mujoco.rollout.rollout(model, data, states[-1][-1], controls)[0][0])
    rows = np.concatenate(states)
    return resample(Channel(start_s + rows[:, 0], rows[:, 1:]), time_s, Signal.POSITION)
