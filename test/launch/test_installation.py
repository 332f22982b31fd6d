"""An installation that lacks something says what, and the launch starts nothing."""

import os
import shutil
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

import harness
from client import HOME, Client, floats
from harness import FOLDER, Launched
from numpy.testing import assert_allclose


def generate_test_description():
    return harness.nothing()


def without(*packages):
    """An environment in which ROS finds all but these."""
    prefixes = []
    for i, prefix in enumerate(map(Path, os.environ["AMENT_PREFIX_PATH"].split(":"))):
        copy = FOLDER / "_".join(packages) / str(i)
        index = Path("share/ament_index")
        shutil.copytree(prefix / index, copy / index, ignore=shutil.ignore_patterns(*packages))
        for path in [*prefix.iterdir(), *(prefix / "share").iterdir()]:
            if path.name not in ("share", "ament_index", *packages):
                (copy / path.relative_to(prefix)).symlink_to(path)
        prefixes.append(str(copy))
    return {"AMENT_PREFIX_PATH": ":".join(prefixes)}


def doctor(environment):
    command = ["dvidia", "doctor", "--quick"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def refusal(*words, environment):
    with Launched(*words, environment=environment) as launched:
        assert launched.process.wait(90) != 0
        assert "process started" not in launched.log
        return launched.log


class TestInstallation(unittest.TestCase):
    def test_the_doctor_finds_no_failure_here(self):
        subprocess.run(["dvidia", "doctor"], check=True)

    def test_a_missing_package_fails_the_launch_with_the_doctors_message(self):
        environment = without("pose_broadcaster")
        found = doctor(environment)
        (line,) = (line for line in found.stdout.splitlines() if line.startswith("[failed]"))
        assert found.returncode == 1
        assert f"apt install ros-{os.environ['ROS_DISTRO']}-pose-broadcaster" in line
        assert line.removeprefix("[failed] ") in refusal("sim.launch.py", environment=environment)

    def test_a_real_gripper_with_no_driver_names_the_drivers_project(self):
        environment = without("robotiq_driver")
        assert doctor(environment).returncode == 0
        words = ("hw.launch.py", "ur_type:=ur5e", "robot_ip:=127.0.0.1")
        assert "PickNikRobotics/ros2_robotiq_gripper" in refusal(*words, environment=environment)

    def test_the_sim_needs_no_robotiq_driver_and_uses_the_successors_of_retired_controllers(self):
        retired = ("position_controllers", "velocity_controllers", "effort_controllers")
        words = ("use_sim_time:=true", "initial_joint_controller:=forward_position_controller")
        words += ("launch_dashboard_client:=false",)
        with (
            Launched("sim.launch.py", *words, environment=without("robotiq_driver", *retired)),
            closing(Client()) as ros,
        ):
            ros.wait_until_up(harness.CONTROLLERS)
            ros.publish("forward_position_controller/commands", floats(HOME + 0.02))
            ros.until(lambda: abs(ros.state()[0] - 0.02) < 1e-4)
            ros.sleep(0.5)
            assert_allclose(ros.state(), HOME + 0.02, atol=2e-4)
            assert ros.grip(0.4).reached_goal
            assert "dashboard_client" not in ros.node.get_node_names()
