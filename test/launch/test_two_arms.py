"""Two UR arms of a lab's description, on one controller manager and in lockstep."""

import json
import unittest

import harness
import numpy as np
from client import HOME, Client
from numpy.testing import assert_allclose
from sensor_msgs.msg import JointState
from ur_dashboard_msgs.msg import SafetyMode
from ur_dashboard_msgs.srv import GetRobotModel
from ur_msgs.msg import Analog, Digital, IOStates

PAN, LIFT = np.eye(6)[:2]


def generate_test_description():
    return harness.included(
        use_sim_time=True,
        description_file=harness.CELLS / "two_arms.urdf.xacro",
        controllers_file=harness.CELLS / "two_arms_controllers.yaml",
    )


class TestTwoArms(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ros = Client()
        cls.addClassCleanup(cls.ros.close)
        cls.ros.wait_until_up(5)

    def start_move(self, side, q_rad, duration_s):
        return self.ros.arm(f"{side}_").start_move(q_rad, duration_s, f"motion_{side}")

    def wait_for_stop(self, side):
        ros, stopped = self.ros, SafetyMode.PROTECTIVE_STOP
        ros.until(lambda: ros.latched(f"io_{side}/safety_mode", SafetyMode).mode == stopped)
        ros.until(lambda: ros.controllers()[f"motion_{side}"] == "inactive")
        return np.array(ros.arm(f"{side}_").state())

    def test_1_each_arm_is_of_its_own_type_and_has_its_own_inputs(self):
        ros = self.ros
        for side, model in (("left", "UR5"), ("right", "UR3")):
            reply = ros.call(f"{side}/dashboard_client/get_robot_model", GetRobotModel)
            assert reply.robot_model == model
        ros.publish("right/dvidia_twin/digital_input", Digital(pin=3, state=True))
        level = Analog(pin=1, domain=Analog.VOLTAGE, state=2.5)
        ros.publish("right/dvidia_twin/analog_input", level)
        ros.until(
            lambda: ros.listen("io_right/io_states", IOStates)[0].analog_in_states[1] == level
        )
        for side, is_high in (("left", False), ("right", True)):
            (states,) = ros.listen(f"io_{side}/io_states", IOStates)
            assert states.digital_in_states[3].state == is_high

    def test_2_both_move_at_once_while_the_world_steps_once_a_cycle(self):
        ros, pans = self.ros, ["left_shoulder_pan_joint", "right_shoulder_pan_joint"]
        before = json.loads(ros.call("dvidia_twin/statistics").message)
        heard = []
        listening = ros.node.create_subscription(JointState, "joint_states", heard.append, 5000)
        ros.until(lambda: heard)
        # Unpaced, the first move could be over before the second goal is sent.
        assert ros.call("dvidia_twin/pause").success
        goals = [self.start_move(side, HOME - 0.3 * PAN, 4.0) for side in ("left", "right")]
        heard.clear()
        assert ros.call("dvidia_twin/resume").success

        def are_both_moving():
            state = heard.pop(0) if heard else None
            return state and all(state.velocity[state.name.index(pan)] < -0.02 for pan in pans)

        ros.until(are_both_moving, 30)
        ros.node.destroy_subscription(listening)
        assert [ros.outcome(goal).status for goal in goals] == [4, 4]
        ros.sleep(0.2)
        assert_allclose(ros.state(names=pans), -0.3, atol=1e-3)
        after = json.loads(ros.call("dvidia_twin/statistics").message)
        cycles, elapsed_s = (after[key] - before[key] for key in ("cycles", "twin_s"))
        assert_allclose(0.008 * cycles, elapsed_s, atol=0.02)

    def test_3_an_arm_that_is_driven_into_the_table_stops_and_the_other_goes_on(self):
        ros = self.ros
        self.start_move("left", HOME - 0.3 * PAN + 1.2 * LIFT, 3.0)
        assert self.wait_for_stop("left")[1] < HOME[1] + 1.0
        assert ros.controllers()["motion_right"] == "active"
        assert ros.call("left/dashboard_client/unlock_protective_stop").success
        assert ros.call("left/dashboard_client/play").success
        ros.until(lambda: ros.controllers()["motion_left"] == "active")
        assert ros.outcome(self.start_move("left", HOME, 1.0)).status == 4

    def test_4_an_arm_that_is_driven_into_the_other_stops(self):
        self.start_move("left", HOME + 2.0 * PAN, 4.0)
        assert 0.5 < self.wait_for_stop("left")[0] < 1.8
