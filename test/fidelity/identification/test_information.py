import numpy as np

from dvidia_fidelity.experiments.information import variances_left
from dvidia_fidelity.experiments.motions import SINE_CYCLES, general, sines
from dvidia_fidelity.experiments.plan import Room
from dvidia_sim import load_profile

ARM = load_profile("ur5e")
ROOM = Room(np.array(ARM.arm.home_rad), np.full(6, 0.6), np.full(6, 1.5), 6.0)


def test_the_general_motion_leaves_less_unknown_than_any_of_twenty_random_ones():
    (plan,) = general(ROOM, ARM)
    draws = np.random.default_rng(5).uniform(size=(20, 2, len(SINE_CYCLES), 6))
    others = [ROOM.start_rad + sines(ROOM, each) for each in draws]
    chosen, *random = variances_left(ARM, [plan.q_rad, *others])
    assert chosen < min(random)


def test_moving_more_joints_leaves_less_unknown():
    path_rad = sines(ROOM, np.full((2, len(SINE_CYCLES), 6), 0.3))
    paths = [ROOM.start_rad + path_rad * (np.arange(6) < count) for count in (0, 3, 6)]
    assert np.all(np.diff(variances_left(ARM, paths)) < 0)
