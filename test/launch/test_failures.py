"""Deaths, refusals and Ctrl-C."""

import os
import re
import signal
import stat
import time
import unittest
from contextlib import closing
from pathlib import Path

import harness
import numpy as np
import xacro
from ament_index_python import get_package_share_path
from client import Client
from controller_manager_msgs.srv import ListHardwareComponents
from harness import Launched
from std_msgs.msg import Float64MultiArray


def generate_test_description():
    return harness.nothing()


def socket_of(launched):
    return Path(
        re.search(r"--socket=(\S+)", launched.processes()[launched.pid_of("dvidia serve")])[1]
    )


class TestFailures(unittest.TestCase):
    def test_two_twins_run_at_once_but_not_in_one_namespace_and_ctrl_c_leaves_nothing(self):
        stock = get_package_share_path("ur_robot_driver") / "config/ur_controllers.yaml"
        wide = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "127.0.0.2"}
        with (
            Launched("sim.launch.py", "namespace:=a", "ur_type:=ur10", environment=wide) as first,
            Launched(
                "sim.launch.py", "namespace:=b", "gripper:=false", f"controllers_file:={stock}"
            ) as second,
        ):
            for namespace in "ab":
                with closing(Client(namespace)) as ros:
                    ros.wait_until_up(harness.CONTROLLERS - 2)
                    assert ros.move(np.add(ros.state(), 0.1), 0.5)
            for pid in first.processes().keys() - {first.process.pid}:
                variables = Path(f"/proc/{pid}/environ").read_text()
                assert "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in variables
                assert "ROS_STATIC_PEERS" not in variables

            with Launched("sim.launch.py", "namespace:=b") as third:
                assert third.process.wait(90) != 0
                assert "already has a controller manager" in third.log
                assert "ros2_control_node" not in third.log

            path = socket_of(second)
            assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
            second.interrupt()
            assert (second.processes(), path.parent.exists()) == ({}, False)
            assert re.search(r"dvidia_twin-\d+\]: process has finished cleanly", second.log)

    def test_the_hardware_goes_to_error_within_100_ms_of_the_twins_death(self):
        with Launched("sim.launch.py") as sim, closing(Client()) as ros:
            ros.wait_until_up(harness.CONTROLLERS)
            twin, killed_s = sim.pid_of("dvidia serve"), time.time()
            os.kill(twin, signal.SIGKILL)

            def states():
                listed = ros.call(
                    "controller_manager/list_hardware_components", ListHardwareComponents
                )
                return [part.state.label for part in listed.component]

            ros.until(lambda: states() == ["unconfigured"] * 2, 10)
            logged_s = float(
                ros.until(
                    lambda: re.search(r"\[([\d.]+)\] \S+ Deactivating following hardware", sim.log)
                )[1]
            )
            assert logged_s - killed_s < 0.1

    def test_the_twin_stops_the_arm_when_the_manager_dies(self):
        words = ("ground_truth:=true", "initial_joint_controller:=forward_velocity_controller")
        with Launched("sim.launch.py", *words) as sim, closing(Client()) as ros:
            ros.wait_until_up(harness.CONTROLLERS)

            def speed():
                return ros.state("velocity", topic="ground_truth/joint_states")[0]

            ros.publish(
                "forward_velocity_controller/commands", Float64MultiArray(data=[0.3] + [0.0] * 5)
            )
            ros.until(lambda: speed() > 0.29, 10)
            os.kill(sim.pid_of("ros2_control_node"), signal.SIGKILL)
            time.sleep(1)
            assert abs(speed()) < 0.01

    def test_an_interface_that_the_twin_lacks_fails_configuration_by_name(self):
        urdf = get_package_share_path("ur_robot_driver") / "urdf/ur.urdf.xacro"
        text = xacro.process_file(str(urdf), mappings={"name": "a", "ur_type": "ur5e"}).toxml()
        path = harness.written("odd.urdf", text.replace('"tool_temperature"', '"tool_temprature"'))
        with (
            Launched(
                "sim.launch.py", "ur_type:=ur5e", "gripper:=false", f"description_file:={path}"
            ) as sim,
            closing(Client()) as ros,
        ):
            ros.until(lambda: "has no state gpio/tool_temprature" in sim.log)

    def test_bad_arguments_start_nothing(self):
        for words, cause in (
            (("sim.launch.py", "ur_type:=ur10e", "profile:=ur5e"), "conflicts with profile ur5e"),
            (("sim.launch.py", "ur_type:=ur20"), "no such profile"),
            (("sim.launch.py", "scene:=tabel"), "no such scene"),
            (("sim.launch.py", "gripper:=yes"), "neither true nor false"),
            (("hw.launch.py", "ur_type:=ur5e"), "robot_ip"),
        ):
            with self.subTest(words), Launched(*words) as launched:
                assert launched.process.wait(90) != 0
                assert cause in launched.log
                assert "ros2_control_node" not in launched.log
