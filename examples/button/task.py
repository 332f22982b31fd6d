"""A task of one's own: press a button that stands somewhere on the table."""

import numpy as np

from dvidia_sim import Task

CAP_M = np.array([0, 0, 0.14])  # in the station's frame
PRESSED_M = 0.003  # The switch closes after this much travel.
AIM_M = np.array([0, 0, 0.011])  # from the cap to the TCP. The closed fingers reach 19 mm further.
CLOSED = 1.0


class PressButton(Task):
    name, scene = "button", "scene.xml"
    goal = "Press the green button."
    duration_s, hold_s, rate_hz = 5.0, 0.3, 10
    axes, objects = ("x", "y", "z"), ("station",)

    def vary_scene(self, scene, random, group):
        x_m, y_m = random.uniform(-0.08, 0.08, 2)
        scene.body("station").pos[:2] += x_m, y_m
        scene.joint("travel").stiffness[0] = spring_n_m = random.uniform(400, 1200)
        return {"station_x_m": x_m, "station_y_m": y_m, "spring_n_m": spring_n_m}

    def observe(self, sensed):
        aim_m = sensed["station_position_m"] + CAP_M + AIM_M
        return {"tcp_to_aim_m": aim_m - sensed["tcp_position_m"]}

    def is_success(self, state):
        return state.world.data.joint("scene/travel").qpos[0] > PRESSED_M

    def looks_done(self, observation):
        way_m = observation["tcp_to_aim_m"]
        return np.hypot(*way_m[:2]) < 0.015 and way_m[2] > -0.004

    def teacher(self):
        def act(observation):
            way_m = observation["tcp_to_aim_m"].copy()
            way_m[2] += np.clip(2 * np.hypot(*way_m[:2]) - 0.01, 0, 0.05)  # Come from above.
            return [*(5 * way_m).clip(-0.3, 0.3), CLOSED]

        return act
