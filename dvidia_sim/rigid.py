"""Menagerie's rigid UR5e under its own position actuators: what a MuJoCo user starts with."""

import mujoco
import mujoco.rollout
import numpy as np

from dvidia_hw.arrays import Floats
from dvidia_hw.traces.interpolation import resample
from dvidia_hw.traces.targets import TargetCurve
from dvidia_hw.traces.trace import Channel, Signal, Trace
from dvidia_sim.model.menagerie import ur5e_spec
from dvidia_sim.profile.schema import Profile

_STEPS_PER_BLOCK, _SETTLING_S = 4096, 5.0


def replay_on_menagerie(curve: TargetCurve, time_s: Floats, profile: Profile) -> Trace:
    """Its response at `time_s`. Of the profile it takes only the gravity."""
    spec = ur5e_spec()
    spec.option.gravity = profile.mount.gravity_base_m_s2  # Its world is UR's `base`.
    model = spec.compile()
    data, h = mujoco.MjData(model), model.opt.timestep
    start_s = max(curve.time_s[0], time_s[0] - _SETTLING_S)
    # A state is the time, then qpos and qvel.
    states = [np.r_[0.0, curve.at(np.array([start_s]))[0, :2].ravel()][None]]
    steps = int((time_s[-1] - start_s) / h) + 1
    for first in range(0, steps, _STEPS_PER_BLOCK):
        step_s = h * np.arange(first, min(first + _STEPS_PER_BLOCK, steps))
        controls = curve.at(start_s + step_s)[:, 0]
        states.append(mujoco.rollout.rollout(model, data, states[-1][-1], controls)[0][0])
    elapsed_s, qpos, qvel = np.split(np.concatenate(states), [1, 1 + model.nq], axis=1)
    stamps_s = start_s + elapsed_s[:, 0]
    return Trace(
        "Menagerie UR5e",
        {
            signal: Channel(time_s, resample(Channel(stamps_s, values), time_s, signal))
            for signal, values in ((Signal.POSITION, qpos), (Signal.VELOCITY, qvel))
        },
        synthetic=True,
    )
