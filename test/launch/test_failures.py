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
from client import SCALED, Client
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
        # Two stacks at 500 Hz in real time would leave a small machine no time to start them.
        slow = ("ur_type:=ur20", "use_sim_time:=true", "real_time_factor:=0.2")
        cb3 = ("ur_type:=ur5", "gripper:=false", f"controllers_file:={stock}")
        with (
            Launched("sim.launch.py", "namespace:=a", *slow, environment=wide) as first,
            Launched("sim.launch.py", "namespace:=b", *cb3) as second,
        ):
            for namespace in "ab":
                with closing(Client(namespace)) as ros:
                    ros.wait_until_up(harness.ARM_CONTROLLERS - (not harness.HAS_SCALED))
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
            assert "SIGTERM" not in second.log

    def test_the_hardware_goes_to_error_when_the_twin_dies(self):
        with Launched("sim.launch.py") as sim, closing(Client()) as ros:
            ros.wait_until_up(harness.CONTROLLERS)
            os.kill(sim.pid_of("dvidia serve"), signal.SIGKILL)

            def states():
                listed = ros.call(
                    "controller_manager/list_hardware_components", ListHardwareComponents
                )
                return [part.state.label for part in listed.component]

            ros.until(lambda: states() == ["unconfigured"] * 2, 10)
            assert "the twin is gone" in sim.log  # It did not wait for the time-out.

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

    def test_an_unknown_interface_gets_a_warning_and_only_its_controller_is_refused(self):
        new = """<gpio name="future"><command_interface name="lever"/>
            <state_interface name="dial"/></gpio></ros2_control>"""
        urdf = xacro.process_file(str(harness.SHARE / "urdf/cell.urdf.xacro")).toxml()
        path = harness.written("newer.urdf", urdf.replace("</ros2_control>", new, 1))
        kind = "forward_command_controller/ForwardCommandController"
        text = (harness.SHARE / "config/controllers.yaml").read_text()
        text = text.replace("    enforce_", f"    lever: {{type: {kind}}}\n    enforce_")
        text += "/**/lever:\n  ros__parameters: {joints: [future], interface_name: lever}\n"
        words = (
            f"description_file:={path}",
            f"controllers_file:={harness.written('c.yaml', text)}",
        )
        words += ("initial_joint_controller:=lever", "activate_joint_controller:=false")
        with (
            Launched("sim.launch.py", *words, "use_sim_time:=true") as sim,
            closing(Client()) as ros,
        ):
            ros.wait_until_up(harness.CONTROLLERS + 1)
            assert sim.log.count("Such a state is NaN") == 1
            assert not ros.switch(["lever"])
            ros.until(lambda: "a controller claims future/lever" in sim.log, 10)
            assert ros.switch([SCALED])
            assert ros.move(np.add(ros.state(), 0.1), 0.5)

    def test_bad_arguments_start_nothing(self):
        for words, cause in (
            (("sim.launch.py", "ur_type:=ur10e", "profile:=ur5e"), "conflicts with profile ur5e"),
            (("sim.launch.py", "ur_type:=ur21"), "no such profile"),
            (("sim.launch.py", "scene:=tabel"), "no such scene"),
            (("sim.launch.py", "gripper:=yes"), "neither true nor false"),
            (("sim.launch.py", "fast_lockstep:=true"), "add use_sim_time:=true"),
            (("hw.launch.py", "ur_type:=ur5e"), "robot_ip"),
        ):
            with self.subTest(words), Launched(*words) as launched:
                assert launched.process.wait(90) != 0
                assert cause in launched.log
                assert "ros2_control_node" not in launched.log
