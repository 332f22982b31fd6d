"""The README's walk-through for labs: the unmodified drivers on a box that is unlike the twin."""

import json
import subprocess
import time
import unittest
from contextlib import ExitStack, closing
from pathlib import Path

import harness
import numpy as np
from client import SCALED, Client
from control_msgs.action import ParallelGripperCommand
from harness import FOLDER, Launched
from numpy.testing import assert_allclose
from sensor_msgs.msg import JointState
from ur_dashboard_msgs.action import SetMode
from ur_dashboard_msgs.msg import RobotMode, SafetyMode
from ur_msgs.srv import SetIO

from dvidia_fidelity import identify, score
from dvidia_hw import read_recording
from dvidia_sim import load_profile

HOME = np.array([0, -1.5708, 1.5708, -1.5708, -1.5708, 0])
KNUCKLE, IO = "robotiq_85_left_knuckle_joint", "io_and_status_controller"
EXAMPLES = Path(__file__).parents[2] / "examples"


def generate_test_description():
    return harness.nothing()


def dvidia(*words):
    subprocess.run(["dvidia", *map(str, words)], check=True, cwd=FOLDER)


class TestBox(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup((stack := ExitStack()).close)
        options = (
            "--profile",
            EXAMPLES / "stand_in.yaml",
            "--seed",
            1,
            "--com-port",
            FOLDER / "jaws",
            "--real-time",
        )
        cls.box, cls.stack = stack.enter_context(harness.box(*options)), stack
        words = ("ur_type:=ur5e", f"robot_ip:={cls.box.host}", "headless_mode:=true")
        words += (f"com_port:={FOLDER}/jaws", f"verify_robot_model:={harness.IS_AFTER_3_8}")
        cls.hw = stack.enter_context(Launched("hw.launch.py", *words))
        cls.ros = stack.enter_context(closing(Client()))
        cls.ros.wait_until_up(harness.CONTROLLERS)

    def tour(self, seed, moves):
        for q_rad in HOME + np.random.default_rng(seed).uniform(-0.5, 0.5, (moves, 6)):
            assert self.ros.move(q_rad, 1.2)

    def test_1_a_trajectory_with_no_calibration_warning(self):
        assert self.ros.move(HOME + 0.2, 1.0)
        time.sleep(0.3)
        assert_allclose(self.ros.state(), HOME + 0.2, atol=1e-3)
        assert "Calibration checked successfully" in self.hw.log
        assert "don't match the ones from the given kinematics" not in self.hw.log

    def test_2_the_real_robotiq_driver_closes_and_opens(self):
        for angle_rad in (0.7, 0.0):
            name, command = (
                "robotiq_gripper_controller/gripper_cmd",
                JointState(position=[angle_rad]),
            )
            goal = self.ros.send(name, ParallelGripperCommand, command=command)
            assert self.ros.outcome(goal).result.reached_goal
            assert_allclose(self.ros.state(names=[KNUCKLE]), angle_rad, atol=0.03)

    def test_3_a_protective_stop_and_the_way_back(self):
        ros = self.ros
        goal = ros.start_move(HOME - 0.3, 6.0)
        dvidia("inject", "protective_stop", "--host", self.box.host)
        ros.until(lambda: ros.latched(f"{IO}/safety_mode", SafetyMode).mode == 3, 20)
        ros.until(lambda: ros.controllers()[SCALED] == "inactive", 20)
        assert ros.outcome(goal).status != 4
        fields = {"target_robot_mode": RobotMode.RUNNING, "play_program": True}
        assert ros.outcome(
            ros.send("ur_robot_state_helper/set_mode", SetMode, **fields)
        ).result.success
        ros.until(lambda: ros.controllers()[SCALED] == "active", 20)
        assert ros.move(HOME, 1.0)

    def test_4_forwarded_trajectories_and_script_commands(self):
        ros, name = self.ros, "passthrough_trajectory_controller"
        assert ros.call(f"{IO}/set_io", SetIO, fun=1, pin=2, state=1.0).success
        assert ros.call(f"{IO}/zero_ftsensor").success
        assert ros.switch([name], [SCALED])
        assert ros.move(HOME + 0.1, 0.6, name)
        assert_allclose(ros.state(), HOME + 0.1, atol=1e-3)
        assert ros.switch([SCALED], [name])

    def test_5_the_shadow_shows_a_residual_that_a_fit_removes(self):
        words = (f"robot_ip:={self.box.host}", f"out:={FOLDER}/live", f"record:={FOLDER}/run.mcap")
        with Launched("shadow.launch.py", *words, "rtde_hz:=125") as shadow:
            self.ros.until(lambda: "Recording" in shadow.log and "is following" in shadow.log)
            # For later, so that the command's own load on the host is over by then.
            dvidia("inject", "clock_offset=0.06@7", "--host", self.box.host)
            self.tour(seed=1, moves=5)
            self.tour(seed=2, moves=5)
            assert shadow.interrupt() == 0
        other = ["dvidia", "record", "--rtde", self.box.host, "--out", FOLDER / "other.csv"]
        with subprocess.Popen(other) as recorder:
            try:
                self.ros.until((FOLDER / "other.csv").exists)
                self.tour(seed=3, moves=2)
            finally:
                recorder.terminate()
        self.stack.close()

        live = json.loads((FOLDER / "live/report.json").read_text())
        assert live["evidence"]["synthetic"]
        assert live["pooled"]["position"]["rmse"] > 80e-6  # four times the encoders' noise
        sizes_s = [step["size_s"] for step in live["clock_steps"]]
        assert any(abs(size_s - 0.06) < 0.01 for size_s in sizes_s), sizes_s
        fitted, _ = identify([read_recording(FOLDER / "run.mcap")], twin := load_profile())
        held_out = read_recording(FOLDER / "other.csv")
        before, after = (score(held_out, each).data["pooled"] for each in (twin, fitted))
        shares = {key: after[key]["rmse"] / before[key]["rmse"] for key in ("position", "current")}
        print(f"Of the held-out residual, the fit leaves {shares}.")
        assert shares["position"] < 0.4
        assert shares["current"] < 0.5
