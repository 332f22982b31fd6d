"""Sim time, in a lab's own cell, under a namespace and a prefix."""

import json
import time
import unittest

import harness
import numpy as np
from client import HOME, SCALED, Client
from control_msgs.action import GripperCommand
from control_msgs.msg import GripperCommand as Command
from controller_manager_msgs.srv import ListHardwareComponents
from geometry_msgs.msg import Vector3, Wrench
from numpy.testing import assert_allclose
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

CELL = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="lab">
  <xacro:include filename="$(find dvidia)/urdf/cell_macro.xacro"/>
  <link name="bench"/>
  <xacro:dvidia_cell parent="bench"><origin xyz="0 0 1" rpy="0.5 0 0"/></xacro:dvidia_cell>
  <link name="camera"><inertial><mass value="0.4"/>
    <inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="camera" type="fixed"><parent link="left_tool0"/><child link="camera"/></joint>
  <ros2_control name="conveyor" type="system">
    <hardware><plugin>a_real/Conveyor</plugin></hardware>
    <gpio name="belt"><command_interface name="speed"/></gpio>
  </ros2_control>
</robot>"""


def generate_test_description():
    return harness.included(
        use_sim_time=True,
        real_time_factor=2,
        namespace="cell",
        tf_prefix="left_",
        description_file=harness.written("lab.xacro", CELL),
        gripper_action="GripperCommand"
        if harness.HAS_GRIPPER_COMMAND
        else "ParallelGripperCommand",
        use_currents_as_efforts=False,
        activate_joint_controller=False,
    )


class TestLockstep(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ros = Client("cell", "left_")
        cls.addClassCleanup(cls.ros.close)
        cls.ros.wait_until_up(harness.CONTROLLERS)

    def now_s(self):
        return (
            Time.from_msg(
                self.ros.listen("/clock", Clock, qos=qos_profile_sensor_data)[0].clock
            ).nanoseconds
            / 1e9
        )

    def test_1_the_arm_holds_still_for_ten_seconds_with_no_controller(self):
        assert self.ros.controllers()[SCALED] == "inactive"
        self.ros.until(lambda: time.sleep(0.2) or self.now_s() > 10)
        assert_allclose(self.ros.state(), HOME, atol=1e-6)
        # Upright and bare, the shoulder holds 25.4 N·m. The camera's 0.4 kg is 0.492 m out, and
        # the mount's roll leaves its cosine of that torque.
        expected_nm = -(25.4 + 0.4 * 9.81 * 0.492) * np.cos(0.5)
        assert_allclose(self.ros.state("effort")[1], expected_nm, atol=0.5)
        assert self.ros.switch([SCALED])

    def test_hardware_that_is_not_the_twins_becomes_a_mock(self):
        listed = self.ros.call(
            "controller_manager/list_hardware_components", ListHardwareComponents
        )
        plugins = {part.name: part.plugin_name for part in listed.component}
        assert plugins.pop("conveyor") == "mock_components/GenericSystem"
        assert set(plugins.values()) == {"dvidia/TwinSystem"}

    def test_the_clock_rises_strictly_and_no_faster_than_asked(self):
        ticks = self.ros.listen("/clock", Clock, 500, qos_profile_sensor_data)
        assert (np.diff([Time.from_msg(tick.clock).nanoseconds for tick in ticks]) > 0).all()
        wall_s, sim_s = time.monotonic(), self.now_s()
        time.sleep(2)
        assert 0 < (self.now_s() - sim_s) / (time.monotonic() - wall_s) < 2.05

    def test_a_step_is_exactly_one_period(self):
        assert not self.ros.call("dvidia_twin/step").success
        assert self.ros.call("dvidia_twin/pause").success
        time.sleep(0.3)
        stamps_ns = []
        for _ in range(4):
            assert self.ros.call("dvidia_twin/step").success
            time.sleep(0.3)
            stamps_ns.append(
                Time.from_msg(self.ros.latched("joint_states", JointState).header.stamp).nanoseconds
            )
        assert self.ros.call("dvidia_twin/resume").success
        assert_allclose(np.diff(stamps_ns), 2_000_000, atol=10)

    def test_a_reset_brings_the_arm_home_and_keeps_the_clock(self):
        assert self.ros.move(HOME + 0.3, 1.0)
        before_s, reset_s = self.now_s(), time.monotonic()
        assert self.ros.call("dvidia_twin/reset").success
        assert self.ros.controllers()[SCALED] == "active"
        assert self.now_s() > before_s
        counts = json.loads(self.ros.call("dvidia_twin/statistics").message)
        assert abs(0.002 * counts["cycles"] - counts["twin_s"]) < 0.01
        assert counts["wall_s"] < time.monotonic() - reset_s
        assert_allclose(self.ros.state(), HOME, atol=1e-6)
        assert self.ros.move(HOME + 0.1, 0.5)

    def test_a_guarded_move_works_in_a_namespace(self):
        assert self.ros.switch(["tool_contact_controller"])
        assert not self.ros.move_until_contact(HOME + 0.05, 4.0)
        assert self.ros.switch([], ["tool_contact_controller"])

    def test_a_push_that_would_tear_the_arm_apart_is_refused(self):
        before_rad = self.ros.state()
        self.ros.publish("dvidia_twin/push", Wrench(force=Vector3(x=3000.0)))
        time.sleep(0.5)
        assert_allclose(self.ros.state(), before_rad, atol=1e-3)

    def test_the_older_gripper_action_where_it_is_installed(self):
        if not harness.HAS_GRIPPER_COMMAND:
            assert self.ros.grip(0.5).reached_goal
            return
        name, command = "robotiq_gripper_controller/gripper_cmd", Command(position=0.5)
        assert self.ros.outcome(
            self.ros.send(name, GripperCommand, command=command)
        ).result.reached_goal
