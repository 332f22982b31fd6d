"""Finding the pairs of bodies that overlap by construction, which must give no contact force."""

from collections import Counter

import mujoco
import numpy as np

from dvidia_core.arm import Arm
from dvidia_sim.model.geoms import BASE

_POSES = 40
_ALWAYS_SHARE = 0.9
_TOUCH_M = 5e-4  # Surfaces that are drawn flush may be a rounding error apart.


def overlapping_pairs(spec: mujoco.MjSpec, arm: Arm) -> list[tuple[str, str]]:
    """Return the pairs that touch in nearly every pose, and the arm's own that touch at home.

    A link that touches a fixture only at home is not among them: it has been driven into it.
    """
    model = spec.copy().compile()
    model.geom_margin[:] = _TOUCH_M
    data = mujoco.MjData(model)

    def touching(q_rad: object) -> set[tuple[str, str]]:
        data.qpos[:] = q_rad
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        bodies = np.sort(model.geom_bodyid[data.contact.geom], axis=1).tolist()
        return {(model.body(first).name, model.body(second).name) for first, second in bodies}

    lower_rad, upper_rad = np.transpose([ends or (-np.pi, np.pi) for ends in arm.range_rad])
    samples_rad = np.random.default_rng(0).uniform(lower_rad, upper_rad, (_POSES, arm.joint_count))
    counts = Counter(pair for q_rad in samples_rad for pair in touching(q_rad))
    pairs = {pair for pair, count in counts.items() if count >= _ALWAYS_SHARE * _POSES}
    own = {BASE, "tool0", *arm.link_names}
    pairs |= {pair for pair in touching(arm.home_rad) if own.issuperset(pair)}
    # MuJoCo leaves out a parent and its child only if the parent moves.
    return sorted(pairs | {(BASE, arm.link_names[0])})
