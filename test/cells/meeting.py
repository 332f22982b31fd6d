"""A task for two arms that face each other, one with a hand: bring their TCPs near each other."""

import numpy as np

from dvidia_sim import Task


class Meet(Task):
    world, axes, rate_hz, duration_s = "meeting.yaml", ("x", "y", "z"), 10, 4.0

    def observe(self, sensed):
        return sensed | {"gap_m": sensed["right/tcp_position_m"] - sensed["left/tcp_position_m"]}

    def is_success(self, state):
        return np.linalg.norm(state.tcp_m("right") - state.tcp_m("left")) < 0.5

    def looks_done(self, observation):
        return np.linalg.norm(observation["gap_m"]) < 0.49

    def teacher(self):
        return lambda seen: [*0.2 * seen["gap_m"], 3, 0, *-0.2 * seen["gap_m"], 1]
