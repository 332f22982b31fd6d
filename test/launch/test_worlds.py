"""A world file with a manager for each arm, and another make of arm with a hand."""

import json
import unittest
from contextlib import closing

import harness
import numpy as np
from client import HOME, SCALED, Client, floats
from control_msgs.msg import DynamicJointState
from harness import CELLS, FOLDER, Launched
from numpy.testing import assert_allclose
from ur_msgs.msg import Digital

PAN = np.eye(6)[0]


def generate_test_description():
    return harness.nothing()


class TestManagerForEachArm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        words = (f"world:={CELLS / 'two_ur3e.yaml'}", "use_sim_time:=true", "real_time_factor:=1")
        controllers = f"controllers_file:={harness.few_controllers()}"
        cls.enterClassContext(Launched("sim.launch.py", *words, controllers))
        cls.left, cls.right = (
            cls.enterClassContext(closing(Client(side, f"{side}_"))) for side in ("left", "right")
        )
        for ros in (cls.left, cls.right):
            ros.wait_until_up(3)

    def test_1_both_move_at_once_on_one_clock(self):
        arms, targets = (self.left, self.right), (HOME - 0.2 * PAN, HOME - 0.3 * PAN)
        before = json.loads(self.left.call("/dvidia_twin/statistics").message)
        goals = [ros.start_move(q_rad, 1.5) for ros, q_rad in zip(arms, targets, strict=True)]
        for ros, goal, q_rad in zip(arms, goals, targets, strict=True):
            assert ros.outcome(goal).status == 4
            ros.sleep(0.2)
            assert_allclose(ros.state(), q_rad, atol=1e-3)
        after = json.loads(self.left.call("/dvidia_twin/statistics").message)
        cycles, elapsed_s = (after[key] - before[key] for key in ("cycles", "twin_s"))
        assert_allclose(0.008 * cycles, elapsed_s, atol=0.02)

    def test_2_a_person_at_one_arms_input_has_the_enforcer_stop_that_arm(self):
        left, right, out = self.left, self.right, FOLDER / "denied"
        self.enterContext(harness.enforcing_entry(left, out, "--profile=ur3e", "--robot=left"))
        left.start_move(HOME - 1.0 * PAN, 20.0)
        left.until(lambda: left.state()[0] < -0.205)
        left.publish("dvidia_twin/digital_input", Digital(pin=0, state=True))
        left.until(lambda: left.controllers()[SCALED] == "inactive")
        assert harness.first_denial(left, out)["guard"] == "person"
        assert left.state()[0] > -0.9
        assert right.move(HOME, 0.5)


class TestAnotherArm(unittest.TestCase):
    def test_it_runs_from_its_own_files_with_none_of_the_ur_drivers_nodes(self):
        files = {"description_file": "lift_arm.urdf", "profile": "lift_arm.yaml"}
        files["controllers_file"] = "lift_arm_controllers.yaml"
        words = [f"{name}:={CELLS / file}" for name, file in files.items()]
        sim = self.enterContext(Launched("sim.launch.py", *words, "use_sim_time:=true"))
        ros = self.enterContext(closing(Client(joints=["lift", "shoulder", "elbow"])))
        ros.wait_until_up(5)
        assert [name for name, state in ros.controllers().items() if state != "active"] == [
            "arm_velocity"
        ]
        assert not {"controller_stopper", "dashboard_client"} & set(ros.node.get_node_names())
        assert "runs as a mock" not in sim.log

        assert ros.move([0.1, -0.5, 0.3], 1.0, "arm")
        ros.publish("left_finger/commands", floats([0.03]))
        ros.publish("right_finger/commands", floats([4.0]))
        ros.sleep(1.0)
        assert_allclose(ros.state(), [0.1, -0.5, 0.3], atol=2e-3)
        if harness.HAS_DYNAMIC_JOINT_STATES:
            (states,) = ros.listen("dynamic_joint_states", DynamicJointState)
            touch = states.interface_values[states.joint_names.index("left_finger_touch")]
            assert_allclose(touch.values, [4.0], rtol=0.02)
