"""A world file with a manager for each arm, and another make of arm with a hand."""

import json
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

import harness
import numpy as np
from client import HOME, SCALED, Client, floats
from control_msgs.msg import DynamicJointState
from harness import CELLS, FOLDER, Launched
from numpy.testing import assert_allclose
from ur_msgs.msg import Digital

from dvidia_hw import Signal, read_recording

PAN = np.eye(6)[0]
TWO_WITHOUT_WRENCH = (CELLS / "two_ur3e.yaml").read_text().replace("ur3e", "blind.yaml")
TURN = """import numpy as np
from dvidia_sim import Task
GOALS_RAD = {"left": -0.25, "right": -0.4}
class Turn(Task):
    action, hold_s = "joint", 0.1
    def is_success(self, state):
        return abs(state.world.data.joint("right/shoulder_pan_joint").qpos[0] + 0.4) < 0.02
    def looks_done(self, seen):
        return all(abs(seen[f"{n}/joint_position_rad"][0] - q) < 0.01 for n, q in GOALS_RAD.items())
    def teacher(self):
        return lambda seen: np.concatenate([np.r_[q, HOME[1:]] for q in GOALS_RAD.values()])
""".replace("HOME", str(HOME.tolist()))
PINCH = """from dvidia_sim import Task
class Pinch(Task):
    action, profile, hand_controller = "joint", "one_finger.yaml", "left_finger"
    def is_success(self, state):
        return abs(state.world.robots[""].end_effector.position_rad[0] - 0.01) < 0.002
    def looks_done(self, seen):
        return abs(seen["hand_position_rad"][0] - 0.01) < 0.001
"""
# The finger's control is in millimetres. It moves only once the policy has had an image.
SEEING = """INTERFACE = {"cameras": ["eye"]}
def Policy(task):
    return lambda seen: [*seen["joint_position_rad"], 10 * (seen["eye_image"].std() > 0)]
"""
EYE = """cameras:
  eye: {rate_hz: 5, intrinsics: {width: 32, height: 24, fx: 9, fy: 9, cx: 16, cy: 12}}"""


def dvidia_run(policy, *words):
    guards = harness.written("fast.yaml", "guards: {fast: {kind: joint_speed, max_rad_s: 3}}")
    out = FOLDER / Path(policy).stem
    command = ["dvidia", "run", policy, *words, "--guards", guards, "--out", out]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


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
            ros.wait_until_up(4)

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

    def test_2_run_drives_both_arms_and_records_each(self):
        # These few controllers publish no wrench.
        harness.written("blind.yaml", "extends: ur3e\narm: {has_wrench_sensor: false}")
        world = harness.written("two.yaml", TWO_WITHOUT_WRENCH)
        dvidia_run("teacher", "--task", harness.written("turn.py", TURN), "--world", world)
        for ros, bag, pan_rad in ((self.left, "run", -0.25), (self.right, "run_right", -0.4)):
            q_rad = read_recording(FOLDER / f"teacher/{bag}.mcap")[Signal.POSITION].values
            assert_allclose([q_rad[-1, 0], ros.state()[0]], pan_rad, atol=0.012)
            assert ros.controllers()[SCALED] == "active"
        assert self.left.move(HOME - 0.2 * PAN, 0.3)

    def test_3_a_person_at_one_arms_input_has_the_enforcer_stop_that_arm(self):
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
        profile = harness.written("seeing.yaml", f"extends: {CELLS / 'lift_arm.yaml'}\n{EYE}")
        files = {"description_file": "lift_arm.urdf", "profile": profile}
        files["controllers_file"] = "lift_arm_controllers.yaml"
        words = [f"{name}:={CELLS / file}" for name, file in files.items()]
        sim = self.enterContext(
            Launched("sim.launch.py", *words, "use_sim_time:=true", "real_time_factor:=1")
        )
        ros = self.enterContext(closing(Client(joints=["lift", "shoulder", "elbow"])))
        ros.wait_until_up(6)
        inactive = {name for name, state in ros.controllers().items() if state != "active"}
        assert inactive == {"arm_velocity", "forward_position_controller"}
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

        ros.publish("right_finger/commands", floats([0.0]))
        lines = (CELLS / "hand.xml").read_text().splitlines()
        hand = "\n".join(line for line in lines if "<motor" not in line)
        harness.written("one.xml", hand.replace('name="servo"', 'name="servo" ctrlrange="0 40"'))
        harness.written("one_finger.yaml", "extends: seeing.yaml\nend_effector: one.xml")
        task = harness.written("pinch.py", PINCH)
        dvidia_run(harness.written("seeing.py", SEEING), "--task", task)
        assert_allclose(ros.state(names=["left_slide"]), [0.01], atol=0.002)
