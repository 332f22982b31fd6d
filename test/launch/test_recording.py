"""The twin's own bag, in lockstep and with no noise, is what a replay of its commands gives."""

import json
import subprocess
import time
import unittest
from contextlib import closing, contextmanager

import harness
import numpy as np
from client import HOME, Client, floats
from harness import FOLDER, Launched

MAX_RMSE_RAD = 5e-6
FORWARD = "forward_position_controller"


def generate_test_description():
    return harness.nothing()


@contextmanager
def recorded(name, profile, *words):
    domain = harness.new_domain()
    words += (f"profile:={profile}", f"record:={FOLDER / name}", "use_sim_time:=true")
    with (
        Launched("sim.launch.py", *words, "real_time_factor:=1", domain=domain) as sim,
        closing(Client(domain=domain)) as ros,
    ):
        ros.wait_until_up(harness.CONTROLLERS if "2f85" in profile else harness.ARM_CONTROLLERS)
        ros.sleep(2)
        yield ros
        ros.sleep(0.5)
        sim.interrupt()


def stream(ros):
    """A few hundred small steps, at whatever rate this client manages."""
    for phase in np.linspace(0, np.pi, 300):
        ros.publish(f"{FORWARD}/commands", floats(HOME + 0.1 * (1 - np.cos(phase))))
        time.sleep(0.007)


def assert_reproduced(name, profile):
    out = FOLDER / f"{name}_report"
    subprocess.run(
        ["dvidia", "score", FOLDER / name, "--profile", profile, "--out", out], check=True
    )
    report = json.loads((out / "report.json").read_text())
    rmse_rad = report["pooled"]["position"]["rmse"]
    print(f"{name}: {1e6 * rmse_rad:.3f} urad over {report['duration_s']:.1f} s")
    assert report["evidence"]["synthetic"]
    assert report["baselines"]["mirror"]["pooled"]["position"]["rmse"] > 1e-3  # The arm moved.
    assert rmse_rad < MAX_RMSE_RAD


class TestRecording(unittest.TestCase):
    def test_under_the_trajectory_controller_with_the_gripper_at_500_hz(self):
        with recorded("trajectory", "ur5e_2f85") as ros:
            assert ros.move(HOME + 0.3, 1.0)
            assert ros.grip(0.5).reached_goal
            assert ros.move(HOME - 0.2, 1.0)
        assert_reproduced("trajectory", "ur5e_2f85")
        found = subprocess.check_output(["dvidia", "inspect", FOLDER / "trajectory", "--json"])
        signals = {*json.loads(found)["signals"]}
        assert {"current", "setpoint", "wrench", "gripper_position", "gripper_request"} <= signals
        assert "held_setpoint" not in signals
        assert 499 < json.loads(found)["rate_hz"] < 501

    def test_under_the_trajectory_controller_at_125_hz(self):
        with recorded("trajectory_125", "ur5") as ros:
            assert ros.move(HOME + 0.3, 1.0)
            assert ros.move(HOME - 0.2, 1.0)
        assert_reproduced("trajectory_125", "ur5")

    def test_under_the_forward_position_controller(self):
        for profile in ("ur5e", "ur5"):
            with self.subTest(profile):
                words = ("gripper:=false", f"initial_joint_controller:={FORWARD}")
                with recorded(f"forward_{profile}", profile, *words) as ros:
                    stream(ros)
                assert_reproduced(f"forward_{profile}", profile)
