"""hw.launch.py with the real Robotiq driver, which has no released package."""

import subprocess
import time
import unittest
from contextlib import closing

import harness
from client import KNUCKLE, SCALED, Client
from harness import FOLDER, Launched
from numpy.testing import assert_allclose

from dvidia_hw import Signal, read_recording


def generate_test_description():
    return harness.nothing()


class TestRobotiqDriver(unittest.TestCase):
    def test_it_closes_and_opens_the_boxs_gripper_and_its_requests_are_recorded(self):
        with harness.box("--com-port", FOLDER / "jaws") as box:
            words = ("profile:=ur5e", "gripper:=true", f"robot_ip:={box.host}")
            words += ("headless_mode:=true", f"com_port:={FOLDER}/jaws")
            with Launched("hw.launch.py", *words) as hw, closing(Client()) as ros:
                ros.wait_until_up(harness.CONTROLLERS)
                assert ros.controllers()[SCALED] == "active"
                assert "The description has a gripper, and the profile has none" in hw.log
                self.grip_while_recording(ros, FOLDER / "run.mcap")

        requests = read_recording(FOLDER / "run.mcap")[Signal.GRIPPER_REQUEST].values
        assert requests[-2:].tolist() == [[0.7, 0.15, 117.5], [0.0, 0.15, 117.5]]

    def grip_while_recording(self, ros, bag):
        recorder = subprocess.Popen(["dvidia", "record", "--out", bag])
        self.addCleanup(recorder.kill)
        # Only the manager's introspection shows what this driver is asked.
        sidecar = bag.with_suffix(".sidecar.json")
        ros.until(lambda: sidecar.exists() and "introspection_data/values" in sidecar.read_text())
        for angle_rad in (0.7, 0.0):
            assert ros.grip(angle_rad).reached_goal
            assert_allclose(ros.state(names=[KNUCKLE]), angle_rad, atol=0.03)
        time.sleep(0.2)
        recorder.terminate()
        assert recorder.wait(30) == 0
